package functions

import (
	"math/bits"
	"strconv"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Integers and scaled numerics are fixed-point: each is an int64 that counts units of 10^-Scale.
// Arithmetic on them skips the conversion to text. Its result is still a numeric without
// modifiers, since clients see that type.

// fixedPointOperator is an exact operator with a form for int64s.
type fixedPointOperator struct {
	symbol  string
	general func(dst, a, b []byte) ([]byte, error)
	// sign is that of the right operand of an addition, or 0 for multiplication.
	sign int64
}

var fixedPointOperators = []fixedPointOperator{{"+", decimal.Add, 1}, {"-", decimal.Sub, -1}, {"*", decimal.Mul, 0}}

func (op fixedPointOperator) shortcut(_ *Context, args []expr.Expr) expr.Expr {
	a, b := asFixedPoint(args[0]), asFixedPoint(args[1])
	if a == nil || b == nil {
		return nil
	}
	return newCall(op.symbol, types.Numeric, op.kernel(a.Type(), b.Type()), a, b)
}

func (op fixedPointOperator) kernel(left, right types.Type) expr.Kernel {
	scale := int(max(left.Scale, right.Scale))
	leftUnit, rightUnit := decimal.Pow10(scale-int(left.Scale)), op.sign*decimal.Pow10(scale-int(right.Scale))
	if op.sign == 0 {
		scale = int(left.Scale + right.Scale)
	}
	return func(f *expr.Frame) {
		as, bs := operandOf[int64](f, 0), operandOf[int64](f, 1)
		var aText, bText []byte
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			a, b := as.at(row), bs.at(row)
			if op.sign == 0 && productIsSmall(a, b) {
				return decimal.AppendScaled(dst, a*b, scale), nil
			}
			if op.sign != 0 && productIsSmall(a, leftUnit) && productIsSmall(b, rightUnit) {
				return decimal.AppendScaled(dst, a*leftUnit+b*rightUnit, scale), nil
			}
			aText, bText = appendFixedPoint(aText[:0], a, left), appendFixedPoint(bText[:0], b, right)
			return op.general(dst, aText, bText)
		})
	}
}

// productIsSmall reports whether a * b is sure to be within 2^62, so that two such can be added.
// It is false for types.ScaledNaN.
func productIsSmall(a, b int64) bool {
	return bits.Len64(uint64(max(a, -a)))+bits.Len64(uint64(max(b, -b))) <= 62
}

// asFixedPoint returns an equal expression in the Int form, or nil if there is none.
func asFixedPoint(e expr.Expr) expr.Expr {
	if e.Type().IsInteger() || e.Type().Scaled() {
		return e
	}
	constant := expr.ValueOf(e)
	if constant == nil || constant.Type.Kind != types.KindNumeric || constant.IsNull(0) {
		return nil
	}
	t := types.NumericOf(types.MaxScaledPrecision, decimal.Scale(constant.Bytes(0)))
	if !t.Scaled() {
		return nil
	}
	value, err := decimal.ParseScaled(constant.Bytes(0), t)
	if err != nil {
		return nil
	}
	return expr.NewConst(vector.OfInts(t, value))
}

// appendFixedPoint appends a value of type t as a numeric.
func appendFixedPoint(dst []byte, value int64, t types.Type) []byte {
	if t.Kind != types.KindNumeric {
		return strconv.AppendInt(dst, value, 10)
	}
	return decimal.AppendScaled(dst, value, int(t.Scale))
}
