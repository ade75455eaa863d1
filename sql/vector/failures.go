package vector

import (
	"cmp"
	"slices"
)

// Failures gathers the first error of each row of a batch. The zero value has none.
type Failures struct {
	failed Bitmap
	errors []RowError
}

// Add notes the errors of rows that have none yet.
func (f *Failures) Add(errors []RowError) {
	for _, failure := range errors {
		if !f.failed.Has(failure.Row) {
			f.failed.Set(failure.Row)
			f.errors = append(f.errors, failure)
		}
	}
}

// Rows returns the errors in row order.
func (f *Failures) Rows() []RowError {
	slices.SortFunc(f.errors, func(a, b RowError) int { return cmp.Compare(a.Row, b.Row) })
	return f.errors
}

// Remove returns the batch without the rows that failed.
func (f *Failures) Remove(batch *Batch) *Batch {
	if len(f.errors) == 0 {
		return batch
	}
	return batch.Gather(slices.DeleteFunc(Sequence(0, batch.Len), func(row int32) bool { return f.failed.Has(int(row)) }))
}
