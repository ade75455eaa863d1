package decimal

import (
	"math/big"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// GCD returns the greatest common divisor, at the greater of the scales.
func GCD(dst, a, b []byte) ([]byte, error) {
	return combineCoefficients(dst, a, b, func(x, y *big.Int) *big.Int { return x.GCD(nil, nil, x, y) })
}

// LCM returns the least common multiple, at the greater of the scales.
func LCM(dst, a, b []byte) ([]byte, error) {
	return combineCoefficients(dst, a, b, func(x, y *big.Int) *big.Int {
		if x.Sign() != 0 {
			x.Quo(x, new(big.Int).GCD(nil, nil, x, y))
		}
		return x.Abs(x.Mul(x, y))
	})
}

func combineCoefficients(dst, a, b []byte, combine func(x, y *big.Int) *big.Int) ([]byte, error) {
	x, y := view(a), view(b)
	if !x.class.finite() || !y.class.finite() {
		return appendSpecial(dst, nan), nil
	}
	scale := max(x.scale, y.scale)
	return appendBig(dst, combine(x.bigCoefficient(scale), y.bigCoefficient(scale)), scale, scale)
}

// maxFactorial is the last number whose factorial has at most MaxWholeDigits.
const maxFactorial = 32177

var errNegativeFactorial = sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")

// Factorial returns n!.
func Factorial(dst []byte, n int64) ([]byte, error) {
	switch {
	case n < 0:
		return dst, errNegativeFactorial
	case n > maxFactorial:
		return dst, errOverflow
	}
	return new(big.Int).MulRange(1, n).Append(dst, 10), nil
}
