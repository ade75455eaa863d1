package aggregates

import (
	"unsafe"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// integerSum adds up integers and scaled numerics.
type integerSum struct {
	summation
	groups []integerGroup
	nans   census
}

type integerGroup struct {
	sum   int128
	count int64
}

func (s *integerSum) Grow(n int) { s.groups = grow(s.groups, n) }

func (s *integerSum) MemorySize() int {
	return cap(s.groups)*int(unsafe.Sizeof(integerGroup{})) + s.nans.memorySize()
}

func (s *integerSum) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	all, values, mayBeNaN := s.groups, arg.Ints, s.arg.Scaled()
	groups = groups[:len(rows)]
	if weights == nil && !mayBeNaN && !arg.Nulls.Any() {
		for i, row := range rows {
			g := &all[groups[i]]
			g.sum = g.sum.add(int128Of(values[row]))
			g.count++
		}
		return
	}
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		g, weight := &all[groups[i]], weightOf(weights, row)
		g.count += weight
		if mayBeNaN && values[row] == types.ScaledNaN {
			s.nans.add(groups[i], notANumber, weight)
		} else {
			g.sum = g.sum.add(int128Of(values[row]).withSign(weight))
		}
	}
}

func (s *integerSum) Merge(groups []int32, state []*vector.Vector) {
	totals, counts := state[totalColumn], state[countColumn].Ints
	for i, group := range groups {
		g := &s.groups[group]
		g.count += counts[i]
		switch {
		case len(state) > exactColumn && !state[exactColumn].IsNull(i):
			g.sum = g.sum.add(parseStoredInteger(s.nans.merge(group, state[exactColumn].Bytes(i))))
		case totals.IsNull(i):
		case s.total == types.Int8:
			g.sum = g.sum.add(int128Of(totals.Ints[i]))
		default:
			g.sum = g.sum.add(parseStoredInteger(totals.Bytes(i)))
		}
	}
}

func (s *integerSum) State(groups []int32) []*vector.Vector {
	state := s.newState(len(groups))
	totals, scale := state[totalColumn], int(s.arg.Scale)
	var nans classCounts
	for _, group := range groups {
		g := s.groups[group]
		state[countColumn].AppendInt(g.count)
		nans = s.nans.read(nans, group)
		needsExact := false
		switch {
		case len(nans) > 0:
			totals.Data, needsExact = notANumber.append(totals.Data), true
			totals.EndBytes()
		case g == integerGroup{}:
			totals.AppendNull()
		case s.total == types.Numeric:
			totals.Data = g.sum.appendDecimal(totals.Data, scale)
			totals.EndBytes()
		case g.sum.isInt64():
			totals.AppendInt(g.sum.int64())
		default:
			totals.AppendNull()
			needsExact = true
		}
		if needsExact {
			exact := state[exactColumn]
			exact.Data = nans.append(g.sum.appendDecimal(exact.Data, scale))
			exact.EndBytes()
		} else if len(state) > exactColumn {
			state[exactColumn].AppendNull()
		}
	}
	return state
}
