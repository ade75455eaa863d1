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
var daysSinceMarch = [...]uint32{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}

// scanISODate reads the first isoDateLength bytes.
func scanISODate(text []byte) (date int64, ok bool) {
	day, dayOK := twoDigits(text[8], text[9])
	pairs, ok := digitPairs(text, yearMonthShape, yearMonthSlack)
	year, month := uint32(pairs&0xff)*100+uint32(pairs>>16&0xff), uint32(pairs>>40&0xff)
	if !ok || !dayOK || year == 0 || month == 0 || month > monthsPerYear || day == 0 ||
		day > 28 && day > monthLength(int64(year), int64(month)) {
		return 0, false
	}
	if month < 3 {
		year--
	}
	centuries := year / 100
	return int64(year*1461/4-centuries+centuries/4+daysSinceMarch[month]) + day - 1 - marchEpoch, true
}

// scanISOClock reads the first isoClockLength bytes.
func scanISOClock(text []byte) (clock int64, ok bool) {
	pairs, ok := digitPairs(text, clockShape, clockSlack)
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	return int64(hour*3600+minute*60+second) * Second, ok && hour < 24 && minute < 60 && second < 60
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

// scanISOOffset reads all of a text that is not empty.
func scanISOOffset(text []byte) (micros int64, ok bool) {
	var minutes int64
	switch n := len(text); {
	case n == len("Z"):
		return 0, text[0] == 'Z'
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
	clock, clockOK := scanISOClock(text[isoDateLength+1:])
	date, dateOK := scanISODate(text)
	wall, rest := date*Day+clock, text[isoTimestampLength:]
	if len(rest) > 1 && rest[0] == '.' {
		var micros int64
		micros, rest = scanISOFraction(rest)
		wall += micros
	}
	if len(rest) == 0 {
		return wall, 0, false, clockOK && dateOK
	}
	offset, ok = scanISOOffset(rest)
	return wall, offset, true, ok && clockOK && dateOK
}
