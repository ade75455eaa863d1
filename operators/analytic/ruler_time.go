package analytic

import (
	"cmp"
	"math"
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The calendar repeats every 400 years.
const (
	cycleDays   = 146097
	cycleMonths = 4800
)

// span is a date, a time or an interval as days and less than a day, so that no sum overflows.
// The days of an infinity are that infinity.
type span struct{ days, micros int64 }

func spanOf(days, micros int64) span {
	s := span{days + micros/datetime.Day, micros % datetime.Day}
	if s.micros < 0 {
		s = span{s.days - 1, s.micros + datetime.Day}
	}
	return s
}

func spanOfInterval(i datetime.Interval) span {
	return spanOf(30*int64(i.Months)+int64(i.Days), i.Micros)
}

func spanAt(v *vector.Vector, row int) span {
	switch {
	case v.Type.Kind == types.KindInterval:
		return spanOfInterval(datetime.IntervalOf(v.Bytes(row)))
	case v.Type.Kind == types.KindDate || !datetime.IsFinite(v.Ints[row]):
		return span{days: v.Ints[row]}
	default:
		return spanOf(0, v.Ints[row])
	}
}

// timeRuler moves by the part of its offset whose length the calendar decides, and then by the rest.
type timeRuler struct {
	calendar     datetime.Interval
	zone         *time.Location
	fixed, point span
}

func newTimeRuler(column types.Type, offset datetime.Interval, zone *time.Location) *timeRuler {
	r := &timeRuler{zone: time.UTC}
	switch {
	case column.Kind == types.KindTime:
		r.fixed = spanOf(0, offset.Micros)
	case column.Kind == types.KindInterval:
		r.fixed = spanOfInterval(offset)
	case column.Kind == types.KindTimestampTZ && zone != time.UTC:
		r.calendar, r.zone, r.fixed = datetime.Interval{Months: offset.Months, Days: offset.Days}, zone, spanOf(0, offset.Micros)
	default:
		r.calendar.Months, r.fixed = offset.Months, spanOf(int64(offset.Days), offset.Micros)
	}
	return r
}

// steady returns a ruler that reaches at least as far, and whose points are in the order of the
// values. The calendar's are not: a month from 30 January at noon is after one from 31 January at dawn.
func (r *timeRuler) steady() *timeRuler {
	if r.calendar == (datetime.Interval{}) {
		return r
	}
	const clockChanges = 2
	return &timeRuler{fixed: span{r.fixed.days + 31*int64(r.calendar.Months) + int64(r.calendar.Days) + clockChanges, r.fixed.micros}}
}

func (r *timeRuler) aim(v *vector.Vector, row, sign, _ int) {
	if r.point = spanAt(v, row); !datetime.IsFinite(r.point.days) {
		return
	}
	move, s := datetime.Add, int64(sign)
	if sign < 0 {
		move = datetime.Sub
	}
	switch {
	case r.calendar == datetime.Interval{}:
	case r.zone == time.UTC:
		// Whole cycles are left out of the move, which therefore stays in range.
		day := r.point.days % cycleDays
		moved, _ := move(day*datetime.Day, datetime.Interval{Months: r.calendar.Months % cycleMonths}, time.UTC)
		r.point.days += moved/datetime.Day - day + s*int64(r.calendar.Months/cycleMonths)*cycleDays
	default:
		moved, err := move(v.Ints[row], r.calendar, r.zone)
		if r.point = spanOf(0, moved); err != nil {
			r.point.days = s * math.MaxInt32
		}
	}
	r.point = spanOf(r.point.days+s*r.fixed.days, r.point.micros+s*r.fixed.micros)
}

func (r *timeRuler) compare(v *vector.Vector, row int) int {
	value := spanAt(v, row)
	return cmp.Or(cmp.Compare(value.days, r.point.days), cmp.Compare(value.micros, r.point.micros))
}
