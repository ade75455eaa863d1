package planner

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// aggregateCall is a bound call. Its arg reads the columns of FROM, and is nil for count(*).
type aggregateCall struct {
	function aggregates.Function
	arg      expr.Expr
}

func (c aggregateCall) sameAs(other aggregateCall) bool {
	if c.arg == nil || other.arg == nil {
		return c.arg == other.arg
	}
	return c.function.Name() == other.function.Name() && expr.Equal(c.arg, other.arg) && !isVolatile(c.arg)
}

// Aggregate returns the column that stands for a call until the query is grouped.
func (s *selection) Aggregate(name string, written *pg.FuncCall) (expr.Expr, error) {
	if !aggregates.Is(name) {
		return nil, nil
	}
	call, err := s.bindCall(name, written)
	if err != nil {
		return nil, sqlerr.From(err).At(written.Location)
	}
	i := slices.IndexFunc(s.calls, call.sameAs)
	if i == absent {
		i, s.calls = len(s.calls), append(s.calls, call)
	}
	column := &expr.Column{Index: s.width + i, ColumnType: call.function.ResultType()}
	s.references[column] = written.Location
	return column, checkWidth(len(s.calls), written.Location)
}

func (s *selection) bindCall(name string, written *pg.FuncCall) (aggregateCall, error) {
	if err := checkCallSyntax(name, written); err != nil {
		return aggregateCall{}, err
	}
	var call aggregateCall
	var err error
	if !written.AggStar {
		if call.arg, err = s.callArgument(name, written.Args); err != nil {
			return call, err
		}
	}
	if name == "count" && expr.ValueOf(call.arg) != nil && !expr.IsNull(call.arg) {
		call.arg = nil
	}
	if written.AggFilter != nil {
		filter, err := scalar.Condition(s.env, rowScope{s.tables, "FILTER"}, written.AggFilter, "FILTER")
		switch {
		case err != nil:
			return call, err
		case call.arg != nil:
			// Every aggregate skips NULLs.
			call.arg = expr.Case(filter, call.arg, expr.Null(call.arg.Type()))
		case name == "count":
			call.arg = expr.Case(filter, expr.Bool(true), expr.Null(types.Bool))
		}
	}
	var argType *types.Type
	if call.arg != nil {
		argType = new(call.arg.Type())
	}
	call.function, err = aggregates.Bind(name, argType)
	return call, err
}

func checkCallSyntax(name string, call *pg.FuncCall) error {
	switch {
	case call.AggWithinGroup:
		return sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case call.AggDistinct:
		return sqlerr.Unsupported("%s(DISTINCT ...)", name).WithHint("Aggregate over a subquery with SELECT DISTINCT.")
	case len(call.AggOrder) > 0:
		return sqlerr.Unsupported("ORDER BY in an aggregate call")
	case call.FuncVariadic:
		return sqlerr.Unsupported("VARIADIC")
	case slices.ContainsFunc(call.Args, func(arg *pg.Node) bool { return arg.GetNamedArgExpr() != nil }):
		return sqlerr.New(sqlerr.UndefinedFunction, "function %s has no named arguments", name)
	case name == "count" && len(call.Args) == 0 && !call.AggStar:
		return sqlerr.New(sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	default:
		return nil
	}
}

// callArgument binds the arguments of a call, which must be one.
func (s *selection) callArgument(name string, nodes []*pg.Node) (arg expr.Expr, err error) {
	typeNames := make([]string, len(nodes))
	for i, node := range nodes {
		if arg, err = scalar.Bind(s.env, argumentScope{rowScope{tables: s.tables}}, node); err != nil {
			return nil, err
		}
		typeNames[i] = arg.Type().Base().String()
	}
	switch {
	case len(nodes) != 1:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(typeNames, ", ")).
			WithHint("The aggregate takes one argument.")
	case arg.Type() == types.Unknown && (name == "sum" || name == "avg"):
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "function %s(unknown) is not unique", name).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
	default:
		return scalar.Settle(s.env, arg)
	}
}

// argumentScope is the scope inside an aggregate call.
type argumentScope struct{ rowScope }

func (argumentScope) Aggregate(name string, call *pg.FuncCall) (expr.Expr, error) {
	if !aggregates.Is(name) {
		return nil, nil
	}
	return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested").At(call.Location)
}
