package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/operators/analytic"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// windowCall stands for a call with OVER.
type windowCall struct {
	pending
	function analytic.Function
	// filter has the condition of FILTER, if there is one.
	args, filter []expr.Expr
	window
	location int32
}

func (c *windowCall) Type() types.Type { return c.function.ResultType() }

func (c *windowCall) Args() []expr.Expr {
	return slices.Concat(c.args, c.filter, c.partition, c.sorted)
}

func (c *windowCall) WithArgs(args []expr.Expr) expr.Expr {
	changed := *c
	for _, part := range []*[]expr.Expr{&changed.args, &changed.filter, &changed.partition, &changed.sorted} {
		*part, args = args[:len(*part)], args[len(*part):]
	}
	return &changed
}

func (c *windowCall) SameOperation(e expr.Expr) bool {
	other, ok := e.(*windowCall)
	return ok && c.function.Name() == other.function.Name() && len(c.args) == len(other.args) && len(c.filter) == len(other.filter) &&
		slices.Equal(c.order, other.order) && c.frame.String() == other.frame.String()
}

func (s *selection) bindWindowCall(written *pg.FuncCall) (expr.Expr, error) {
	name, err := scalar.FunctionName(written)
	if err != nil {
		return nil, err
	}
	if err := checkWindowSyntax(name, written); err != nil {
		return nil, err
	}
	call := &windowCall{args: make([]expr.Expr, len(written.Args)), location: written.Location}
	for i, node := range written.Args {
		if call.args[i], err = scalar.Bind(s.env, plainScope{s, refuseInWindowCall}, node); err != nil {
			return nil, err
		}
	}
	if call.function, call.args, err = resolveWindowCall(s.env.Functions(), name, call.args); err != nil {
		return nil, err
	}
	if written.AggFilter != nil {
		filter, err := scalar.Condition(s.env, rowScope{s.tables, "FILTER"}, written.AggFilter, "FILTER")
		if err != nil {
			return nil, err
		}
		call.filter = []expr.Expr{filter}
	}
	w, err := s.windowOf(written.Over)
	if err != nil {
		return nil, err
	}
	call.window = *w
	return call, nil
}

func refuseInWindowCall(call *pg.FuncCall) error {
	if call.Over != nil {
		return sqlerr.New(sqlerr.WindowingError, "window function calls cannot be nested")
	}
	return nestedSet("window")
}

func checkWindowSyntax(name string, call *pg.FuncCall) error {
	refuse := func(format string, args ...any) error { return sqlerr.New(sqlerr.FeatureNotSupported, format, args...) }
	switch {
	case call.FuncVariadic:
		return sqlerr.Unsupported("VARIADIC")
	case slices.ContainsFunc(call.Args, func(arg *pg.Node) bool { return arg.GetNamedArgExpr() != nil }):
		return sqlerr.New(sqlerr.UndefinedFunction, "function %s has no named arguments", name)
	case call.AggWithinGroup && aggregates.IsOrderedSet(name):
		return refuse("OVER is not supported for ordered-set aggregate %s", name)
	case call.AggWithinGroup:
		return sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case call.AggDistinct:
		return refuse("DISTINCT is not implemented for window functions")
	case len(call.AggOrder) > 0:
		return refuse("aggregate ORDER BY is not implemented for window functions")
	case call.AggFilter != nil && analytic.Is(name):
		return refuse("FILTER is not implemented for non-aggregate window functions")
	case name == "count" && len(call.Args) == 0 && !call.AggStar:
		return sqlerr.New(sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	default:
		return nil
	}
}

// resolveWindowCall resolves a call with OVER, and returns the arguments that it reads.
func resolveWindowCall(c *functions.Context, name string, args []expr.Expr) (analytic.Function, []expr.Expr, error) {
	switch {
	case analytic.Is(name):
		return analytic.Bind(c, name, args)
	case aggregates.Is(name):
		aggregate, args, err := aggregates.BindCall(c, name, args)
		if err != nil {
			return nil, nil, err
		}
		function, err := analytic.Aggregate(aggregate)
		return function, args, err
	}
	if _, err := c.Function(name, args); err != nil && !functions.IsSetFunction(name) {
		return nil, nil, err
	}
	return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
}

// computeWindows adds an Over for each different PARTITION BY and ORDER BY that the items use.
func (s *selection) computeWindows() {
	var calls []expr.Expr
	for _, item := range s.items {
		expr.Walk(item.value, func(e expr.Expr) {
			if _, ok := e.(*windowCall); ok && indexOf(calls, e) == absent {
				calls = append(calls, e)
			}
		})
	}
	if len(calls) == 0 {
		return
	}
	inputs := s.newWindowInputs()
	var overs []*operators.Over
	// members has, for each Over, which of the calls it computes.
	var members [][]int
	for i, e := range calls {
		call := e.(*windowCall)
		name := s.labelOf(call, call.function.Name())
		partition, order := inputs.layout(call.window)
		at := slices.IndexFunc(overs, func(o *operators.Over) bool {
			return slices.Equal(o.Partition, partition) && slices.Equal(o.Order, order)
		})
		if at == absent {
			at, overs, members = len(overs), append(overs, &operators.Over{Partition: partition, Order: order}), append(members, nil)
		}
		overs[at].Calls, members[at] = append(overs[at].Calls, inputs.call(call, name)), append(members[at], i)
	}
	s.chain(inputs.Project, overs)
	first, computed := len(inputs.Exprs), slices.Concat(members...)
	s.rewriteItems(func(e expr.Expr) expr.Expr {
		if _, ok := e.(*windowCall); ok {
			return &expr.Column{Index: first + slices.Index(computed, indexOf(calls, e)), ColumnType: e.Type()}
		}
		return e
	})
}

// chain puts each Over on the one before, and gives all their columns different names.
func (s *selection) chain(inputs *operators.Project, overs []*operators.Over) {
	// A result's name is the query's own, so it goes first.
	var names []string
	for _, over := range overs {
		for _, call := range over.Calls {
			names = append(names, call.Name)
		}
	}
	names = append(names, inputs.Names...)
	makeDistinct(names)
	s.node = inputs
	for _, over := range overs {
		for i := range over.Calls {
			over.Calls[i].Name, names = names[0], names[1:]
		}
		over.Input, s.node = s.node, over
	}
	inputs.Names = names
}

// windowInputs is the input of the window functions: the columns so far, and then what the calls compute from them.
type windowInputs struct{ *operators.Project }

func (s *selection) newWindowInputs() windowInputs {
	names := types.Names(s.node.Columns())
	project := pick(s.node, sequence(len(names)), names)
	for i, column := range project.Exprs {
		names[i] = s.labelOf(column, names[i])
	}
	return windowInputs{project}
}

func (in windowInputs) column(e expr.Expr, name string) int {
	if i := indexOf(in.Exprs, e); i != absent {
		return i
	}
	in.Exprs, in.Names = append(in.Exprs, e), append(in.Names, name)
	return len(in.Exprs) - 1
}

// layout returns a window's keys as columns, without repeats in the partition.
func (in windowInputs) layout(w window) (partition []int, order []operators.SortKey) {
	for _, e := range w.partition {
		if column := in.column(e, "partition_key"); !slices.Contains(partition, column) {
			partition = append(partition, column)
		}
	}
	for i, key := range w.order {
		key.Column = in.column(w.sorted[i], "order_key")
		order = append(order, key)
	}
	return partition, order
}

func (in windowInputs) call(call *windowCall, name string) operators.OverCall {
	planned := operators.OverCall{Func: call.function, Filter: operators.NoFilter, Frame: call.frame, Name: name}
	for _, arg := range call.args {
		planned.Args = append(planned.Args, in.column(arg, name+"_arg"))
	}
	for _, filter := range call.filter {
		planned.Filter = in.column(filter, name+"_filter")
	}
	return planned
}
