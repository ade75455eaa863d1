package operators

import (
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// topWalk goes through the top of each changed partition, taking the stored rows and the changes
// in one order. It leaves the partition's new cutoff.
type topWalk struct {
	*topWorker
	// visit is given a row, its change if any, and whether the cursor is at it.
	visit  func(row storedRow, change *rowChange, stored bool) error
	cursor rowCursor
	// old ranks the rows as they were before the changes, and updated as they are.
	old, updated ranker
	// previous is the row that was visited last, and last the last one in the top.
	previous, last storedRow
	partition      storedRow
	// output is nil while merging.
	output *topOutput
}

// merge puts the waiting rows of an append-only input into the store, and trims it.
func (w *topWorker) merge() error {
	if w.changes.length == 0 {
		return nil
	}
	walk := &topWalk{topWorker: w}
	walk.visit, w.visited = walk.store, 0
	err := walk.run()
	w.merged = true
	return err
}

// rerank emits what the step's changes, which the store already has, do to the output.
func (w *topWorker) rerank(emit emitter) error {
	if w.changes.length == 0 {
		return nil
	}
	walk := &topWalk{topWorker: w, output: &topOutput{topN: w.topN, emit: emit}}
	defer walk.output.close()
	walk.visit = walk.compare
	if err := walk.run(); err != nil {
		return err
	}
	return walk.output.flush()
}

func (w *topWalk) run() error {
	err := w.changes.drain(w)
	if err == nil {
		err = w.rows.flush()
	}
	if err == nil {
		err = w.cutoffs.flush()
	}
	return err
}

func (w *topWalk) begin(first *rowChange) error {
	w.old, w.updated = w.newRanker(), w.newRanker()
	w.partition, w.previous = first.storedRow, storedRow{}
	if w.wasEmpty() {
		return nil
	}
	likely := w.updated.last
	if w.unlimited() {
		likely = w.Offset
	}
	seek := state.Seek{Keys: first.first(w.shape.hashed)}
	return w.cursor.open(w.graph.step.Context, w.shape, w.rows.store, seek, int(min(likely, vector.BatchRows/16))+1)
}

// change visits the stored rows before a change, and then the change. Nil stands for the end.
func (w *topWalk) change(change *rowChange) error {
	for w.cursor.valid() {
		order := w.cursor.compare(change)
		if order > 0 {
			break
		}
		var own *rowChange
		if order == 0 {
			own = change
		}
		err := w.step(w.cursor.storedRow, own, true)
		if err == nil && w.cursor.valid() {
			err = w.cursor.advance()
		}
		if err != nil || order == 0 {
			return err
		}
	}
	if change == nil {
		return nil
	}
	return w.step(change.storedRow, change, false)
}

func (w *topWalk) step(row storedRow, change *rowChange, stored bool) error {
	if w.previous.keys != nil && !w.previous.agrees(row, w.shape.hashed, w.shape.ordered) {
		w.old.tied, w.updated.tied = false, false
	}
	w.previous = row
	return w.visit(row, change, stored)
}

func (w *topWalk) place(row storedRow, copies int64) placing {
	placed := w.updated.place(copies)
	if placed.copies > 0 {
		w.last = row
	}
	return placed
}

// compare visits a row of a store that has every row.
func (w *topWalk) compare(row storedRow, change *rowChange, _ bool) error {
	var before, after int64
	if change != nil {
		before, after = change.after-change.delta, change.after
	} else {
		before, after = w.cursor.copies(), w.cursor.copies()
	}
	// The list lacks the changes beyond the old cutoff, but by then the old ranker is done.
	old, updated := w.old.place(before), w.place(row, after)
	// Without a limit, a row past the offset moves no other in or out.
	pastOffset := w.unlimited() && w.RankName == "" && min(w.old.rows, w.updated.rows) >= w.Offset
	if pastOffset || w.old.done() && w.updated.done() {
		w.cursor.stop()
	}
	return w.output.move(row, old, updated)
}

// store visits a row of a store that is trimmed.
func (w *topWalk) store(row storedRow, change *rowChange, stored bool) error {
	var old placing
	if stored {
		old = storedPlacing(w.cursor.chunk.Values, w.cursor.row)
	}
	copies := old.copies
	if change != nil {
		copies += change.delta
	}
	updated := w.place(row, copies)
	if updated.copies > 0 {
		w.visited++
	}
	if !w.storesPlaces() {
		updated = placing{copies: updated.copies}
	}
	switch {
	case updated == old:
		return nil
	case updated.copies == 0:
		w.rows.delete(row)
	default:
		values := [...]int64{updated.copies, updated.rank, updated.before}
		for i, column := range w.rows.put(row) {
			column.AppendInt(values[i])
		}
	}
	return w.rows.flushIfFull()
}

func (w *topWalk) end() error {
	err := w.change(nil)
	if err == nil && w.output != nil {
		err = w.output.endPartition()
	}
	switch {
	case err != nil || w.cutoffs.store == nil:
		return err
	case w.updated.full():
		for i, column := range w.cutoffs.put(w.last) {
			column.AppendFrom(w.last.keys[w.shape.hashed+i], w.last.row)
		}
	case w.old.full():
		w.cutoffs.delete(w.partition)
	}
	return w.cutoffs.flushIfFull()
}
