package functions

import (
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	// inZone registers a cast that follows the session's zone if zoned is timestamptz.
	inZone := func(from, to, zoned types.Type, convert func(int64, *time.Location) (int64, error)) {
		registerCast(from, to, func(c *Context, _, _ types.Type) expr.Kernel {
			zone := c.zoneOf(zoned)
			if zone == time.UTC && from.IsTimestamp() && to.IsTimestamp() {
				return relabel
			}
			return map1(func(value int64) (int64, error) { return convert(value, zone) })
		})
	}
	inZone(types.Timestamp, types.TimestampTZ, types.TimestampTZ, datetime.ToInstant)
	inZone(types.TimestampTZ, types.Timestamp, types.TimestampTZ, datetime.ToWall)
	for _, t := range timestampTypes {
		inZone(types.Date, t, t, datetime.Midnight)
		inZone(t, types.Date, t, func(instant int64, zone *time.Location) (int64, error) {
			return datetime.DateOf(instant, zone), nil
		})
		inZone(t, types.Time, t, func(instant int64, zone *time.Location) (int64, error) {
			if !datetime.IsFinite(instant) {
				return 0, errNull
			}
			return datetime.TimeOf(instant, zone), nil
		})
		registerCast(t, t, func(_ *Context, _, to types.Type) expr.Kernel {
			return map1(func(timestamp int64) (int64, error) { return datetime.RoundTimestamp(timestamp, int(to.Precision)) })
		})
	}
	registerCast(types.Time, types.Time, func(_ *Context, _, to types.Type) expr.Kernel {
		return map1(func(clock int64) (int64, error) { return datetime.RoundTime(clock, int(to.Precision)), nil })
	})
	defineCast(types.Time, types.Interval, append1(func(dst []byte, clock int64) ([]byte, error) {
		return datetime.Interval{Micros: clock}.Append(dst), nil
	}))
	defineCast(types.Interval, types.Time, map1(func(interval []byte) (int64, error) {
		return datetime.AddToTime(0, datetime.IntervalOf(interval).Micros), nil
	}))

	defineAtTimeZone(types.Timestamp, types.TimestampTZ, datetime.ToInstant, datetime.Sub)
	defineAtTimeZone(types.TimestampTZ, types.Timestamp, datetime.ToWall, datetime.Add)
	// These would return a time with a zone.
	lack("timezone", types.Text, types.Time)
	lack("timezone", types.Interval, types.Time)
}

// defineAtTimeZone takes the conversion for a named zone, and the shift for an offset.
func defineAtTimeZone(from, to types.Type, convert func(int64, *time.Location) (int64, error), shift timestampShift) {
	definePrepared("timezone", takes(types.Text, from), to, func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
		zones, err := nameArgument(args, 0, datetime.ResolveZone)
		return mapNamed(zones, func(zone *time.Location, timestamp int64) (int64, error) { return convert(timestamp, zone) }), err
	})
	define("timezone", takes(types.Interval, from), to, map2(func(zone []byte, timestamp int64) (int64, error) {
		offset, err := datetime.IntervalOf(zone).ZoneOffset()
		if err != nil && datetime.IsFinite(timestamp) {
			return 0, err
		}
		return shift(timestamp, datetime.Interval{Micros: offset}, time.UTC)
	}))
}
