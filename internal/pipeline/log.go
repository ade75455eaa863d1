package pipeline

import (
	"slices"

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
