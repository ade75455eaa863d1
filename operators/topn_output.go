package operators

import (
	"slices"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// topOutput turns the moves of rows into output. It holds a partition's insertions back until its
// retractions are out.
type topOutput struct {
	*topN
	emit emitter
	// The columns of these are the store's keys, and then the rank. Either may be nil.
	retracted, inserted *vector.Batch
	// waiting has the insertions that filled a batch. It may be nil.
	waiting *state.Tape
}

// move takes a row's old and new place. A partition's rows come together.
func (o *topOutput) move(row storedRow, old, updated placing) error {
	was, is := o.show(old), o.show(updated)
	if was == is {
		return nil
	}
	if err := o.add(&o.retracted, row, was.without(is), o.emitRetracted); err != nil {
		return err
	}
	return o.add(&o.inserted, row, is.without(was), o.setInsertedAside)
}

func (o *topOutput) add(to **vector.Batch, row storedRow, parts [2]shown, handOn func() error) error {
	for _, part := range parts {
		for number := part.from; number < part.to; number++ {
			if *to == nil {
				*to = vector.NewBatch(append(types.Of(o.shape.keys), types.Int8), 0)
			}
			row.appendTo(*to)
			if o.numbersRows() {
				part.rank = number
			}
			if (*to).Columns[len(row.keys)].AppendInt(part.rank); isFull(*to) {
				if err := handOn(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// take empties a batch of keys and ranks, and returns it as output.
func (o *topOutput) take(from **vector.Batch) *vector.Batch {
	rows := *from
	if *from = nil; rows == nil {
		return nil
	}
	out := o.shape.Batch(rows.Columns, rows.Len)
	if o.RankName != "" {
		out.Columns = append(out.Columns, rows.Columns[len(o.shape.keys)])
	}
	return out
}

func (o *topOutput) emitRetracted() error {
	batch := o.take(&o.retracted)
	if batch == nil {
		return nil
	}
	batch.Weights = slices.Repeat([]int8{-1}, batch.Len)
	return o.emit(batch)
}

func (o *topOutput) setInsertedAside() error {
	if o.graph.step.First {
		return o.emit(o.take(&o.inserted))
	}
	if o.waiting == nil {
		o.room.use(func(scratch *state.Scratch) { o.waiting = scratch.NewTape(types.Of(o.Columns())) })
	}
	return o.waiting.Add(o.take(&o.inserted))
}

// endPartition comes between partitions.
func (o *topOutput) endPartition() error {
	if o.waiting == nil {
		return nil
	}
	return o.flush()
}

func (o *topOutput) flush() error {
	defer o.close()
	err := o.emitRetracted()
	if err == nil && o.waiting != nil {
		err = o.waiting.Each(func(batch *vector.Batch) error { return o.emit(batch) })
	}
	if err != nil || o.inserted == nil {
		return err
	}
	return o.emit(o.take(&o.inserted))
}

func (o *topOutput) close() {
	if o.waiting != nil {
		o.waiting.Close()
		o.waiting = nil
	}
}
