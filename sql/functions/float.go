package functions

import (
	"math"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

var (
	errFloatOverflow  = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
)

func init() {
	for i, t := range floatFamily {
		for j, other := range floatFamily {
			for _, symbol := range []string{"+", "-", "*", "/"} {
				define(symbol, takes(t, other), floatFamily[max(i, j)], floatArithmetic(symbol[0]))
			}
		}
		define("+", takes(t), t, relabel)
		define("-", takes(t), t, totalFunction(func(x float64) float64 { return -x }))
		define("@", takes(t), t, totalFunction(math.Abs))
		define("abs", takes(t), t, totalFunction(math.Abs))
	}
	for _, t := range integerFamily {
		defineCast(t, types.Float4, map1(func(a int64) (float64, error) { return float64(float32(a)), nil }))
		defineCast(t, types.Float8, map1(func(a int64) (float64, error) { return float64(a), nil }))
		defineCast(types.Float4, t, map1(widthOf(t).round))
		defineCast(types.Float8, t, map1(widthOf(t).round))
	}
	defineCast(types.Float4, types.Float8, relabel)
	defineCast(types.Float8, types.Float4, map1(func(x float64) (float64, error) {
		return checkRange(float64(float32(x)), math.IsInf(x, 0), x == 0)
	}))
}

// totalFunction is the kernel of a function that cannot fail.
func totalFunction(compute func(float64) float64) expr.Kernel {
	return func(f *expr.Frame) {
		x, out := operandOf[float64](f, 0), results[float64](f)
		for row := range out {
			out[row] = compute(x.at(row))
		}
	}
}

// checkRange refuses an infinity or a zero that is the product of rounding.
func checkRange(result float64, mayBeInfinite, mayBeZero bool) (float64, error) {
	switch {
	case math.IsInf(result, 0) && !mayBeInfinite:
		return 0, errFloatOverflow
	case result == 0 && !mayBeZero:
		return 0, errFloatUnderflow
	}
	return result, nil
}

// floatArithmetic computes in 64 bits. Rounding that to a real gives what 32-bit arithmetic gives.
func floatArithmetic(symbol byte) expr.Kernel {
	return func(f *expr.Frame) {
		left, right, out := operandOf[float64](f, 0), operandOf[float64](f, 1), results[float64](f)
		narrow := f.Out.Type == types.Float4
		for row := range out {
			a, b := left.at(row), right.at(row)
			var result float64
			switch symbol {
			case '+':
				result = a + b
			case '-':
				result = a - b
			case '*':
				result = a * b
			default:
				result = a / b
			}
			if narrow {
				result = float64(float32(result))
			}
			if out[row] = result; result == 0 || math.IsNaN(result-result) {
				if err := arithmeticFault(symbol, a, b, result); err != nil {
					f.Fail(row, err)
				}
			}
		}
	}
}

// arithmeticFault judges a result that is zero or not finite.
func arithmeticFault(symbol byte, a, b, result float64) error {
	mayBeZero := true
	switch {
	case symbol == '/' && b == 0 && !math.IsNaN(a):
		return errZeroDivisor
	case symbol == '/':
		mayBeZero = a == 0 || math.IsInf(b, 0)
	case symbol == '*':
		mayBeZero = a == 0 || b == 0
	}
	_, err := checkRange(result, math.IsInf(a, 0) || math.IsInf(b, 0), mayBeZero)
	return err
}
