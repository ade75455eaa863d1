package planner

import (
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/expr"
)

// Bounds on the work of taking a subquery apart, which could otherwise double at each level.
const (
	maxInlinedSize = 1000
	maxPullSteps   = 1000
)

// flat is a query as a projection of a filter of a node. Its expressions read the node.
type flat struct {
	node       operators.Node
	outputs    []expr.Expr
	conditions []expr.Expr
}

func flatOf(node operators.Node) flat { return flat{node: node, outputs: referencesTo(node)} }

// over returns expressions of a flat's outputs as expressions of its node, unless they grow too large.
func (f flat) over(exprs []expr.Expr) ([]expr.Expr, bool) {
	small := true
	return mapped(exprs, func(e expr.Expr) expr.Expr {
		before := sizeOf(e)
		e = inlined(e, f.outputs)
		small = small && sizeOf(e) <= before+maxInlinedSize
		return e
	}), small
}

func sizeOf(e expr.Expr) (size int) {
	expr.Walk(e, func(expr.Expr) { size++ })
	return size
}

// peeled takes the projections, and perhaps the filters, off the top of a query.
func peeled(node operators.Node, filters bool) flat {
	_, isProject := node.(*operators.Project)
	_, isFilter := node.(*operators.Filter)
	exprs := expressionsOf(node)
	if !isProject && (!isFilter || !filters) || slices.ContainsFunc(exprs, isVolatile) {
		return flatOf(node)
	}
	below := peeled(node.Inputs()[0], filters)
	exprs, ok := below.over(exprs)
	switch {
	case !ok:
		return flatOf(node)
	case isProject:
		below.outputs = exprs
	default:
		below.conditions = append(below.conditions, expr.Conjuncts(exprs[0])...)
	}
	return below
}

// unnest returns a subquery in a form whose node reads no parameter, so that it can be joined.
func (v *invocation) unnest(node operators.Node) flat {
	if v.mark(node) && v.volatile {
		return v.throughDomain(node)
	}
	v.steps = 0
	if rows, ok := v.pull(node); ok && (len(v.guard) == 0 || !slices.ContainsFunc(rows.conditions, mayFail)) {
		return rows
	}
	return v.throughDomain(node)
}

// pull moves all that reads a parameter to the top, where that is possible. The node is then computed
// for all values of the parameters at once, so nothing in it may fail for want of a condition.
func (v *invocation) pull(node operators.Node) (flat, bool) {
	if !v.dependent[node] {
		return flatOf(node), true
	}
	if v.steps++; v.steps > maxPullSteps {
		return flat{}, false
	}
	if explicit := v.withExplicitOrder(node); explicit != node {
		return v.pull(explicit)
	}
	switch n := node.(type) {
	case *operators.Join:
		return v.pullJoin(n)
	case *operators.Filter, *operators.Project, *operators.Sort, *operators.Aggregate, *operators.TopN, *operators.Over:
	default:
		return flat{}, false
	}
	input, ok := v.pull(node.Inputs()[0])
	if !ok {
		return input, false
	}
	switch n := node.(type) {
	case *operators.Filter:
		return v.pullFilter(input, n.Predicate)
	case *operators.Project:
		input.outputs, ok = input.over(n.Exprs)
		return input, ok
	case *operators.Sort:
		return input, true
	default:
		return v.pullPartitioned(node, input)
	}
}

func (v *invocation) pullFilter(input flat, predicate expr.Expr) (flat, bool) {
	conjuncts, ok := input.over(expr.Conjuncts(predicate))
	var local []expr.Expr
	for _, conjunct := range conjuncts {
		switch {
		case len(input.conditions) > 0 && v.needsPin(conjunct):
			input.conditions = append(input.conditions, pin(conjunct))
		case v.readBy(conjunct):
			input.conditions = append(input.conditions, conjunct)
		default:
			local = append(local, conjunct)
		}
	}
	input.node = restricted(input.node, local...)
	return input, ok
}

// needsPin reports whether a conjunct may fail on inner rows that no outer row matches.
// The key of a join between inner tables is left free, as it is in PostgreSQL.
func (v *invocation) needsPin(conjunct expr.Expr) bool {
	if _, joins := equalityOf(conjunct, readsColumns, readsColumns); joins && !v.readBy(conjunct) {
		return false
	}
	return expr.Contains(conjunct, func(part expr.Expr) bool { return failsItself(part) && readsColumns(part) })
}

func (v *invocation) pullJoin(n *operators.Join) (flat, bool) {
	left, leftOK := v.pull(n.Left)
	right, rightOK := v.pull(n.Right)
	if !leftOK || !rightOK {
		return flat{}, false
	}
	after := func(e expr.Expr) expr.Expr { return shift(e, widthOf(left.node)) }
	join := &operators.Join{Left: left.node, Right: right.node, Kind: n.Kind}
	joined := flat{join, slices.Concat(left.outputs, mapped(right.outputs, after)), slices.Concat(left.conditions, mapped(right.conditions, after))}
	if n.Kind == operators.InnerJoin {
		return v.pullFilter(joined, n.Condition)
	}
	conjuncts, ok := joined.over(expr.Conjuncts(n.Condition))
	if !ok || keepsRight(n.Kind) || v.dependent[n.Right] || slices.ContainsFunc(conjuncts, v.readBy) || slices.ContainsFunc(conjuncts, mayFail) {
		return flat{}, false
	}
	if join.Condition = expr.And(conjuncts...); filtersLeft(n.Kind) {
		joined.outputs = left.outputs
	}
	return joined, true
}

// pullPartitioned pulls equalities through an Aggregate, TopN or Over, which is then keyed by their inner sides.
func (v *invocation) pullPartitioned(node operators.Node, input flat) (flat, bool) {
	if asSummary(node) != nil && node != v.sparse {
		return flat{}, false
	}
	project, columns := &operators.Project{Input: input.node}, input.node.Columns()
	var conditions []expr.Expr
	for _, condition := range input.conditions {
		if readsColumns(condition) {
			key, ok := equalityOf(condition, func(e expr.Expr) bool { return !v.readBy(e) }, func(e expr.Expr) bool { return !readsColumns(e) })
			if !ok {
				return flat{}, false
			}
			project.Exprs, project.Names = append(project.Exprs, key.left), append(project.Names, keyName(key.left, columns))
			key.left = &expr.Column{Index: len(project.Exprs) - 1, ColumnType: key.left.Type()}
			condition = v.equal(key)
		}
		conditions = append(conditions, condition)
	}
	if len(project.Exprs) == 0 && node == v.sparse {
		project.Exprs, project.Names = []expr.Expr{expr.Bool(true)}, []string{"_any"}
	}
	keys, used := len(project.Exprs), columnsUsed(node)
	_, aggregates := node.(*operators.Aggregate)
	for i, column := range node.Inputs()[0].Columns() {
		output := input.outputs[i]
		if aggregates && !slices.Contains(used, i) {
			output = expr.Null(column.Type)
		}
		if v.readBy(output) || len(conditions) > 0 && mayFail(output) {
			return flat{}, false
		}
		project.Exprs, project.Names = append(project.Exprs, output), append(project.Names, column.Name)
	}
	keyed := perBinding(node, project, keys, nil)
	return flat{keyed, referencesTo(keyed)[keys:], conditions}, true
}

// withExplicitOrder is explicitOrder for a part of the subquery.
func (v *invocation) withExplicitOrder(node operators.Node) operators.Node {
	explicit := explicitOrder(node)
	if node == v.sparse {
		v.sparse = explicit
	}
	if explicit != node {
		v.mark(explicit)
	}
	return explicit
}
