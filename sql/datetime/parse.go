package datetime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The readers return these bare, and explain adds the type and the text.
var (
	errSyntax      = errors.New("bad syntax")
	errFieldRange  = errors.New("field out of range")
	errOffsetRange = errors.New("offset out of range")
	errValueRange  = errors.New("value out of range")
	errRelative    = errors.New("relative to the present")
)

// ParseDate reads a date. It checks, and then drops, any time and zone.
func ParseDate(text []byte) (int64, error) {
	if len(text) == isoDateLength {
		if date, ok := scanISODate(text); ok {
			return date, nil
		}
	}
	r, err := read(text, false)
	switch {
	case err != nil:
		return 0, explain(err, "date", text)
	case r.seen&partConstant != 0:
		return r.constant, nil
	case !ValidDate(r.date()):
		return 0, explain(errValueRange, "date", text)
	}
	return r.date(), nil
}

// ParseTime reads a time of day. It checks, and then drops, any date and zone.
func ParseTime(text []byte) (int64, error) {
	if len(text) >= isoClockLength {
		clock, ok := scanISOClock(text)
		micros, rest := int64(0), text[isoClockLength:]
		if len(rest) > 1 && rest[0] == '.' {
			micros, rest = scanISOFraction(rest)
		}
		if ok && len(rest) == 0 {
			return clock + micros, nil
		}
	}
	r, err := read(text, true)
	if err != nil {
		return 0, explain(err, "time", text)
	}
	return r.clock(), nil
}

// ParseTimestamp reads a timestamp without a zone. It checks, and then drops, any zone.
func ParseTimestamp(text []byte) (int64, error) {
	if wall, _, _, ok := scanISOTimestamp(text); ok {
		return wall, nil
	}
	return readTimestamp(text, types.Timestamp, time.UTC)
}

// ParseTimestampTZ reads an instant. The zone applies unless the text names its own.
func ParseTimestampTZ(text []byte, zone *time.Location) (int64, error) {
	wall, offset, zoned, ok := scanISOTimestamp(text)
	switch {
	case !ok:
		return readTimestamp(text, types.TimestampTZ, zone)
	case zoned || zone == time.UTC:
		return wall - offset, nil
	}
	return instantAt(wall, zone), nil
}

func readTimestamp(text []byte, t types.Type, zone *time.Location) (int64, error) {
	r, err := read(text, false)
	switch {
	case err != nil && t == types.Timestamp:
		return 0, explain(err, "timestamp", text)
	case err != nil:
		return 0, explain(err, t.String(), text)
	case r.seen&partConstant != 0:
		return r.constant, nil
	}
	clock := r.clock()
	if t == types.TimestampTZ && r.zone != nil {
		zone, clock = r.zone, clock-r.offset
	}
	instant, err := instantOn(r.date(), clock, zone)
	if err != nil {
		return 0, explain(errValueRange, "timestamp", text)
	}
	return instant, nil
}

// ParseDuration reads an option's value, such as '1 day', '200 ms' or '0', in the syntax of an interval.
func ParseDuration(text string) (time.Duration, error) {
	interval, err := ParseInterval([]byte(text))
	if err != nil {
		return 0, err
	}
	var e exact
	micros, fits := interval.Fixed()
	duration := time.Duration(e.scale(micros, int64(time.Microsecond)))
	switch {
	case interval.Months != 0:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "duration %s has months or years, whose length varies", Quote(text)).
			WithHint("Give it in days.")
	case interval.Compare(Interval{}) < 0:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "duration %s is negative", Quote(text))
	case !fits || e.overflowed:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "duration %s is longer than 292 years", Quote(text))
	}
	return duration, nil
}

func explain(err error, typeName string, text []byte) error {
	quoted := Quote(string(text))
	switch {
	case errors.Is(err, errSyntax):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid input syntax for type %s: %s", typeName, quoted)
	case errors.Is(err, errFieldRange) && typeName == "interval":
		return sqlerr.New(sqlerr.IntervalFieldOverflow, "interval field value out of range: %s", quoted)
	case errors.Is(err, errFieldRange):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: %s", quoted)
	case errors.Is(err, errOffsetRange):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, "time zone displacement out of range: %s", quoted)
	case errors.Is(err, errValueRange):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range: %s", typeName, quoted)
	case errors.Is(err, errRelative):
		return sqlerr.Unsupported("the relative %s %s", typeName, quoted).
			WithHint("Its value would depend on when it is read. In a query, use now() or current_date.")
	}
	return err
}

// Quote makes bad input fit to show in a message: in double quotes, valid UTF-8, and not too long.
func Quote(text string) string {
	const limit = 200
	if len(text) > limit {
		text = fmt.Sprintf("%s... (%d bytes)", text[:limit], len(text))
	}
	return `"` + strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", `\x00`), "\uFFFD") + `"`
}
