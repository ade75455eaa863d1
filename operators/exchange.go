package operators

import (
	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// parcel is the rows of one batch that belong to one partition.
type parcel struct {
	batch *vector.Batch
	keys  []*vector.Vector
	// hashes are those of the keys, for every row of the batch.
	hashes []uint64
	rows   []int32
}

// exchange is the one way by which rows cross between partitions. It gives each partition of a
// store its rows of a round, in order, and runs the partitions in parallel.
func exchange(store *state.Store, keyColumns []int, round []*vector.Batch, receive func(partition int, rows parcel) error) error {
	routings, err := parallel.Map(round, func(batch *vector.Batch) (state.Routing, error) {
		return store.Route(batch.Pick(keyColumns).Columns, batch.Len), nil
	})
	if err != nil {
		return err
	}
	return parallel.For(len(store.Partitions()), func(partition int) error {
		for i, batch := range round {
			if rows := routings[i].Rows[partition]; len(rows) > 0 {
				if err := receive(partition, parcel{batch, batch.Pick(keyColumns).Columns, routings[i].Hashes, rows}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
