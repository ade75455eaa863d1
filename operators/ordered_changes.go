package operators

import (
	"math"
	"slices"
	"sync"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// workspace is an operator's room for one step's rows. It is safe for concurrent use.
type workspace struct {
	graph *Graph
	mutex sync.Mutex
	// own is a view's scratch, from its first use in a step until release.
	own *state.Scratch
}

// use calls take, which makes something from the scratch.
func (w *workspace) use(take func(*state.Scratch)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch {
	case w.graph.oneShot():
		take(w.graph.query.scratch)
		return
	case w.own != nil:
	case w.graph.resources.NewScratch != nil:
		w.own = w.graph.resources.NewScratch()
	default:
		w.own = state.NewScratch(nil, state.NewBudget(math.MaxInt64))
	}
	take(w.own)
}

func (w *workspace) release() {
	if w.own != nil {
		w.own.Close()
		w.own = nil
	}
}

// rowChange is the net change to the copies of one row.
type rowChange struct {
	storedRow
	// delta is never 0. after is the number of copies that it leaves, if the list was told.
	delta, after int64
}

// changeList gathers changes to the rows of a store, and gives them back in order.
type changeList struct {
	shape  *orderedRows
	room   *workspace
	sorter *state.Sorter
	// length counts the changes before they are netted.
	length int
}

// add takes the rows of a delta, and how many copies each has after it.
func (l *changeList) add(delta state.Delta, after []int64) error {
	if len(after) == 0 {
		return nil
	}
	if l.sorter == nil {
		columns := append(types.Of(l.shape.keys), types.Int8, types.Int8)
		l.room.use(func(scratch *state.Scratch) { l.sorter = scratch.NewSorter(columns, NoLimit) })
	}
	l.length += len(after)
	columns := append(slices.Clip(delta.Keys), vector.OfInts(types.Int8, delta.Copies...), vector.OfInts(types.Int8, after...))
	return l.sorter.Add(&vector.Batch{Columns: columns, Len: len(after)}, func(dst []byte, row int) []byte {
		return l.shape.appendKeys(dst, 0, delta.Keys, row)
	})
}

// addInsertions takes rows that have no store behind them, or whose copies it does not know.
func (l *changeList) addInsertions(batch *vector.Batch) error {
	ones := slices.Repeat([]int64{1}, batch.Len)
	return l.add(state.Delta{Keys: l.shape.Keys(batch), Copies: ones}, ones)
}

// partitionVisitor is given each partition that has changes: begin, its changes in order, and end.
type partitionVisitor interface {
	begin(first *rowChange) error
	change(*rowChange) error
	end() error
}

// drain visits the net changes, and empties the list.
func (l *changeList) drain(visitor partitionVisitor) error {
	if l.sorter == nil {
		return nil
	}
	defer l.close()
	var (
		keyCount = len(l.shape.keys)
		pending  rowChange
		visited  storedRow
	)
	visit := func() (err error) {
		if pending.delta == 0 {
			return nil
		}
		if visited.keys == nil {
			err = visitor.begin(&pending)
		} else if !visited.agrees(pending.storedRow, 0, l.shape.hashed) {
			if err = visitor.end(); err == nil {
				err = visitor.begin(&pending)
			}
		}
		if visited = pending.storedRow; err != nil {
			return err
		}
		return visitor.change(&pending)
	}
	err := l.sorter.Each(func(batch *vector.Batch) error {
		deltas, afters := batch.Columns[keyCount].Ints, batch.Columns[keyCount+1].Ints
		for row := range batch.Len {
			next := storedRow{batch.Columns[:keyCount:keyCount], row}
			if pending.keys == nil || !pending.agrees(next, 0, keyCount) {
				if err := visit(); err != nil {
					return err
				}
				pending = rowChange{storedRow: next}
			}
			pending.delta, pending.after = pending.delta+deltas[row], afters[row]
		}
		return l.room.graph.step.Context.Err()
	})
	if err == nil {
		err = visit()
	}
	if err != nil || visited.keys == nil {
		return err
	}
	return visitor.end()
}

func (l *changeList) close() {
	if l.sorter != nil {
		l.sorter.Close()
	}
	l.sorter, l.length = nil, 0
}
