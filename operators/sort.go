package operators

import (
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// sorter computes ORDER BY for a one-shot query. It holds the rows until its input ends.
type sorter struct {
	keys []SortKey
	rows *state.Sorter
	out  Sink
}

func (n *Sort) newOperator(g *Graph, out Sink) (operator, []Sink) {
	s := &sorter{keys: n.Keys, rows: g.query.scratch.NewSorter(types.Of(n.Columns()), n.Keep), out: out}
	return s, []Sink{s.push}
}

func (s *sorter) push(round []*vector.Batch) error {
	for _, batch := range round {
		err := s.rows.Add(batch, func(dst []byte, row int) []byte {
			for _, key := range s.keys {
				dst = rowcodec.AppendSortKey(dst, batch.Columns[key.Column], row, key.Descending, key.NullsFirst)
			}
			return dst
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) finish() error {
	return s.rows.Each(func(batch *vector.Batch) error { return s.out([]*vector.Batch{batch}) })
}

func (s *sorter) close() { s.rows.Close() }
