package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/state"
)

// step is one atomic commit's worth of work. It is planned under the scheduler's mutex, and then
// runs on its own goroutine, looking at nothing of a node but its Object and runtime.
type step struct {
	job
	reads  []read
	writes []*write
	runs   []*run

	ctx      context.Context
	epoch    int64
	clock    func() int64
	budget   *state.Budget
	snapshot *checkpoint.Snapshot
	txn      *checkpoint.Txn
	// updates are made under the mutex once the step is durable.
	updates []func()
}

// read is where some of a step's input comes from. It passes the input to its views and finishes them.
type read interface {
	execute(st *step) error
}

// viewError is an error that stops some views, and them alone. The step is tried again without them.
type viewError struct {
	views []*node
	err   error
}

func (e *viewError) Error() string { return e.err.Error() }
func (e *viewError) Unwrap() error { return e.err }

// blame lays an error at the door of some views, unless it has been laid at another's.
func blame(err error, runs ...*run) error {
	if _, blamed := errors.AsType[*viewError](err); blamed || err == nil {
		return err
	}
	failed := &viewError{err: err}
	for _, r := range runs {
		failed.views = append(failed.views, r.node)
	}
	return failed
}

func (s *Scheduler) newStep(nodes []*node) *step {
	return &step{job: job{nodes: nodes}, clock: s.now, budget: s.options.Budget}
}

func (s *Scheduler) launch(st *step) {
	s.epoch++
	st.epoch = s.epoch
	st.ctx, st.cancel = context.WithCancel(s.running)
	st.take()
	s.workers.Go(func() {
		defer st.cancel()
		if err := parallel.Recovering(func() error { return s.commit(st) }); err != nil {
			s.abandon(st, err)
		} else {
			s.update(func() { s.publish(st) })
		}
	})
}

func (s *Scheduler) commit(st *step) error {
	st.snapshot = s.db.Snapshot()
	defer st.snapshot.Close()
	st.txn = s.db.Begin(st.snapshot)
	defer st.txn.Close()
	for _, r := range st.reads {
		if err := r.execute(st); err != nil {
			return err
		}
	}
	return st.txn.Commit()
}

// advance has the step commit a node's new progress, and publish it afterwards.
func (st *step) advance(n *node, progress *Progress) error {
	st.updates = append(st.updates, func() { n.progress = progress })
	return progress.store(st.txn, n.Object)
}

func (s *Scheduler) publish(st *step) {
	for _, update := range st.updates {
		update()
	}
	var changes []change
	for _, r := range st.runs {
		changes = append(changes, change{r.Object, r.before, r.after})
		s.late, s.rejected = s.late+r.dropped.Late.Count, s.rejected+r.dropped.Rejected.Count
	}
	for _, w := range st.writes {
		w.changes = changes
		w.finish(nil)
	}
	st.release()
}

// abandon cleans up after a step that committed nothing.
func (s *Scheduler) abandon(st *step, err error) {
	for _, r := range st.runs {
		r.node.closeRuntime()
	}
	failed := st.culprits(err)
	stopped := make([]*Progress, len(failed))
	for i, r := range failed {
		stopped[i] = r.before.clone()
		stopped[i].Failure = FailureOf(err)
		s.options.Logger.Error("a view has failed", "view", r.Name, "error", stopped[i].Failure.String())
		// If this cannot be stored, the view is tried again after a restart.
		_ = s.store(func(txn *checkpoint.Txn) error { return stopped[i].store(txn, r.Object) })
	}
	retry := len(failed) > 0 || st.ctx.Err() != nil
	if !retry {
		s.options.Logger.Error("a step has failed", "error", err)
	}
	s.update(func() {
		for i, r := range failed {
			r.node.progress = stopped[i]
			for _, w := range st.writes {
				w.warnings = append(w.warnings, stopped[i].Failure.Of(r.Name))
			}
		}
		s.requeue(st.writes, retry, err)
		st.release()
	})
}

// culprits returns the views that an error stops. When the disk fails a write, the writer is told instead.
func (st *step) culprits(err error) (failed []*run) {
	code := sqlerr.From(err).Code
	blamed, _ := errors.AsType[*viewError](err)
	if st.ctx.Err() != nil || len(st.writes) > 0 && (blamed == nil || code == sqlerr.DiskFull || code == sqlerr.IOError) {
		return nil
	}
	for _, r := range st.runs {
		if blamed != nil && slices.Contains(blamed.views, r.node) || blamed == nil && !r.follows {
			failed = append(failed, r)
		}
	}
	return failed
}

// store commits a few writes outside any step.
func (s *Scheduler) store(write func(*checkpoint.Txn) error) error {
	txn := s.db.Begin(nil)
	defer txn.Close()
	if err := write(txn); err != nil {
		return err
	}
	return txn.Commit()
}
