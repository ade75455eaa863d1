package aggregates

import (
	"slices"
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// signature says what an aggregate takes.
type signature struct {
	arity int
	// convert returns the types that the arguments are converted to.
	convert func(args []types.Type) []types.Type
	// bind returns nil for converted types that the aggregate does not take.
	bind func(args []types.Type, zone *time.Location) Function
}

// unary is the signature of an aggregate of one argument, in which a quoted literal has the given type.
func unary(literal types.Type, bind func(arg types.Type) Function) signature {
	return signature{1, literalsAs(literal), func(args []types.Type, _ *time.Location) Function { return bind(args[0]) }}
}

func literalsAs(t types.Type) func(args []types.Type) []types.Type {
	return replacing(types.KindUnknown, t)
}

func replacing(kind types.Kind, with types.Type) func(args []types.Type) []types.Type {
	return func(args []types.Type) []types.Type {
		args = slices.Clone(args)
		for i, arg := range args {
			if arg.Kind == kind {
				args[i] = with
			}
		}
		return args
	}
}

func summing(bind func(arg types.Type) Function) signature {
	s := unary(types.Unknown, bind)
	s.convert = replacing(types.KindTime, types.Interval)
	return s
}

var signatures = map[string]signature{
	"approx_count_distinct": unary(types.Text, func(types.Type) Function { return distinctCount{} }),
	"array_agg":             unary(types.Unknown, bindArray),
	"avg":                   summing(bindAverage),
	"bit_and":               unary(types.Unknown, bitwise{name: "bit_and", keeps: inAll}.ofIntegers),
	"bit_or":                unary(types.Unknown, bitwise{name: "bit_or", keeps: inAny}.ofIntegers),
	"bit_xor":               unary(types.Unknown, bitwise{name: "bit_xor", keeps: inOdd}.ofIntegers),
	"bool_and":              unary(types.Bool, bitwise{name: "bool_and", keeps: inAll}.ofBooleans),
	"bool_or":               unary(types.Bool, bitwise{name: "bool_or", keeps: inAny}.ofBooleans),
	"count":                 unary(types.Text, func(types.Type) Function { return count{} }),
	"every":                 unary(types.Bool, bitwise{name: "every", keeps: inAll}.ofBooleans),
	"jsonb_agg":             {1, slices.Clone[[]types.Type], bindJSONBArray},
	"jsonb_object_agg":      {2, literalsAs(types.Text), bindJSONBObject},
	"max":                   unary(types.Text, func(arg types.Type) Function { return bindExtreme(arg, true) }),
	"min":                   unary(types.Text, func(arg types.Type) Function { return bindExtreme(arg, false) }),
	"stddev":                unary(types.Float8, variance{name: "stddev", sample: true, root: true}.of),
	"stddev_pop":            unary(types.Float8, variance{name: "stddev_pop", root: true}.of),
	"stddev_samp":           unary(types.Float8, variance{name: "stddev_samp", sample: true, root: true}.of),
	"string_agg":            {2, stringTypes, bindString},
	"sum":                   summing(bindSum),
	"var_pop":               unary(types.Float8, variance{name: "var_pop"}.of),
	"var_samp":              unary(types.Float8, variance{name: "var_samp", sample: true}.of),
	"variance":              unary(types.Float8, variance{name: "variance", sample: true}.of),
}

// lacked lists the aggregates that PostgreSQL has and we refuse.
var lacked = strings.Fields(`corr covar_pop covar_samp json_agg json_object_agg range_agg range_intersect_agg xmlagg
	regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy`)

// Is reports whether name is an aggregate function.
func Is(name string) bool {
	return signatures[name].bind != nil || IsOrderedSet(name) || slices.Contains(lacked, name)
}

// CountRows returns count(*).
func CountRows() Function { return count{} }

// Bind resolves a call of one argument that needs no conversion, in UTC. A nil arg stands for *.
func Bind(name string, arg *types.Type) (Function, error) {
	if arg == nil {
		return resolve(name, nil, nil, time.UTC)
	}
	return resolve(name, []types.Type{*arg}, []types.Type{*arg}, time.UTC)
}

// BindCall resolves a call that has no WITHIN GROUP, and converts its arguments. None stand for *.
func BindCall(c *functions.Context, name string, args []expr.Expr) (Function, []expr.Expr, error) {
	written := functions.TypesOf(args)
	converted := written
	if s, ok := signatures[name]; ok && len(args) == s.arity {
		converted = s.convert(written)
	}
	function, err := resolve(name, written, converted, c.Zone)
	if err != nil {
		return nil, nil, err
	}
	args, err = convert(c, args, converted)
	return function, args, err
}

func resolve(name string, written, converted []types.Type, zone *time.Location) (Function, error) {
	s, known := signatures[name]
	switch {
	case slices.Contains(lacked, name):
		return nil, errLacked(name)
	case IsOrderedSet(name) && len(written) == directArity(name)+1:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case name == "count" && len(written) == 0:
		return CountRows(), nil
	case !known || len(written) != s.arity:
		return nil, undefined(name, written)
	case converted[0] == types.Unknown && name == "jsonb_agg":
		return nil, errUnknownPolymorphic
	case converted[0] == types.Unknown:
		return nil, ambiguous(name, written)
	case converted[0].IsArray() && name == "array_agg":
		return nil, errNestedArray(name)
	}
	if function := s.bind(converted, zone); function != nil {
		return function, nil
	}
	return nil, undefined(name, written)
}

func convert(c *functions.Context, args []expr.Expr, to []types.Type) (converted []expr.Expr, err error) {
	converted = slices.Clone(args)
	for i, arg := range args {
		if arg.Type() != to[i] {
			if converted[i], err = c.Cast(arg, to[i], functions.Implicit); err != nil {
				return nil, err
			}
		}
	}
	return converted, nil
}

var errUnknownPolymorphic = sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")

func errLacked(name string) error {
	if rest, ok := strings.CutPrefix(name, "json_"); ok {
		return sqlerr.Unsupported("the aggregate %s", name).WithHint("Use jsonb_%s.", rest)
	}
	return sqlerr.Unsupported("the aggregate %s", name)
}

func errNestedArray(name string) error {
	return sqlerr.Unsupported("an array of arrays from %s", name).WithHint("Arrays have one dimension. Nest them in jsonb.")
}

func undefined(name string, args []types.Type) error {
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", spellCall(name, args)).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

func ambiguous(name string, args []types.Type) error {
	return sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", spellCall(name, args)).
		WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
}

func spellCall(name string, args []types.Type) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Base().String()
	}
	return name + "(" + strings.Join(names, ", ") + ")"
}

// plainType drops the modifiers of a result's type, unless they say how its values are held.
func plainType(t types.Type) types.Type {
	if t.HeldAsBase() {
		return t.Base()
	}
	return t
}

// grow extends values with zeros to at least n elements. It doubles, as groups arrive a few at a time.
func grow[T any](values []T, n int) []T {
	if n <= len(values) {
		return values
	}
	if n > cap(values) {
		values = slices.Grow(values, max(n, 2*cap(values))-len(values))
	}
	return values[:n]
}

// weightOf returns a row's weight, where nil weights are all +1.
func weightOf(weights []int8, row int32) int64 {
	if weights == nil {
		return 1
	}
	return int64(weights[row])
}
