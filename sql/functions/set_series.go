package functions

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func init() {
	for t, start := range map[types.Type]starter{types.Int4: integerSeries, types.Int8: integerSeries, types.Numeric: numericSeries} {
		defineSet("generate_series", takes(t, t), t, start)
		defineSet("generate_series", takes(t, t, t), t, start)
	}
	for _, t := range takes(types.Timestamp, types.TimestampTZ) {
		defineSet("generate_series", takes(t, t, types.Interval), t, timeSeries)
	}
}

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")

func integerSeries(_ *Context, args []*vector.Vector, row int) (expr.SetCursor, error) {
	step := int64(1)
	if len(args) > 2 {
		step = args[2].Ints[row]
	}
	if step == 0 {
		return nil, errZeroStep
	}
	return countFrom(args[0].Ints[row], args[1].Ints[row], step), nil
}

func countFrom(next, stop, step int64) expr.SetCursor {
	direction := cmp.Compare(step, 0)
	ended := cmp.Compare(next, stop) == direction
	return func(columns []*vector.Vector, limit int) (count int) {
		for ; count < limit && !ended; count++ {
			columns[0].AppendInt(next)
			overflows := cmp.Compare(next+step, next) != direction
			next += step
			ended = overflows || cmp.Compare(next, stop) == direction
		}
		return count
	}
}

func numericSeries(_ *Context, args []*vector.Vector, row int) (expr.SetCursor, error) {
	for i, arg := range args {
		if value := arg.Bytes(row); !decimal.IsFinite(value) {
			fault := "infinity"
			if decimal.IsNaN(value) {
				fault = "NaN"
			}
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be %s", [...]string{"start value", "stop value", "step size"}[i], fault)
		}
	}
	next, stop, step := slices.Clone(args[0].Bytes(row)), args[1].Bytes(row), []byte("1")
	if len(args) > 2 {
		step = args[2].Bytes(row)
	}
	direction := decimal.Compare(step, []byte("0"))
	if direction == 0 {
		return nil, errZeroStep
	}
	var spare []byte
	var overflow error
	return cursorOf(func(columns []*vector.Vector) bool {
		if overflow != nil || decimal.Compare(next, stop)*direction > 0 {
			return false
		}
		columns[0].AppendBytes(next)
		spare, overflow = decimal.Add(spare[:0], next, step)
		next, spare = spare, next
		return true
	}), nil
}

var errEndlessSeries = sqlerr.Unsupported("a series that never reaches its end").
	WithDetail("A bound is infinite, or the step's months, days and time do not all go one way.")

func timeSeries(c *Context, args []*vector.Vector, row int) (expr.SetCursor, error) {
	next, stop, step := args[0].Ints[row], args[1].Ints[row], datetime.IntervalOf(args[2].Bytes(row))
	zone, direction := c.zoneOf(args[0].Type), step.Compare(datetime.Interval{})
	switch {
	case direction == 0:
		return nil, errZeroStep
	case cmp.Compare(next, stop)*direction > 0:
		return noRows, nil
	case !datetime.IsFinite(next) || !datetime.IsFinite(stop) || mayStall(step, int64(direction)):
		return nil, errEndlessSeries
	}
	var overflow error
	return cursorOf(func(columns []*vector.Vector) bool {
		if overflow != nil || cmp.Compare(next, stop)*direction > 0 {
			return false
		}
		columns[0].AppendInt(next)
		next, overflow = datetime.Add(next, step, zone)
		return true
	}), nil
}

// mayStall reports whether the parts of a step that go against its direction can cancel the others, as
// in '1 month -29 days' during February.
func mayStall(step datetime.Interval, direction int64) bool {
	const shortestMonth, longestMonth, clockChange = 28, 31, float64(2 * time.Hour / time.Microsecond)
	months, days, micros := float64(direction*int64(step.Months)), float64(direction*int64(step.Days)), float64(direction)*float64(step.Micros)
	if months >= 0 && days >= 0 && micros >= 0 {
		return false
	}
	return (min(months*shortestMonth, months*longestMonth)+days)*float64(datetime.Day)+micros <= clockChange
}
