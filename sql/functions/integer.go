package functions

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

var errZeroDivisor = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

// width is the range of an integer type. Every width is computed in 64 bits and then checked.
type width struct {
	lowest, highest int64
	bits            int64
	outOfRange      error
}

func widthOf(t types.Type) width {
	n := 8 * int64(t.Size())
	return width{-1 << (n - 1), 1<<(n-1) - 1, n, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", t)}
}

func init() {
	for i, t := range integerFamily {
		for j, other := range integerFamily {
			result := integerFamily[max(i, j)]
			w := widthOf(result)
			define("+", takes(t, other), result, w.add)
			define("-", takes(t, other), result, w.subtract)
			define("*", takes(t, other), result, w.multiply)
			define("/", takes(t, other), result, w.divide)
			if i < j {
				defineCast(t, other, relabel)
			} else if i > j {
				defineCast(t, other, map1(widthOf(other).check))
			}
		}
		w, one, two := widthOf(t), takes(t), takes(t, t)
		define("%", two, t, remainders)
		define("mod", two, t, remainders)
		define("+", one, t, relabel)
		define("-", one, t, map1(w.negate))
		define("@", one, t, map1(w.abs))
		define("abs", one, t, map1(w.abs))
		define("~", one, t, map1(func(a int64) (int64, error) { return ^a, nil }))
		define("&", two, t, map2(func(a, b int64) (int64, error) { return a & b, nil }))
		define("|", two, t, map2(func(a, b int64) (int64, error) { return a | b, nil }))
		define("#", two, t, map2(func(a, b int64) (int64, error) { return a ^ b, nil }))
		define("<<", takes(t, types.Int4), t, map2(w.shiftLeft))
		define(">>", takes(t, types.Int4), t, map2(w.shiftRight))
		if t != types.Int2 {
			define("gcd", two, t, map2(w.gcd))
			define("lcm", two, t, map2(w.lcm))
			define("to_hex", one, types.Text, append1(w.appendHex))
		}
	}
	defineCast(types.Bool, types.Int4, relabel)
	defineCast(types.Int4, types.Bool, map1(func(a int64) (int64, error) { return expr.Bit(a != 0), nil }))
}

// defineCast registers a cast whose kernel is always the same.
func defineCast(from, to types.Type, kernel expr.Kernel) {
	registerCast(from, to, func(*Context, types.Type, types.Type) expr.Kernel { return kernel })
}

func (w width) excludes(a int64) bool { return a < w.lowest || a > w.highest }

func (w width) check(a int64) (int64, error) {
	if w.excludes(a) {
		return 0, w.outOfRange
	}
	return a, nil
}

func (w width) add(f *expr.Frame) {
	left, right, out := operandOf[int64](f, 0), operandOf[int64](f, 1), results[int64](f)
	for row := range out {
		a, b := left.at(row), right.at(row)
		sum := a + b
		if out[row] = sum; (a^sum)&(b^sum) < 0 || w.excludes(sum) {
			f.Fail(row, w.outOfRange)
		}
	}
}

func (w width) subtract(f *expr.Frame) {
	left, right, out := operandOf[int64](f, 0), operandOf[int64](f, 1), results[int64](f)
	for row := range out {
		a, b := left.at(row), right.at(row)
		difference := a - b
		if out[row] = difference; (a^b)&(a^difference) < 0 || w.excludes(difference) {
			f.Fail(row, w.outOfRange)
		}
	}
}

func (w width) multiply(f *expr.Frame) {
	left, right, out := operandOf[int64](f, 0), operandOf[int64](f, 1), results[int64](f)
	for row := range out {
		product, exact := signedProduct(left.at(row), right.at(row))
		if out[row] = product; !exact || w.excludes(product) {
			f.Fail(row, w.outOfRange)
		}
	}
}

// signedProduct is exact if the high half of the 128-bit product only repeats the low half's sign.
func signedProduct(a, b int64) (product int64, exact bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63&b)-(b>>63&a) == int64(low)>>63
}

func (w width) divide(f *expr.Frame) {
	left, right, out := operandOf[int64](f, 0), operandOf[int64](f, 1), results[int64](f)
	for row := range out {
		switch a, b := left.at(row), right.at(row); {
		case b == 0:
			f.Fail(row, errZeroDivisor)
		case b == -1 && a == w.lowest:
			f.Fail(row, w.outOfRange)
		default:
			out[row] = a / b
		}
	}
}

func remainders(f *expr.Frame) {
	left, right, out := operandOf[int64](f, 0), operandOf[int64](f, 1), results[int64](f)
	for row := range out {
		if b := right.at(row); b == 0 {
			f.Fail(row, errZeroDivisor)
		} else {
			out[row] = left.at(row) % b
		}
	}
}

func (w width) negate(a int64) (int64, error) {
	if a == w.lowest {
		return 0, w.outOfRange
	}
	return -a, nil
}

func (w width) abs(a int64) (int64, error) {
	if a < 0 {
		return w.negate(a)
	}
	return a, nil
}

// shiftCount wraps a count as PostgreSQL does on x86-64 and ARM64, where a smallint shifts in 32 bits.
func (w width) shiftCount(n int64) int64 { return n & (max(w.bits, 32) - 1) }

func (w width) shiftLeft(a, n int64) (int64, error) {
	unused := 64 - w.bits
	return a << w.shiftCount(n) << unused >> unused, nil
}

func (w width) shiftRight(a, n int64) (int64, error) { return a >> w.shiftCount(n), nil }

func (w width) gcd(a, b int64) (int64, error) {
	for b != 0 {
		a, b = b, a%b
	}
	return w.abs(a)
}

func (w width) lcm(a, b int64) (int64, error) {
	if a == 0 || b == 0 {
		return 0, nil
	}
	divisor, err := w.gcd(a, b)
	if err != nil {
		return 0, err
	}
	product, exact := signedProduct(a/divisor, b)
	if !exact || w.excludes(product) {
		return 0, w.outOfRange
	}
	return w.abs(product)
}

func (w width) appendHex(dst []byte, a int64) ([]byte, error) {
	return strconv.AppendUint(dst, uint64(a)&(math.MaxUint64>>(64-w.bits)), 16), nil
}

// round converts a float to the nearest integer, and a tie to the even one.
func (w width) round(x float64) (int64, error) {
	if x = math.RoundToEven(x); x >= float64(w.lowest) && x < -float64(w.lowest) {
		return int64(x), nil
	}
	return 0, w.outOfRange
}
