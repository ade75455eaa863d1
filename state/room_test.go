package state

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Some of the budgets have room for the rows, but not for their order as well.
func TestScansDoNotRebuildTheCacheWithAnyBudget(t *testing.T) {
	for rows := 1000; rows < 1600; rows += 100 {
		scanWithManyBudgets(t, rows)
	}
}

func scanWithManyBudgets(t *testing.T, rows int) {
	const scans = 20
	db, err := checkpoint.Open(checkpoint.Options{Dir: "data", FS: vfs.NewMem(), Memory: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer func() { must(t, db.Close()) }()
	shape := NewMultiset([]types.Column{{Name: "t", Type: types.Text}}, []int{0}, nil)
	batch := &vector.Batch{Len: rows, Columns: []*vector.Vector{vector.New(types.Text, rows)}}
	for row := range rows {
		batch.Columns[0].AppendString(fmt.Sprintf("%0256d", row))
	}
	for limit := int64(128 << 10); limit < 2<<20; limit += limit / 4 {
		scratch := NewScratch(db, NewBudget(limit))
		store := scratch.NewStore(shape.Schema("rows"), 1)
		p, rebuilt := store.Partitions()[0], 0
		_, err := p.AddCopies(shape.Net(batch))
		must(t, err)
		for row := range scans {
			before := p.cache
			found, _, err := p.Scan(Seek{Keys: batch.Slice(row, row+1).Columns, Len: 1}).Next(2)
			if must(t, err); found == nil || found.Len != 1 {
				t.Fatalf("with %d bytes, row %d is found as %v", limit, row, found)
			}
			if p.cache != before {
				rebuilt++
			}
		}
		if rebuilt > 2 {
			t.Errorf("with %d bytes, %d scans rebuilt the cache %d times", limit, scans, rebuilt)
		}
		store.Close()
		scratch.Close()
	}
}
