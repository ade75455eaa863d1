package format

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// floatType describes real or double precision.
type floatType struct {
	sqlType            types.Type
	size, mantissaBits int
	// Magnitudes from plainFrom and below plainBelow are printed without an exponent.
	plainFrom, plainBelow float64
}

var (
	float4 = &floatType{types.Float4, 32, 24, float64(float32(1e-4)), 1e6}
	float8 = &floatType{types.Float8, 64, 53, 1e-4, 1e15}
)

var powersOfTen = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Where the digits and the power of ten are both exact floats, one division rounds correctly.

func parseFloat8(dst *vector.Vector, text []byte) error {
	if digits, divisor, ok := scanShortDecimal(text); ok && digits < 1<<53 {
		dst.AppendFloat(float64(digits) / divisor)
		return nil
	}
	return float8.parse(dst, text)
}

func parseFloat4(dst *vector.Vector, text []byte) error {
	if digits, divisor, ok := scanShortDecimal(text); ok && digits < 1<<24 && math.Abs(divisor) <= 1e10 {
		dst.AppendFloat(float64(float32(digits) / float32(divisor)))
		return nil
	}
	return float4.parse(dst, text)
}

// scanShortDecimal accepts only an optional minus and a few digits with at most one point.
// The divisor has the sign.
func scanShortDecimal(text []byte) (digits int64, divisor float64, ok bool) {
	sign := 1.0
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) == 0 || len(text) > safeDigits {
		return 0, 0, false
	}
	scale := 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits = 10*digits + int64(c-'0')
		case c == '.' && scale == 0 && i+1 < len(text):
			scale = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	return digits, sign * powersOfTen[scale], true
}

func (f *floatType) parse(dst *vector.Vector, text []byte) error {
	number := bytes.Trim(text, spaces)
	if len(number) == len("-nan") && (number[0] == '-' || number[0] == '+') && bytes.EqualFold(number[1:], []byte("nan")) {
		number = number[1:]
	}
	value, err := strconv.ParseFloat(string(number), f.size)
	// Go also reads digit separators and hexadecimal.
	if errors.Is(err, strconv.ErrSyntax) || bytes.ContainsAny(number, "_xX") {
		return errSyntax(f.sqlType, text)
	}
	if err != nil || value == 0 && hasNonzeroMantissa(number) {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s is out of range for type %s", datetime.Quote(string(text)), f.sqlType)
	}
	dst.AppendFloat(value)
	return nil
}

func hasNonzeroMantissa(number []byte) bool {
	rest := bytes.TrimLeft(number, "+-.0")
	return len(rest) > 0 && rest[0] != 'e' && rest[0] != 'E'
}

// append prints the shortest decimal that is nearer to value than to any other float.
func (f *floatType) append(dst []byte, value float64) []byte {
	switch magnitude := math.Abs(value); {
	case f == float4 && magnitude == 0x1p-12:
		// Two shortest decimals are equally near, and Go breaks the tie to odd at this power of two.
		return strconv.AppendFloat(dst, value, 'f', 11, f.size)
	case magnitude == 0 || magnitude >= f.plainFrom && magnitude < f.plainBelow:
		return strconv.AppendFloat(dst, value, 'f', -1, f.size)
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, value, 'e', -1, f.size)
	// Go accepts a decimal halfway to the next float if ties round the right way. PostgreSQL
	// does not rely on the reader for that, and prints more digits.
	for precision := 0; f.isHalfway(dst[start:]) || precision > 0 && !f.readsAs(dst[start:], value); precision++ {
		dst = strconv.AppendFloat(dst[:start], value, 'e', precision+1, f.size)
	}
	return dst
}

func (f *floatType) readsAs(number []byte, value float64) bool {
	read, err := strconv.ParseFloat(string(number), f.size)
	return err == nil && read == value
}

// isHalfway reports whether a number such as -1.5e+23 is an integer that needs exactly one bit
// more than a mantissa has.
func (f *floatType) isHalfway(number []byte) bool {
	mantissa, exponentText, _ := bytes.Cut(number, []byte("e"))
	exponent, _ := scanShortInteger(bytes.TrimPrefix(exponentText, []byte("+")))
	var odd uint64
	for _, c := range mantissa {
		if c-'0' <= 9 {
			odd, exponent = 10*odd+uint64(c-'0'), exponent-1
		}
	}
	odd >>= bits.TrailingZeros64(odd)
	for exponent++; exponent > 0 && bits.Len64(odd) <= f.mantissaBits+1; exponent-- {
		odd *= 5
	}
	return exponent == 0 && bits.Len64(odd) == f.mantissaBits+1
}
