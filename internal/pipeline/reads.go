package pipeline

import (
	"slices"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/feed"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/state"
)

// A step of catching up ends with the entry that brings it to one of these.
const (
	catchUpRows    = 500_000
	catchUpEntries = 20_000
)

// newReader returns a reader of an input that feeds all the views.
func (st *step) newReader(input *catalog.Object, views []*run) *feed.Reader {
	var columns []int
	for _, view := range views {
		columns = slices.Concat(columns, view.View.ScannedColumns())
	}
	return feed.NewReader(input, columns, func(round *feed.Round) error { return pushAll(views, round) }).WithWatermark(st.clock())
}

// logRead brings a view nearer to the end of its input's log.
type logRead struct{ view *run }

func (l *logRead) execute(st *step) error {
	view, input := l.view, l.view.View.Input
	upstream, err := ReadProgress(st.snapshot, input)
	if err != nil {
		return err
	}
	reader, from := st.newReader(input, []*run{view}), view.before.Inputs[0]
	end := arrival{read: from.Read, epoch: view.before.Epoch}
	if !view.before.Started && !input.AppendOnly {
		end = arrival{read: upstream.LogEnd, epoch: upstream.Epoch, watermarks: upstream.Watermarks}
		err = reader.Result(st.snapshot, nil)
	} else if err = end.takeEntries(st, view, upstream.LogEnd.Entry); err == nil {
		end.held = end.read.Entry < from.Backfill
		err = reader.Segments(state.LogSegments(st.snapshot, input.ID, from.Read.Entry, end.read.Entry), from.Read.Rows)
	}
	if err != nil {
		return err
	}
	return view.finish(end)
}

// takeEntries moves the arrival over the entries before limit that make one step.
func (a *arrival) takeEntries(st *step, view *run, limit int64) error {
	input, from := view.View.Input, view.before.Inputs[0]
	return state.LogHeaders(st.snapshot, input.ID, from.Read.Entry, min(limit, from.Read.Entry+catchUpEntries), func(header *state.Header) bool {
		// ADVANCE WATERMARK is for the views that existed, and the rows after it are another batch.
		advances := input.Stream != nil && header.Watermarks != nil && a.read.Entry >= from.Backfill
		if advances || input.View != nil {
			a.watermarks = latest(a.watermarks, header.Watermarks)
		}
		a.read, a.epoch = state.Position{Entry: a.read.Entry + 1, Rows: a.read.Rows + header.Rows}, header.Epoch
		return !advances && a.read.Rows-from.Read.Rows < catchUpRows
	})
}

// latest returns the greater watermark of each column. Either list may be nil.
func latest(a, b operators.Watermarks) operators.Watermarks {
	if a == nil {
		return b
	}
	merged := slices.Clone(a)
	for column, mark := range b {
		merged[column] = max(merged[column], mark)
	}
	return merged
}

// extentRead gives an extent of a connector to the views that are at its start.
type extentRead struct {
	extent connectors.Extent
	views  []*run
	// err, if set, is why no extent could be planned.
	err error
}

func (e *extentRead) execute(st *step) error {
	if e.err != nil {
		return blame(e.err, e.views...)
	}
	progress, err := st.newReader(e.views[0].View.Input, e.views).Extent(st.ctx, e.extent)
	if err != nil {
		return blame(err, e.views...)
	}
	for _, view := range e.views {
		if err := view.finish(arrival{read: view.before.Inputs[0].Read, epoch: st.epoch, held: e.extent.HoldsWatermark()}); err != nil {
			return err
		}
		if err := storeOffsets(st.txn, view.Object, progress); err != nil {
			return err
		}
		st.updates = append(st.updates, func() {
			if err := view.node.cursor.Apply(progress); err != nil {
				view.after.Failure = FailureOf(err)
			}
		})
	}
	return nil
}

// advanceRead starts a view on a connector, or gives it an ADVANCE WATERMARK, which is all that
// the log of such a stream holds.
type advanceRead struct {
	view *run
	// limit is the end of the log as it was when the view had read what comes before it.
	limit int64
}

func (a *advanceRead) execute(st *step) error {
	end := arrival{read: a.view.before.Inputs[0].Read, epoch: st.epoch}
	if err := end.takeEntries(st, a.view, a.limit); err != nil {
		return err
	}
	end.epoch = st.epoch
	return a.view.finish(end)
}

// trimOnly removes expired history from a view that has no input.
type trimOnly struct {
	view     *node
	progress *Progress
	excess   int64
}

func (t *trimOnly) execute(st *step) error {
	progress := t.progress.clone()
	if err := progress.History.trim(st.txn, t.view.Object, st.clock(), t.excess); err != nil {
		return err
	}
	st.updates = append(st.updates, func() { t.view.trimAfter = 0 })
	return st.advance(t.view, progress)
}
