package decimal

import (
	"math/bits"
	"strconv"
)

// uint128Digits is the count of digits that a uint128 always holds, with room for one addition.
const uint128Digits = 38

// uint128 is the coefficient of a number that needs no allocation. Callers count digits
// beforehand, so no operation overflows.
type uint128 struct{ high, low uint64 }

// coefficient returns the magnitude times 10^scale, for a scale that is no less than the number's
// own. It reports false if that has more than uint128Digits.
func (n *number) coefficient(scale int) (uint128, bool) {
	if n.point+scale > uint128Digits {
		return uint128{}, false
	}
	result := uint128{}.withDigits(n.head).withDigits(n.tail)
	for zeros := scale - n.scale; zeros > 0; zeros -= int64Digits {
		result = result.times(powersOfTen[min(zeros, int64Digits)])
	}
	return result, true
}

// withDigits appends decimal digits.
func (u uint128) withDigits(digits []byte) uint128 {
	for len(digits) > 0 {
		count := min(len(digits), int64Digits)
		var chunk uint64
		for _, c := range digits[:count] {
			chunk = 10*chunk + uint64(c-'0')
		}
		u, digits = u.times(powersOfTen[count]).plus(uint128{low: chunk}), digits[count:]
	}
	return u
}

func (u uint128) plus(v uint128) uint128 {
	low, carry := bits.Add64(u.low, v.low, 0)
	return uint128{u.high + v.high + carry, low}
}

func (u uint128) minus(v uint128) uint128 {
	low, borrow := bits.Sub64(u.low, v.low, 0)
	return uint128{u.high - v.high - borrow, low}
}

func (u uint128) less(v uint128) bool { return u.high < v.high || u.high == v.high && u.low < v.low }

func (u uint128) times(factor uint64) uint128 {
	high, low := bits.Mul64(u.low, factor)
	return uint128{high + u.high*factor, low}
}

func (u uint128) product(v uint128) uint128 {
	result := u.times(v.low)
	result.high += u.low * v.high
	return result
}

func (u uint128) divide(divisor uint64) (quotient uint128, remainder uint64) {
	quotient.high = u.high / divisor
	quotient.low, remainder = bits.Div64(u.high%divisor, u.low, divisor)
	return quotient, remainder
}

// appendValue appends u / 10^scale with a sign.
func (u uint128) appendValue(dst []byte, minus bool, scale int) []byte {
	if minus && u != (uint128{}) {
		dst = append(dst, '-')
	}
	start := len(dst)
	if u.high == 0 {
		return insertPoint(strconv.AppendUint(dst, u.low, 10), start, scale)
	}
	// Twice 10^38 over 10^19 would not fit 64 bits, so the split is in three.
	rest, low := u.divide(powersOfTen[int64Digits])
	top, middle := rest.divide(10)
	if top.low != 0 {
		dst = strconv.AppendUint(dst, top.low, 10)
	}
	dst = append(dst, '0'+byte(middle))
	for i := int64Digits - 1; i >= 0; i-- {
		dst = append(dst, '0'+byte(low/powersOfTen[i]%10))
	}
	return insertPoint(dst, start, scale)
}
