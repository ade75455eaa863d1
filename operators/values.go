package operators

import "github.com/streamdb/streamdb/sql/vector"

// values computes VALUES.
type values struct {
	rows *vector.Batch
	out  Sink
}

func (*values) push([]*vector.Batch) error { return nil }
func (v *values) finish() error            { return v.out([]*vector.Batch{v.rows}) }
func (*values) close()                     {}
