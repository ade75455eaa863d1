package functions

import (
	"cmp"
	"math"
	"strconv"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	define("width_bucket", takes(types.Float8, types.Float8, types.Float8, types.Int4), types.Int4, floatBuckets)
	define("width_bucket", takes(types.Numeric, types.Numeric, types.Numeric, types.Int4), types.Int4, numericBuckets)
}

// checkBuckets refuses arguments that describe no histogram.
func checkBuckets(count int64, anyNaN, finiteBounds, equalBounds bool) error {
	var why string
	switch {
	case count <= 0:
		why = "count must be greater than zero"
	case anyNaN:
		why = "operand, lower bound, and upper bound cannot be NaN"
	case !finiteBounds:
		why = "lower and upper bounds must be finite"
	case equalBounds:
		why = "lower bound cannot equal upper bound"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.InvalidArgumentForBucket, "%s", why)
}

func floatBuckets(f *expr.Frame) {
	x, from, to, count := operandOf[float64](f, 0), operandOf[float64](f, 1), operandOf[float64](f, 2), operandOf[int64](f, 3)
	fill(f, func(row int) (int64, error) { return floatBucket(x.at(row), from.at(row), to.at(row), count.at(row)) })
}

func floatBucket(x, from, to float64, count int64) (int64, error) {
	if err := checkBuckets(count, math.IsNaN(x) || math.IsNaN(from) || math.IsNaN(to), isFinite(from) && isFinite(to), from == to); err != nil {
		return 0, err
	}
	if from > to {
		x, from, to = -x, -from, -to
	}
	switch {
	case x < from:
		return 0, nil
	case x >= to:
		return int4Width.check(count + 1)
	}
	bucket := float64(count)*(x-from)/(to-from) + 1
	if !isFinite(bucket) || !isFinite(to-from) {
		return 0, errFloatOverflow
	}
	return int4Width.check(int64(bucket))
}

func numericBuckets(f *expr.Frame) {
	x, from, to, count := operandOf[[]byte](f, 0), operandOf[[]byte](f, 1), operandOf[[]byte](f, 2), operandOf[int64](f, 3)
	var scratch bucketScratch
	fill(f, func(row int) (int64, error) {
		return scratch.bucket(x.at(row), from.at(row), to.at(row), count.at(row))
	})
}

// bucketScratch holds the intermediate numerics, so that rows share their buffers.
type bucketScratch struct{ count, offset, width, scaled, quotient []byte }

func (s *bucketScratch) bucket(x, from, to []byte, count int64) (int64, error) {
	direction := decimal.Compare(to, from)
	anyNaN := decimal.IsNaN(x) || decimal.IsNaN(from) || decimal.IsNaN(to)
	switch err := checkBuckets(count, anyNaN, decimal.IsFinite(from) && decimal.IsFinite(to), direction == 0); {
	case err != nil:
		return 0, err
	case direction*decimal.Compare(x, from) < 0:
		return 0, nil
	case direction*decimal.Compare(x, to) >= 0:
		return int4Width.check(count + 1)
	}
	var errOffset, errWidth, err error
	s.count = strconv.AppendInt(s.count[:0], count, 10)
	s.offset, errOffset = decimal.Sub(s.offset[:0], x, from)
	s.width, errWidth = decimal.Sub(s.width[:0], to, from)
	if err = cmp.Or(errOffset, errWidth); err == nil {
		s.scaled, err = decimal.Mul(s.scaled[:0], s.offset, s.count)
	}
	if err == nil {
		s.quotient, err = decimal.DivTrunc(s.quotient[:0], s.scaled, s.width)
	}
	if err != nil {
		return 0, err
	}
	before, _ := decimal.Int64(s.quotient) // It is less than count.
	return before + 1, nil
}
