package datetime

import (
	"math"
	"strconv"
	"strings"
)

// isoHalf describes what comes before, or after, the T of an ISO 8601 duration.
type isoHalf struct {
	designators string
	// units matches designators. The first three are also the fields of the alternative format.
	units     []Unit
	separator byte
	// packedLength is the length of the alternative format without separators.
	packedLength int
}

var (
	isoDateHalf  = isoHalf{"YMDW", []Unit{UnitYear, UnitMonth, UnitDay, UnitWeek}, '-', len("yyyymmdd")}
	isoClockHalf = isoHalf{"HMS", []Unit{UnitHour, UnitMinute, UnitSecond}, ':', len("hhmmss")}
)

// readISO reads what follows the P of P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 or P00010203T040506.
func (s *intervalSum) readISO(text string) error {
	date, clock, _ := strings.Cut(text, "T")
	if err := s.readISOHalf(date, isoDateHalf); err != nil {
		return err
	}
	return s.readISOHalf(clock, isoClockHalf)
}

func (s *intervalSum) readISOHalf(text string, half isoHalf) error {
	if len(text) == half.packedLength && skip(text, 0, digits) == len(text) {
		n, _, _ := leadingNumber(text)
		for i, count := range [...]int64{n / 10000, n / 100 % 100, n % 100} {
			s.include(count, 0, half.units[i])
		}
		return nil
	}
	designated := strings.ContainsAny(text, half.designators)
	for position := 0; text != ""; position++ {
		end := skip(text, skip(text, 0, "-"), digits+".")
		if c := byteAt(text, end); c == 'e' || c == 'E' {
			end = skip(text, skip(text, end+1, "+-"), digits)
		}
		number, err := strconv.ParseFloat(text[:end], 64)
		if err != nil {
			return errSyntax
		}
		if math.Abs(number) > 1e15 {
			return errFieldRange
		}
		field := position
		if designated {
			field = strings.IndexByte(half.designators, byteAt(text, end))
		} else if position > 2 || end < len(text) && (text[end] != half.separator || end+1 == len(text)) {
			field = -1
		}
		if field < 0 {
			return errSyntax
		}
		whole, fraction := math.Modf(number)
		s.include(int64(whole), fraction, half.units[field])
		text = text[min(end+1, len(text)):]
	}
	return nil
}
