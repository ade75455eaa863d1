package datetime

import (
	"time"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

var (
	errInfiniteDates      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	errInfiniteTimestamps = sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
	errOriginRange        = sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	errStrideNotPositive  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	errStrideOfMonths     = sqlerr.New(sqlerr.FeatureNotSupported,
		"timestamps cannot be binned into intervals containing months or years")
)

// AddDays moves a date by a count that fits an int32.
func AddDays(date, days int64) (int64, error) {
	switch {
	case !IsFinite(date):
		return date, nil
	case !ValidDate(date + days):
		return 0, ErrDateRange
	}
	return date + days, nil
}

// DaysBetween returns a - b.
func DaysBetween(a, b int64) (int64, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return 0, errInfiniteDates
	}
	return a - b, nil
}

// Combine returns the wall at a time on a date.
func Combine(date, clock int64) (int64, error) {
	midnight, err := Midnight(date, time.UTC)
	if err != nil || !IsFinite(midnight) {
		return midnight, err
	}
	return checked(midnight + clock)
}

// AddToTime moves a time round the clock.
func AddToTime(clock, micros int64) int64 { return floorMod(clock+micros%Day, Day) }

// Add moves an instant by months and then days on the calendar of zone, and then by the time.
// A day that the new month lacks becomes its last. For a wall, the zone is UTC.
func Add(instant int64, i Interval, zone *time.Location) (int64, error) {
	return shift(instant, int64(i.Months), int64(i.Days), i.Micros, zone)
}

// Sub is Add in the other direction.
func Sub(instant int64, i Interval, zone *time.Location) (int64, error) {
	return shift(instant, -int64(i.Months), -int64(i.Days), -i.Micros, zone)
}

func shift(instant, months, days, micros int64, zone *time.Location) (_ int64, err error) {
	if !IsFinite(instant) {
		return instant, nil
	}
	if months != 0 {
		date, clock := floorDivMod(wallAt(instant, zone), Day)
		c := civilOf(date)
		years, month := floorDivMod(c.month-1+months, monthsPerYear)
		c.year, c.month = c.year+years, month+1
		c.day = min(c.day, monthLength(c.year, c.month))
		if instant, err = instantOn(c.date(), clock, zone); err != nil {
			return 0, err
		}
	}
	if days != 0 {
		date, clock := floorDivMod(wallAt(instant, zone), Day)
		if instant, err = instantOn(date+days, clock, zone); err != nil {
			return 0, err
		}
	}
	var e exact
	if instant = e.add(instant, micros); e.overflowed {
		return 0, ErrTimestampRange
	}
	return checked(instant)
}

// Between returns a - b, in days of 24 hours and a time.
func Between(a, b int64) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return Interval{}, errInfiniteTimestamps
	}
	var e exact
	micros := e.sub(a, b)
	return e.interval(0, micros/Day, micros%Day)
}

// Age returns a - b in years, months, days and time on the calendar of zone.
func Age(a, b int64, zone *time.Location) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return Interval{}, ErrTimestampRange
	}
	sign := int64(1)
	if a < b {
		a, b, sign = b, a, -1
	}
	endDate, endClock := floorDivMod(wallAt(a, zone), Day)
	startDate, startClock := floorDivMod(wallAt(b, zone), Day)
	end, start := civilOf(endDate), civilOf(startDate)
	borrowedDays, micros := floorDivMod(endClock-startClock, Day)
	months, days := (end.year-start.year)*monthsPerYear+end.month-start.month, end.day-start.day+borrowedDays
	if days < 0 {
		months, days = months-1, days+monthLength(start.year, start.month)
	}
	return new(exact).interval(sign*months, sign*days, sign*micros)
}

// Bin returns the start of the stride that holds a timestamp, where one stride starts at origin.
func Bin(stride Interval, timestamp, origin int64) (int64, error) {
	length, fits := stride.Fixed()
	var e exact
	distance := e.sub(timestamp, origin)
	switch {
	case !IsFinite(timestamp):
		return timestamp, nil
	case !IsFinite(origin):
		return 0, errOriginRange
	case stride.Months != 0:
		return 0, errStrideOfMonths
	case fits && length <= 0:
		return 0, errStrideNotPositive
	case !fits || e.overflowed:
		return 0, ErrIntervalRange
	}
	if timestamp = e.sub(timestamp, floorMod(distance, length)); e.overflowed {
		return 0, ErrTimestampRange
	}
	return checked(timestamp)
}
