package operators

import (
	"slices"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/keytable"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// A one-shot join hands the keys of the input that it has read to the Scans of the other one.

// maxPassedKeys is the most distinct keys that a join hands on.
const maxPassedKeys = 1000

// KeyList says that only those rows of a Scan are wanted that have one of some values in a column.
// It is a hint: the join that gave it drops the other rows itself.
type KeyList struct {
	// Column is a column of the Scan's output.
	Column int
	// Values has the column's type. They are distinct, none is NULL, and there is at least one.
	Values *vector.Vector
}

// eachOrigin visits the Scans that a column of a vertex is copied from, where leaving out the rows
// with some value takes only the rows with that value from the vertex, and concerns no other reader.
func (q *query) eachOrigin(v *vertex, column int, visit func(scan *vertex, column int)) {
	if len(v.readers) > 1 {
		return
	}
	follow := func(input, column int) { q.eachOrigin(v.inputs[input].from, column, visit) }
	switch n := v.node.(type) {
	case *Scan:
		visit(v, column)
	case *Filter, *Union:
		for input := range v.inputs {
			follow(input, column)
		}
	case *Project:
		if copied, ok := n.Exprs[column].(*expr.Column); ok {
			follow(0, copied.Index)
		}
	case *Aggregate:
		if column < len(n.Keys) {
			follow(0, n.Keys[column])
		}
	case *TopN:
		if slices.Contains(n.Partition, column) {
			follow(0, column)
		}
	case *Over:
		if slices.Contains(n.Partition, column) {
			follow(0, column)
		}
	case *Join:
		side := leftSide
		if width := len(n.Left.Columns()); column >= width {
			side, column = rightSide, column-width
		}
		if !n.emitsAlone(1-side) && q.mayNarrow(side) {
			follow(side, column)
		}
	}
}

// mayNarrow is false for a right side during a recursion, since its table may serve later runs too.
func (q *query) mayNarrow(side int) bool { return side == leftSide || q.tables == nil }

// takesKeys reports whether the rows of a side that lack the other's keys can be left unread.
func (j *hashJoin) takesKeys(side int) bool {
	return len(j.Keys) > 0 && !j.standsAlone(side, false) && j.graph.query.mayNarrow(side)
}

// input returns the vertex of a side.
func (j *hashJoin) input(side int) *vertex {
	vertices := j.graph.vertices
	return vertices[slices.IndexFunc(vertices, func(v *vertex) bool { return v.node == j.Join })].inputs[side].from
}

// passKeys gives a side the distinct keys of the other, and reports whether any of its rows can match.
func (j *hashJoin) passKeys(side int, keys *keytable.Table) bool {
	for i, all := range keys.Keys() {
		if j.Keys[i].NullsEqual && all.Nulls.Any() {
			continue
		}
		column, distinct := []*vector.Vector{all}, keytable.New([]types.Type{all.Type})
		rows := slices.DeleteFunc(vector.Sequence(0, keys.Len()), func(row int32) bool { return all.IsNull(int(row)) })
		if len(rows) == 0 {
			return false
		}
		distinct.Intern(column, rowcodec.Hash(column, keys.Len()), rows, nil)
		j.graph.query.eachOrigin(j.input(side), j.sides[side].keys[i], func(scan *vertex, column int) {
			// The two columns of a JoinKey hold their values alike.
			values := distinct.Keys()[0].As(scan.node.Columns()[column].Type)
			j.graph.query.keys[scan] = append(j.graph.query.keys[scan], KeyList{column, values})
		})
	}
	return true
}

// readsLeftFirst reports whether to hold the left rows back, so that the right ones can be looked up.
func (j *hashJoin) readsLeftFirst() bool {
	q := j.graph.query
	if !j.takesKeys(rightSide) {
		return false
	}
	columns, seeks := map[*vertex][]int{}, false
	for _, key := range j.Keys {
		q.eachOrigin(j.input(rightSide), key.Right, func(scan *vertex, column int) {
			columns[scan] = append(columns[scan], column)
			seeks = seeks || q.seeks(scan, columns[scan])
		})
	}
	if !seeks || slices.ContainsFunc(verticesOf(j.Left), mayBeEndless) {
		return false
	}
	return q.source.SmallLeft[j.Join] || q.isLookedUp(j.input(leftSide)) && !q.isLookedUp(j.input(rightSide))
}

// mayBeEndless reports whether a vertex might need a LIMIT above it to end.
func mayBeEndless(v *vertex) bool {
	_, expands := v.node.(*Expand)
	return expands || recurs(v.node)
}

// seeks reports whether a Scan reads less with the keys that it has, and those for further columns.
func (q *query) seeks(scan *vertex, columns []int) bool {
	for _, list := range q.keys[scan] {
		columns = append(slices.Clip(columns), list.Column)
	}
	node, _ := scan.node.(*Scan)
	return len(columns) > 0 && q.source.Seeks(node.Input, columns)
}

// isLookedUp reports whether a join above has given keys to a Scan below a vertex, which can use them.
func (q *query) isLookedUp(v *vertex) bool {
	if _, ok := v.node.(*Scan); ok {
		return q.seeks(v, nil)
	}
	return len(v.readers) == 1 && slices.ContainsFunc(v.inputs, func(input *edge) bool { return q.isLookedUp(input.from) })
}

// passLeftKeys follows the last left row, and reports whether any right row can match.
func (j *hashJoin) passLeftKeys() (bool, error) {
	if j.early == nil {
		return false, nil
	}
	keyTypes := make([]types.Type, len(j.Keys))
	for i, key := range j.Keys {
		keyTypes[i] = j.sides[leftSide].types[key.Left]
	}
	keys := keytable.New(keyTypes)
	err := j.early.Each(func(batch *vector.Batch) error {
		columns := batch.Pick(j.sides[leftSide].keys).Columns
		if keys.Intern(columns, rowcodec.Hash(columns, batch.Len), vector.Sequence(0, batch.Len), nil); keys.Len() > maxPassedKeys {
			return ErrEnough
		}
		return nil
	})
	if keys.Len() > maxPassedKeys {
		return true, nil
	}
	return err == nil && j.passKeys(rightSide, keys), err
}
