package pipeline

import (
	"slices"

	"github.com/streamdb/streamdb/internal/feed"
	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// output takes what a view emits in a step to its result, its log and its followers.
type output struct {
	*run
	followers []*run
	// keepFrom is the first entry of the log that a dependant outside the step has yet to read.
	keepFrom int64

	// entry is nil if nobody will read the log.
	entry   *state.EntryWriter
	emitted int64
}

func (o *output) begin() {
	if o.AppendOnly || o.keepFrom != state.EndOfLog {
		o.entry = state.NewEntryWriter(o.step.txn, o.ID, o.before.LogEnd)
	}
	if result := o.node.runtime.result; result != nil {
		result.Begin(o.step.txn)
	}
}

func (o *output) add(round []*vector.Batch) error {
	rowsBefore := o.before.LogEnd.Rows + o.emitted
	for _, batch := range round {
		o.emitted += int64(batch.Len)
	}
	if result := o.node.runtime.result; result != nil {
		if err := result.Apply(round); err != nil {
			return err
		}
	}
	if err := o.log(round); err != nil || len(o.followers) == 0 {
		return err
	}
	return pushAll(o.followers, feed.Of(o.Object, rowsBefore, round))
}

func (o *output) log(round []*vector.Batch) error {
	if o.entry == nil {
		return nil
	}
	segments, err := parallel.Map(joinSmall(round), func(batches []*vector.Batch) ([]byte, error) {
		return rowcodec.AppendSegment(nil, vector.Concat(batches)), nil
	})
	for i := 0; i < len(segments) && err == nil; i++ {
		err = o.entry.Add(segments[i])
	}
	return err
}

// joinSmall groups neighbouring batches, so that a selective filter does not leave tiny segments.
func joinSmall(round []*vector.Batch) (groups [][]*vector.Batch) {
	rows := vector.BatchRows
	for _, batch := range round {
		if rows += batch.Len; rows > vector.BatchRows {
			groups, rows = append(groups, nil), batch.Len
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], batch)
	}
	return groups
}

func (o *output) finish() (err error) {
	before, after := o.before, o.after
	if result := o.node.runtime.result; result != nil {
		if after.Result, err = result.End(); err != nil {
			return err
		}
	}
	if o.emitted > 0 || !slices.Equal(before.Watermarks, after.Watermarks) {
		after.LogEnd = state.Position{Entry: before.LogEnd.Entry + 1, Rows: before.LogEnd.Rows + o.emitted}
		if o.entry != nil {
			err = o.entry.Finish(state.Header{Epoch: after.Epoch, Rows: o.emitted, Watermarks: after.Watermarks})
		}
	}
	if err == nil && !o.AppendOnly {
		after.LogStart = min(o.keepFrom, after.LogEnd.Entry)
		if end := min(after.LogStart, before.LogEnd.Entry); before.LogStart < end {
			err = state.TrimLog(o.step.txn, o.ID, before.LogStart, end)
		}
	}
	if err != nil {
		return err
	}
	return finishAll(o.followers, arrival{read: after.LogEnd, epoch: after.Epoch, watermarks: after.Watermarks})
}
