package planner

import (
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// invocation joins one subquery to a site. The nodes that its methods take read its parameters,
// and the expressions that they return read the site.
type invocation struct {
	*site
	binding
	// guard holds on the rows that use the result.
	guard []expr.Expr
	// volatile says that each row needs a result of its own, even if its parameters are another's.
	volatile bool
	// correlated has the nodes that read a parameter, themselves or below. Dependent adds volatile ones.
	correlated, dependent map[operators.Node]bool
	// sparse is an Aggregate without keys that need give no row for an empty input.
	sparse operators.Node
	// steps counts the nodes that pull has visited.
	steps int
}

func (s *site) invoke(bound binding, rows operators.Node, guard []expr.Expr) *invocation {
	v := &invocation{site: s, binding: bound, guard: guard, correlated: map[operators.Node]bool{}, dependent: map[operators.Node]bool{}}
	v.volatile = v.mark(rows) && holds(rows, isVolatile)
	return v
}

// mark notes which nodes of a plan depend on the outer row, and reports whether its root does.
func (v *invocation) mark(root operators.Node) bool {
	for _, node := range nodesOf(root) {
		exprs, children := expressionsOf(node), childrenOf(node)
		v.correlated[node] = v.correlated[node] || slices.ContainsFunc(exprs, v.readBy) || slices.Contains(mapped(children, lookUp(v.correlated)), true)
		_, runsOnce := node.(*fence)
		v.dependent[node] = v.correlated[node] ||
			v.volatile && !runsOnce && (slices.ContainsFunc(exprs, isVolatile) || slices.Contains(mapped(children, lookUp(v.dependent)), true))
	}
	return v.dependent[root]
}

func lookUp[K comparable, V any](values map[K]V) func(K) V {
	return func(key K) V { return values[key] }
}

// applied returns e with its value in place of each parameter.
func (b binding) applied(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if i := b.position(part); i != absent {
			return b.args[i]
		}
		return part
	})
}

// join joins the site to the rows of a subquery, and returns their columns.
func (v *invocation) join(rows flat, kind operators.JoinKind) []expr.Expr {
	width := widthOf(v.node)
	joined := func(e expr.Expr) expr.Expr { return v.applied(shift(e, width)) }
	v.node = &operators.Join{Left: v.node, Right: rows.node, Kind: kind, Condition: expr.And(mapped(rows.conditions, joined)...)}
	return mapped(rows.outputs, joined)
}

// attach left-joins the site to a subquery. The columns mean something only where matched is true.
func (v *invocation) attach(node operators.Node) (columns []expr.Expr, matched expr.Expr) {
	rows := v.unnest(node)
	if isUnit(rows.node) {
		return mapped(rows.outputs, v.applied), functions.IsTrue.Of(v.applied(inTurn(rows.conditions)))
	}
	rows.outputs = append(slices.Clip(rows.outputs), &expr.Column{Index: widthOf(rows.node), ColumnType: types.Bool})
	rows.node = widened(rows.node, []expr.Expr{expr.Bool(true)}, []string{"_matched"})
	columns = v.join(rows, operators.LeftJoin)
	return columns[:len(columns)-1], functions.IsNotNull.Of(columns[len(columns)-1])
}

// summary returns the results of an Aggregate without keys. An outer row that finds no group gets
// those of an empty input.
func (v *invocation) summary(n *operators.Aggregate) []expr.Expr {
	v.sparse = n
	results, _ := v.attach(n)
	for i, call := range n.Calls {
		if v.dependent[n] {
			results[i] = orEmpty(results[i], call)
		}
	}
	return results
}

// orEmpty replaces the NULL of a missing group. A call that is not NULL for no rows is never NULL.
func orEmpty(result expr.Expr, call operators.AggregateCall) expr.Expr {
	empty, _ := call.Func.Result(aggregates.EmptyState(call.Func))
	return expr.Coalesce(result, expr.NewConst(empty))
}

// outerRow returns the columns of a subquery's row, or NULLs, and whether there is one.
// Like a left join, it repeats the outer row for each further row.
func (v *invocation) outerRow(node operators.Node) (values []expr.Expr, present expr.Expr) {
	var columns []expr.Expr
	over := func(e expr.Expr) expr.Expr { return v.applied(inlined(e, columns)) }
	top := peeled(node, true)
	if aggregate := asSummary(top.node); aggregate != nil {
		columns = v.summary(aggregate)
		present = over(inTurn(top.conditions))
		return mapped(top.outputs, func(e expr.Expr) expr.Expr { return only(present, over(e)) }), present
	}
	top, width := peeled(node, false), widthOf(v.node)
	columns, present = v.attach(top.node)
	return mapped(top.outputs, func(e expr.Expr) expr.Expr {
		if e = over(e); !v.volatile && !mayFail(e) && expr.NullWhen(e, func(column int) bool { return column >= width }) {
			return e
		}
		return only(present, e)
	}), present
}

// asSummary returns a node that is an Aggregate without keys, and otherwise nil.
func asSummary(node operators.Node) *operators.Aggregate {
	if aggregate, ok := node.(*operators.Aggregate); ok && len(aggregate.Keys) == 0 {
		return aggregate
	}
	return nil
}

// lateral joins the site to all the rows of a subquery, and returns their columns.
func (v *invocation) lateral(node operators.Node, kind operators.JoinKind) []expr.Expr {
	width := widthOf(v.node)
	expand, expands := unwrapped(node).(*operators.Expand)
	if kind == operators.LeftJoin && expands && isUnit(expand.Input) {
		node, kind = changed(expand, func(n *operators.Expand) { n.Outer = true }), operators.InnerJoin
	}
	switch v.mark(node); {
	case kind == operators.LeftJoin:
		values, _ := v.outerRow(node)
		return values
	case v.isRowByRow(node):
		v.node = v.domainOf(v.node, v.binding).push(node)
		return referencesTo(v.node)[width:]
	case asSummary(peeled(node, true).node) != nil:
		values, present := v.outerRow(node)
		v.node = restricted(v.node, pin(present))
		return values
	default:
		return v.join(v.unnest(node), operators.InnerJoin)
	}
}

func (v *invocation) valueOf(sub *subquery, rows operators.Node) expr.Expr {
	switch sub.kind {
	case existsSubquery:
		return v.exists(rows)
	case scalarSubquery:
		return v.scalar(rows)
	default:
		return v.anyOf(sub, rows)
	}
}

// restrict keeps the site's rows for which EXISTS or ANY is true, or else those for which it is false.
func (v *invocation) restrict(sub *subquery, rows operators.Node, negate bool) {
	kind, matches := operators.SemiJoin, rows
	if negate {
		kind = operators.AntiJoin
	}
	if sub.kind == anySubquery {
		if byExtremes(sub) {
			test := v.anyOf(sub, rows)
			if negate {
				test = functions.Not(test)
			}
			v.node = restricted(v.node, test)
			return
		}
		matches = restricted(rows, sub.test)
	}
	v.join(v.unnest(v.witnesses(matches)), kind)
	if negate && sub.kind == anySubquery {
		unknown, _ := v.unknown(sub, rows, nil)
		v.node = restricted(v.node, functions.Not(unknown))
	}
}

// witnesses returns a simpler node that has a row just when the given one does.
func (v *invocation) witnesses(node operators.Node) operators.Node {
	for {
		var passes bool
		switch n := node.(type) {
		case *operators.Project, *operators.Sort:
			passes = true
		case *operators.Limit:
			passes = n.Offset == 0 && n.Count != 0
		case *operators.TopN:
			passes = n.Offset == 0 && n.Limit != 0
		case *operators.Aggregate:
			passes = len(n.Keys) > 0
		}
		switch {
		case passes:
			node = node.Inputs()[0]
		case v.env.Stored || v.mark(node):
			return node
		default:
			return &operators.Limit{Input: node, Count: 1}
		}
	}
}

func (v *invocation) exists(rows operators.Node) expr.Expr {
	rows = v.witnesses(rows)
	distinct := &operators.Aggregate{Input: rows}
	if v.sparse = distinct; !v.mark(distinct) {
		distinct = grouped(rows, nil, nil)
	}
	_, matched := v.attach(distinct)
	return matched
}

var errManyRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// isSingle returns whether a count is 1. It fails if that is more.
func isSingle(count expr.Expr) expr.Expr {
	return &expr.Call{Name: "single_row", Result: types.Bool, Arguments: []expr.Expr{count}, Kernel: func(f *expr.Frame) {
		counts, mask := f.Args[0].Ints, expr.Mask(f.Args[0].Len())
		for row := range f.Len {
			if f.Out.AppendBool(counts[row&mask] == 1); counts[row&mask] > 1 {
				f.Fail(row, errManyRows)
			}
		}
	}}
}

// scalar computes the select list after the join, so that it fails only for the rows that use it.
func (v *invocation) scalar(rows operators.Node) expr.Expr {
	if atMostOneRow(rows) {
		values, _ := v.outerRow(rows)
		return values[0]
	}
	top := peeled(rows, false)
	all := &operators.Aggregate{Input: top.node, Calls: []operators.AggregateCall{{Func: aggregates.CountRows(), Arg: operators.NoArg, Name: "_count"}}}
	read, moved := keep(with(make([]bool, widthOf(top.node)), columnsRead(top.outputs[0])...))
	columns := elements(top.node.Columns(), read)
	names := append([]string{rowCountName, "_count"}, types.Names(columns)...)
	makeDistinct(names)
	for i, column := range columns {
		all.Calls = append(all.Calls, operators.AggregateCall{Func: aggregates.AnyValue(column.Type), Arg: read[i], Name: names[i+2]})
	}
	results := v.summary(all)
	return only(isSingle(results[0]), v.applied(inlined(renumber(top.outputs[0], moved), results[1:])))
}

// atMostOneRow reports whether a subquery is sure to give no second row.
func atMostOneRow(node operators.Node) bool {
	top := peeled(node, true)
	switch n := top.node.(type) {
	case *operators.Limit:
		if n.Count == 0 || n.Count == 1 {
			return true
		}
	case *operators.Sort, *operators.Project, *fence:
		if atMostOneRow(n.Inputs()[0]) {
			return true
		}
	}
	key := newAnalysis(nil).derive(top.node).key
	return key != nil && !slices.ContainsFunc(key, func(column int) bool {
		isKey := func(e expr.Expr) bool { return isColumn(e) && columnsRead(e)[0] == column }
		return !slices.ContainsFunc(top.conditions, func(condition expr.Expr) bool {
			_, ok := equalityOf(condition, isKey, func(e expr.Expr) bool { return !readsColumns(e) })
			return ok
		})
	})
}

// byExtremes reports whether the least and the greatest value settle an ANY.
func byExtremes(sub *subquery) bool {
	return len(sub.operands) == 1 && sub.symbol != "=" && negations[sub.symbol] != ""
}

func (v *invocation) anyOf(sub *subquery, rows operators.Node) expr.Expr {
	var greatest []bool
	switch {
	case !byExtremes(sub):
	case sub.symbol == "<>":
		greatest = []bool{false, true}
	default:
		greatest = []bool{sub.symbol[0] == '<'}
	}
	unknown, extremes := v.unknown(sub, rows, greatest)
	found := expr.Or(mapped(extremes, func(extreme expr.Expr) expr.Expr { return v.applied(inlined(sub.test, []expr.Expr{extreme})) })...)
	if greatest == nil {
		found = v.exists(restricted(rows, sub.test))
	}
	return expr.Case(found, expr.Bool(true), unknown, expr.Null(types.Bool), expr.Bool(false))
}

// unknown returns whether the test of an ANY is NULL for some row, and the extremes that are asked for.
// It joins only what changes with that answer, so a view does not go over all its rows at each change.
func (v *invocation) unknown(sub *subquery, rows operators.Node, greatest []bool) (_ expr.Expr, extremes []expr.Expr) {
	isNull := functions.IsNull.Of
	nullOperand, nullColumn := expr.Or(mapped(sub.operands, isNull)...), expr.Or(mapped(referencesTo(rows), isNull)...)
	switch {
	case negations[sub.symbol] == "":
		return v.exists(restricted(rows, isNull(sub.test))), nil
	case len(sub.operands) > 1:
		// Only pairs in which one of the two rows has a NULL are compared.
		return expr.Or(v.exists(restricted(rows, nullColumn, isNull(sub.test))), v.exists(restricted(rows, nullOperand, isNull(sub.test)))), nil
	}
	all := &operators.Aggregate{
		Input: widened(rows, []expr.Expr{nullColumn}, []string{"is_null"}),
		Calls: []operators.AggregateCall{{Func: aggregates.ExtremeOf(types.Bool, true), Arg: 1, Name: "has_null"}},
	}
	for _, isGreatest := range greatest {
		function := aggregates.ExtremeOf(rows.Columns()[0].Type, isGreatest)
		all.Calls = append(all.Calls, operators.AggregateCall{Func: function, Name: function.Name()})
	}
	results := v.summary(all)
	hasNull, hasRows := functions.IsTrue.Of(results[0]), functions.IsNotNull.Of(results[0])
	return expr.Or(hasNull, expr.And(hasRows, v.applied(nullOperand))), results[1:]
}
