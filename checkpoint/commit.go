package checkpoint

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// ingestedTableSize is where a large commit starts its next sstable.
const ingestedTableSize = 32 << 20

// ErrReadOnly is the error of a commit to a folder that was opened read-only.
var ErrReadOnly = sqlerr.New(sqlerr.ReadOnlySQLTransaction, "the data folder is open read-only")

// Commit makes all the writes durable, atomically, and then visible to new snapshots.
// Transactions that commit at the same time must not write the same key.
func (t *Txn) Commit() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	switch {
	case t.overflow == nil && t.exposed == nil && len(t.buffer) == 0 && len(t.dropPrefixes) == 0:
		return nil
	case t.db.options.ReadOnly:
		return ErrReadOnly
	case t.overflow == nil && t.exposed == nil:
		err = t.applyBuffer()
	default:
		err = t.ingestOverflow()
	}
	if err != nil {
		return storageError(err)
	}
	// The snapshot may hold other transactions that are applied but not yet synced. Syncing the log
	// after taking it covers them too, and lets concurrent commits share one fsync.
	snapshot := t.db.takeSnapshot()
	if err := t.db.pebble.LogData(nil, pebble.Sync); err != nil {
		snapshot.Close()
		return storageError(err)
	}
	t.db.publish(snapshot)
	return nil
}

func (t *Txn) applyBuffer() error {
	size := 0
	for _, w := range t.buffer {
		size += w.Size()
	}
	batch := t.db.pebble.NewBatchWithSize(size)
	var errs []error
	for _, w := range t.buffer {
		errs = append(errs, batch.Apply(&w.batch, nil))
	}
	t.buffer = nil
	for _, prefix := range t.dropPrefixes {
		errs = append(errs, batch.DeleteRange(prefix, PrefixEnd(prefix), nil))
	}
	err := errors.Join(errs...)
	if err == nil {
		err = batch.Commit(pebble.NoSync)
	}
	return errors.Join(err, batch.Close())
}

// ingestOverflow writes the transaction as sorted tables, which Pebble adopts all at once.
func (t *Txn) ingestOverflow() error {
	if len(t.dropPrefixes) > 0 {
		return errors.New("a transaction that overflowed cannot drop a prefix")
	}
	if err := t.drainBuffer(); err != nil {
		return err
	}
	it := &Iterator{showDeleted: true}
	it.overflow, it.err = t.overflow.NewIter(nil)
	var (
		paths []string
		err   error
	)
	for more := it.First(); more && err == nil; {
		paths = append(paths, t.db.options.FS.PathJoin(t.overflowDir, fmt.Sprintf("commit-%d.table", len(paths))))
		more, err = t.writeTable(paths[len(paths)-1], it)
	}
	if err = errors.Join(err, it.Close()); err != nil || len(paths) == 0 {
		return err
	}
	return t.db.pebble.Ingest(context.Background(), paths)
}

// writeTable writes one synced sstable from the iterator's position, and reports whether keys remain.
func (t *Txn) writeTable(path string, it *Iterator) (more bool, err error) {
	file, err := t.db.options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return false, err
	}
	table := sstable.NewWriter(objstorageprovider.NewFileWritable(file),
		t.db.pebbleOptions().MakeWriterOptions(0, t.db.pebble.TableFormat()))
	size := 0
	for more = true; more && err == nil && size < ingestedTableSize; more = it.Next() {
		size += len(it.Key()) + len(it.Value())
		if it.Deleted() {
			err = table.Delete(it.Key())
		} else {
			err = table.Set(it.Key(), it.Value())
		}
	}
	return more, errors.Join(err, table.Close())
}
