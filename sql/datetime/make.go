package datetime

import (
	"errors"
	"math"
	"time"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// MakeDate takes fields that fit an int32. A negative year is BC.
func MakeDate(year, month, day int64) (int64, error) {
	c := civil{year, month, day}
	if year < 0 {
		c.year++
	}
	switch {
	case year == 0 || !c.valid():
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	case !ValidDate(c.date()):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range: %d-%02d-%02d", year, month, day)
	}
	return c.date(), nil
}

// MakeTime returns a time of day.
func MakeTime(hour, minute int64, seconds float64) (int64, error) {
	micros := math.RoundToEven(seconds * 1e6)
	if micros >= 0 && micros <= float64(Minute) && validClock(hour, minute, 0, int64(micros)) {
		return hour*Hour + minute*Minute + int64(micros), nil
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, seconds)
}

// MakeInterval takes counts that fit an int32.
func MakeInterval(years, months, weeks, days, hours, minutes int64, seconds float64) (Interval, error) {
	var e exact
	micros := e.add(e.add(hours*Hour, minutes*Minute), e.whole(math.RoundToEven(seconds*1e6)))
	return e.interval(years*monthsPerYear+months, weeks*daysPerWeek+days, micros)
}

// FromUnix returns the instant some seconds after 1970. It rounds as if counting from PostgresEpoch.
func FromUnix(seconds float64) (int64, error) {
	switch {
	case math.IsNaN(seconds):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return types.Infinity, nil
	case math.IsInf(seconds, -1):
		return types.MinusInfinity, nil
	case seconds < float64(MinTimestamp/Second) || seconds >= float64(EndTimestamp/Second):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `timestamp out of range: "%g"`, seconds)
	}
	return checked(roundToMicros(seconds-float64(PostgresEpoch*secondsPerDay)) + PostgresEpoch*Day)
}

// InputZone finds the zone that make_timestamptz means by name. An offset counts east, as in a literal.
func InputZone(name string) (*time.Location, error) {
	switch first := byteAt(name, 0); {
	case isDigit(first):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid input syntax for type numeric time zone: %s", Quote(name)).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	case first == '+' || first == '-':
		var r reading
		if err := r.readOffset(name); err == nil {
			return FixedZone(r.offset / Second)
		} else if errors.Is(err, errOffsetRange) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "numeric time zone %s out of range", Quote(name))
		}
	}
	return ResolveZone(name)
}

// ZoneOffset returns by how many microseconds a zone that is given as an interval is ahead of UTC.
func (i Interval) ZoneOffset() (int64, error) {
	if i.Months != 0 || i.Days != 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must not include months or days`, i)
	}
	return i.Micros - i.Micros%Second, nil
}
