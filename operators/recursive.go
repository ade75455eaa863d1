package operators

import (
	"errors"
	"slices"

	"github.com/streamdb/streamdb/sql/keytable"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// recursive computes WITH RECURSIVE. It emits rows as they are found, so a LIMIT ends it. It holds
// the rows of two runs and, for UNION, every row so far, all of which may spill.
type recursive struct {
	*Recursive
	query *query
	types []types.Type
	out   Sink
	// added has the rows of the current run.
	added *state.Tape
	// seen is nil for UNION ALL.
	seen   *state.Store
	enough bool
}

func (n *Recursive) newOperator(g *Graph, out Sink) (operator, []Sink) {
	r := &recursive{Recursive: n, query: g.query, types: types.Of(n.Columns()), out: out}
	if r.added = g.query.scratch.NewTape(r.types); n.Distinct {
		r.seen = g.query.scratch.NewStore(state.Schema{Keys: n.Columns(), Hashed: len(r.types), TimeKey: state.NoTimeKey}, 1)
	}
	return r, []Sink{r.push}
}

// recurs reports whether a node's rows may differ from one run of a recursive query to the next.
func recurs(node Node) bool {
	switch node.(type) {
	case *WorkTable, *Recursive:
		return true
	default:
		return false
	}
}

func (r *recursive) push(round []*vector.Batch) (err error) {
	if r.Distinct {
		round = slices.Clone(round)
		for i := 0; i < len(round) && err == nil; i++ {
			round[i], err = r.unseen(round[i])
		}
	}
	if err == nil {
		err = addRound(r.added, round)
	}
	if err == nil {
		err = r.out(round)
	}
	r.enough = r.enough || errors.Is(err, ErrEnough)
	return err
}

// unseen returns the rows of a batch that are new, and remembers them.
func (r *recursive) unseen(batch *vector.Batch) (*vector.Batch, error) {
	distinct, seen := keytable.New(r.types), r.seen.Partitions()[0]
	distinct.Intern(batch.Columns, rowcodec.Hash(batch.Columns, batch.Len), vector.Sequence(0, batch.Len), nil)
	slots, err := seen.Find(distinct.Keys(), distinct.Len())
	if err != nil {
		return nil, err
	}
	existing, _ := seen.Existing(slots)
	var rows, newSlots []int32
	for row, slot := range slots {
		if len(existing) > 0 && existing[0] == int32(row) {
			existing = existing[1:]
		} else {
			rows, newSlots = append(rows, int32(row)), append(newSlots, slot)
		}
	}
	fresh := subset(&vector.Batch{Columns: distinct.Keys(), Len: distinct.Len()}, rows)
	seen.Put(newSlots, fresh.Columns, nil)
	return fresh, nil
}

func (r *recursive) finish() error {
	q := r.query
	if q.work == nil {
		q.work, q.tables = map[*WorkTable]*state.Tape{}, map[*Join]*joinBlock{}
		defer q.endRecursion()
	}
	for r.added.Rows() > 0 && !r.enough {
		work := r.added
		q.work[r.Work], r.added = work, q.scratch.NewTape(r.types)
		err := q.run(r.Next, r.push)
		if work.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (q *query) endRecursion() {
	for _, block := range q.tables {
		block.clear()
	}
	q.work, q.tables = nil, nil
}

func (r *recursive) close() {
	if r.added.Close(); r.seen != nil {
		r.seen.Close()
	}
}
