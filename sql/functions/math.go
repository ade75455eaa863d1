package functions

import (
	"math"
	"math/rand/v2"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

const radiansPerDegree = math.Pi / 180

var (
	errOutsideDomain     = sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
	errRootOfNegative    = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	errZeroToNegative    = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower      = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	errLogarithmZero     = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errLogarithmNegative = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

func init() {
	one, two := takes(types.Float8), takes(types.Float8, types.Float8)
	for name, compute := range map[string]func(float64) float64{
		"ceil": math.Ceil, "ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc,
		"cbrt": math.Cbrt, "||/": math.Cbrt, "atan": math.Atan, "tanh": math.Tanh, "asinh": math.Asinh,
		"sinh": hyperbolic(math.Sinh), "cosh": hyperbolic(math.Cosh),
		"sign": func(x float64) float64 { return float64(expr.Bit(x > 0) - expr.Bit(x < 0)) },
	} {
		define(name, one, types.Float8, totalFunction(compute))
	}
	for name, compute := range map[string]func(float64) (float64, error){
		"sqrt": squareRoot, "|/": squareRoot, "exp": exponential,
		"ln": logarithm(doubled{hi: 1}), "log": logarithm(log10OfE), "log10": logarithm(log10OfE),
		"sin": partial(math.Sin), "cos": partial(math.Cos), "tan": partial(math.Tan),
		"cot":  partial(func(x float64) float64 { return 1 / math.Tan(x) }),
		"asin": partial(arcSine), "acos": partial(arcCosine), "acosh": partial(math.Acosh), "atanh": partial(math.Atanh),
		"degrees": func(x float64) (float64, error) { return checkRange(x/radiansPerDegree, math.IsInf(x, 0), x == 0) },
		"radians": func(x float64) (float64, error) { return checkRange(x*radiansPerDegree, math.IsInf(x, 0), x == 0) },
	} {
		define(name, one, types.Float8, map1(compute))
	}
	for _, name := range []string{"^", "pow", "power"} {
		define(name, two, types.Float8, map2(floatPower))
	}
	define("atan2", two, types.Float8, map2(func(y, x float64) (float64, error) { return math.Copysign(math.Atan2(y, x), y), nil }))
	define("pi", nil, types.Float8, func(f *expr.Frame) { f.Out.Floats = vector.OfFloats(types.Float8, math.Pi).Repeat(0, f.Len).Floats })
	register(overload{name: "random", result: types.Float8, volatile: true, kernel: func(f *expr.Frame) {
		fill(f, func(int) (float64, error) { return rand.Float64(), nil })
	}})
}

// partial makes an error of the NaN that a function gives outside its domain.
func partial(compute func(float64) float64) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		result := compute(x)
		if math.IsNaN(result) && !math.IsNaN(x) {
			return 0, errOutsideDomain
		}
		return result, nil
	}
}

// arcSine and arcCosine keep their digits near 1, where Go's own lose half of them.
func arcSine(x float64) float64   { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func arcCosine(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

// hyperbolic extends sinh or cosh to the arguments for which e^x overflows and half of it does not.
func hyperbolic(compute func(float64) float64) func(float64) float64 {
	const nearOverflow = 700
	return func(x float64) float64 {
		if math.Abs(x) > nearOverflow {
			return compute(x/2) * math.Exp(math.Abs(x)/2)
		}
		return compute(x)
	}
}

func squareRoot(x float64) (float64, error) {
	if x < 0 {
		return 0, errRootOfNegative
	}
	return math.Sqrt(x), nil
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func exponential(x float64) (float64, error) {
	if !isFinite(x) {
		return math.Exp(x), nil
	}
	return checkRange(doubled{hi: x}.roundedExp(), false, false)
}

// logarithm returns the natural logarithm times a factor.
func logarithm(factor doubled) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, errLogarithmZero
		case x < 0:
			return 0, errLogarithmNegative
		case !isFinite(x):
			return x, nil
		}
		return preciseLog(x).times(factor).hi, nil
	}
}

func floatPower(x, y float64) (float64, error) {
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return math.Pow(x, y), nil
	case x == 0 && y < 0:
		return 0, errZeroToNegative
	case x < 0 && math.Floor(y) != y:
		return 0, errComplexPower
	case x == 0 || !isFinite(x) || !isFinite(y):
		return math.Pow(x, y), nil
	case y == 2:
		return checkRange(x*x, false, false)
	}
	logOfX := preciseLog(math.Abs(x))
	exponent := doubled{hi: logOfX.hi * y}
	if isFinite(exponent.hi) {
		exponent = logOfX.times(doubled{hi: y})
	}
	result := exponent.roundedExp()
	if x < 0 && math.Mod(y, 2) != 0 {
		result = -result
	}
	return checkRange(result, false, false)
}
