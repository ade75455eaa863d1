package expr

import (
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// branches evaluates subexpressions on only the rows that reach them, so that a row never
// pays for, or fails in, a branch that it does not take.
type branches struct {
	batch    *vector.Batch
	failed   vector.Bitmap
	failures []vector.RowError
}

// eval returns e's value for each of rows, which are ascending. Index it with the mask.
func (b *branches) eval(e Expr, rows []int32) (values *vector.Vector, mask int) {
	if value := ValueOf(e); value != nil {
		return value, 0
	}
	values, failures := evalPart(e, b.narrow(e, rows))
	for _, failure := range failures {
		failure.Row = int(rows[failure.Row])
		b.failed.Set(failure.Row)
		b.failures = append(b.failures, failure)
	}
	return values, -1
}

// narrow returns the given rows of the columns that e reads.
func (b *branches) narrow(e Expr, rows []int32) *vector.Batch {
	if len(rows) == b.batch.Len {
		return b.batch
	}
	narrowed := &vector.Batch{Columns: make([]*vector.Vector, len(b.batch.Columns)), Len: len(rows)}
	Walk(e, func(node Expr) {
		index := -1
		switch node := node.(type) {
		case *Column:
			index = node.Index
		case *shared:
			// Within a nested let this is another column, which need not be gathered.
			index = len(narrowed.Columns) - 1
		}
		if index >= 0 && narrowed.Columns[index] == nil && b.batch.Columns[index] != nil {
			narrowed.Columns[index] = b.batch.Columns[index].Gather(rows)
		}
	})
	return narrowed
}

// choice is where a row's result is. Its zero value is NULL.
type choice struct {
	// source is one more than an index into the branches' results.
	source int32
	row    int32
}

// assemble builds the vector that choices describe, and lists the rows that failed on the way.
func (b *branches) assemble(t types.Type, sources []*vector.Vector, choices []choice) (*vector.Vector, []vector.RowError) {
	out := vector.New(t, len(choices))
	for _, c := range choices {
		if CheckWidth(out); c.source == 0 {
			out.AppendNull()
		} else {
			out.AppendFrom(sources[c.source-1], int(c.row))
		}
	}
	return out, firstFailures(b.failures)
}
