package operators

import (
	"context"
	"errors"
	"testing"

	"github.com/streamdb/streamdb/state"
)

func TestACursorStopsWhenItsStepIsCancelled(t *testing.T) {
	bed, shape := newPlanBed(t), newOrderedRows(tupleColumns, []int{0}, nil)
	scratch := state.NewScratch(bed.db, state.NewBudget(1<<20))
	defer scratch.Close()
	store := scratch.NewStore(shape.Schema(DefaultStore), 1)
	defer store.Close()
	rows, partition := tupleBatch(tupleColumns, []tuple{{1, 1, 0}, {1, 2, 0}}), store.Partitions()[0]
	_, err := partition.AddCopies(shape.Net(rows))
	bed.must(err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var cursor rowCursor
	bed.must(cursor.open(ctx, shape, partition, state.Seek{Keys: rows.Columns[:1]}, 1))
	cancel()
	if err := cursor.advance(); !errors.Is(err, context.Canceled) {
		t.Fatalf("the error is %v", err)
	}
}
