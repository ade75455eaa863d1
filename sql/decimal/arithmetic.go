package decimal

// An inexact result has a scale that gives it at least minSignificant digits, up to maxChosenScale.
const (
	minSignificant = 16
	maxChosenScale = 1000
)

// chooseScale returns the scale of an inexact result whose first digit counts about 10^magnitude.
func chooseScale(magnitude, operandScale int) int {
	return min(max(minSignificant-magnitude, operandScale), maxChosenScale)
}

// Neg returns -value.
func Neg(dst, value []byte) []byte {
	switch c := view(value).class; {
	case c < zero:
		return append(dst, value[1:]...)
	case c == positive || c == infinity:
		dst = append(dst, '-')
	}
	return append(dst, value...)
}

// Abs returns the absolute value.
func Abs(dst, value []byte) []byte {
	_, magnitude := CutSign(value)
	return append(dst, magnitude...)
}

// Sign returns -1, 0, 1 or NaN.
func Sign(dst, value []byte) []byte {
	switch c := view(value).class; {
	case c == nan:
		return appendSpecial(dst, nan)
	case c < zero:
		return append(dst, "-1"...)
	case c > zero:
		return append(dst, '1')
	default:
		return append(dst, '0')
	}
}

// Add returns a + b, at the greater of their scales.
func Add(dst, a, b []byte) ([]byte, error) {
	x, y := view(a), view(b)
	return add(dst, &x, &y)
}

// Sub returns a - b, at the greater of their scales.
func Sub(dst, a, b []byte) ([]byte, error) {
	x, y := view(a), view(b)
	y.class = y.class.negated()
	return add(dst, &x, &y)
}

func add(dst []byte, x, y *number) ([]byte, error) {
	switch {
	case x.class == nan || y.class == nan || x.class.infinite() && y.class == x.class.negated():
		return appendSpecial(dst, nan), nil
	case x.class.infinite():
		return appendSpecial(dst, x.class), nil
	case y.class.infinite():
		return appendSpecial(dst, y.class), nil
	}
	scale := max(x.scale, y.scale)
	u, uFits := x.coefficient(scale)
	v, vFits := y.coefficient(scale)
	switch {
	case !uFits || !vFits:
		sum := x.bigCoefficient(scale)
		return appendBig(dst, sum.Add(sum, y.bigCoefficient(scale)), scale, scale)
	case x.class == y.class:
		return u.plus(v).appendValue(dst, x.class == negative, scale), nil
	case u.less(v):
		return v.minus(u).appendValue(dst, y.class == negative, scale), nil
	default:
		return u.minus(v).appendValue(dst, x.class == negative, scale), nil
	}
}

func signsDiffer(x, y *number) bool { return x.class < zero != (y.class < zero) }

// Mul returns a * b, at the sum of their scales.
func Mul(dst, a, b []byte) ([]byte, error) {
	x, y := view(a), view(b)
	if !x.class.finite() || !y.class.finite() {
		if x.class == nan || y.class == nan || x.class == zero || y.class == zero {
			return appendSpecial(dst, nan), nil
		}
		return appendInfinity(dst, signsDiffer(&x, &y)), nil
	}
	scale := x.scale + y.scale
	u, uFits := x.coefficient(x.scale)
	v, vFits := y.coefficient(y.scale)
	if uFits && vFits && x.len()+y.len() <= uint128Digits && scale <= maxScale {
		return u.product(v).appendValue(dst, signsDiffer(&x, &y), scale), nil
	}
	product := x.bigCoefficient(x.scale)
	return appendBig(dst, product.Mul(product, y.bigCoefficient(y.scale)), scale, min(scale, maxScale))
}

// Div returns a / b, rounded half away from zero at the scale that PostgreSQL chooses.
func Div(dst, a, b []byte) ([]byte, error) {
	x, y := view(a), view(b)
	if !x.class.finite() || !y.class.finite() || y.class == zero {
		return divideSpecial(dst, &x, &y)
	}
	weight := x.weight() - y.weight()
	if x.group(x.weight()) <= y.group(y.weight()) {
		weight--
	}
	scale := chooseScale(groupDigits*weight, max(x.scale, y.scale))
	// One more digit, truncated, decides the rounding.
	if finer, _, ok := divideSmall(&x, scale+1+y.scale, &y, y.scale); ok {
		quotient, _ := finer.plus(uint128{low: 5}).divide(10)
		return quotient.appendValue(dst, signsDiffer(&x, &y), scale), nil
	}
	common := max(x.scale, y.scale)
	return appendRatio(dst, x.bigCoefficient(common), y.bigCoefficient(common), scale)
}

// DivTrunc returns a / b, truncated to an integer.
func DivTrunc(dst, a, b []byte) ([]byte, error) {
	x, y := view(a), view(b)
	if !x.class.finite() || !y.class.finite() || y.class == zero {
		return divideSpecial(dst, &x, &y)
	}
	scale := max(x.scale, y.scale)
	if quotient, _, ok := divideSmall(&x, scale, &y, scale); ok {
		return quotient.appendValue(dst, signsDiffer(&x, &y), 0), nil
	}
	quotient := x.bigCoefficient(scale)
	return appendBig(dst, quotient.Quo(quotient, y.bigCoefficient(scale)), 0, 0)
}

func divideSpecial(dst []byte, x, y *number) ([]byte, error) {
	switch {
	case x.class == nan || y.class == nan || x.class.infinite() && y.class.infinite():
		return appendSpecial(dst, nan), nil
	case y.class == zero:
		return dst, errDivisionByZero
	case x.class.infinite():
		return appendInfinity(dst, signsDiffer(x, y)), nil
	default:
		return append(dst, '0'), nil
	}
}

// Mod returns the remainder of DivTrunc, at the greater of the scales.
func Mod(dst, a, b []byte) ([]byte, error) {
	x, y := view(a), view(b)
	switch {
	case y.class == zero && x.class != nan:
		return dst, errDivisionByZero
	case !x.class.finite() || y.class == nan:
		return appendSpecial(dst, nan), nil
	case y.class.infinite():
		return append(dst, a...), nil
	}
	scale := max(x.scale, y.scale)
	if _, remainder, ok := divideSmall(&x, scale, &y, scale); ok {
		return uint128{low: remainder}.appendValue(dst, x.class == negative, scale), nil
	}
	remainder := x.bigCoefficient(scale)
	return appendBig(dst, remainder.Rem(remainder, y.bigCoefficient(scale)), scale, scale)
}

// divideSmall divides the coefficients at the given scales, if they fit 128 and 64 bits.
func divideSmall(x *number, xScale int, y *number, yScale int) (quotient uint128, remainder uint64, ok bool) {
	if xScale < x.scale {
		return uint128{}, 0, false
	}
	u, uFits := x.coefficient(xScale)
	v, vFits := y.coefficient(yScale)
	if !uFits || !vFits || v.high != 0 {
		return uint128{}, 0, false
	}
	quotient, remainder = u.divide(v.low)
	return quotient, remainder, true
}
