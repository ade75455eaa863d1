package decimal

import (
	"math"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

var (
	errLogOfZero     = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errLogOfNegative = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

var one = []byte("1")

// Ln returns the natural logarithm.
func Ln(dst, value []byte) ([]byte, error) {
	n := view(value)
	switch {
	case n.class < zero:
		return dst, errLogOfNegative
	case n.class == zero:
		return dst, errLogOfZero
	case !n.class.finite():
		return append(dst, value...), nil
	}
	scale := chooseScale(lnMagnitude(value), n.scale)
	return appendReal(dst, realLn(&n, workingScale(scale)), scale)
}

// Log returns the logarithm to a base.
func Log(dst, base, value []byte) ([]byte, error) {
	b, n := view(base), view(value)
	switch {
	case b.class == nan || n.class == nan || b.class == infinity && n.class == infinity:
		return appendSpecial(dst, nan), nil
	case b.class == zero && n.class.finite():
		return dst, errLogOfZero
	case b.class < zero || n.class < zero:
		return dst, errLogOfNegative
	case b.class == zero || n.class == zero:
		return dst, errLogOfZero
	case b.class == infinity:
		return append(dst, '0'), nil
	case n.class == infinity:
		return appendSpecial(dst, infinity), nil
	case Compare(base, one) == 0:
		return dst, errDivisionByZero
	}
	baseMagnitude := lnMagnitude(base)
	magnitude := lnMagnitude(value) - baseMagnitude
	scale := chooseScale(magnitude, max(b.scale, n.scale))
	// A small divisor magnifies the errors of both logarithms.
	working := workingScale(scale) + max(0, magnitude) + max(0, -baseMagnitude)
	quotient := realLn(&n, working)
	return appendReal(dst, quotient.Quo(quotient, realLn(&b, working)), scale)
}

// lnMagnitude is PostgreSQL's estimate of log10 |ln value|, for a positive value. The scale of a
// result follows the estimate and not the truth.
func lnMagnitude(value []byte) int {
	if Compare(value, []byte("0.9")) >= 0 && Compare(value, []byte("1.1")) <= 0 {
		// Here ln x is close to x - 1, which cannot overflow.
		text, _ := Sub(nil, value, one)
		if difference := view(text); difference.class != zero {
			return difference.point - 1
		}
		return 0
	}
	n := view(value)
	weight := n.weight()
	leading := n.group(weight)
	if n.point-n.significant() < groupDigits*weight {
		weight--
		leading = 10000*leading + n.group(weight)
	}
	return int(math.Log10(math.Abs(math.Log(float64(leading)) + float64(groupDigits*weight)*math.Ln10)))
}
