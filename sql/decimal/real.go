package decimal

import (
	"math"
	"math/big"
)

// Transcendental results are computed in binary floating point, with guardDigits to spare.
const guardDigits = 15

// workingScale is where a result is first rounded, so that an exact tie is seen as one. It lies far
// out because arguments near 1 give near ties: the root of 1 - 10^-n misses one by about 10^-2n.
func workingScale(scale int) int { return 2*scale + guardDigits }

// precisionFor returns the bits that hold a count of digits and the guard digits.
func precisionFor(digits int) uint { return uint(max(digits, 0)+guardDigits) * 10 / 3 }

func newReal(precision uint) *big.Float { return new(big.Float).SetPrec(precision) }

func (n *number) real(precision uint) *big.Float {
	x := newReal(precision).SetInt(n.bigCoefficient(n.scale))
	return x.Quo(x, new(big.Float).SetInt(bigPow10(n.scale)))
}

// appendReal appends x, rounded half away from zero.
func appendReal(dst []byte, x *big.Float, scale int) ([]byte, error) {
	return appendBig(dst, roundReal(x, workingScale(scale)), workingScale(scale), scale)
}

// roundReal returns the integer nearest to x * 10^scale.
func roundReal(x *big.Float, scale int) *big.Int {
	shifted := newReal(x.Prec()).SetInt(bigPow10(scale))
	shifted.Mul(shifted, x).Add(shifted, big.NewFloat(0.5*float64(x.Sign())))
	coefficient, _ := shifted.Int(nil)
	return coefficient
}

// exponentOf returns the least e for which |x| < 2^e.
func exponentOf(x *big.Float) int {
	if x.Sign() == 0 {
		return math.MinInt32
	}
	return x.MantExp(nil)
}

// reductionFor returns how many leading zero bits to give the argument of a series. More of them
// cost steps of reduction and save terms.
func reductionFor(precision uint) int { return int(math.Sqrt(float64(precision))) / 2 }

// realExp returns e^x with nearly the precision of x. It halves x, sums the Taylor series, and squares.
func realExp(x *big.Float) *big.Float {
	halvings := max(0, exponentOf(x)+reductionFor(x.Prec()))
	precision := x.Prec() + uint(halvings)
	reduced := newReal(precision).Set(x)
	reduced.SetMantExp(reduced, -halvings)
	sum, term, divisor := newReal(precision).SetInt64(1), newReal(precision).SetInt64(1), new(big.Float)
	for i := int64(1); exponentOf(term) > -int(precision); i++ {
		sum.Add(sum, term.Mul(term, reduced).Quo(term, divisor.SetInt64(i)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// realLn returns the logarithm of a positive number, right to a count of digits after the point.
// It takes square roots until the number is near 1, and sums the series of 2 atanh((x-1)/(x+1)).
func realLn(n *number, scale int) *big.Float {
	reduction := reductionFor(precisionFor(scale)) / 2
	precision := precisionFor(scale) + uint(reduction)
	x, one, z := n.real(precision), big.NewFloat(1), newReal(precision)
	roots := 0
	for ; exponentOf(z.Sub(x, one)) > -reduction; roots++ {
		x.Sqrt(x)
	}
	z.Quo(z, x.Add(x, one))
	sum, square, term, divisor := newReal(precision), newReal(precision).Mul(z, z), newReal(precision), new(big.Float)
	for i := int64(1); exponentOf(z) > -int(precision); i += 2 {
		sum.Add(sum, term.Quo(z, divisor.SetInt64(i)))
		z.Mul(z, square)
	}
	return sum.SetMantExp(sum, roots+1)
}

// realPower returns x^exponent by repeated squaring. It overwrites x.
func realPower(x *big.Float, exponent int64) *big.Float {
	result := newReal(x.Prec()).SetInt64(1)
	if exponent < 0 {
		x.Quo(result, x)
	}
	for rest := max(exponent, -exponent); rest > 0; rest >>= 1 {
		if rest&1 == 1 {
			result.Mul(result, x)
		}
		x.Mul(x, x)
	}
	return result
}
