package state

import (
	"bytes"
	"errors"
	"slices"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
)

// Draft is a table as one transaction sees it: a snapshot, and on top the transaction's own writes.
// Batches have all the columns of the table's shape, which has a key. One goroutine uses it at a time.
type Draft struct {
	shape  ResultShape
	layout *layout
	// txn is never committed.
	txn     *checkpoint.Txn
	written int64
}

// NewDraft returns a draft without writes. The caller closes it.
func NewDraft(db *checkpoint.DB, base *checkpoint.Snapshot, id checkpoint.ID, shape ResultShape) *Draft {
	return &Draft{shape: shape, layout: newLayout(id, shape.Schema()), txn: db.Begin(base)}
}

// Written returns how many rows have been put or deleted.
func (d *Draft) Written() int64 { return d.written }

// Close discards the writes.
func (d *Draft) Close() { d.txn.Close() }

// eachKey calls visit with the stored key of each row.
func (d *Draft) eachKey(batch *vector.Batch, visit func(row int, key []byte)) {
	keys := batch.Pick(d.shape.Key).Columns
	var key []byte
	for row, hash := range rowcodec.Hash(keys[:d.layout.Hashed], batch.Len) {
		key = d.layout.appendKey(key[:0], groupOf(hash), keys, row, len(keys))
		visit(row, key)
	}
}

// Lookup returns the rows of a batch whose keys the table has, and the table's rows for those keys.
func (d *Draft) Lookup(batch *vector.Batch) (found []int32, existing *vector.Batch, err error) {
	it, out := d.txn.Iterate(nil, nil), d.layout.newDecoder()
	d.eachKey(batch, func(row int, key []byte) {
		if it.Find(key) {
			found = append(found, int32(row))
			out.add(key, it.Value())
		}
	})
	return found, d.shape.batchOf(out.rows()), it.Close()
}

// Put makes the rows those of their keys.
func (d *Draft) Put(batch *vector.Batch) error { return d.write(batch, true) }

// Delete removes the rows with the batch's keys.
func (d *Draft) Delete(batch *vector.Batch) error { return d.write(batch, false) }

func (d *Draft) write(batch *vector.Batch, exists bool) error {
	if batch.Len == 0 {
		return nil
	}
	out := newOverwriter(d.txn, 1)
	payload := d.layout.payload(batch.Pick(d.shape.Key).Columns, batch.Pick(d.shape.columnsExcept(d.shape.Key)).Columns)
	d.eachKey(batch, func(row int, key []byte) { out.add(key, exists, payload, row) })
	d.written += int64(batch.Len)
	return errors.Join(out.flush(), d.txn.Expose())
}

// Read visits the rows as ResultShape.Read does.
func (d *Draft) Read(conditions []Condition, visit func(*vector.Batch) error) error {
	return d.shape.Read(d.txn, d.layout.id, conditions, visit)
}

// ReadIndex is Read by way of an index, which knows only the snapshot. So it visits the index's rows
// that the transaction has not touched, and then every row that it has written.
func (d *Draft) ReadIndex(index checkpoint.ID, shape ResultShape, conditions []Condition, visit func(*vector.Batch) error) error {
	err := shape.Read(d.txn.Before(), index, conditions, func(batch *vector.Batch) error {
		var untouched []int32
		own := d.txn.Overflowed(nil, nil)
		d.eachKey(batch, func(row int, key []byte) {
			if !own.Has(key) {
				untouched = append(untouched, int32(row))
			}
		})
		return errors.Join(own.Close(), visit(batch.Gather(untouched)))
	})
	if err != nil {
		return err
	}
	return d.Changes(func(_, written *vector.Batch) error { return visit(written) })
}

func (d *Draft) writes() *checkpoint.Iterator {
	return d.txn.Overflowed(d.layout.groupStart(0), d.layout.groupStart(KeyGroups))
}

// Changes visits, a chunk of keys at a time, the snapshot's rows that the transaction has replaced
// or deleted, and the rows that it has left in their place or added.
func (d *Draft) Changes(visit func(replaced, written *vector.Batch) error) (err error) {
	own, before := d.writes(), d.txn.Before().Iterate(nil, nil)
	defer func() { err = errors.Join(own.Close(), before.Close(), err) }()
	for more := own.First(); more; {
		olds, news := d.layout.newDecoder(), d.layout.newDecoder()
		for ; more && !olds.full() && !news.full(); more = own.Next() {
			if before.Find(own.Key()) {
				olds.add(own.Key(), before.Value())
			}
			if !own.Deleted() {
				news.add(own.Key(), own.Value())
			}
		}
		replaced := d.shape.batchOf(olds.rows())
		replaced.Weights = slices.Repeat([]int8{-1}, replaced.Len)
		if err := visit(replaced, d.shape.batchOf(news.rows())); err != nil {
			return err
		}
	}
	return nil
}

// Conflicts reports whether a key that the transaction has written is no longer, in latest, as it
// was in the snapshot, or is among the taken keys.
func (d *Draft) Conflicts(latest checkpoint.Reader, taken map[string]bool) (conflicts bool, err error) {
	own, before, now := d.writes(), d.txn.Before().Iterate(nil, nil), latest.Iterate(nil, nil)
	for more := own.First(); more && !conflicts; more = own.Next() {
		existed, exists := before.Find(own.Key()), now.Find(own.Key())
		conflicts = existed != exists || exists && !bytes.Equal(before.Value(), now.Value()) || taken[string(own.Key())]
	}
	return conflicts, errors.Join(own.Close(), before.Close(), now.Close())
}

// Take adds the keys that the transaction has written to taken.
func (d *Draft) Take(taken map[string]bool) error {
	own := d.writes()
	for more := own.First(); more; more = own.Next() {
		taken[string(own.Key())] = true
	}
	return own.Close()
}
