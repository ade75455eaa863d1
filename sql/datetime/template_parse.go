package datetime

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// ParseTemplate compiles a format for ParseDate and ParseTimestamp.
func ParseTemplate(format string) (*Template, error) {
	return compile(format, "to_date and to_timestamp", func(kind patternKind) bool {
		return kind <= patternQuarter && kind != patternZoneName && kind != patternOffset
	})
}

// ParseDate reads a date. It checks, and then drops, any time and offset.
func (t *Template) ParseDate(text []byte) (int64, error) {
	date, _, _, err := t.scan(text)
	if err == nil && !ValidDate(date) {
		err = errValueRange
	}
	if err != nil {
		return 0, explain(err, "date", text)
	}
	return date, nil
}

// ParseTimestamp reads an instant. The zone applies unless the text has an offset.
func (t *Template) ParseTimestamp(text []byte, zone *time.Location) (int64, error) {
	date, clock, s, err := t.scan(text)
	if err != nil {
		return 0, explain(err, "timestamp", text)
	}
	if s.offsetSign != 0 {
		zone, clock = time.UTC, clock-s.offsetSign*(s.values[patternOffsetHour]*Hour+s.values[patternOffsetMinute]*Minute)
	}
	instant, err := instantOn(date, clock, zone)
	if err != nil || s.precision == 0 {
		return instant, err
	}
	return RoundTimestamp(instant, s.precision)
}

// scanner matches a text with a template. As in PostgreSQL, a field that is 0 counts as absent,
// either of the two may end first, and literals match any character.
type scanner struct {
	text string
	at   int
	// slack counts the spaces skipped since the last field, less the separators that were missing.
	slack int
	// fixed is FX, which turns off the skipping of spaces.
	fixed, halfDays bool
	values          [patternQuarter + 1]int64
	offsetSign      int64
	precision       int
}

func (t *Template) scan(text []byte) (date, clock int64, s scanner, err error) {
	// The text is a view, to save an allocation a row. Errors copy what they quote.
	s.text = unsafe.String(unsafe.SliceData(text), len(text))
	for i := 0; i < len(t.steps) && s.at < len(text); i++ {
		step := &t.steps[i]
		if s.fixed = s.fixed || step.kind == patternFixed; step.kind != patternLiteral || i == 0 {
			s.skipSpaces()
		}
		if step.kind == patternLiteral {
			s.skipLiteral(step)
			continue
		}
		if err = s.readField(step, t.steps[i+1:]); err != nil {
			return 0, 0, s, err
		}
		s.slack = 0
		s.skipSpaces()
	}
	if clock, err = s.clock(); err == nil {
		date, err = s.date()
	}
	return date, clock, s, err
}

func (s *scanner) skipSpaces() {
	if !s.fixed {
		end := skip(s.text, s.at, spaces)
		s.at, s.slack = end, s.slack+end-s.at
	}
}

func isSeparator(c byte) bool { return c != 0 && c < 0x7f && !isDigit(c) && !isLetter(c|('a'-'A')) }

func (s *scanner) skipLiteral(literal *step) {
	_, size := utf8.DecodeRuneInString(s.text[s.at:])
	separates := !literal.quoted && isSeparator(literal.text[0])
	if !s.fixed && (separates && !isSeparator(byteAt(s.text, s.at)) || !separates && s.slack > 0) {
		s.slack--
	} else {
		s.at += size
	}
}

func (s *scanner) readField(step *step, following []step) (err error) {
	kind, n := step.kind, int64(0)
	s.halfDays = s.halfDays || kind == patternHour12 || kind == patternMeridiem
	switch kind {
	case patternFixed:
		return nil
	case patternMonthName, patternDayName, patternMeridiem, patternEra:
		if n, err = s.readName(step); kind == patternMonthName {
			kind, n = patternMonth, n+1
		}
	case patternHour12:
		kind = patternHour24
		n, err = s.readNumber(step, following)
	case patternOffsetHour, patternOffsetMinute:
		s.readOffsetSign(kind)
		fallthrough
	default:
		n, err = s.readNumber(step, following)
	}
	if err == nil && s.values[kind] != 0 && s.values[kind] != n {
		err = sqlerr.New(sqlerr.InvalidDatetimeFormat, "conflicting values for %q field in formatting string", step.text)
	}
	s.values[kind] = n
	return err
}

// readOffsetSign also finds a minus that was taken for a separator.
func (s *scanner) readOffsetSign(kind patternKind) {
	if s.offsetSign = cmp.Or(s.offsetSign, 1); kind != patternOffsetHour {
		return
	}
	if c := byteAt(s.text, s.at); c == '+' || c == '-' || c == ' ' {
		s.at++
	} else if s.slack <= 0 {
		return
	}
	if s.text[s.at-1] == '-' {
		s.offsetSign = -1
	}
}

func (s *scanner) readName(step *step) (index int64, err error) {
	rest := s.text[s.at:]
	for i, name := range step.names() {
		if name = name[:min(len(name), step.width)]; strings.EqualFold(name, rest[:min(len(name), len(rest))]) {
			s.at += len(name)
			return int64(i), nil
		}
	}
	return 0, errInvalidField(rest, step, "The given value did not match any of the allowed values for this field.")
}

// readNumber takes exactly the pattern's width if a number follows it directly, and else all digits.
func (s *scanner) readNumber(step *step, following []step) (int64, error) {
	text := s.text[skip(s.text, s.at, spaces):]
	before, sign := len(s.text)-len(text), 0
	delimited := step.trim || step.ordinal != "" || len(following) == 0 ||
		following[0].kind < patternYear && !isDigit(following[0].text[0])
	if !delimited {
		text = text[:min(len(text), step.width)]
	}
	if c := byteAt(text, 0); c == '+' || c == '-' {
		sign = 1
	}
	n, rest, fits := leadingNumber(text[sign:])
	length := len(text) - len(rest)
	switch {
	case length == sign:
		return 0, errInvalidField(text, step, "Value must be an integer.")
	case !delimited && length < step.width:
		return 0, errInvalidField(text, step, "The field has too few digits. If they vary in number, use the FM modifier.")
	case !fits:
		return 0, errFieldRange
	case text[0] == '-':
		n = -n
	}
	length, s.at = before+length-s.at, min(len(s.text), before+length+len(step.ordinal))
	switch {
	case step.kind == patternYear && step.width < len("YYYY") && length < len("YYYY"):
		return nearestYear(n), nil
	case step.kind != patternFraction:
		return n, nil
	case step.text[0] == 'F' || step.text[0] == 'f':
		s.precision = step.width
	case step.width < MaxPrecision:
		length = min(length, step.width)
	}
	return n * powersOfTen[MaxPrecision-min(length, MaxPrecision)], nil
}

// nearestYear completes a year of up to three digits so that it is near 2020.
func nearestYear(n int64) int64 {
	switch {
	case n >= 70 && n < 100:
		return n + 1900
	case n < 520:
		return n + 2000
	}
	return n + 1000
}

func errInvalidField(text string, step *step, detail string) error {
	text, _, _ = strings.Cut(text, " ")
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid value %s for %q", Quote(text), step.text).WithDetail("%s", detail)
}

func (s *scanner) clock() (int64, error) {
	v := &s.values
	c := clockFields{v[patternHour24], v[patternMinute], v[patternSecond], v[patternFraction]}
	if s.halfDays {
		if c.hour < 1 || c.hour > 12 {
			return 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, c.hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		c.hour = c.hour%12 + 12*v[patternMeridiem]
	}
	switch offsetHour, offsetMinute := v[patternOffsetHour], v[patternOffsetMinute]; {
	case min(c.hour, c.minute, c.second, c.micros) < 0 || c.hour > 23 || c.minute > 59 || c.second > 59 || c.micros >= Second:
		return 0, errFieldRange
	case min(offsetHour, offsetMinute) < 0 || offsetHour > maxOffsetHours || offsetMinute > 59:
		return 0, errOffsetRange
	}
	return c.clock(), nil
}

func (s *scanner) date() (int64, error) {
	v := &s.values
	c := civil{v[patternYear], v[patternMonth], v[patternDay]}
	if v[patternEra] != 0 {
		c.year = -c.year
	}
	if c.year < 0 {
		c.year++
	}
	if ordinal := v[patternDayOfYear]; ordinal != 0 && (c.month <= 1 || c.day <= 1) {
		if v[patternYear] == 0 {
			return 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, "cannot calculate day of year without year information")
		}
		day := civilOf(civil{c.year, 1, ordinal}.date())
		if day.year != c.year {
			return 0, errFieldRange
		}
		if c.month <= 1 {
			c.month = day.month
		}
		if c.day <= 1 {
			c.day = day.day
		}
	}
	if c.month, c.day = cmp.Or(c.month, 1), cmp.Or(c.day, 1); !c.valid() {
		return 0, errFieldRange
	}
	return c.date(), nil
}
