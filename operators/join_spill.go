package operators

import (
	"math/bits"

	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// partBits is how many bits of a key's hash choose its part at each depth.
const partBits = 4

// joinPart is each side's rows for some of the keys.
type joinPart [2]*state.Tape

func (p joinPart) close() {
	p[leftSide].Close()
	p[rightSide].Close()
}

// spill gives up on one table, and moves its rows into parts.
func (j *hashJoin) spill() error {
	scratch, held := j.graph.query.scratch, j.block.held
	j.block.clear()
	for range 1 << partBits {
		j.parts = append(j.parts, joinPart{scratch.NewTape(j.sides[leftSide].types), scratch.NewTape(j.sides[rightSide].types)})
	}
	for i, batch := range held {
		if err := j.split(rightSide, batch); err != nil {
			return err
		}
		held[i] = nil
	}
	return nil
}

func (j *hashJoin) split(side int, batch *vector.Batch) error {
	var rows [1 << partBits][]int32
	for row, hash := range rowcodec.Hash(batch.Pick(j.sides[side].keys).Columns, batch.Len) {
		// The hash is mixed again, so that the keys of a part still spread over a table.
		part := bits.RotateLeft64(hash*0x9E3779B97F4A7C15, partBits*j.depth) >> (64 - partBits)
		rows[part] = append(rows[part], int32(row))
	}
	for i, part := range j.parts {
		if len(rows[i]) == 0 {
			continue
		}
		if err := part[side].Add(&vector.Batch{Columns: gatherColumns(batch, rows[i]), Len: len(rows[i])}); err != nil {
			return err
		}
	}
	return nil
}

func (j *hashJoin) joinParts() error {
	var total int64
	for _, part := range j.parts {
		total += part[rightSide].Rows()
		for _, tape := range part {
			if err := tape.Spill(); err != nil {
				return err
			}
		}
	}
	for _, part := range j.parts {
		// A part with most of the rows has a key that no split would divide.
		if err := j.joinPart(part, part[rightSide].Rows() <= total/2); err != nil {
			return err
		}
	}
	return nil
}

func (j *hashJoin) joinPart(part joinPart, divisible bool) error {
	if part[leftSide].Rows() == 0 && !j.emitsAlone(rightSide) {
		return nil
	}
	inner := newHashJoin(j.joiner, j.depth+1)
	defer inner.close()
	if !divisible {
		return inner.joinInBlocks(part)
	}
	if err := part[rightSide].Each(inner.hold); err != nil || !inner.endBuild() {
		return err
	}
	if err := replay(part[leftSide], inner.probe); err != nil {
		return err
	}
	return inner.finish()
}

// joinInBlocks reads the left rows once for each block of right rows that fits in memory.
func (j *hashJoin) joinInBlocks(part joinPart) error {
	// matched has a bit for each left row.
	var matched vector.Bitmap
	err := part[rightSide].Each(func(batch *vector.Batch) error {
		if !j.block.add(batch) {
			return nil
		}
		return j.joinBlock(part[leftSide], &matched)
	})
	if err == nil && len(j.block.held) > 0 {
		err = j.joinBlock(part[leftSide], &matched)
	}
	if err != nil || !j.emitsAlone(leftSide) {
		return err
	}
	return j.graph.produce(1, true, func(_ int, emit emitter) error {
		next := 0
		return part[leftSide].Each(func(batch *vector.Batch) error {
			first := next
			next += batch.Len
			return j.emitSettled(leftSide, batch, func(row int) bool { return matched.Has(first + row) }, emit)
		})
	}, j.out)
}

func (j *hashJoin) joinBlock(left *state.Tape, matched *vector.Bitmap) error {
	defer j.block.clear()
	j.makeTable()
	first := 0
	err := replay(left, func(round []*vector.Batch) error {
		found := make([]vector.Bitmap, len(round))
		err := j.graph.produce(len(round), fewRows(round), func(i int, emit emitter) (err error) {
			if found[i], err = j.match(round[i], emit); err != nil {
				return err
			}
			return emit(nil)
		}, j.out)
		for i, batch := range round {
			for row := 0; row < batch.Len && found[i] != nil; row++ {
				if found[i].Has(row) {
					matched.Set(first + row)
				}
			}
			first += batch.Len
		}
		return err
	})
	if err != nil {
		return err
	}
	return j.settleTable()
}
