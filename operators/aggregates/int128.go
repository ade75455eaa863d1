package aggregates

import (
	"math/bits"

	"github.com/streamdb/streamdb/sql/decimal"
)

// int128 is a two's complement integer. It holds the sum of as many int64s as an int64 can count.
type int128 struct {
	hi int64
	lo uint64
}

// wordDigits is the most decimal digits that always fit an int64.
const wordDigits = 18

func int128Of(value int64) int128 { return int128{value >> 63, uint64(value)} }

func (a int128) isZero() bool  { return a == int128{} }
func (a int128) isInt64() bool { return a.hi == int64(a.lo)>>63 }
func (a int128) isInt32() bool { return a == int128Of(int64(int32(a.lo))) }
func (a int128) int64() int64  { return int64(a.lo) }

func (a int128) add(b int128) int128 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return int128{a.hi + b.hi + int64(carry), lo}
}

func (a int128) checkedAdd(b int128) (sum int128, ok bool) {
	sum = a.add(b)
	return sum, (a.hi^sum.hi)&(b.hi^sum.hi) >= 0
}

// withSign returns -a if sign is negative, and else a.
func (a int128) withSign(sign int64) int128 {
	if sign >= 0 {
		return a
	}
	return int128{^a.hi, ^a.lo}.add(int128{lo: 1})
}

// scaleUp returns a * 10^digits, if it fits.
func (a int128) scaleUp(digits int) (product int128, ok bool) {
	product = a.withSign(a.hi)
	for ; digits > 0 && !product.isZero(); digits -= wordDigits {
		factor := uint64(decimal.Pow10(min(digits, wordDigits)))
		carry, lo := bits.Mul64(product.lo, factor)
		beyond, hi := bits.Mul64(uint64(product.hi), factor)
		hi, carry = bits.Add64(hi, carry, 0)
		if beyond|carry|hi>>63 != 0 {
			return a, false
		}
		product = int128{int64(hi), lo}
	}
	return product.withSign(a.hi), true
}

// appendDecimal prints a / 10^scale as a numeric.
func (a int128) appendDecimal(dst []byte, scale int) []byte {
	return decimal.AppendScaled128(dst, a.hi, a.lo, scale)
}

// parseDigits reads a numeric as if it had no point. It fails on one that is too long or not finite.
func parseDigits(text []byte) (value int128, ok bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	for ok = len(text) > 0; ok && len(text) > 0; {
		chunk := text[:min(len(text), wordDigits)]
		text = text[len(chunk):]
		word, digits := uint64(0), len(chunk)
		for _, c := range chunk {
			switch {
			case c-'0' <= 9:
				word = 10*word + uint64(c-'0')
			case c == '.':
				digits--
			default:
				return value, false
			}
		}
		if value.isZero() {
			value.lo = word
		} else if value, ok = value.scaleUp(digits); ok {
			value, ok = value.checkedAdd(int128{lo: word})
		}
	}
	return value.withSign(sign), ok
}

// parseStoredInteger reads what appendDecimal wrote into a state.
func parseStoredInteger(text []byte) int128 {
	value, ok := parseDigits(text)
	if !ok {
		panic(corrupt(text))
	}
	return value
}
