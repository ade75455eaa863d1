package functions

import (
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	commute := func(symbol string, left, right, result types.Type, kernel expr.Kernel) {
		define(symbol, takes(left, right), result, kernel)
		define(symbol, takes(right, left), result, flipOperands(kernel))
	}

	commute("+", types.Date, types.Int4, types.Date, map2(datetime.AddDays))
	commute("+", types.Date, types.Time, types.Timestamp, map2(datetime.Combine))
	define("-", takes(types.Date, types.Int4), types.Date,
		map2(func(date, days int64) (int64, error) { return datetime.AddDays(date, -days) }))
	define("-", takes(types.Date, types.Date), types.Int4, map2(datetime.DaysBetween))
	commute("+", types.Date, types.Interval, types.Timestamp, shiftDates(datetime.Add))
	define("-", takes(types.Date, types.Interval), types.Timestamp, shiftDates(datetime.Sub))

	commute("+", types.Time, types.Interval, types.Time, shiftTimes(1))
	define("-", takes(types.Time, types.Interval), types.Time, shiftTimes(-1))
	define("-", takes(types.Time, types.Time), types.Interval, append2(func(dst []byte, a, b int64) ([]byte, error) {
		return datetime.Interval{Micros: a - b}.Append(dst), nil
	}))

	for _, t := range timestampTypes {
		definePrepared("+", takes(t, types.Interval), t, func(c *Context, args []expr.Expr) (expr.Kernel, error) {
			return shiftTimestamps(datetime.Add, 1, args[1], c.zoneOf(t)), nil
		})
		definePrepared("+", takes(types.Interval, t), t, func(c *Context, args []expr.Expr) (expr.Kernel, error) {
			return flipOperands(shiftTimestamps(datetime.Add, 1, args[0], c.zoneOf(t))), nil
		})
		definePrepared("-", takes(t, types.Interval), t, func(c *Context, args []expr.Expr) (expr.Kernel, error) {
			return shiftTimestamps(datetime.Sub, -1, args[1], c.zoneOf(t)), nil
		})
		define("-", takes(t, t), types.Interval, append2(func(dst []byte, a, b int64) ([]byte, error) {
			return intoInterval(dst)(datetime.Between(a, b))
		}))
	}

	define("+", takes(types.Interval, types.Interval), types.Interval, combineIntervals(datetime.Interval.Add))
	define("-", takes(types.Interval, types.Interval), types.Interval, combineIntervals(datetime.Interval.Sub))
	define("-", takes(types.Interval), types.Interval, mapIntervals(datetime.Interval.Negate))
	commute("*", types.Interval, types.Float8, types.Interval, scaleIntervals(datetime.Interval.Mul))
	define("/", takes(types.Interval, types.Float8), types.Interval, scaleIntervals(datetime.Interval.Div))
}

// timestampShift is datetime.Add or datetime.Sub.
type timestampShift func(int64, datetime.Interval, *time.Location) (int64, error)

// shiftTimestamps takes the direction of shift as a sign.
func shiftTimestamps(shift timestampShift, sign int64, by expr.Expr, zone *time.Location) expr.Kernel {
	general := func(f *expr.Frame) {
		timestamps, intervals := operandOf[int64](f, 0), intervalsOf(f, 1)
		fill(f, func(row int) (int64, error) { return shift(timestamps.at(row), intervals.at(row), zone) })
	}
	constant := expr.ValueOf(by)
	if constant == nil {
		return general
	}
	interval := datetime.IntervalOf(constant.Bytes(0))
	micros, isFixed := interval.Fixed()
	const longest = 1000 * 365 * datetime.Day
	if !isFixed || interval.Days != 0 && zone != time.UTC || micros > longest || micros < -longest ||
		interval.Micros > longest || interval.Micros < -longest {
		return general
	}
	// From this far inside the range, neither the days nor the sum can lead out of it.
	const (
		low  = datetime.MinTimestamp + 2*longest
		span = uint64(datetime.EndTimestamp-2*longest) + uint64(-low)
	)
	step := sign * micros
	return func(f *expr.Frame) {
		timestamps := f.Args[0].Ints
		if len(timestamps) != f.Len {
			general(f)
			return
		}
		out := results[int64](f)[:len(timestamps)]
		for row, timestamp := range timestamps {
			if out[row] = timestamp + step; uint64(timestamp-low) >= span {
				var err error
				if out[row], err = shift(timestamp, interval, zone); err != nil {
					f.Fail(row, err)
				}
			}
		}
	}
}

func shiftDates(shift timestampShift) expr.Kernel {
	return func(f *expr.Frame) {
		dates, intervals := operandOf[int64](f, 0), intervalsOf(f, 1)
		fill(f, func(row int) (int64, error) {
			midnight, err := datetime.Midnight(dates.at(row), time.UTC)
			if err != nil {
				return 0, err
			}
			return shift(midnight, intervals.at(row), time.UTC)
		})
	}
}

func shiftTimes(sign int64) expr.Kernel {
	return map2(func(clock int64, by []byte) (int64, error) {
		return datetime.AddToTime(clock, sign*(datetime.IntervalOf(by).Micros%datetime.Day)), nil
	})
}

func mapIntervals(compute func(datetime.Interval) (datetime.Interval, error)) expr.Kernel {
	return append1(func(dst, a []byte) ([]byte, error) { return intoInterval(dst)(compute(datetime.IntervalOf(a))) })
}

func combineIntervals(compute func(a, b datetime.Interval) (datetime.Interval, error)) expr.Kernel {
	return append2(func(dst, a, b []byte) ([]byte, error) {
		return intoInterval(dst)(compute(datetime.IntervalOf(a), datetime.IntervalOf(b)))
	})
}

func scaleIntervals(compute func(datetime.Interval, float64) (datetime.Interval, error)) expr.Kernel {
	return append2(func(dst, a []byte, factor float64) ([]byte, error) {
		return intoInterval(dst)(compute(datetime.IntervalOf(a), factor))
	})
}
