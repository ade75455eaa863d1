package planner

import (
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// aggregateCall is a bound call. Its expressions read the columns of FROM.
type aggregateCall struct {
	function aggregates.Function
	// args is empty for count(*).
	args     []expr.Expr
	distinct bool
	// The rest is as in operators.AggregateCall. The columns of order are indexes in sorted.
	sorted     []expr.Expr
	order      []operators.SortKey
	inputOrder bool
	filter     expr.Expr
}

// exprs returns all that the call computes from a row.
func (c aggregateCall) exprs() []expr.Expr {
	all := slices.Concat(c.args, c.sorted)
	if c.filter != nil {
		all = append(all, c.filter)
	}
	return all
}

func (c aggregateCall) sameAs(other aggregateCall) bool {
	if c.function.Name() != other.function.Name() || c.distinct != other.distinct || !slices.Equal(c.order, other.order) {
		return false
	}
	if set, ok := c.function.(aggregates.OrderedSet); ok {
		if otherSet, _ := other.function.(aggregates.OrderedSet); set.DirectArguments() != otherSet.DirectArguments() {
			return false
		}
	}
	return c.function.ResultType() == other.function.ResultType() &&
		slices.EqualFunc(c.exprs(), other.exprs(), expr.Equal) && !slices.ContainsFunc(c.exprs(), expr.IsVolatile)
}

// planned returns the call under a name. Input gives the column that computes an expression.
func (c aggregateCall) planned(name string, input func(e expr.Expr, name string) int) operators.AggregateCall {
	call := operators.AggregateCall{Func: c.function, Arg: operators.NoArg, Name: name, Distinct: c.distinct, InputOrder: c.inputOrder}
	for i, arg := range c.args {
		if i == 0 {
			call.Arg = input(arg, name+"_arg")
		} else {
			call.MoreArgs = append(call.MoreArgs, input(arg, name+"_arg2"))
		}
	}
	for _, key := range c.order {
		// An argument is computed once even if it is volatile, so that it is what the rows are sorted by.
		if arg := indexOf(c.args, c.sorted[key.Column]); arg != absent {
			key.Column = call.Args()[arg]
		} else {
			key.Column = input(c.sorted[key.Column], name+"_order")
		}
		call.Order = append(call.Order, key)
	}
	if c.filter != nil {
		call.Filtered, call.Filter = true, input(c.filter, name+"_filter")
	}
	return call
}

// simplify leaves out what cannot change the result. A view has no order of input to keep.
func (c *aggregateCall) simplify(distinct, inView bool) {
	_, extreme := c.function.(aggregates.Extreme)
	c.distinct = distinct && !extreme || aggregates.ImpliesDistinct(c.function)
	if _, ordered := c.function.(aggregates.Ordered); ordered {
		c.inputOrder = len(c.order) == 0 && !c.distinct && !inView
	} else {
		c.sorted, c.order = nil, nil
	}
	if c.function == aggregates.CountRows() && !c.distinct && len(c.args) > 0 && expr.ValueOf(c.args[0]) != nil && !expr.IsNull(c.args[0]) {
		c.args = nil
	}
}

// applyFilter makes the call's expressions NULL in the rows that it leaves out, so that they cannot
// fail there. That is all that a function needs if it skips NULLs.
func (c *aggregateCall) applyFilter(filter expr.Expr) error {
	if len(c.args) == 0 {
		c.args = []expr.Expr{expr.Bool(true)}
	}
	guard := func(e expr.Expr) expr.Expr { return expr.Case(filter, e, expr.Null(e.Type())) }
	ordered, _ := c.function.(aggregates.Ordered)
	readsNulls, uses := ordered != nil && ordered.ReadsNulls(), 0
	if readsNulls {
		c.filter, uses = filter, 1
	}
	args := slices.Clone(c.args)
	for i, e := range args {
		if i == 0 && !readsNulls || canFail(e) {
			c.args[i], uses = guard(e), uses+1
		}
	}
	for i, e := range c.sorted {
		if arg := indexOf(args, e); arg != absent {
			c.sorted[i] = c.args[arg]
		} else if canFail(e) {
			c.sorted[i], uses = guard(e), uses+1
		}
	}
	if uses > 1 && expr.IsVolatile(filter) {
		return sqlerr.Unsupported("a volatile FILTER on %s of a computed value", c.function.Name()).WithHint("Compute the condition in a subquery.")
	}
	return nil
}

// canFail reports whether e is more than a column or a constant.
func canFail(e expr.Expr) bool {
	_, isColumn := e.(*expr.Column)
	return !isColumn && expr.ValueOf(e) == nil
}

// aggregate returns an Aggregate of the rows so far, whose output the items already read.
// The analysis settles how it treats retractions and windows.
func (s *selection) aggregate(keys []item, calls []aggregateCall) *operators.Aggregate {
	names := stateNames(keys, calls, s.items)
	inputs, columns := &operators.Project{Input: s.node}, s.node.Columns()
	input := func(e expr.Expr, name string) int {
		if i := indexOf(inputs.Exprs, e); i != absent && !expr.IsVolatile(e) {
			return i
		}
		if column, ok := e.(*expr.Column); ok {
			name = columns[column.Index].Name
		}
		inputs.Exprs, inputs.Names = append(inputs.Exprs, e), append(inputs.Names, name)
		return len(inputs.Exprs) - 1
	}
	node := &operators.Aggregate{Input: inputs, KeyNames: names[:len(keys):len(keys)]}
	for i, key := range keys {
		node.Keys = append(node.Keys, input(key.value, names[i]))
	}
	for i, call := range calls {
		node.Calls = append(node.Calls, call.planned(names[len(keys)+i], input))
	}
	return node
}
