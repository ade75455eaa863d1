// Package datetime reads, prints and computes with dates, times, timestamps and intervals as
// PostgreSQL 15 does, in the forms that package types gives them.
//
// The calendar is the proleptic Gregorian one, and years are astronomical: 1 BC is year 0.
// A "wall" is a timestamp without a zone, and an "instant" is one in UTC.
package datetime

import (
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// Lengths of time, in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// The finite values. Each range includes its start and excludes its end.
const (
	MinDate      int64 = -2440588   // 4714-11-24 BC, Julian day 0
	EndDate      int64 = 2145042906 // 5874898-01-01
	MinTimestamp       = MinDate * Day
	// EndTimestamp is 294247-01-01. PostgreSQL counts from 2000, so its int64 lasts 30 years longer.
	EndTimestamp = 106751982 * Day
)

// PostgresEpoch is 2000-01-01, from which the binary formats count, as a date.
const PostgresEpoch int64 = 10957

// MaxPrecision is the most digits that a time has after the second.
const MaxPrecision = 6

const (
	monthsPerYear = 12
	daysPerWeek   = 7
	// daysPerMonth is the length of a month where no calendar applies, as in an interval.
	daysPerMonth  = 30
	secondsPerDay = Day / Second
	daysPerEra    = 146097 // in 400 years
	// marchEpoch is the days from 0000-03-01 to 1970-01-01. Years that start in March end with the leap day.
	marchEpoch = 719468
)

// The errors for a result outside its type's range.
var (
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// IsFinite reports whether a date or timestamp is neither infinity.
func IsFinite(value int64) bool { return value != types.Infinity && value != types.MinusInfinity }

// ValidDate reports whether date is finite and in range.
func ValidDate(date int64) bool { return MinDate <= date && date < EndDate }

// ValidTimestamp reports whether timestamp is finite and in range.
func ValidTimestamp(timestamp int64) bool {
	return MinTimestamp <= timestamp && timestamp < EndTimestamp
}

func checked(timestamp int64) (int64, error) {
	if !ValidTimestamp(timestamp) {
		return 0, ErrTimestampRange
	}
	return timestamp, nil
}

// civil is a day of the calendar.
type civil struct{ year, month, day int64 }

func civilOf(date int64) civil {
	era, dayOfEra := floorDivMod(date+marchEpoch, daysPerEra)
	century := (4*dayOfEra + 3) / daysPerEra
	dayOfCentury := dayOfEra - century*daysPerEra/4
	year := (4*dayOfCentury + 3) / 1461
	dayOfYear := dayOfCentury - year*1461/4
	month := (5*dayOfYear + 2) / 153
	c := civil{400*era + 100*century + year, month + 3, dayOfYear - (153*month+2)/5 + 1}
	if c.month > monthsPerYear {
		c.year, c.month = c.year+1, c.month-monthsPerYear
	}
	return c
}

func (c civil) date() int64 {
	year, month := c.year, c.month-3
	if month < 0 {
		year, month = year-1, month+monthsPerYear
	}
	centuries := floorDiv(year, 100)
	return 365*year + year>>2 - centuries + centuries>>2 + (153*month+2)/5 + c.day - 1 - marchEpoch
}

func (c civil) valid() bool {
	return c.month >= 1 && c.month <= monthsPerYear && c.day >= 1 && c.day <= monthLength(c.year, c.month)
}

// eraYear returns the year as it is written, with or without BC.
func (c civil) eraYear() int64 {
	if c.year <= 0 {
		return 1 - c.year
	}
	return c.year
}

func (c civil) dayOfYear() int64 { return c.date() - civil{c.year, 1, 1}.date() + 1 }

var monthLengths = [...]int64{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func monthLength(year, month int64) int64 {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return monthLengths[month]
}

// isoWeekday counts from 1 on Monday to 7 on Sunday.
func isoWeekday(date int64) int64 { return floorMod(date+3, daysPerWeek) + 1 }

// isoWeek returns the ISO 8601 year and week, which are those of the week's Thursday.
func isoWeek(date int64) (year, week int64) {
	thursday := civilOf(date + 4 - isoWeekday(date))
	return thursday.year, (thursday.dayOfYear()-1)/daysPerWeek + 1
}

// splitClock divides a length of time. Every part has its sign.
func splitClock(clock int64) (hour, minute, second, micros int64) {
	return clock / Hour, clock % Hour / Minute, clock % Minute / Second, clock % Second
}

// validClock allows a leap second and 24:00:00, but nothing past the end of the day.
func validClock(hour, minute, second, micros int64) bool {
	return hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60 &&
		hour*Hour+minute*Minute+second*Second+micros <= Day
}

// floorDivMod rounds the quotient down. The divisor is positive.
func floorDivMod(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func floorDiv(a, b int64) int64 {
	quotient, _ := floorDivMod(a, b)
	return quotient
}

func floorMod(a, b int64) int64 {
	_, remainder := floorDivMod(a, b)
	return remainder
}

func abs(n int64) int64 { return max(n, -n) }
