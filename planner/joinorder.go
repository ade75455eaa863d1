package planner

import (
	"cmp"
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/expr"
)

// region is a tree of inner joins, taken apart to be put together in a better order.
// It gives every column of its leaves a number, by which its conjuncts know them.
type region struct {
	*optimizer
	// parts are the leaves at first, in the order of the text. Each join replaces two with one.
	parts     []*part
	conjuncts []expr.Expr
	columns   []regionColumn
}

type part struct {
	node operators.Node
	// columns has the number of each column of the node.
	columns []int
	rows    float64
}

type regionColumn struct {
	part *part
	// domain guesses how many values the column's leaf could match, and unique says that it is in a key.
	domain float64
	unique bool
}

// innerJoins plans a cross join, and the inner joins below it, under some conjuncts.
func (o *optimizer) innerJoins(top *operators.Join, conjuncts []expr.Expr) operators.Node {
	r := &region{optimizer: o, columns: make([]regionColumn, widthOf(top))}
	wanted := sequence(len(r.columns))
	r.collect(top, wanted, conjuncts)
	r.conjuncts = withCommonFactors(append(r.conjuncts, conjuncts...))
	if first := r.parts[0]; len(r.parts) > 1 {
		if r.parts = slices.DeleteFunc(r.parts, func(p *part) bool { return isUnit(p.node) }); len(r.parts) == 0 {
			r.parts = []*part{first}
		}
	}
	r.filterLeaves()
	for len(r.parts) > 1 {
		r.joinNext()
	}
	return picked(r.parts[0].node, elements(r.placesIn(r.parts[0].columns), wanted))
}

// collect adds a node whose columns have the given numbers, and whose rows the conjuncts above filter.
func (r *region) collect(node operators.Node, columns []int, above []expr.Expr) {
	numbered := func(e expr.Expr) []expr.Expr {
		return mapped(expr.Conjuncts(e), func(conjunct expr.Expr) expr.Expr { return renumber(conjunct, columns) })
	}
	if n, ok := node.(*operators.Join); ok && r.readers[n] <= 1 {
		node = narrowed(n, columns, above)
	}
	if !r.opens(node) {
		r.parts = append(r.parts, &part{node: node, columns: columns})
		return
	}
	var own []expr.Expr
	switch n := node.(type) {
	case *operators.Join:
		own = numbered(n.Condition)
		above, width := slices.Concat(own, above), widthOf(n.Left)
		r.collect(n.Left, columns[:width], above)
		r.collect(n.Right, columns[width:], above)
	case *operators.Filter:
		own = numbered(n.Predicate)
		r.collect(n.Input, columns, slices.Concat(own, above))
	case *operators.Project:
		below := span(len(r.columns), widthOf(n.Input))
		r.columns = append(r.columns, make([]regionColumn, len(below))...)
		for i, source := range sources(n.Exprs) {
			below[source] = columns[i]
		}
		r.collect(n.Input, below, above)
	}
	r.conjuncts = append(r.conjuncts, own...)
}

// opens reports whether a node is an inner join that can be taken apart, or only filters and rearranges one.
func (r *region) opens(node operators.Node) bool {
	if r.readers[node] > 1 {
		return false
	}
	switch n := node.(type) {
	case *operators.Join:
		return n.Kind == operators.InnerJoin && !slices.ContainsFunc(expr.Conjuncts(n.Condition), isFixed)
	case *operators.Filter:
		return !slices.ContainsFunc(expr.Conjuncts(n.Predicate), isFixed) && r.opens(n.Input)
	case *operators.Project:
		copied := slices.Sorted(slices.Values(sources(n.Exprs)))
		return !slices.Contains(copied, absent) && len(slices.Compact(copied)) == len(n.Exprs) && r.opens(n.Input)
	default:
		return false
	}
}

// placesIn returns the place of each of the region's columns in a row that has some of them.
func (r *region) placesIn(columns []int) []int {
	places := slices.Repeat([]int{absent}, len(r.columns))
	for place, column := range columns {
		places[column] = place
	}
	return places
}

func (r *region) filterLeaves() {
	known := boundsOf(r.conjuncts)
	for _, leaf := range r.parts {
		for _, fact := range r.factsOf(leaf.node) {
			fact.Column = leaf.columns[fact.Column]
			known = append(known, fact)
		}
	}
	r.conjuncts = append(r.implied(known, r.conjuncts), r.conjuncts...)
	for _, leaf := range r.parts {
		var own []expr.Expr
		own, r.conjuncts = toSide(r.conjuncts, r.placesIn(leaf.columns))
		leaf.node = r.push(leaf.node, own, false)
		estimate, key := r.sizeOf(leaf.node), r.analysis.derive(leaf.node).key
		leaf.rows = estimate.rows
		for i, column := range leaf.columns {
			r.columns[column] = regionColumn{leaf, estimate.unfiltered, slices.Contains(key, i)}
		}
	}
}

// pairing is a join that could come next.
type pairing struct {
	// left and right are indexes of parts, in that order.
	left, right int
	rows        float64
	// class is 0 for a join with a key, 1 for one with another condition, and 2 for a cross product.
	class int
	cost  float64
}

// The guesses that order joins.
const (
	conditionSelectivity = 0.3
	// manyToManyPenalty holds back a join in which neither side is known to be unique.
	manyToManyPenalty = 10
)

// joinNext makes the join that gives the fewest rows. A view takes them in the order of the text
// instead, so that it gets the same plan whenever it is bound.
func (r *region) joinNext() {
	var pairings []pairing
	for _, conjunct := range r.conjuncts {
		if p, ok := r.pairingOn(conjunct); ok {
			pairings = append(pairings, p)
		}
	}
	smallest := sequence(len(r.parts))
	if !r.env.Stored {
		slices.SortStableFunc(smallest, func(a, b int) int { return cmp.Compare(r.parts[a].rows, r.parts[b].rows) })
	}
	a, b := min(smallest[0], smallest[1]), max(smallest[0], smallest[1])
	best := slices.MinFunc(append(pairings, pairing{left: a, right: b, rows: r.parts[a].rows * r.parts[b].rows, class: 2}), func(a, b pairing) int {
		if r.env.Stored {
			a.cost, b.cost = 0, 0
		}
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.cost, b.cost), cmp.Compare(a.right, b.right), cmp.Compare(a.left, b.left))
	})
	left, right := r.parts[best.left], r.parts[best.right]
	joined := &part{columns: slices.Concat(left.columns, right.columns), rows: min(max(best.rows, 1), maxRows)}
	var own []expr.Expr
	own, r.conjuncts = toSide(r.conjuncts, r.placesIn(joined.columns))
	joined.node = r.hashJoin(left.node, right.node, operators.InnerJoin, own)
	r.sizes[joined.node] = size{joined.rows, max(r.sizeOf(left.node).unfiltered, r.sizeOf(right.node).unfiltered)}
	for _, column := range joined.columns {
		r.columns[column].part = joined
	}
	r.parts[best.left] = joined
	r.parts = slices.Delete(r.parts, best.right, best.right+1)
}

// partsRead returns the indexes of the parts that an expression reads, in order.
func (r *region) partsRead(e expr.Expr) []int {
	indexes := mapped(columnsRead(e), func(column int) int { return slices.Index(r.parts, r.columns[column].part) })
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// pairingOn returns the join of the parts that a conjunct reads, if those are two.
// An equality is taken to find each value of the larger table in the smaller one.
func (r *region) pairingOn(conjunct expr.Expr) (pairing, bool) {
	read := r.partsRead(conjunct)
	if len(read) != 2 {
		return pairing{}, false
	}
	p := pairing{left: read[0], right: read[1], rows: r.parts[read[0]].rows * r.parts[read[1]].rows}
	readsOne := func(e expr.Expr) bool { return len(r.partsRead(e)) == 1 }
	if _, ok := equalityOf(conjunct, readsOne, readsOne); !ok {
		p.rows *= conditionSelectivity
		p.class, p.cost = 1, p.rows
		return p, true
	}
	columns := elements(r.columns, columnsRead(conjunct))
	p.rows /= slices.MinFunc(columns, func(a, b regionColumn) int { return cmp.Compare(a.domain, b.domain) }).domain
	if p.cost = p.rows; !slices.ContainsFunc(columns, func(column regionColumn) bool { return column.unique }) {
		p.cost *= manyToManyPenalty
	}
	return p, true
}
