package aggregates

import (
	"bytes"
	"unsafe"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/vector"
)

// intervalSum adds up intervals, field by field.
type intervalSum struct {
	summation
	groups []intervalGroup
}

type intervalGroup struct {
	months, days, micros int128
	count                int64
}

func (g *intervalGroup) add(value []byte, sign int64) {
	interval := datetime.IntervalOf(value)
	g.months = g.months.add(int128Of(int64(interval.Months)).withSign(sign))
	g.days = g.days.add(int128Of(int64(interval.Days)).withSign(sign))
	g.micros = g.micros.add(int128Of(interval.Micros).withSign(sign))
}

func (s *intervalSum) Grow(n int)      { s.groups = grow(s.groups, n) }
func (s *intervalSum) MemorySize() int { return cap(s.groups) * int(unsafe.Sizeof(intervalGroup{})) }

func (s *intervalSum) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	for i, row := range rows {
		if !arg.IsNull(int(row)) {
			g, weight := &s.groups[groups[i]], weightOf(weights, row)
			g.count += weight
			g.add(arg.Bytes(int(row)), weight)
		}
	}
}

func (s *intervalSum) Merge(groups []int32, state []*vector.Vector) {
	totals, counts, exact := state[totalColumn], state[countColumn].Ints, state[exactColumn]
	for i, group := range groups {
		g := &s.groups[group]
		g.count += counts[i]
		if !exact.IsNull(i) {
			months, rest, _ := bytes.Cut(exact.Bytes(i), []byte(","))
			days, micros, _ := bytes.Cut(rest, []byte(","))
			g.months = g.months.add(parseStoredInteger(months))
			g.days = g.days.add(parseStoredInteger(days))
			g.micros = g.micros.add(parseStoredInteger(micros))
		} else if !totals.IsNull(i) {
			g.add(totals.Bytes(i), 1)
		}
	}
}

func (s *intervalSum) State(groups []int32) []*vector.Vector {
	state := s.newState(len(groups))
	totals, exact := state[totalColumn], state[exactColumn]
	for _, group := range groups {
		g := s.groups[group]
		state[countColumn].AppendInt(g.count)
		switch {
		case g == intervalGroup{}:
			totals.AppendNull()
			exact.AppendNull()
		case g.months.isInt32() && g.days.isInt32() && g.micros.isInt64():
			total := datetime.Interval{Months: int32(g.months.int64()), Days: int32(g.days.int64()), Micros: g.micros.int64()}
			totals.Data = total.Append(totals.Data)
			totals.EndBytes()
			exact.AppendNull()
		default:
			totals.AppendNull()
			exact.Data = append(g.months.appendDecimal(exact.Data, 0), ',')
			exact.Data = append(g.days.appendDecimal(exact.Data, 0), ',')
			exact.Data = g.micros.appendDecimal(exact.Data, 0)
			exact.EndBytes()
		}
	}
	return state
}
