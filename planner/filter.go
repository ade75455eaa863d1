package planner

import (
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/expr"
)

// filter applies conjuncts to a node, each as far below it as it can go. A row that the query does
// not want thus never reaches a window, which might list it as late or rejected.
//
// No conjunct passes or joins an earlier filter, which may be what keeps it from failing.
func (b *binder) filter(node operators.Node, conjuncts []expr.Expr) operators.Node {
	if len(conjuncts) == 0 {
		return node
	}
	switch n := node.(type) {
	case *operators.Window:
		copied := append(sequence(len(n.Input.Columns())), absent, absent, absent)
		n.Input, conjuncts = b.filterBelow(n.Input, copied, conjuncts)
	case *operators.Project:
		n.Input, conjuncts = b.filterBelow(n.Input, sources(n.Exprs), conjuncts)
	default:
		b.addBounds(node, conjuncts)
	}
	predicate := expr.And(conjuncts...)
	if expr.Equal(predicate, expr.Bool(true)) {
		return node
	}
	return &operators.Filter{Input: node, Predicate: predicate}
}

// filterBelow filters a node's input by the conjuncts that read only columns copied from it, and
// returns the others.
func (b *binder) filterBelow(input operators.Node, copied []int, conjuncts []expr.Expr) (operators.Node, []expr.Expr) {
	var below, above []expr.Expr
	for _, conjunct := range conjuncts {
		if isVolatile(conjunct) || slices.ContainsFunc(columnsRead(conjunct), func(i int) bool { return copied[i] == absent }) {
			above = append(above, conjunct)
		} else {
			below = append(below, renumber(conjunct, copied))
		}
	}
	return b.filter(input, below), above
}

// addBounds tells a scan what the filters right above it compare its columns with.
// A view gives no bounds, because the rows that it filters out still move its watermark.
func (b *binder) addBounds(node operators.Node, conjuncts []expr.Expr) {
	if b.env.Stored {
		return
	}
	switch n := node.(type) {
	case *operators.Filter:
		b.addBounds(n.Input, conjuncts)
	case *operators.Scan:
		input := &b.inputs[n.Input]
		for _, conjunct := range conjuncts {
			if column, op, value, ok := expr.AsComparison(conjunct); ok {
				input.Bounds = append(input.Bounds, Bound{Column: column, Op: op, Value: value})
			}
		}
	}
}
