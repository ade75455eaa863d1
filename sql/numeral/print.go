package numeral

import (
	"bytes"
	"math"
	"strconv"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// shortNumber is room on the stack for the digits of most numbers.
const shortNumber = 64

// AppendNumeric prints a numeric.
func (t *Template) AppendNumeric(dst, value []byte) (_ []byte, err error) {
	switch {
	case t.has(scientific):
		return t.appendScientific(dst, value)
	case t.has(roman):
		if !decimal.IsFinite(value) {
			return dst, sqlerr.Unsupported(`"RN" for %s`, string(value))
		}
		whole, ok := decimal.Int64(value)
		if !ok || whole != int64(int32(whole)) {
			return dst, sqlerr.New(sqlerr.NumericValueOutOfRange, "integer out of range")
		}
		return t.appendRoman(dst, whole)
	case t.shifted > 0:
		if value, err = decimal.Mul(nil, value, append([]byte("1"), bytes.Repeat([]byte("0"), t.shifted)...)); err != nil {
			return dst, err
		}
	}
	rounded, err := decimal.Round(make([]byte, 0, shortNumber), value, t.fraction)
	if err != nil {
		return dst, err
	}
	return t.layOut(dst, rounded, t.fraction)
}

// AppendInt8 prints a bigint.
func (t *Template) AppendInt8(dst []byte, value int64) ([]byte, error) {
	return t.AppendNumeric(dst, strconv.AppendInt(make([]byte, 0, shortNumber), value, 10))
}

// AppendInt4 prints an integer, which EEEE rounds as it does a float.
func (t *Template) AppendInt4(dst []byte, value int64) ([]byte, error) {
	if t.has(scientific) {
		return t.AppendFloat(dst, float64(value), Float8Digits)
	}
	return t.AppendInt8(dst, value)
}

// AppendFloat prints a float, with no fraction beyond the given count of digits that its type can hold.
func (t *Template) AppendFloat(dst []byte, value float64, reliable int) ([]byte, error) {
	text := make([]byte, 0, shortNumber)
	switch finite := math.Abs(value) <= math.MaxFloat64; {
	case t.has(scientific) && finite:
		return appendSigned(dst, strconv.AppendFloat(text, value, 'e', t.fraction, 64)), nil
	case t.has(scientific):
		return t.appendScientific(dst, appendFixed(text, value, 0))
	case t.has(roman) && finite:
		return t.appendRoman(dst, int64(min(max(math.RoundToEven(value), 0), maxRoman+1)))
	case t.has(roman):
		return t.appendRoman(dst, 0)
	}
	if value *= math.Pow10(t.shifted); reliable == Float4Digits {
		value = float64(float32(value))
	}
	fraction := min(t.fraction, max(reliable-len(appendFixed(text, math.Abs(value), 0)), 0))
	return t.layOut(dst, appendFixed(text, value, fraction), fraction)
}

func appendFixed(dst []byte, value float64, fraction int) []byte {
	switch {
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	}
	return strconv.AppendFloat(dst, value, 'f', fraction, 64)
}

// The counts of digits that floats hold reliably.
const (
	Float4Digits = 6
	Float8Digits = 15
)

func appendSigned(dst, number []byte) []byte {
	if number[0] != '-' {
		dst = append(dst, ' ')
	}
	return append(dst, number...)
}

// appendHashes appends what stands for a number that does not fit.
func appendHashes(dst []byte, whole, fraction int) []byte {
	for i := range whole + 1 + fraction {
		if dst = append(dst, '#'); i == whole {
			dst[len(dst)-1] = '.'
		}
	}
	return dst
}

func (t *Template) appendScientific(dst, value []byte) ([]byte, error) {
	if !decimal.IsFinite(value) {
		return appendHashes(append(dst, ' '), t.whole, t.fraction+len("e+00")), nil
	}
	text, err := decimal.AppendScientific(make([]byte, 0, shortNumber), value, t.fraction)
	if err != nil {
		return dst, err
	}
	return appendSigned(dst, text), nil
}

const maxRoman, romanWidth = 3999, 15

var romanSymbols = []struct {
	value int64
	text  string
}{
	{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"}, {40, "XL"},
	{10, "X"}, {9, "IX"}, {5, "V"}, {4, "IV"}, {1, "I"},
}

var errRomanCompany = sqlerr.Unsupported(`"RN" together with a pattern other than "FM"`)

func (t *Template) appendRoman(dst []byte, value int64) ([]byte, error) {
	number := make([]byte, 0, romanWidth)
	if value < 1 || value > maxRoman {
		number, value = append(number, "###############"...), 0
	}
	for _, symbol := range romanSymbols {
		for ; value >= symbol.value; value -= symbol.value {
			number = append(number, symbol.text...)
		}
	}
	for _, it := range t.items {
		switch it.kind {
		case literal:
			dst = append(dst, it.text...)
		case fillMode:
		case roman:
			for range romanWidth - len(number) {
				dst = t.pad(dst)
			}
			for _, c := range number {
				dst = append(dst, inCaseOf(it, c))
			}
		default:
			return dst, errRomanCompany
		}
	}
	return dst, nil
}

// inCaseOf puts a capital letter, or a #, in the case in which a pattern was written.
func inCaseOf(pattern item, c byte) byte { return c | pattern.text[0]&('a'-'A') }

// pad appends a space, which fill mode leaves out.
func (t *Template) pad(dst []byte) []byte {
	if t.has(fillMode) {
		return dst
	}
	return append(dst, ' ')
}
