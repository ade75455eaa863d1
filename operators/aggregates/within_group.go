package aggregates

import (
	"slices"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

const (
	modeName       = "mode"
	percentileCont = "percentile_cont"
	percentileDisc = "percentile_disc"
)

// IsOrderedSet reports whether name is an aggregate that is called with WITHIN GROUP.
func IsOrderedSet(name string) bool {
	return name == modeName || name == percentileCont || name == percentileDisc
}

func directArity(name string) int {
	if name == modeName {
		return 0
	}
	return 1
}

// BindWithinGroup resolves name(direct) WITHIN GROUP (ORDER BY sorted), and returns an OrderedSet
// with its one argument, converted.
func BindWithinGroup(c *functions.Context, name string, direct, sorted []expr.Expr) (Function, expr.Expr, error) {
	args := slices.Concat(direct, sorted)
	written := functions.TypesOf(args)
	if !IsOrderedSet(name) {
		if _, _, err := BindCall(c, name, args); err != nil {
			return nil, nil, err
		}
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	}
	if len(direct) != directArity(name) || len(sorted) != 1 {
		return nil, nil, undefined(name, written)
	}
	params, err := orderedSetParams(name, written)
	if err == nil {
		args, err = convert(c, args, params)
	}
	if err != nil {
		return nil, nil, err
	}
	if name == modeName {
		return mode{ordered{name, plainType(params[0]), false}}, args[0], nil
	}
	if err := expr.CertainFailure(args[0]); err != nil {
		return nil, nil, err
	}
	fraction := expr.ValueOf(args[0])
	if fraction == nil {
		return nil, nil, sqlerr.Unsupported("a fraction for %s that is not a constant", name)
	}
	function, err := newPercentile(name, fraction, plainType(params[1]))
	return function, args[1], err
}

// orderedSetParams returns the types that the direct and the sorted arguments are converted to.
func orderedSetParams(name string, written []types.Type) ([]types.Type, error) {
	value := written[len(written)-1]
	converts := func(from, to types.Type) bool { return functions.CanCast(from, to, functions.Implicit) }
	switch {
	case name != percentileCont && value == types.Unknown:
		return nil, errUnknownPolymorphic
	case name == modeName:
		return written, nil
	case name == percentileDisc:
	case converts(value, types.Float8):
		value = types.Float8
	case converts(value, types.Interval):
		value = types.Interval
	default:
		return nil, undefined(name, written)
	}
	switch fractions := types.ArrayOf(types.Float8); {
	case written[1] == types.Unknown && (written[0] == types.Unknown || written[0].IsArray()):
		return nil, ambiguous(name, written)
	case converts(written[0], types.Float8):
		return []types.Type{types.Float8, value}, nil
	case !converts(written[0], fractions):
		return nil, undefined(name, written)
	case value.IsArray():
		return nil, errNestedArray(name)
	default:
		return []types.Type{fractions, value}, nil
	}
}
