package datetime

import (
	"encoding/binary"
	"math"
)

// This file reads the usual spellings, YYYY-MM-DD[ T]hh:mm:ss[.f][Z|±hh[[:]mm]], eight bytes at
// a time. It only accepts: whatever it declines goes to the general reader, which words the errors.

const (
	isoDateLength      = len("2001-02-03")
	isoClockLength     = len("04:05:06")
	isoTimestampLength = isoDateLength + 1 + isoClockLength

	// XOR with a shape, which is little-endian, leaves 0 to 9 of a digit and 0 of a separator.
	// Adding the slack then sets the top bit of any byte that is larger.
	yearMonthShape = 0x2d30302d30303030 // 0000-00-
	yearMonthSlack = 0x7f76767f76767676
	clockShape     = 0x30303a30303a3030 // 00:00:00
	clockSlack     = 0x76767f76767f7676
	topBits        = 0x8080808080808080
)

// digitPairs checks text against a shape. Each byte of pairs is the number that two digits from there spell.
func digitPairs(text []byte, shape, slack uint64) (pairs uint64, ok bool) {
	digits := binary.LittleEndian.Uint64(text) ^ shape
	return digits*10 + digits>>8, (digits|(digits+slack))&topBits == 0
}

func twoDigits(tens, ones byte) (n int64, ok bool) {
	tens, ones = tens-'0', ones-'0'
	return int64(tens)*10 + int64(ones), tens <= 9 && ones <= 9
}

// daysSinceMarch is indexed by the month.
var daysSinceMarch = [16]uint32{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}

// isoDate takes the pairs of YYYY-MM-. The functions that take pairs are small enough to be inlined.
func isoDate(pairs uint64, day int64) int64 {
	year, month := uint32(pairs&0xff*100+pairs>>16&0xff), pairs>>40&0xf
	if month < 3 {
		year--
	}
	return int64(year*1461/4-year/100+year/400+daysSinceMarch[month]) + day - 1 - marchEpoch
}

// inEveryYear reports whether the pairs of YYYY-MM- and a day are a date, apart from the leap day.
func inEveryYear(pairs uint64, day int64) bool {
	month := pairs >> 40 & 0xff
	return pairs&0xff00ff != 0 && month <= monthsPerYear && uint64(day-1) < uint64(monthLengths[month])
}

func isLeapDay(pairs uint64, day int64) bool {
	year := int64(pairs&0xff*100 + pairs>>16&0xff)
	return year != 0 && pairs>>40&0xff == 2 && day == monthLength(year, 2)
}

// isoClock takes the pairs of hh:mm:ss.
func isoClock(pairs uint64) (clock int64, ok bool) {
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	return int64(hour*3600+minute*60+second) * Second, hour < 24 && minute < 60 && second < 60
}

// scanISODate reads the first isoDateLength bytes.
func scanISODate(text []byte) (date int64, ok bool) {
	day, dayOK := twoDigits(text[8], text[9])
	pairs, ok := digitPairs(text, yearMonthShape, yearMonthSlack)
	return isoDate(pairs, day), ok && dayOK && (inEveryYear(pairs, day) || isLeapDay(pairs, day))
}

// scanISOClock reads the first isoClockLength bytes.
func scanISOClock(text []byte) (clock int64, ok bool) {
	pairs, shaped := digitPairs(text, clockShape, clockSlack)
	clock, ok = isoClock(pairs)
	return clock, ok && shaped
}

// scanISOFraction reads a point and up to nine digits.
func scanISOFraction(text []byte) (micros int64, rest []byte) {
	end := 1
	for ; end < len(text) && end < len(powersOfTen) && isDigit(text[end]); end++ {
		micros = 10*micros + int64(text[end]-'0')
	}
	if digits := end - 1; digits > MaxPrecision {
		return roundToMicros(float64(micros) / float64(powersOfTen[digits])), text[end:]
	}
	return micros * powersOfTen[MaxPrecision+1-end], text[end:]
}

func roundToMicros(seconds float64) int64 { return int64(math.RoundToEven(seconds * 1e6)) }

// scanISOOffset reads all of text.
func scanISOOffset(text []byte) (micros int64, ok bool) {
	var minutes int64
	switch n := len(text); {
	case n == len("+01"):
		ok = true
	case n == len("+0100"), n == len("+01:00") && text[3] == ':':
		minutes, ok = twoDigits(text[n-2], text[n-1])
	default:
		return 0, false
	}
	hours, hoursOK := twoDigits(text[1], text[2])
	micros, ok = hours*Hour+minutes*Minute, ok && hoursOK && hours <= maxOffsetHours && minutes < 60
	if text[0] == '-' {
		return -micros, ok
	}
	return micros, ok && text[0] == '+'
}

// scanISOTimestamp returns the offset in microseconds, if the text is zoned.
func scanISOTimestamp(text []byte) (wall, offset int64, zoned, ok bool) {
	if len(text) < isoTimestampLength || text[isoDateLength] != ' ' && text[isoDateLength] != 'T' {
		return 0, 0, false, false
	}
	// Calls of scanISODate and scanISOClock would cost as much as their work.
	yearMonth, ok := digitPairs(text, yearMonthShape, yearMonthSlack)
	day, dayOK := twoDigits(text[8], text[9])
	if !ok || !dayOK || !inEveryYear(yearMonth, day) && !isLeapDay(yearMonth, day) {
		return 0, 0, false, false
	}
	pairs, ok := digitPairs(text[isoDateLength+1:], clockShape, clockSlack)
	clock, clockOK := isoClock(pairs)
	if !ok || !clockOK {
		return 0, 0, false, false
	}
	wall, rest := isoDate(yearMonth, day)*Day+clock, text[isoTimestampLength:]
	if len(rest) > 1 && rest[0] == '.' {
		var micros int64
		micros, rest = scanISOFraction(rest)
		wall += micros
	}
	if len(rest) == 0 || len(rest) == 1 && rest[0] == 'Z' {
		return wall, 0, len(rest) == 1, true
	}
	offset, ok = scanISOOffset(rest)
	return wall, offset, true, ok
}
