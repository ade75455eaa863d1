package pipeline

import (
	"errors"
	"slices"

	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/feed"
	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/state"
)

// run is one view's part in a step: any number of push, and then finish.
type run struct {
	*catalog.Object
	node *node
	step *step
	// follows says that the view's input is written in the same step.
	follows       bool
	before, after *Progress
	excess        int64
	output        output

	begun     bool
	dropped   operators.Dropped
	rows      int64
	watermark int64
}

// arrival is where a step's input ends.
type arrival struct {
	read  state.Position
	epoch int64
	// watermarks, if set, are what the input says of its columns, beyond what its rows do.
	watermarks operators.Watermarks
	// held says that more rows are to come that count as the same batch.
	held bool
}

func (st *step) newRun(p *pass, view *node) *run {
	r := &run{Object: view.Object, node: view, step: st, before: view.progress, after: view.progress.clone(), excess: p.excessOf(view), watermark: types.MinusInfinity}
	st.runs = append(st.runs, r)
	r.output = output{run: r, followers: st.followerRuns(p, view), keepFrom: state.EndOfLog}
	for _, child := range view.children {
		if !slices.Contains(view.followers(), child) {
			r.output.keepFrom = min(r.output.keepFrom, child.input().Read.Entry)
		}
	}
	return r
}

func (st *step) followerRuns(p *pass, n *node) (runs []*run) {
	for _, follower := range n.followers() {
		r := st.newRun(p, follower)
		r.follows, runs = true, append(runs, r)
	}
	return runs
}

func pushAll(views []*run, round *feed.Round) error {
	for _, view := range views {
		if err := view.guard(func() error { return view.push(round) }); err != nil {
			return err
		}
	}
	return nil
}

func finishAll(views []*run, end arrival) error {
	for _, view := range views {
		if err := view.finish(end); err != nil {
			return err
		}
	}
	return nil
}

// guard makes an error or a panic in the view's own work stop that view alone.
func (r *run) guard(work func() error) error {
	return blame(parallel.Recovering(func() error {
		if !r.begun {
			r.begin()
		}
		return work()
	}), r)
}

func (r *run) begin() {
	if r.begun = true; r.node.runtime == nil {
		r.node.runtime = newRuntime(r.Object, r.before, r.step.budget)
	}
	for _, store := range r.node.runtime.stores {
		store.Begin(r.step.txn, r.before.History.Next)
	}
	r.output.begin()
	r.node.runtime.graph.Begin(&operators.Step{
		Context: r.step.ctx, First: !r.before.Started, StopOnError: r.View.StopOnError,
		Before: r.scanned(r.before.Inputs[0].Watermarks), Output: r.output.add, Dropped: &r.dropped,
	})
}

// scanned turns the watermarks of the input's columns into those of the view's Scan.
func (r *run) scanned(input operators.Watermarks) []operators.Watermarks {
	marks := operators.Watermarks{}
	for _, column := range r.View.ScannedColumns() {
		marks = append(marks, input[column])
	}
	return []operators.Watermarks{marks}
}

func (r *run) push(round *feed.Round) error {
	for _, row := range round.Rejected {
		if r.View.StopOnError {
			return row.Err()
		}
		r.dropped.Rejected.Add(func() operators.DroppedRow { return row })
	}
	for _, batch := range round.Batches {
		r.rows += int64(batch.Len)
	}
	r.watermark = max(r.watermark, round.Watermark)
	return r.node.runtime.graph.Push(0, round.Pick(r.View.ScannedColumns()))
}

// finish moves the watermark, completes the view's writes, and then finishes its followers.
func (r *run) finish(end arrival) error {
	return r.guard(func() error {
		input := &r.after.Inputs[0]
		input.Read, input.Rows, input.Pending = end.read, input.Rows+r.rows, latest(input.Pending, end.watermarks)
		if r.watermark != types.MinusInfinity {
			column := r.View.Input.Stream.TimeColumn
			input.Pending[column] = max(input.Pending[column], r.watermark)
		}
		if !end.held {
			input.Watermarks = input.Pending
		}
		var err error
		if r.after.Watermarks, err = r.node.runtime.graph.Finish(r.scanned(input.Watermarks)); err != nil {
			return err
		}
		r.after.Started, r.after.Epoch = true, max(r.after.Epoch, end.epoch)
		if err := r.recordBatch(); err != nil {
			return err
		}
		if err := r.output.finish(); err != nil {
			return err
		}
		return r.step.advance(r.node, r.after)
	})
}

// recordBatch ends the stores' batch, and numbers it if anything came in or changed.
func (r *run) recordBatch() error {
	txn, now := r.step.txn, r.step.clock()
	var logged int64
	for i, store := range r.node.runtime.stores {
		outcome, err := store.End()
		if err != nil {
			return err
		}
		r.after.Stores[i], logged = outcome.Stats, logged+outcome.HistoryBytes
	}
	if r.rows+logged+r.dropped.Rejected.Count == 0 && slices.Equal(r.before.Inputs[0].Watermarks, r.after.Inputs[0].Watermarks) {
		return nil
	}
	return errors.Join(
		Late.add(txn, r.Object, r.after, &r.dropped.Late),
		Rejected.add(txn, r.Object, r.after, &r.dropped.Rejected),
		r.after.History.add(txn, r.Object, Batch{CommittedAt: now, Epoch: r.after.Epoch, Partitions: r.View.Partitions, Bytes: logged + batchRecordBytes}),
		r.after.History.trim(txn, r.Object, now, r.excess))
}
