package datetime

import (
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// TruncationUnit finds a unit to which values of t can be truncated.
func TruncationUnit(name string, t types.Type) (Unit, error) {
	switch unit := unitsByName[significant(strings.ToLower(name))]; {
	case unit == unitNone || unit >= UnitEpoch:
		return unitNone, errUnknownUnit(name, t)
	case unit > UnitMillennium || unit == UnitWeek && t == types.Interval:
		return unitNone, errUnsupportedUnit(name, t)
	default:
		return unit, nil
	}
}

func errUnknownUnit(name string, t types.Type) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "unit %s not recognized for type %s", Quote(strings.ToLower(name)), t)
}

func errUnsupportedUnit(name string, t types.Type) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "unit %s not supported for type %s", Quote(strings.ToLower(name)), t)
}

// Truncate returns the start of the unit that holds an instant in zone. Units below a day keep
// the instant's offset, so a repeated hour stays two hours. For a wall, the zone is UTC.
func Truncate(unit Unit, instant int64, zone *time.Location) (int64, error) {
	if !IsFinite(instant) {
		return instant, nil
	}
	wall := wallAt(instant, zone)
	if unit < UnitDay {
		return checked(instant - floorMod(wall, unitLengths[unit].micros))
	}
	return instantOn(truncateDate(unit, floorDiv(wall, Day)), 0, zone)
}

func truncateDate(unit Unit, date int64) int64 {
	switch unit {
	case UnitDay:
		return date
	case UnitWeek:
		return date + 1 - isoWeekday(date)
	}
	c := civilOf(date)
	months := c.year*monthsPerYear + c.month - 1
	if unit >= UnitCentury {
		// Centuries and millennia start in years that end in 1.
		months -= floorMod(months-monthsPerYear, unitLengths[unit].months)
	} else {
		months -= floorMod(months, unitLengths[unit].months)
	}
	year, month := floorDivMod(months, monthsPerYear)
	return civil{year, month + 1, 1}.date()
}

// Truncate drops what is smaller than a TruncationUnit.
func (i Interval) Truncate(unit Unit) Interval {
	switch length := unitLengths[unit]; {
	case length.months != 0:
		return Interval{Months: i.Months - i.Months%int32(length.months)}
	case length.days != 0:
		i.Micros = 0
	default:
		i.Micros -= i.Micros % length.micros
	}
	return i
}
