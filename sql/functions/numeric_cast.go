package functions

import (
	"math"
	"strconv"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

var numberTypes = []types.Type{types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric}

func init() {
	for _, t := range numberTypes {
		registerCast(t, types.Numeric, castToNumeric)
		if t != types.Numeric {
			registerCast(types.Numeric, t, castFromNumeric)
		}
	}
}

// numericSource returns a function that gives a row of a Frame's one argument as text for
// decimal.Parse. The text is valid until the next call.
func numericSource(f *expr.Frame) func(row int) []byte {
	v, mask := f.Args[0], expr.Mask(f.Args[0].Len())
	var text []byte
	switch v.Type.Form() {
	case types.FormInt:
		return func(row int) []byte {
			text = appendFixedPoint(text[:0], v.Ints[row&mask], v.Type)
			return text
		}
	case types.FormFloat:
		// PostgreSQL keeps the digits that the type is sure of, and no more.
		digits := 15
		if v.Type == types.Float4 {
			digits = 6
		}
		return func(row int) []byte {
			text = strconv.AppendFloat(text[:0], v.Floats[row&mask], 'g', digits, 64)
			return text
		}
	default:
		return func(row int) []byte { return v.Bytes(row & mask) }
	}
}

func castToNumeric(_ *Context, from, to types.Type) expr.Kernel {
	switch {
	case from.Form() == types.FormInt && to == types.Numeric:
		return append1(func(dst []byte, value int64) ([]byte, error) { return appendFixedPoint(dst, value, from), nil })
	case from.Form() == types.FormInt && to.Scaled():
		return rescaleFixedPoint(from, to)
	}
	return func(f *expr.Frame) { fillFromNumeric(f, to, numericSource(f)) }
}

func rescaleFixedPoint(from, to types.Type) expr.Kernel {
	added, overflow := int(to.Scale-from.Scale), decimal.FieldOverflow(to)
	factor, divisor := decimal.Pow10(max(added, 0)), decimal.Pow10(max(-added, 0))
	limit := decimal.Pow10(max(int(to.Precision)-max(added, 0), 0))
	return map1(func(value int64) (int64, error) {
		if value == types.ScaledNaN && from.Kind == types.KindNumeric {
			return value, nil
		}
		if value = divideHalfAway(value, divisor); value <= -limit || value >= limit {
			return 0, overflow
		}
		return value * factor, nil
	})
}

// divideHalfAway divides by a power of ten. Unless that is 1, the value has at most 18 digits.
func divideHalfAway(value, divisor int64) int64 {
	if value < 0 {
		return (value - divisor/2) / divisor
	}
	return (value + divisor/2) / divisor
}

func castFromNumeric(_ *Context, from, to types.Type) expr.Kernel {
	if !from.Scaled() || to == types.Float4 {
		return func(f *expr.Frame) { fillFromNumeric(f, to, numericSource(f)) }
	}
	unit := decimal.Pow10(int(from.Scale))
	if to.IsInteger() {
		return map1(func(value int64) (int64, error) {
			if value == types.ScaledNaN {
				return 0, errNoInteger("NaN", to)
			}
			return narrowNumeric(divideHalfAway(value, unit), true, to)
		})
	}
	return map1(func(value int64) (float64, error) {
		// Both operands are exact, so the division is the only rounding.
		if -1<<53 <= value && value <= 1<<53 {
			return float64(value) / float64(unit), nil
		}
		return numericToFloat(appendFixedPoint(make([]byte, 0, 32), value, from), to)
	})
}

// fillFromNumeric converts each row's text to a number type. The text is as PostgreSQL prints a
// numeric, unless the type is a numeric, which takes any input.
func fillFromNumeric(f *expr.Frame, to types.Type, source func(row int) []byte) {
	switch {
	case to.IsInteger():
		fill(f, func(row int) (int64, error) { return numericToInteger(source(row), to) })
	case to.IsFloat():
		fill(f, func(row int) (float64, error) { return numericToFloat(source(row), to) })
	case to.Scaled():
		fill(f, func(row int) (int64, error) { return decimal.ParseScaled(source(row), to) })
	default:
		fillBytes(f, func(dst []byte, row int) ([]byte, error) { return decimal.Parse(dst, source(row), to) })
	}
}

func numericToInteger(value []byte, to types.Type) (int64, error) {
	switch {
	case decimal.IsNaN(value):
		return 0, errNoInteger("NaN", to)
	case !decimal.IsFinite(value):
		return 0, errNoInteger("infinity", to)
	}
	rounded, fits := decimal.Int64(value)
	return narrowNumeric(rounded, fits, to)
}

func narrowNumeric(value int64, fits bool, to types.Type) (int64, error) {
	if spare := 64 - 8*to.Size(); !fits || value<<spare>>spare != value {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", to)
	}
	return value, nil
}

func errNoInteger(what string, to types.Type) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert %s to %s", what, to)
}

func numericToFloat(value []byte, to types.Type) (float64, error) {
	if decimal.IsNaN(value) {
		return math.NaN(), nil
	}
	result, err := strconv.ParseFloat(string(value), 8*int(to.Size()))
	if err != nil || result == 0 && decimal.Compare(value, []byte("0")) != 0 {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, string(value), to)
	}
	return result, nil
}
