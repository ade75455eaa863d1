package analytic

import (
	"cmp"
	"math"
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func checkRangeOffset(column types.Type, offset *vector.Vector) error {
	var invalid bool
	switch offset.Type.Kind {
	case types.KindInt8:
		invalid = offset.Ints[0] < 0
	case types.KindFloat8:
		invalid = offset.Floats[0] < 0 || math.IsNaN(offset.Floats[0])
	case types.KindNumeric:
		invalid = offset.Bytes(0)[0] == '-' || decimal.IsNaN(offset.Bytes(0))
	default:
		i := datetime.IntervalOf(offset.Bytes(0))
		if column.Kind == types.KindTime {
			i = datetime.Interval{Micros: i.Micros}
		}
		invalid = i.Compare(datetime.Interval{}) < 0
		if !invalid && column.Kind != types.KindInterval && (i.Months < 0 || i.Days < 0 || i.Micros < 0) {
			return sqlerr.Unsupported("a RANGE offset whose fields differ in sign")
		}
	}
	if invalid {
		return sqlerr.New(sqlerr.InvalidFrameSize, "invalid preceding or following size in window function")
	}
	return nil
}

// ruler compares values with a point at a RANGE offset from another value. It takes no NULLs.
type ruler interface {
	// aim puts the point above a row's value if sign is 1, and below it if sign is -1. Infinity
	// less infinity becomes the infinity whose sign is undefined.
	aim(v *vector.Vector, row, sign, undefined int)
	// compare returns the sign of a row's value less the point.
	compare(v *vector.Vector, row int) int
}

func newRuler(column types.Type, offset *vector.Vector, zone *time.Location) ruler {
	switch offset.Type.Kind {
	case types.KindInt8:
		return &integerRuler{offset: offset.Ints[0]}
	case types.KindFloat8:
		return &floatRuler{offset: offset.Floats[0]}
	case types.KindNumeric:
		return &decimalRuler{offset: offset.Bytes(0)}
	default:
		return newTimeRuler(column, datetime.IntervalOf(offset.Bytes(0)), zone)
	}
}

type integerRuler struct {
	offset, point int64
	// overflow is the sign of a point that is beyond every value, or else 0.
	overflow int
}

func (r *integerRuler) aim(v *vector.Vector, row, sign, _ int) {
	r.point, r.overflow = v.Ints[row]+int64(sign)*r.offset, 0
	if cmp.Compare(r.point, v.Ints[row]) == -sign {
		r.overflow = sign
	}
}

func (r *integerRuler) compare(v *vector.Vector, row int) int {
	return cmp.Or(-r.overflow, cmp.Compare(v.Ints[row], r.point))
}

type floatRuler struct{ offset, point float64 }

func (r *floatRuler) aim(v *vector.Vector, row, sign, undefined int) {
	if r.point = v.Floats[row] + float64(sign)*r.offset; math.IsNaN(r.point) && !math.IsNaN(v.Floats[row]) {
		r.point = math.Inf(undefined)
	}
}

// compare negates both sides, since NaN is the least to cmp and the greatest to SQL.
func (r *floatRuler) compare(v *vector.Vector, row int) int {
	return cmp.Compare(-r.point, -v.Floats[row])
}

type decimalRuler struct {
	offset, point, text []byte
	// overflow is the sign of a point that is beyond every finite value, or else 0.
	overflow int
}

func (r *decimalRuler) read(v *vector.Vector, row int) []byte {
	switch {
	case !v.Type.Scaled():
		return v.Bytes(row)
	case v.Ints[row] == types.ScaledNaN:
		r.text = append(r.text[:0], "NaN"...)
	default:
		r.text = decimal.AppendScaled(r.text[:0], v.Ints[row], int(v.Type.Scale))
	}
	return r.text
}

func (r *decimalRuler) aim(v *vector.Vector, row, sign, undefined int) {
	move, value := decimal.Add, r.read(v, row)
	if sign < 0 {
		move = decimal.Sub
	}
	point, err := move(r.point[:0], value, r.offset)
	switch r.point, r.overflow = point, 0; {
	case err != nil:
		r.point, r.overflow = append(r.point[:0], '0'), sign
	case decimal.IsNaN(point) && !decimal.IsNaN(value):
		if r.point = r.point[:0]; undefined < 0 {
			r.point = append(r.point, '-')
		}
		r.point = append(r.point, "Infinity"...)
	}
}

func (r *decimalRuler) compare(v *vector.Vector, row int) int {
	value := r.read(v, row)
	if r.overflow != 0 && decimal.IsFinite(value) {
		return -r.overflow
	}
	return decimal.Compare(value, r.point)
}
