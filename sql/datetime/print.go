package datetime

import (
	"strconv"
	"time"

	"github.com/streamdb/streamdb/sql/types"
)

// Style is a way to print a timestamp.
type Style uint8

// The styles.
const (
	StyleISO  Style = iota // 2001-02-03 04:05:06+07
	StyleJSON              // 2001-02-03T04:05:06+07:00
)

// AppendDate prints a date.
func AppendDate(dst []byte, date int64) []byte {
	if !IsFinite(date) {
		return appendInfinity(dst, date)
	}
	c := civilOf(date)
	return appendEra(appendCivil(dst, c), c)
}

// AppendTime prints a time of day.
func AppendTime(dst []byte, clock int64) []byte { return appendClock(dst, uint64(clock)) }

// AppendTimestamp prints a timestamp without a zone.
func AppendTimestamp(dst []byte, wall int64, style Style) []byte {
	if !IsFinite(wall) {
		return appendInfinity(dst, wall)
	}
	return appendEra(appendWall(dst, wall, style))
}

// AppendTimestampTZ prints an instant as clocks in zone show it, with their offset.
func AppendTimestampTZ(dst []byte, instant int64, zone *time.Location, style Style) []byte {
	if !IsFinite(instant) {
		return appendInfinity(dst, instant)
	}
	offset := offsetAt(instant, zone)
	dst, c := appendWall(dst, instant+offset*Second, style)
	return appendEra(appendOffset(dst, offset, style == StyleJSON), c)
}

// AppendText prints the interval in PostgreSQL's default style.
func (i Interval) AppendText(dst []byte) []byte {
	start, afterNegative := len(dst), false
	begin := func(n int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if n < 0 {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = n < 0
	}
	counts := [...]int64{int64(i.Months / monthsPerYear), int64(i.Months % monthsPerYear), int64(i.Days)}
	for field, unit := range [...]string{" year", " mon", " day"} {
		if n := counts[field]; n != 0 {
			begin(n)
			if dst = append(strconv.AppendInt(dst, abs(n), 10), unit...); n != 1 {
				dst = append(dst, 's')
			}
		}
	}
	if i.Micros != 0 || len(dst) == start {
		begin(i.Micros)
		dst = appendClock(dst, uint64(abs(i.Micros)))
	}
	return dst
}

// String returns what AppendText prints.
func (i Interval) String() string { return string(i.AppendText(nil)) }

func appendInfinity(dst []byte, value int64) []byte {
	if value == types.MinusInfinity {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendWall(dst []byte, wall int64, style Style) ([]byte, civil) {
	date, clock := floorDivMod(wall, Day)
	c, separator := civilOf(date), byte(' ')
	if style == StyleJSON {
		separator = 'T'
	}
	return AppendTime(append(appendCivil(dst, c), separator), clock), c
}

func appendCivil(dst []byte, c civil) []byte {
	year := uint64(c.eraYear())
	dst = appendPair(appendPair(dst, year/100), year%100)
	dst = appendPair(append(dst, '-'), uint64(c.month))
	return appendPair(append(dst, '-'), uint64(c.day))
}

func appendEra(dst []byte, c civil) []byte {
	if c.year <= 0 {
		return append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, clock uint64) []byte {
	seconds, micros := clock/1e6, clock%1e6
	dst = appendPair(dst, seconds/3600)
	dst = appendPair(append(dst, ':'), seconds/60%60)
	dst = appendPair(append(dst, ':'), seconds%60)
	if micros == 0 {
		return dst
	}
	dst = appendPair(appendPair(appendPair(append(dst, '.'), micros/1e4), micros/100%100), micros%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendOffset(dst []byte, offset int64, withMinutes bool) []byte {
	sign, seconds := byte('+'), uint64(abs(offset))
	if offset < 0 {
		sign = '-'
	}
	dst = appendPair(append(dst, sign), seconds/3600)
	if withMinutes || seconds%3600 != 0 {
		dst = appendPair(append(dst, ':'), seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendPair(append(dst, ':'), seconds%60)
	}
	return dst
}

// appendPair prints at least two digits.
func appendPair(dst []byte, n uint64) []byte {
	if n > 99 {
		return strconv.AppendUint(dst, n, 10)
	}
	return append(dst, byte('0'+n/10), byte('0'+n%10))
}
