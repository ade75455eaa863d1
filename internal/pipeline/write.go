package pipeline

import (
	"context"
	"slices"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/state"
)

// Append is what a transaction does to one stream.
type Append struct {
	Stream *catalog.Object
	Rows   *state.Spool
	// Advance is a watermark to move to after the rows, or types.MinusInfinity.
	Advance int64

	mark connectors.Mark
}

// write is a transaction that waits for its commit. It is guarded by the scheduler's mutex until done.
type write struct {
	ctx     context.Context
	appends []*Append
	// streams has the node of each of appends.
	streams []*node
	// step is the one that has the write, or nil while it is queued.
	step *step

	done     chan struct{}
	err      error
	changes  []change
	warnings []*sqlerr.Error
}

func (w *write) within(streams []*node) bool {
	return !slices.ContainsFunc(w.streams, func(n *node) bool { return !slices.Contains(streams, n) })
}

func (w *write) finish(err error) {
	w.err = err
	close(w.done)
}

// Commit makes the appends durable, with their effect on every view that is level with them, and
// returns warnings about rows that those views set aside. An error means that nothing was written.
func (s *Scheduler) Commit(ctx context.Context, appends []*Append) ([]*sqlerr.Error, error) {
	var advanced []*catalog.Object
	for _, a := range appends {
		if source := a.Stream.Connector(); source != nil {
			var err error
			if a.mark, err = source.Mark(ctx); err != nil {
				return nil, err
			}
			advanced = append(advanced, a.Stream)
		}
	}
	w := &write{ctx: ctx, appends: appends, done: make(chan struct{})}
	var watched *watch
	s.update(func() {
		watched = s.watchReaders(advanced)
		s.enqueue(w)
	})
	select {
	case <-w.done:
	case <-ctx.Done():
		s.update(func() { s.withdraw(w) })
		<-w.done
	}
	if w.err != nil {
		return nil, w.err
	}
	warnings := append(w.warnings, s.warnings(w.changes)...)
	// The views on a connector take an ADVANCE WATERMARK in steps of their own.
	more, err := watched.catchUp(ctx)
	if err != nil {
		more = append(more, sqlerr.From(err))
	}
	return append(warnings, more...), nil
}

func (s *Scheduler) enqueue(w *write) {
	for _, a := range w.appends {
		n := s.find(a.Stream)
		if n == nil {
			w.finish(errDropped(a.Stream))
			return
		}
		w.streams = append(w.streams, n)
	}
	s.writes = append(s.writes, w)
}

// withdraw ends a write whose context has ended, unless it is too late for that.
func (s *Scheduler) withdraw(w *write) {
	if i := slices.Index(s.writes, w); i >= 0 {
		s.writes = slices.Delete(s.writes, i, i+1)
		w.finish(context.Cause(w.ctx))
	} else if w.step != nil {
		w.step.cancel()
	}
}

// requeue puts the writes of an abandoned step back at the head of the queue, or fails them.
func (s *Scheduler) requeue(writes []*write, retry bool, err error) {
	for _, w := range slices.Backward(writes) {
		switch w.step = nil; {
		case !retry:
			w.finish(err)
		case w.ctx.Err() != nil:
			w.finish(context.Cause(w.ctx))
		default:
			s.writes = slices.Insert(s.writes, 0, w)
		}
	}
}

// writeRead adds the step's appends to one stream's log, and gives them to its followers.
type writeRead struct {
	stream  *node
	before  *Progress
	appends []*Append
	views   []*run
}

func (st *step) newWriteRead(p *pass, stream *node) *writeRead {
	r := &writeRead{stream: stream, before: stream.progress, views: st.followerRuns(p, stream)}
	for _, w := range st.writes {
		if i := slices.Index(w.streams, stream); i >= 0 {
			r.appends = append(r.appends, w.appends[i])
		}
	}
	return r
}

func (r *writeRead) execute(st *step) error {
	stream, start := r.stream, r.before.LogEnd
	header := state.Header{Epoch: st.epoch}
	var parts []state.Segments
	for _, a := range r.appends {
		parts, header.Rows = append(parts, a.Rows.Segments()), header.Rows+a.Rows.Rows()
		if a.Advance != types.MinusInfinity {
			advance := operators.NoWatermarks(len(stream.Columns))
			advance[stream.Stream.TimeColumn] = a.Advance
			header.Watermarks = latest(header.Watermarks, advance)
			st.updates = append(st.updates, func() { stream.advanceMark = a.mark })
		}
	}
	segments, entry := state.Chain(parts...), state.NewEntryWriter(st.txn, stream.ID, start)
	if err := segments(entry.Add); err != nil {
		return err
	}
	if err := entry.Finish(header); err != nil {
		return err
	}
	if len(r.views) > 0 {
		if err := st.newReader(stream.Object, r.views).Segments(segments, start.Rows); err != nil {
			return err
		}
	}
	after := r.before.clone()
	after.Epoch, after.LogEnd = st.epoch, state.Position{Entry: start.Entry + 1, Rows: start.Rows + header.Rows}
	if err := finishAll(r.views, arrival{read: after.LogEnd, epoch: st.epoch, watermarks: header.Watermarks}); err != nil {
		return err
	}
	return st.advance(stream, after)
}
