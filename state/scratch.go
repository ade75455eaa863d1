package state

import (
	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/sql/types"
)

// Scratch is the working space of a one-shot query. What outgrows the budget goes to a transaction
// that is never committed. It costs nothing until it is used, and one goroutine at a time makes
// things from it. Their users close them before the Scratch.
type Scratch struct {
	db     *checkpoint.DB
	budget *Budget
	txn    *checkpoint.Txn
	lastID checkpoint.ID
}

// NewScratch returns an empty working space. The caller closes it.
func NewScratch(db *checkpoint.DB, budget *Budget) *Scratch { return &Scratch{db: db, budget: budget} }

// Budget returns the memory that the query shares with everything else.
func (s *Scratch) Budget() *Budget { return s.budget }

// claim returns the transaction, and an ID that has no keys in it.
func (s *Scratch) claim() (*checkpoint.Txn, checkpoint.ID) {
	if s.txn == nil {
		s.txn = s.db.Begin(nil)
	}
	s.lastID++
	return s.txn, s.lastID
}

// NewStore returns an empty store whose only batch has begun, and need not end.
func (s *Scratch) NewStore(schema Schema, partitions int) *Store {
	txn, id := s.claim()
	store := Open(id, schema, EmptyStats(partitions), s.budget)
	store.Begin(txn, NoHistory)
	return store
}

// NewSorter returns a sorter of which at most keep rows will be read, or all if keep is negative.
func (s *Scratch) NewSorter(columns []types.Type, keep int64) *Sorter {
	txn, id := s.claim()
	return NewSorter(txn, id, columns, keep, s.budget)
}

// Close removes whatever went to disk.
func (s *Scratch) Close() {
	if s.txn != nil {
		s.txn.Close()
	}
}
