package operators

import "github.com/streamdb/streamdb/sql/vector"

// Rounds gathers batches into rounds.
type Rounds struct {
	sink    Sink
	pending []*vector.Batch
}

// NewRounds returns a Rounds that hands each round to sink. The caller ends with Flush.
func NewRounds(sink Sink) *Rounds { return &Rounds{sink: sink} }

// Add takes a batch, and hands the round on if it is full.
func (r *Rounds) Add(batch *vector.Batch) error {
	if r.pending = append(r.pending, batch); len(r.pending) < RoundBatches {
		return nil
	}
	return r.Flush()
}

// Flush hands on the batches that are waiting.
func (r *Rounds) Flush() error {
	round := r.pending
	if r.pending = nil; len(round) == 0 {
		return nil
	}
	return r.sink(round)
}
