package operators

import (
	"runtime"

	"github.com/streamdb/streamdb/sql/vector"
)

// RoundBatches is how many batches a producer hands on at once: enough to keep every core busy,
// and few enough to stay in the processor's cache.
var RoundBatches = 8 * runtime.GOMAXPROCS(0)

const (
	// maxBatchBytes ends a batch of wide rows before it has vector.BatchRows.
	maxBatchBytes = 1 << 20
	// vectorBytes is about what a vector takes beside its values.
	vectorBytes = 160
)

// maxRoundBytes ends a round of wide rows before it has RoundBatches.
func maxRoundBytes() int { return RoundBatches * maxBatchBytes / 2 }

// Sink takes a round: batches that are worked on in parallel, with the effect of taking them in order.
type Sink func(round []*vector.Batch) error

// Rounds gathers batches into rounds.
type Rounds struct {
	sink    Sink
	pending []*vector.Batch
	size    int
}

// NewRounds returns a Rounds that hands each round to sink. The caller ends with Flush.
func NewRounds(sink Sink) *Rounds { return &Rounds{sink: sink} }

// Add takes a batch, and hands the round on if it is full.
func (r *Rounds) Add(batch *vector.Batch) error { return r.addSized(batch, batchBytes(batch)) }

// addSized is Add for a batch that will grow to the given bytes.
func (r *Rounds) addSized(batch *vector.Batch, size int) error {
	if r.pending, r.size = append(r.pending, batch), r.size+size; len(r.pending) < RoundBatches && r.size < maxRoundBytes() {
		return nil
	}
	return r.Flush()
}

// Flush hands on the batches that are waiting.
func (r *Rounds) Flush() error {
	round := r.pending
	if r.pending, r.size = nil, 0; len(round) == 0 {
		return nil
	}
	return r.sink(round)
}

// batchBytes returns the size of a batch's own values, whatever memory it shares.
func batchBytes(batch *vector.Batch) int {
	size := 8 * batch.Len * len(batch.Columns)
	for _, column := range batch.Columns {
		if column != nil && column.Offsets != nil {
			size += int(column.Offsets[batch.Len] - column.Offsets[0])
		}
	}
	return size
}

// widestRow returns a number of bytes that no row of some columns exceeds.
func widestRow(columns []*vector.Vector) int {
	width := 8 * len(columns)
	for _, column := range columns {
		var widest uint32
		for row := 1; column != nil && row < len(column.Offsets); row++ {
			widest = max(widest, column.Offsets[row]-column.Offsets[row-1])
		}
		width += int(widest)
	}
	return width
}

// rowsThatFit returns how many rows of at most the given width make a batch.
func rowsThatFit(width int) int { return min(max(maxBatchBytes/max(width, 1), 1), vector.BatchRows) }
