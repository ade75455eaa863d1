package operators

import "github.com/streamdb/streamdb/sql/vector"

// filter computes WHERE. It stores nothing.
type filter struct{ *Filter }

func (f filter) apply(batch *vector.Batch, _ *Step, dropped *[]drop) *vector.Batch {
	holds, failures := f.Predicate.Eval(batch)
	if len(failures) > 0 {
		*dropped = append(*dropped, failedRows(batch, failures))
	}
	rows, kept := make([]int32, batch.Len), 0
	for row, value := range holds.Ints[:batch.Len] {
		rows[kept] = int32(row)
		if !holds.IsNull(row) {
			kept += int(value)
		}
	}
	if kept == batch.Len {
		return batch
	}
	return batch.Gather(rows[:kept])
}
