package functions

import (
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func init() {
	params := takes(types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Float8, types.Text)
	names := []string{"year", "month", "mday", "hour", "min", "sec", "timezone"}
	register(overload{name: "make_date", params: params[:3], names: []string{"year", "month", "day"},
		result: types.Date, kernel: map3(datetime.MakeDate)})
	register(overload{name: "make_time", params: params[3:6], names: names[3:6], result: types.Time, kernel: map3(datetime.MakeTime)})
	for _, t := range timestampTypes {
		register(overload{name: "make_" + t.CatalogName(), params: params[:6], names: names[:6], result: t,
			prepare: func(c *Context, _ []expr.Expr) (expr.Kernel, error) {
				return makeTimestamps(namedArgument[*time.Location]{value: c.zoneOf(t), constant: true}), nil
			}})
	}
	register(overload{name: "make_timestamptz", params: params, names: names, result: types.TimestampTZ,
		prepare: func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
			zones, err := nameArgument(args, 6, datetime.InputZone)
			return makeTimestamps(zones), err
		}})
	zero := expr.NewConst(vector.OfInts(types.Int4, 0))
	register(overload{
		name: "make_interval", params: append(takes(types.Int4), params[:6]...), result: types.Interval, kernel: makeIntervals,
		names:    []string{"years", "months", "weeks", "days", "hours", "mins", "secs"},
		defaults: []expr.Expr{zero, zero, zero, zero, zero, zero, expr.NewConst(vector.OfFloats(types.Float8, 0))},
	})
	define("to_timestamp", takes(types.Float8), types.TimestampTZ, map1(datetime.FromUnix))

	for _, t := range timestampTypes {
		defineAge(t)
	}
	for _, t := range takes(types.Date, types.Timestamp, types.TimestampTZ) {
		define("isfinite", takes(t), types.Bool, map1(func(value int64) (int64, error) { return expr.Bit(datetime.IsFinite(value)), nil }))
	}
	define("isfinite", takes(types.Interval), types.Bool, map1(func([]byte) (int64, error) { return expr.Bit(true), nil }))
	define("justify_hours", takes(types.Interval), types.Interval, mapIntervals(datetime.Interval.JustifyHours))
	define("justify_days", takes(types.Interval), types.Interval, mapIntervals(datetime.Interval.JustifyDays))
	define("justify_interval", takes(types.Interval), types.Interval, mapIntervals(datetime.Interval.Justify))
}

// leadingIntegers returns the first n arguments.
func leadingIntegers(f *expr.Frame, n int) []operand[int64] {
	operands := make([]operand[int64], n)
	for i := range operands {
		operands[i] = operandOf[int64](f, i)
	}
	return operands
}

func makeTimestamps(zones namedArgument[*time.Location]) expr.Kernel {
	return func(f *expr.Frame) {
		zones, n, seconds := zones, leadingIntegers(f, 5), operandOf[float64](f, 5)
		fill(f, func(row int) (int64, error) {
			date, err := datetime.MakeDate(n[0].at(row), n[1].at(row), n[2].at(row))
			if err != nil {
				return 0, err
			}
			clock, err := datetime.MakeTime(n[3].at(row), n[4].at(row), seconds.at(row))
			if err != nil {
				return 0, err
			}
			wall, err := datetime.Combine(date, clock)
			if err != nil {
				return 0, err
			}
			zone, err := zones.at(f, row)
			if err != nil {
				return 0, err
			}
			return datetime.ToInstant(wall, zone)
		})
	}
}

func makeIntervals(f *expr.Frame) {
	n, seconds := leadingIntegers(f, 6), operandOf[float64](f, 6)
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		return intoInterval(dst)(datetime.MakeInterval(
			n[0].at(row), n[1].at(row), n[2].at(row), n[3].at(row), n[4].at(row), n[5].at(row), seconds.at(row)))
	})
}

// defineAge registers age(end, start), and age(start), which ends when today began.
func defineAge(t types.Type) {
	definePrepared("age", takes(t, t), types.Interval, func(c *Context, _ []expr.Expr) (expr.Kernel, error) {
		zone := c.zoneOf(t)
		return append2(func(dst []byte, end, start int64) ([]byte, error) {
			return intoInterval(dst)(datetime.Age(end, start, zone))
		}), nil
	})
	register(overload{name: "age", params: takes(t), result: types.Interval, readsClock: true,
		prepare: func(c *Context, _ []expr.Expr) (expr.Kernel, error) {
			zone := c.zoneOf(t)
			today, err := datetime.Midnight(datetime.DateOf(c.Now, c.Zone), zone)
			return append1(func(dst []byte, start int64) ([]byte, error) {
				return intoInterval(dst)(datetime.Age(today, start, zone))
			}), err
		}})
}
