package planner

import (
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/expr"
)

// asJoinKey handles a conjunct such as b.id = (SELECT ... WHERE ... = a.id) that alone links the sides of a
// cross join. It computes the subquery on its own side, and returns a plain equality. Any other conjunct
// it returns as it is. The plain conjuncts are those that the site's rows will pass as well.
func (s *site) asJoinKey(conjunct expr.Expr, plain []expr.Expr) expr.Expr {
	key, ok := equalityOf(conjunct,
		func(e expr.Expr) bool { return hasSubquery(e) && readsColumns(e) }, func(e expr.Expr) bool { return !hasSubquery(e) && readsColumns(e) })
	if !ok {
		return conjunct
	}
	node := s.withKey(s.node, key.left, key.right, plain)
	if node == nil {
		return conjunct
	}
	s.node, key.left = node, &expr.Column{Index: widthOf(s.node), ColumnType: key.left.Type()}
	return s.equal(key)
}

// withKey returns a node with value as a further column, computed below the join that parts it from
// other, or nil if that is no cross join. Other is nil below that join.
func (l *lowering) withKey(node operators.Node, value, other expr.Expr, plain []expr.Expr) operators.Node {
	if join, ok := node.(*operators.Join); ok && join.Kind == operators.InnerJoin {
		onLeft, onRight := sidesOf(widthOf(join.Left), widthOf(join.Right))
		plain := slices.Concat(expr.Conjuncts(join.Condition), plain)
		if readsOnly(value, onLeft) {
			return l.withKeyOnSide(join, 0, value, other, plain)
		} else if readsOnly(value, onRight) {
			return l.withKeyOnSide(join, 1, value, other, plain)
		}
	}
	if other != nil {
		return nil
	}
	s := &site{l, restricted(node, plain...)}
	s.computed(s.value(value, guard{}))
	return picked(s.node, append(sequence(widthOf(node)), widthOf(s.node)-1))
}

func (l *lowering) withKeyOnSide(join *operators.Join, side int, value, other expr.Expr, plain []expr.Expr) operators.Node {
	leftWidth, rightWidth := widthOf(join.Left), widthOf(join.Right)
	here, there := sidesOf(leftWidth, rightWidth)
	if side == 1 {
		here, there = there, here
	}
	own, rest := toSide(plain, here)
	links := func(e expr.Expr) bool {
		_, ok := equalityOf(e, readsColumns, readsColumns)
		return ok && !readsOnly(e, there)
	}
	switch {
	case other == nil:
	case readsOnly(other, here):
		other = renumber(other, here)
	case !readsOnly(other, there), slices.ContainsFunc(rest, links):
		return nil
	default:
		other = nil
	}
	children := join.Inputs()
	if children[side] = l.withKey(children[side], renumber(value, here), other, own); children[side] == nil {
		return nil
	}
	columns := append(sequence(leftWidth), span(widthOf(children[0]), rightWidth)...)
	wider := &operators.Join{Left: children[0], Right: children[1]}
	if join.Condition != nil {
		wider.Condition = renumber(join.Condition, columns)
	}
	return picked(wider, append(columns, leftWidth+side*rightWidth))
}
