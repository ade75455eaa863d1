package datetime

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Fields is an interval's qualifier, such as DAY TO HOUR, as the bits that the SQL parser gives.
type Fields int32

// The fields.
const (
	FieldMonth  Fields = 1 << 1
	FieldYear   Fields = 1 << 2
	FieldDay    Fields = 1 << 3
	FieldHour   Fields = 1 << 10
	FieldMinute Fields = 1 << 11
	FieldSecond Fields = 1 << 12
	AllFields   Fields = 0x7fff
)

// last returns the smallest of the fields.
func (f Fields) last() Unit {
	switch {
	case f&FieldSecond != 0:
		return UnitSecond
	case f&FieldMinute != 0:
		return UnitMinute
	case f&FieldHour != 0:
		return UnitHour
	case f&FieldDay != 0:
		return UnitDay
	case f&FieldMonth != 0:
		return UnitMonth
	}
	return UnitYear
}

// Restrict drops what is smaller than the last of the fields. Seconds keep their fraction.
func (i Interval) Restrict(fields Fields) Interval {
	if fields.last() == UnitSecond {
		return i
	}
	return i.Truncate(fields.last())
}

// ParseInterval reads an interval in PostgreSQL's, the SQL standard's or ISO 8601's syntax.
func ParseInterval(text []byte) (Interval, error) { return ParseIntervalFields(text, AllFields) }

// ParseIntervalFields reads an interval under a qualifier, which gives a bare number its unit
// and then restricts the value.
func ParseIntervalFields(text []byte, fields Fields) (Interval, error) {
	var sum intervalSum
	var err error
	if len(text) > 1 && text[0] == 'P' {
		err = sum.readISO(string(text[1:]))
	} else {
		err = sum.readTokens(text, fields)
	}
	if sum.overflowed {
		err = errFieldRange
	}
	if err != nil {
		return Interval{}, explain(err, "interval", text)
	}
	interval, err := sum.interval(sum.years*monthsPerYear+sum.months, sum.days, sum.micros)
	return interval.Restrict(fields), err
}

// intervalSum adds up the quantities in an interval's text. All but micros must fit an int32.
type intervalSum struct {
	exact
	years, months, days, micros int64
	// stated has a bit for each Unit that may not come again.
	stated uint32
}

const (
	secondUnits = 1<<UnitMicrosecond | 1<<UnitMillisecond | 1<<UnitSecond
	clockUnits  = secondUnits | 1<<UnitMinute | 1<<UnitHour
)

func (s *intervalSum) claim(units uint32) error {
	if s.stated&units != 0 {
		return errSyntax
	}
	s.stated |= units
	return nil
}

func (s *intervalSum) count(field *int64, n, unit int64) {
	*field = int64(s.narrow(*field + int64(s.narrow(int64(s.narrow(n))*unit))))
}

// include adds a quantity. A fraction of a year rounds to months, and any other passes down.
func (s *intervalSum) include(whole int64, fraction float64, unit Unit) {
	switch length := unitLengths[unit]; {
	case unit >= UnitYear:
		years := length.months / monthsPerYear
		s.count(&s.years, whole, years)
		s.count(&s.months, int64(math.RoundToEven(fraction*float64(years)*monthsPerYear)), 1)
	case unit == UnitMonth:
		s.count(&s.months, whole, 1)
		s.includeDays(float64(fraction * daysPerMonth))
	case length.days != 0:
		s.count(&s.days, whole, length.days)
		s.includeDays(float64(fraction * float64(length.days)))
	default:
		s.micros = s.add(s.micros, s.scale(whole, length.micros))
		s.includeMicros(float64(fraction * float64(length.micros)))
	}
}

func (s *intervalSum) includeDays(days float64) {
	whole, fraction := math.Modf(days)
	s.count(&s.days, int64(whole), 1)
	s.includeMicros(float64(fraction * float64(Day)))
}

// includeMicros rounds halves towards zero.
func (s *intervalSum) includeMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	s.micros = s.add(s.micros, int64(whole)+int64(math.RoundToEven(fraction)))
}

// readTokens goes from the right, so that it meets each unit before its number.
func (s *intervalSum) readTokens(text []byte, fields Fields) error {
	tokens, err := tokenize(make([]token, 0, maxTokens), text)
	if err != nil {
		return err
	}
	unit, ago := fields.last(), false
	for _, t := range slices.Backward(tokens) {
		switch {
		case t.text == "ago":
			unit, ago = unitNone, true
		case t.kind == tokenWord:
			if unit = unitsByName[significant(t.text)]; unit == unitNone || unit > UnitMillennium {
				return errSyntax
			}
		case t.kind == tokenClock:
			unit, err = UnitDay, s.readClock(t.text, fields)
		case t.kind == tokenSigned && strings.Contains(t.text, ":"):
			if unit = UnitDay; s.readClock(t.text, fields) != nil {
				return errSyntax
			}
		default:
			unit, err = s.readQuantity(t.text, unit)
		}
		if err != nil {
			return err
		}
	}
	if s.stated == 0 {
		return errSyntax
	}
	if ago {
		s.years, s.months = int64(s.narrow(-s.years)), int64(s.narrow(-s.months))
		s.days, s.micros = int64(s.narrow(-s.days)), s.sub(0, s.micros)
	}
	return nil
}

func (s *intervalSum) readClock(text string, fields Fields) error {
	c, err := parseClock(strings.TrimLeft(text, "+-"), fields == FieldMinute|FieldSecond)
	if err != nil {
		return err
	}
	if text[0] == '-' {
		c = clockFields{-c.hour, -c.minute, -c.second, -c.micros}
	}
	s.micros = s.add(s.micros, s.add(s.scale(c.hour, Hour), c.minute*Minute+c.second*Second+c.micros))
	return s.claim(clockUnits)
}

// readQuantity reads a number of units, or years-months. It returns the unit of a bare number to its left.
func (s *intervalSum) readQuantity(text string, unit Unit) (next Unit, err error) {
	end := skip(text, skip(text, 0, "+-"), digits)
	whole, err := strconv.ParseInt(text[:end], 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		return unit, errFieldRange
	}
	sign, rest := int64(1), text[end:]
	if text[0] == '-' {
		sign = -1
	}
	if byteAt(rest, 0) == '-' {
		var months int64
		if months, rest, _ = leadingNumber(rest[1:]); months >= monthsPerYear {
			return unit, errFieldRange
		}
		if rest != "" {
			return unit, errSyntax
		}
		whole, unit = s.add(s.scale(whole, monthsPerYear), sign*months), UnitMonth
	}
	fraction, err := parseFraction(rest)
	if err != nil || unit == unitNone || unit == UnitQuarter {
		return unit, errSyntax
	}
	s.include(whole, float64(sign)*fraction, unit)
	switch {
	case unit == UnitSecond && fraction != 0:
		return unit, s.claim(secondUnits)
	case unit == UnitHour:
		return UnitDay, s.claim(1 << unit)
	}
	return unit, s.claim(1 << unit)
}
