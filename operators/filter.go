package operators

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/vector"
)

// filter computes WHERE. It stores nothing.
type filter struct{ *Filter }

func (n *Filter) newTransform() transform { return filter{n} }

func (*Filter) watermarks(inputs []Watermarks) Watermarks { return inputs[0] }

func (f filter) apply(batch *vector.Batch, _ *Step, dropped *[]drop) (*vector.Batch, int) {
	holds, failures, width := expr.TryEval(f.Predicate, batch)
	if width > 0 {
		return nil, width
	}
	if len(failures) > 0 {
		*dropped = append(*dropped, failedRows(batch, failures))
	}
	return subset(batch, trueRows(holds, batch.Len)), 0
}

// trueRows returns those of n rows in which a boolean is true.
func trueRows(holds *vector.Vector, n int) []int32 {
	rows, kept := make([]int32, n), 0
	for row, value := range holds.Ints[:n] {
		rows[kept] = int32(row)
		if !holds.IsNull(row) {
			kept += int(value)
		}
	}
	return rows[:kept]
}
