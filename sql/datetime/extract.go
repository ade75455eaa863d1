package datetime

import (
	"math"
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/types"
)

// Quantity is an extracted field: exactly Whole + Part/Per, and as a float.
type Quantity struct {
	Whole, Part int64
	// Per is 1, Millisecond, Second or Day. It is 0 for a field of an infinity, where Float is
	// that infinity, or NaN if the field has no limit.
	Per   int64
	Float float64
}

func count(n int64) Quantity { return Quantity{Whole: n, Per: 1, Float: float64(n)} }

func ratio(whole, part, per int64) Quantity {
	return Quantity{whole, part, per, float64(whole) + float64(part)/float64(per)}
}

// ExtractionUnit finds a unit that values of t have.
func ExtractionUnit(name string, t types.Type) (Unit, error) {
	unit := unitsByName[significant(strings.ToLower(name))]
	ofClock, ofZone := unit < UnitDay, unit > UnitMillennium && unit < UnitEpoch
	var supported bool
	switch t.Kind {
	case types.KindDate:
		supported = !ofClock && !ofZone
	case types.KindTime:
		supported = ofClock || unit == UnitEpoch
	case types.KindInterval:
		supported = unit <= UnitEpoch && !ofZone && unit != UnitWeek
	default:
		supported = !ofZone || t.Kind == types.KindTimestampTZ
	}
	switch {
	case unit == unitNone:
		return unitNone, errUnknownUnit(name, t)
	case !supported:
		return unitNone, errUnsupportedUnit(name, t)
	}
	return unit, nil
}

// ExtractDate returns a date's ExtractionUnit, or 0 for a unit of the clock.
func ExtractDate(unit Unit, date int64) Quantity {
	if !IsFinite(date) {
		return extractInfinite(unit, date)
	}
	if unit < UnitDay {
		return count(0)
	}
	return count(dateField(unit, date))
}

// ExtractTime returns a time's ExtractionUnit.
func ExtractTime(unit Unit, clock int64) Quantity {
	switch unit {
	case UnitMicrosecond:
		return count(clock % Minute)
	case UnitMillisecond:
		return ratio(clock%Minute/Second*1000, clock%Second, Millisecond)
	case UnitSecond:
		return ratio(clock%Minute/Second, clock%Second, Second)
	case UnitMinute:
		return count(clock % Hour / Minute)
	case UnitHour:
		return count(clock / Hour)
	}
	return ratio(0, clock, Second)
}

// Extract returns an instant's ExtractionUnit in zone. For a wall, the zone is UTC.
func Extract(unit Unit, instant int64, zone *time.Location) Quantity {
	if !IsFinite(instant) {
		return extractInfinite(unit, instant)
	}
	if unit == UnitEpoch {
		return ratio(0, instant, Second)
	}
	offset := offsetAt(instant, zone)
	date, clock := floorDivMod(instant+offset*Second, Day)
	switch {
	case unit < UnitDay:
		return ExtractTime(unit, clock)
	case unit == UnitTimezone:
		return count(offset)
	case unit == UnitTimezoneHour:
		return count(offset / 3600)
	case unit == UnitTimezoneMinute:
		return count(offset / 60 % 60)
	case unit == UnitJulian:
		seconds := ratio(clock/Second, clock%Second, Second).Float
		return Quantity{date - MinDate, clock, Day, float64(date-MinDate) + seconds/float64(secondsPerDay)}
	}
	return count(dateField(unit, date))
}

// Extract returns the interval's ExtractionUnit. In its epoch a year has 365.25 days.
func (i Interval) Extract(unit Unit) Quantity {
	years, months := int64(i.Months/monthsPerYear), int64(i.Months%monthsPerYear)
	switch {
	case unit < UnitDay:
		return ExtractTime(unit, i.Micros)
	case unit == UnitDay:
		return count(int64(i.Days))
	case unit == UnitMonth:
		return count(months)
	case unit == UnitQuarter:
		return count(months/3 + 1)
	case unit != UnitEpoch:
		return count(int64(i.Months) / unitLengths[unit].months)
	}
	epoch := ratio(0, i.Micros, Second)
	for _, seconds := range [...]int64{years * 1461 * secondsPerDay / 4, months * daysPerMonth * secondsPerDay, int64(i.Days) * secondsPerDay} {
		epoch.Whole, epoch.Float = epoch.Whole+seconds, epoch.Float+float64(seconds)
	}
	return epoch
}

func extractInfinite(unit Unit, infinity int64) Quantity {
	switch unit {
	case UnitYear, UnitDecade, UnitCentury, UnitMillennium, UnitEpoch, UnitISOYear, UnitJulian:
		return Quantity{Float: math.Copysign(math.Inf(1), float64(infinity))}
	}
	return Quantity{Float: math.NaN()}
}

func dateField(unit Unit, date int64) int64 {
	switch unit {
	case UnitEpoch:
		return date * secondsPerDay
	case UnitJulian:
		return date - MinDate
	case UnitDayOfWeek:
		return isoWeekday(date) % daysPerWeek
	case UnitISODayOfWeek:
		return isoWeekday(date)
	case UnitWeek:
		_, week := isoWeek(date)
		return week
	case UnitISOYear:
		year, _ := isoWeek(date)
		return skipZero(year)
	}
	switch c := civilOf(date); unit {
	case UnitDay:
		return c.day
	case UnitDayOfYear:
		return c.dayOfYear()
	case UnitMonth:
		return c.month
	case UnitQuarter:
		return (c.month + 2) / 3
	case UnitDecade:
		return floorDiv(c.year, 10)
	default:
		return skipZero(floorDiv(c.year-1, unitLengths[unit].months/monthsPerYear) + 1)
	}
}

// skipZero numbers years, centuries or millennia so that the one before 1 is -1.
func skipZero(n int64) int64 {
	if n <= 0 {
		return n - 1
	}
	return n
}
