package operators

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/vector"
)

// project computes a select list. It stores nothing.
type project struct{ *Project }

func (n *Project) newTransform() transform { return project{n} }

func (n *Project) watermarks(inputs []Watermarks) Watermarks {
	out := NoWatermarks(len(n.Exprs))
	for i, e := range n.Exprs {
		if column, ok := e.(*expr.Column); ok {
			out[i] = inputs[0][column.Index]
		}
	}
	return out
}

func (p project) apply(batch *vector.Batch, _ *Step, dropped *[]drop) *vector.Batch {
	columns := make([]*vector.Vector, len(p.Exprs))
	var failures vector.Failures
	for i, e := range p.Exprs {
		var failed []vector.RowError
		columns[i], failed = e.Eval(batch)
		failures.Add(failed)
	}
	if failed := failures.Rows(); len(failed) > 0 {
		*dropped = append(*dropped, failedRows(batch, failed))
	}
	return failures.Remove(batch.WithColumns(columns))
}
