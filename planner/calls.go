package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/operators/analytic"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Aggregate returns the column that stands for a call until the query is grouped.
func (s *selection) Aggregate(name string, written *pg.FuncCall) (expr.Expr, error) {
	if analytic.Is(name) {
		return nil, missingOver(name, written).At(written.Location)
	}
	if outer, err := s.tables.outerAggregate(name, written); outer != nil || err != nil || !aggregates.Is(name) {
		return outer, err
	}
	call, err := s.bindCall(name, written)
	if err != nil {
		return nil, sqlerr.From(err).At(written.Location)
	}
	return s.addCall(call, written.Location)
}

func missingOver(name string, written *pg.FuncCall) *sqlerr.Error {
	if written.AggWithinGroup && slices.Contains([]string{"rank", "dense_rank", "percent_rank", "cume_dist"}, name) {
		return sqlerr.Unsupported("the hypothetical-set aggregate %s", name)
	}
	return sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", name)
}

// addCall returns the column of a call, which equal calls share.
func (s *selection) addCall(call aggregateCall, location int32) (expr.Expr, error) {
	i := slices.IndexFunc(s.calls, call.sameAs)
	if i == absent {
		i, s.calls = len(s.calls), append(s.calls, call)
	}
	column := &expr.Column{Index: s.width + i, ColumnType: call.function.ResultType()}
	s.references[column] = location
	return column, checkWidth(len(s.calls), location)
}

func (s *selection) bindCall(name string, written *pg.FuncCall) (call aggregateCall, err error) {
	if err = checkCallSyntax(name, written); err != nil {
		return call, err
	}
	scope := argumentScope{rowScope{tables: s.tables}}
	args := make([]expr.Expr, len(written.Args))
	for i, node := range written.Args {
		if args[i], err = scalar.Bind(s.env, scope, node); err != nil {
			return call, err
		}
	}
	if call.sorted, call.order, err = s.callOrder(scope, written.AggOrder); err != nil {
		return call, err
	}
	if written.AggWithinGroup {
		call.function, call.sorted[0], err = aggregates.BindWithinGroup(s.env.Functions(), name, args, call.sorted)
		call.args = []expr.Expr{call.sorted[0]}
	} else if call.function, call.args, err = aggregates.BindCall(s.env.Functions(), name, args); err == nil {
		err = s.settleOrder(&call, args, written)
	}
	if err != nil {
		return call, err
	}
	call.simplify(written.AggDistinct, s.env.Stored)
	if written.AggFilter == nil {
		return call, nil
	}
	filter, err := scalar.Condition(s.env, rowScope{tables: s.tables, clause: "FILTER"}, written.AggFilter, "FILTER")
	if err != nil {
		return call, err
	}
	return call, call.applyFilter(filter)
}

func checkCallSyntax(name string, call *pg.FuncCall) error {
	switch {
	case call.FuncVariadic:
		return sqlerr.Unsupported("VARIADIC")
	case slices.ContainsFunc(call.Args, func(arg *pg.Node) bool { return arg.GetNamedArgExpr() != nil }):
		return sqlerr.New(sqlerr.UndefinedFunction, "function %s has no named arguments", name)
	case name == "count" && len(call.Args) == 0 && !call.AggStar && !call.AggWithinGroup:
		return sqlerr.New(sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	default:
		return nil
	}
}

// callOrder binds a call's ORDER BY or WITHIN GROUP, in which a number is only a number.
func (s *selection) callOrder(scope scalar.Scope, clause []*pg.Node) (sorted []expr.Expr, order []operators.SortKey, err error) {
	for i, node := range clause {
		key, err := sortKey(node.GetSortBy(), i)
		if err != nil {
			return nil, nil, err
		}
		e, err := scalar.Bind(s.env, scope, node.GetSortBy().Node)
		if err != nil {
			return nil, nil, err
		}
		sorted, order = append(sorted, e), append(order, key)
	}
	return sorted, order, nil
}

// settleOrder gives the expressions of ORDER BY their types, given the arguments as they were written.
func (s *selection) settleOrder(call *aggregateCall, args []expr.Expr, written *pg.FuncCall) (err error) {
	for i, e := range call.sorted {
		if arg := indexOf(args, e); arg != absent {
			call.sorted[i] = call.args[arg]
		} else if written.AggDistinct {
			return sqlerr.New(sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list").
				At(scalar.Location(written.AggOrder[i].GetSortBy().Node))
		} else if call.sorted[i], err = scalar.Settle(s.env, e); err != nil {
			return err
		}
	}
	return nil
}

// argumentScope is the scope inside an aggregate call.
type argumentScope struct{ rowScope }

func (s argumentScope) Aggregate(name string, call *pg.FuncCall) (expr.Expr, error) {
	if outer, err := s.tables.outerAggregate(name, call); outer != nil || err != nil || !aggregates.Is(name) {
		return outer, err
	}
	return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested").At(call.Location)
}
