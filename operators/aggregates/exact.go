package aggregates

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/streamdb/streamdb/sql/decimal"
)

// exact is digits / radix^scale, where an arithmetic knows the radix.
type exact struct {
	digits big.Int
	scale  int
}

// setFloat takes a finite float, in radix 2.
func (x *exact) setFloat(value float64) {
	fraction, exponent := math.Frexp(value)
	mantissa := int64(fraction * (1 << 53))
	if x.scale = 0; mantissa != 0 {
		zeros := bits.TrailingZeros64(uint64(mantissa))
		mantissa, x.scale = mantissa>>zeros, 53-zeros-exponent
	}
	x.digits.SetInt64(mantissa)
}

// arithmetic computes in radix 2 or 10. It keeps its working numbers, so that it seldom allocates.
type arithmetic struct {
	binary          bool
	product         exact
	shifted, factor big.Int
}

// square returns x*x, which is valid until the next call.
func (a *arithmetic) square(x *exact) *exact {
	a.product.digits.Mul(&x.digits, &x.digits)
	a.product.scale = 2 * x.scale
	return &a.product
}

// add adds x to sum, or subtracts it if sign is negative.
func (a *arithmetic) add(sum, x *exact, sign int64) {
	digits := &x.digits
	if x.scale > sum.scale {
		sum.digits.Set(a.shift(&sum.digits, x.scale-sum.scale))
		sum.scale = x.scale
	} else if x.scale < sum.scale {
		digits = a.shift(digits, sum.scale-x.scale)
	}
	if sign < 0 {
		sum.digits.Sub(&sum.digits, digits)
	} else {
		sum.digits.Add(&sum.digits, digits)
	}
}

// shift returns digits * radix^places, which is valid until the next call.
func (a *arithmetic) shift(digits *big.Int, places int) *big.Int {
	switch {
	case a.binary:
		return a.shifted.Lsh(digits, uint(places))
	case places <= wordDigits:
		a.factor.SetInt64(decimal.Pow10(places))
	default:
		a.factor.Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	}
	return a.shifted.Mul(digits, &a.factor)
}

// print spells equal numbers alike. A decimal gets the given scale, or more if it needs more.
func (a *arithmetic) print(dst []byte, x *exact, scale int) []byte {
	if !a.binary {
		held := max(scale, x.scale)
		start, text := len(dst), decimal.AppendScaledBig(dst, a.shift(&x.digits, held-x.scale), held)
		return text[:start+len(withScale(text[start:], scale))]
	}
	if x.digits.Sign() == 0 {
		return append(dst, "0p0"...)
	}
	zeros := x.digits.TrailingZeroBits()
	dst = a.shifted.Rsh(&x.digits, zeros).Append(dst, 16)
	return strconv.AppendInt(append(dst, 'p'), int64(zeros)-int64(x.scale), 10)
}

// parse reads what print wrote, or in radix 10 any finite numeric.
func (a *arithmetic) parse(x *exact, text []byte) {
	if a.binary {
		digits, exponent, _ := bytes.Cut(text, []byte("p"))
		if _, ok := x.digits.SetString(string(digits), 16); !ok {
			panic(corrupt(text))
		}
		x.scale = -int(parseStoredInteger(exponent).int64())
		return
	}
	if value, ok := parseDigits(text); ok && value.isInt64() {
		x.digits.SetInt64(value.int64())
	} else {
		x.digits.Set(&parseLargeDecimal(text).digits)
	}
	x.scale = decimal.Scale(text)
}
