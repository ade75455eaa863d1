package functions

import (
	"math"
	"strconv"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	for _, t := range timestampTypes {
		defineExtraction(t, func(c *Context) extractor[int64] {
			zone := c.zoneOf(t)
			return func(unit datetime.Unit, instant int64) datetime.Quantity {
				return datetime.Extract(unit, instant, zone)
			}
		})
		definePrepared("date_trunc", takes(types.Text, t), t, func(c *Context, args []expr.Expr) (expr.Kernel, error) {
			zone := c.zoneOf(t)
			units, err := unitArgument(args, t, datetime.TruncationUnit)
			return mapNamed(units, func(unit datetime.Unit, instant int64) (int64, error) {
				return datetime.Truncate(unit, instant, zone)
			}), err
		})
		define("date_bin", takes(types.Interval, t, t), t, map3(func(stride []byte, timestamp, origin int64) (int64, error) {
			return datetime.Bin(datetime.IntervalOf(stride), timestamp, origin)
		}))
	}
	definePrepared("date_trunc", takes(types.Text, types.TimestampTZ, types.Text), types.TimestampTZ, prepareTruncateInZone)
	definePrepared("date_trunc", takes(types.Text, types.Interval), types.Interval, func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
		units, err := unitArgument(args, types.Interval, datetime.TruncationUnit)
		return appendNamed(units, func(dst []byte, unit datetime.Unit, interval []byte) ([]byte, error) {
			return datetime.IntervalOf(interval).Truncate(unit).Append(dst), nil
		}), err
	})

	defineExtraction(types.Date, func(*Context) extractor[int64] { return datetime.ExtractDate })
	defineExtraction(types.Time, func(*Context) extractor[int64] { return datetime.ExtractTime })
	defineExtraction(types.Interval, func(*Context) extractor[[]byte] {
		return func(unit datetime.Unit, interval []byte) datetime.Quantity {
			return datetime.IntervalOf(interval).Extract(unit)
		}
	})
}

// unitArgument is the first argument, which names a unit of t.
func unitArgument(args []expr.Expr, t types.Type, find func(string, types.Type) (datetime.Unit, error)) (namedArgument[datetime.Unit], error) {
	return nameArgument(args, 0, func(name string) (datetime.Unit, error) { return find(name, t) })
}

func prepareTruncateInZone(_ *Context, args []expr.Expr) (expr.Kernel, error) {
	zones, err := nameArgument(args, 2, datetime.ResolveZone)
	if err != nil {
		return nil, err
	}
	units, err := unitArgument(args, types.TimestampTZ, datetime.TruncationUnit)
	return func(f *expr.Frame) {
		units, zones, instants := units, zones, operandOf[int64](f, 1)
		fill(f, func(row int) (int64, error) {
			zone, err := zones.at(f, row)
			if err != nil {
				return 0, err
			}
			unit, err := units.at(f, row)
			if err != nil {
				return 0, err
			}
			return datetime.Truncate(unit, instants.at(row), zone)
		})
	}, err
}

type extractor[V datum] func(datetime.Unit, V) datetime.Quantity

// defineExtraction registers extract, which returns a numeric, and date_part, which returns a float.
func defineExtraction[V datum](t types.Type, extractorFor func(*Context) extractor[V]) {
	definePrepared("extract", takes(types.Text, t), types.Numeric, func(c *Context, args []expr.Expr) (expr.Kernel, error) {
		extract := extractorFor(c)
		units, err := unitArgument(args, t, datetime.ExtractionUnit)
		return appendNamed(units, func(dst []byte, unit datetime.Unit, value V) ([]byte, error) {
			return appendQuantity(dst, extract(unit, value))
		}), err
	})
	as := t
	if t == types.Date {
		// date_part takes a date for its midnight, so it has a timestamp's units.
		as = types.Timestamp
	}
	definePrepared("date_part", takes(types.Text, t), types.Float8, func(c *Context, args []expr.Expr) (expr.Kernel, error) {
		extract := extractorFor(c)
		units, err := unitArgument(args, as, datetime.ExtractionUnit)
		return mapNamed(units, func(unit datetime.Unit, value V) (float64, error) {
			if x := extract(unit, value).Float; !math.IsNaN(x) {
				return x, nil
			}
			return 0, errNull
		}), err
	})
}

// appendQuantity gives a numeric the scale of its fraction: 3 for milliseconds and 6 for seconds.
func appendQuantity(dst []byte, q datetime.Quantity) ([]byte, error) {
	scale := datetime.MaxPrecision
	switch {
	case q.Per == 1:
		return strconv.AppendInt(dst, q.Whole, 10), nil
	case math.IsNaN(q.Float):
		return nil, errNull
	case math.IsInf(q.Float, 1):
		return append(dst, "Infinity"...), nil
	case math.IsInf(q.Float, -1):
		return append(dst, "-Infinity"...), nil
	case q.Per == datetime.Millisecond:
		scale = 3
	}
	// The sum may wrap on its way, but not once it is known to fit.
	if q.Per != datetime.Day && math.Abs(q.Float)*float64(q.Per) < 9e18 {
		return decimal.AppendScaled(dst, q.Whole*q.Per+q.Part, scale), nil
	}
	var buffers [4][48]byte
	integer := func(buffer int, n int64) []byte { return strconv.AppendInt(buffers[buffer][:0], n, 10) }
	if q.Per != datetime.Day {
		return decimal.Add(dst, integer(0, q.Whole+q.Part/q.Per), decimal.AppendScaled(buffers[1][:0], q.Part%q.Per, scale))
	}
	fraction, err := decimal.Div(buffers[0][:0], integer(1, q.Part), integer(2, q.Per))
	if err != nil {
		return nil, err
	}
	return decimal.Add(dst, integer(3, q.Whole), fraction)
}
