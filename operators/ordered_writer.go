package operators

import (
	"slices"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// rowWriter writes distinct keys to a partition, many at a time.
type rowWriter struct {
	store  *state.Partition
	schema state.Schema
	// The rows of puts are the keys and then the values. Either batch may be nil.
	puts, deletes *vector.Batch
}

// put starts a row. The caller appends its values to the columns that it returns.
func (w *rowWriter) put(key storedRow) []*vector.Vector {
	if w.puts == nil {
		w.puts = vector.NewBatch(types.Of(slices.Concat(w.schema.Keys, w.schema.Values)), 0)
	}
	storedRow{key.keys[:len(w.schema.Keys)], key.row}.appendTo(w.puts)
	return w.puts.Columns[len(w.schema.Keys):]
}

// delete removes a row. If the store has more keys, the caller appends them to the columns that it returns.
func (w *rowWriter) delete(key storedRow) []*vector.Vector {
	if w.deletes == nil {
		w.deletes = vector.NewBatch(types.Of(w.schema.Keys), 0)
	}
	key.appendTo(w.deletes)
	return w.deletes.Columns[min(len(key.keys), len(w.schema.Keys)):]
}

// fullBytes ends a batch of wide rows before it has vector.BatchRows.
const fullBytes = 1 << 20

// isFull reports whether a batch that is being built, and may be nil, should be handed on.
func isFull(batch *vector.Batch) bool {
	return batch != nil && batch.Len%16 == 0 && (batch.Len >= vector.BatchRows || batch.MemorySize() >= fullBytes)
}

func (w *rowWriter) flushIfFull() error {
	if !isFull(w.puts) && !isFull(w.deletes) {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	puts, deletes, keyCount := w.puts, w.deletes, len(w.schema.Keys)
	if w.puts, w.deletes = nil, nil; puts != nil {
		if err := putRows(w.store, puts.Columns[:keyCount], puts.Columns[keyCount:], puts.Len); err != nil {
			return err
		}
	}
	if deletes == nil {
		return nil
	}
	slots, err := w.store.Find(deletes.Columns, deletes.Len)
	for i := 0; i < len(slots) && err == nil; i++ {
		w.store.Delete(slots[i])
	}
	return err
}

func putRows(store *state.Partition, keys, values []*vector.Vector, n int) error {
	slots, err := store.Find(keys, n)
	if err == nil {
		store.Put(slots, keys, values)
	}
	return err
}
