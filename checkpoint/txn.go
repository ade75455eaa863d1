package checkpoint

import (
	"errors"
	"strconv"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Writes is a list of changes that one goroutine builds and then hands to a Txn.
// The zero value is empty. Its methods copy their arguments.
type Writes struct{ batch pebble.Batch }

// Set stores a value.
func (w *Writes) Set(key, value []byte) { _ = w.batch.Set(key, value, nil) } // Only an indexed batch can fail.

// Delete removes a key.
func (w *Writes) Delete(key []byte) { _ = w.batch.Delete(key, nil) }

// Size returns the bytes held.
func (w *Writes) Size() int { return w.batch.Len() }

// Txn gathers the writes of one commit. It is safe for concurrent use.
//
// Writes are buffered in memory, and beyond a limit overflow into a private, unlogged Pebble that
// a crash simply loses. Reads see the snapshot and the overflow, but not the buffer: a writer that
// needs to read its own writes back calls Overflow first. A Txn that is never committed is
// scratch space.
type Txn struct {
	db   *DB
	base *Snapshot

	mu           sync.Mutex
	buffer       []*Writes
	buffered     int
	dropPrefixes [][]byte
	overflow     *pebble.DB
	overflowDir  string
}

// Begin starts a transaction on top of base, or of nothing if base is nil. The caller closes it.
func (db *DB) Begin(base *Snapshot) *Txn {
	if base != nil {
		base.Retain()
	}
	return &Txn{db: db, base: base}
}

// BufferSize returns how many bytes of writes the transaction keeps in memory.
func (t *Txn) BufferSize() int { return t.db.bufferSize() }

// Write takes over a list of changes. A later write to a key wins.
func (t *Txn) Write(w *Writes) error {
	if w.batch.Empty() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buffer, t.buffered = append(t.buffer, w), t.buffered+w.Size()
	if t.buffered > t.db.bufferSize() {
		return t.drainBuffer()
	}
	return nil
}

// Set writes one value.
func (t *Txn) Set(key, value []byte) error {
	var w Writes
	w.Set(key, value)
	return t.Write(&w)
}

// DeleteEach removes the keys that Iterate finds in [lower, upper), one by one. Unlike DropPrefix it
// leaves no range tombstone, which would slow every reader if each commit added one.
func (t *Txn) DeleteEach(lower, upper []byte) error {
	var w Writes
	it := t.Iterate(lower, upper)
	for ok := it.First(); ok; ok = it.Next() {
		w.Delete(it.Key())
	}
	return errors.Join(it.Close(), t.Write(&w))
}

// DropPrefix has the commit remove every key with a prefix. The transaction must not overflow.
func (t *Txn) DropPrefix(prefix []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropPrefixes = append(t.dropPrefixes, prefix)
}

// Overflow moves the buffered writes to disk, where later iterators see them.
func (t *Txn) Overflow() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.drainBuffer()
}

func (t *Txn) drainBuffer() error {
	if t.overflow == nil {
		if err := t.openOverflow(); err != nil {
			return storageError(err)
		}
	}
	for _, w := range t.buffer {
		if err := t.addToOverflow(w); err != nil {
			return storageError(err)
		}
	}
	t.buffer, t.buffered = nil, 0
	return nil
}

func (t *Txn) openOverflow() (err error) {
	settings := t.db.pebbleOptions()
	settings.DisableWAL = true
	settings.FS = unsyncedFS{settings.FS}
	t.overflowDir = settings.FS.PathJoin(t.db.scratchDir, strconv.FormatUint(t.db.scratchIDs.Add(1), 10))
	t.overflow, err = pebble.Open(t.overflowDir, settings)
	return err
}

func (t *Txn) addToOverflow(w *Writes) error {
	batch := t.overflow.NewBatchWithSize(w.Size() + 2*int(w.batch.Count()))
	var marked []byte
	for reader := w.batch.Reader(); ; {
		kind, key, value, ok, err := reader.Next()
		if !ok {
			return errors.Join(err, batch.Commit(pebble.NoSync), batch.Close())
		}
		marked = append(marked[:0], overflowDeleted)
		if kind == pebble.InternalKeyKindSet {
			marked = append(append(marked[:0], overflowSet), value...)
		}
		_ = batch.Set(key, marked, nil)
	}
}

// Iterate implements Reader.
func (t *Txn) Iterate(lower, upper []byte) *Iterator {
	it := t.Before().Iterate(lower, upper)
	t.attachOverflow(it, lower, upper)
	return it
}

// Overflowed iterates over the overflow alone, deletions included.
func (t *Txn) Overflowed(lower, upper []byte) *Iterator {
	it := &Iterator{showDeleted: true}
	t.attachOverflow(it, lower, upper)
	return it
}

func (t *Txn) attachOverflow(it *Iterator, lower, upper []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.overflow != nil && it.err == nil {
		it.overflow, it.err = t.overflow.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	}
}

// Before returns the keys as they were when the transaction began.
func (t *Txn) Before() Reader {
	if t.base == nil {
		return nothing{}
	}
	return t.base
}

type nothing struct{}

func (nothing) Iterate(_, _ []byte) *Iterator { return &Iterator{} }

// Close discards whatever was not committed. Every iterator has been closed.
func (t *Txn) Close() {
	if t.base != nil {
		t.base.Close()
	}
	var err error
	if t.overflow != nil {
		err = t.overflow.Close()
	}
	if t.overflowDir != "" {
		err = errors.Join(err, t.db.options.FS.RemoveAll(t.overflowDir))
	}
	if err != nil {
		t.db.options.Logger.Warn("cannot remove a transaction's temporary files", "error", err)
	}
}

// unsyncedFS spares files that no recovery reads the cost of fsync.
type unsyncedFS struct{ vfs.FS }

func (u unsyncedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := u.FS.Create(name, category)
	return unsyncedFile{file}, err
}

func (u unsyncedFS) OpenDir(name string) (vfs.File, error) {
	file, err := u.FS.OpenDir(name)
	return unsyncedFile{file}, err
}

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync() error                { return nil }
func (unsyncedFile) SyncData() error            { return nil }
func (unsyncedFile) SyncTo(int64) (bool, error) { return true, nil }
