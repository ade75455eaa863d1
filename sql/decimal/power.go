package decimal

import (
	"math"
	"math/big"
	"strconv"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

const (
	// log10E has just the digits that PostgreSQL uses to choose a scale.
	log10E = 0.434294481903252
	// expLimit is the least argument that exp refuses, and its negation gives zero.
	expLimit = 6000
)

var (
	errRootOfNegative = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	errPowerOfZero    = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower   = sqlerr.New(sqlerr.InvalidArgumentForPower,
		"a negative number raised to a non-integer power yields a complex result")
)

// approximate returns the nearest float, or an infinity.
func approximate(value []byte) float64 {
	f, _ := strconv.ParseFloat(string(value), 64)
	return f
}

// Sqrt returns the square root.
func Sqrt(dst, value []byte) ([]byte, error) {
	n := view(value)
	switch {
	case n.class < zero:
		return dst, errRootOfNegative
	case !n.class.finite():
		return append(dst, value...), nil
	}
	scale := chooseScale(groupDigits/2*n.weight()+1, n.scale)
	finer := max(scale+1, (n.scale+1)/2)
	root := n.bigCoefficient(2 * finer)
	return appendBig(dst, root.Sqrt(root), finer, scale)
}

// Exp returns e to a power.
func Exp(dst, value []byte) ([]byte, error) {
	n := view(value)
	switch {
	case n.class == minusInfinity:
		return append(dst, '0'), nil
	case !n.class.finite():
		return append(dst, value...), nil
	}
	return appendExp(dst, approximate(value), n.scale, false, func(digits int) *big.Float {
		return n.real(precisionFor(digits))
	})
}

// appendExp appends e^x, negated if minus is set. It takes an estimate of x, and a function that
// gives x to a count of digits.
func appendExp(dst []byte, estimate float64, operandScale int, minus bool, x func(digits int) *big.Float) ([]byte, error) {
	switch {
	case estimate >= expLimit:
		return dst, errOverflow
	case estimate <= -expLimit:
		return AppendScaled(dst, 0, maxChosenScale), nil
	}
	magnitude := int(estimate * log10E)
	scale := chooseScale(magnitude, operandScale)
	result := realExp(x(magnitude + workingScale(scale)))
	if minus {
		result.Neg(result)
	}
	return appendReal(dst, result, scale)
}

// Power returns base^exponent.
func Power(dst, base, exponent []byte) ([]byte, error) {
	b, e := view(base), view(exponent)
	switch {
	case b.class == nan && e.class == zero || !e.class.finite() && Compare(base, one) == 0:
		return append(dst, '1'), nil
	case b.class == nan || e.class == nan:
		return appendSpecial(dst, nan), nil
	case b.class == zero && e.class < zero:
		return dst, errPowerOfZero
	case b.class < zero && !e.integral():
		return dst, errComplexPower
	}
	minus := b.class < zero && e.digit(e.point-1)%2 == 1
	absolute := Abs(make([]byte, 0, 64), base)
	if b.class.infinite() || e.class.infinite() {
		switch size := Compare(absolute, one); {
		case size == 0 || e.class == zero:
			return append(dst, '1'), nil
		case size > 0 == (e.class > zero):
			return appendInfinity(dst, minus), nil
		default:
			return append(dst, '0'), nil
		}
	}
	if whole, ok := e.scaled(0); ok && e.integral() && whole == int64(int32(whole)) {
		return appendWholePower(dst, &b, whole)
	}
	if b.class == zero {
		return AppendScaled(dst, 0, minSignificant), nil
	}
	b.class = positive
	estimate := estimateLnOfPower(absolute, exponent)
	return appendExp(dst, estimate, max(b.scale, e.scale), minus, func(digits int) *big.Float {
		x := realLn(&b, max(0, digits)+max(0, e.point))
		return x.Mul(x, e.real(x.Prec()))
	})
}

// estimateLnOfPower returns exponent * ln base, rounded at each step as PostgreSQL rounds it.
// For a result near a power of ten, such as 100^0.5, those errors decide the scale.
func estimateLnOfPower(base, exponent []byte) float64 {
	const significant = 8
	b, e := view(base), view(exponent)
	scale := max(0, significant-lnMagnitude(base))
	// The scale may pass maxScale, so the steps are on coefficients.
	ln := roundReal(realLn(&b, scale), scale)
	product := new(big.Rat).SetFrac(ln.Mul(ln, e.bigCoefficient(e.scale)), bigPow10(scale+e.scale))
	return approximate([]byte(product.FloatString(scale)))
}

func appendWholePower(dst []byte, b *number, exponent int64) ([]byte, error) {
	scale := chooseScale(0, b.scale)
	switch {
	case exponent == 0:
		unit := view(one)
		return appendRounded(dst, &unit, scale, halfAway)
	case b.class == zero:
		return AppendScaled(dst, 0, scale), nil
	}
	var leading float64
	for i := minSignificant; i >= 0; i-- {
		leading = leading/10 + float64(b.digit(i))
	}
	switch magnitude := float64(exponent) * (math.Log10(leading) + float64(b.point-1)); {
	case magnitude > MaxWholeDigits+1:
		return dst, errOverflow
	case magnitude < float64(-scale-2):
		return AppendScaled(dst, 0, scale), nil
	default:
		// The error of the base grows with the exponent, which has up to 10 digits.
		return appendReal(dst, realPower(b.real(precisionFor(int(magnitude)+workingScale(scale)+10)), exponent), scale)
	}
}
