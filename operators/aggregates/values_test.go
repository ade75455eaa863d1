package aggregates

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

var (
	summableTypes = []types.Type{
		types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Interval,
		types.Numeric, types.NumericOf(18, 0), types.NumericOf(18, 4),
	}
	otherTypes = []types.Type{
		types.Text, types.Varchar, types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Bool, types.JSONB,
	}
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomValues returns n values, some NULL. A share wild of them lies at the edges of the type.
func randomValues(r *rand.Rand, t types.Type, n int, wild float64) *vector.Vector {
	v := vector.New(t, n)
	nulls := pick(r, 0, 0.2)
	for range n {
		isWild := r.Float64() < wild
		switch {
		case r.Float64() < nulls:
			v.AppendNull()
		case t.Form() == types.FormInt:
			v.AppendInt(randomInt(r, t, isWild))
		case t == types.Float4:
			v.AppendFloat(float64(float32(randomFloat(r, isWild, 127))))
		case t == types.Float8:
			v.AppendFloat(randomFloat(r, isWild, 1023))
		case t == types.Numeric:
			v.AppendString(randomNumeric(r, isWild))
		case t == types.Interval:
			v.AppendBytes(randomInterval(r, isWild).Append(nil))
		case t == types.JSONB:
			v.AppendString(fmt.Sprint(r.IntN(10)))
		default:
			v.AppendString(strings.Repeat(pick(r, "a", "B", "é"), r.IntN(20)))
		}
	}
	return v
}

func randomInt(r *rand.Rand, t types.Type, wild bool) int64 {
	switch {
	case t == types.Bool:
		return r.Int64N(2)
	case t == types.Time:
		return r.Int64N(86400e6)
	case !wild:
		return r.Int64N(2000) - 1000
	case t == types.Int2:
		return pick[int64](r, math.MinInt16, math.MaxInt16)
	case t == types.Int4:
		return pick[int64](r, math.MinInt32, math.MaxInt32)
	case t.Scaled():
		return pick(r, 1e18-1, 1e18-1, 1-1e18, types.ScaledNaN)
	default:
		return pick[int64](r, math.MinInt64, math.MaxInt64)
	}
}

func randomFloat(r *rand.Rand, wild bool, maxExponent int) float64 {
	sign := pick(r, -1.0, 1.0)
	switch {
	case !wild:
		return sign * float64(r.IntN(1000)) / 10
	case r.IntN(12) == 0:
		return sign * pick(r, math.Inf(1), math.NaN(), 0)
	default:
		// Powers of two that lie a mantissa apart make ties, which show any double rounding.
		exponent := pick(r, 0, 0, -24, -53, -80, -120, maxExponent, -maxExponent-20, r.IntN(2*maxExponent)-maxExponent)
		return sign * math.Ldexp(pick(r, 1, 1+r.Float64()), exponent)
	}
}

func randomNumeric(r *rand.Rand, wild bool) string {
	whole, scale := 1+r.IntN(3), r.IntN(3)
	if wild {
		if r.IntN(6) == 0 {
			return pick(r, "NaN", "Infinity", "-Infinity", "0", "0.000", "1.0", "1.00")
		}
		whole, scale = pick(r, 1, 18, 19, 37, 38, 39, 60), pick(r, 0, 0, 1, 18, 20, 50)
	}
	text := fmt.Appendf(nil, "%s%d", pick(r, "", "-"), 1+r.IntN(9))
	for i := 1; i < whole+scale; i++ {
		if i == whole {
			text = append(text, '.')
		}
		text = append(text, pick[byte](r, '0', '0', '1', '5', '9'))
	}
	return string(text)
}

func randomInterval(r *rand.Rand, wild bool) datetime.Interval {
	if !wild {
		return datetime.Interval{Months: r.Int32N(5) - 2, Days: r.Int32N(70) - 35, Micros: r.Int64N(1e11) - 1e10}
	}
	return pick(r,
		datetime.Interval{Months: math.MaxInt32}, datetime.Interval{Days: math.MinInt32},
		datetime.Interval{Micros: math.MinInt64}, datetime.Interval{Micros: math.MaxInt64},
		datetime.Interval{Days: 1}, datetime.Interval{Micros: 86400e6})
}

// show prints a value so that two values print alike only if they have the same bytes.
func show(v *vector.Vector, row int) string {
	switch {
	case v.IsNull(row):
		return "NULL"
	case v.Type.Form() == types.FormInt:
		return fmt.Sprint(v.Ints[row])
	case v.Type.Form() == types.FormFloat:
		if x := v.Floats[row]; !math.IsNaN(x) {
			return fmt.Sprint(x)
		}
		return fmt.Sprintf("NaN(%x)", math.Float64bits(v.Floats[row]))
	case v.Type == types.Interval:
		i := datetime.IntervalOf(v.Bytes(row))
		return fmt.Sprintf("%d,%d,%d", i.Months, i.Days, i.Micros)
	default:
		return string(v.Bytes(row))
	}
}

func showRow(columns []*vector.Vector, row int) string {
	var fields []string
	for _, column := range columns {
		fields = append(fields, show(column, row))
	}
	return strings.Join(fields, "|")
}

// stateOf adds the given rows to one group, and returns its state.
func stateOf(f Function, values *vector.Vector, rows []int32) []*vector.Vector {
	acc := f.NewAccumulator()
	acc.Grow(1)
	acc.Add(make([]int32, len(rows)), rows, values, nil)
	return acc.State([]int32{0})
}
