package analytic

import (
	"math"
	"slices"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/vector"
)

// slider moves the groups of an accumulator from frame to frame, by adding the rows that enter
// and retracting those that leave.
type slider struct {
	aggregates.Accumulator
	arg, filter *vector.Vector
	// retracting has the weight -1 for every row.
	retracting []int8
	// at has the frame of each group.
	at                frames
	entering, leaving assignments
}

type assignments struct{ groups, rows []int32 }

func (s *slider) with(accumulator aggregates.Accumulator, groups int) *slider {
	accumulator.Grow(groups)
	return &slider{
		Accumulator: accumulator, arg: s.arg, filter: s.filter, retracting: s.retracting,
		at: frames{make([]int32, groups), make([]int32, groups)},
	}
}

// passes reports whether a FILTER, which may be nil, lets a row through.
func passes(filter *vector.Vector, row int32) bool {
	return filter == nil || filter.Ints[row] != 0 && !filter.IsNull(int(row))
}

func (s *slider) assign(list *assignments, group, from, to int32) {
	for row := from; row < to; row++ {
		if passes(s.filter, row) {
			list.groups, list.rows = append(list.groups, group), append(list.rows, row)
		}
	}
}

func (s *slider) move(group, from, to int32) {
	oldFrom, oldTo := s.at.from[group], s.at.to[group]
	s.assign(&s.entering, group, from, min(to, oldFrom))
	s.assign(&s.entering, group, max(from, oldTo), to)
	s.assign(&s.leaving, group, oldFrom, min(oldTo, from))
	s.assign(&s.leaving, group, max(oldFrom, to), oldTo)
	s.at.from[group], s.at.to[group] = from, to
}

// states applies the moves, and returns the states of some groups.
func (s *slider) states(groups []int32) []*vector.Vector {
	s.Add(s.entering.groups, s.entering.rows, s.arg, nil)
	s.Add(s.leaving.groups, s.leaving.rows, s.arg, s.retracting)
	for _, list := range []*assignments{&s.entering, &s.leaving} {
		list.groups, list.rows = list.groups[:0], list.rows[:0]
	}
	return s.State(groups)
}

// slide returns the state of each frame, at a cost in proportion to how far the frames move.
//
// An accumulator works on columns, so the frames are cut into lanes that advance together, a group
// each. A scout goes through them first, and leaves its state at the head of every lane.
func slide(function aggregates.Function, arg, filter *vector.Vector, rows int, all frames) []*vector.Vector {
	count := len(all.from)
	length := int(math.Ceil(math.Sqrt(float64(count))))
	groups := vector.Sequence(0, (count+length-1)/length)
	base := slider{arg: arg, filter: filter, retracting: slices.Repeat([]int8{-1}, rows)}
	scout, lanes := base.with(function.NewAccumulator(), 1), base.with(function.NewAccumulator(), len(groups))
	for lane := range groups {
		from, to := all.from[lane*length], all.to[lane*length]
		scout.move(0, from, to)
		lanes.Merge(groups[lane:lane+1], scout.states(groups[:1]))
		lanes.at.from[lane], lanes.at.to[lane] = from, to
	}
	steps, order, done := make([]*vector.Batch, length), make([]int32, count), int32(0)
	for step := range steps {
		active := groups[:(count-step+length-1)/length]
		for _, lane := range active {
			frame := int(lane)*length + step
			lanes.move(lane, all.from[frame], all.to[frame])
			order[frame], done = done, done+1
		}
		steps[step] = &vector.Batch{Columns: lanes.states(active), Len: len(active)}
	}
	return vector.GatherAll(vector.Concat(steps).Columns, order)
}
