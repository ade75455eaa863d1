package datetime

import "strings"

// Unit is a field of a date, time or interval.
type Unit uint8

// The units. Those up to UnitMillennium are lengths of time, from the shortest.
const (
	unitNone Unit = iota
	UnitMicrosecond
	UnitMillisecond
	UnitSecond
	UnitMinute
	UnitHour
	UnitDay
	UnitWeek
	UnitMonth
	UnitQuarter
	UnitYear
	UnitDecade
	UnitCentury
	UnitMillennium
	UnitTimezone
	UnitTimezoneHour
	UnitTimezoneMinute
	UnitEpoch
	UnitDayOfWeek
	UnitISODayOfWeek
	UnitDayOfYear
	UnitISOYear
	UnitJulian
)

// unitSpellings gives each unit's name first.
var unitSpellings = [...]string{
	UnitMicrosecond: "microseconds us usec usecs usecond useconds",
	UnitMillisecond: "milliseconds ms msec msecs msecond mseconds",
	UnitSecond:      "second s sec secs seconds",
	UnitMinute:      "minute m min mins minutes",
	UnitHour:        "hour h hr hrs hours",
	UnitDay:         "day d days",
	UnitWeek:        "week w weeks",
	UnitMonth:       "month mon mons months",
	UnitQuarter:     "quarter qtr",
	UnitYear:        "year y yr yrs years",
	UnitDecade:      "decade dec decs decades",
	UnitCentury:     "century c cent centuries",
	UnitMillennium:  "millennium mil mils millennia",

	UnitTimezone: "timezone", UnitTimezoneHour: "timezone_hour", UnitTimezoneMinute: "timezone_minute",
	UnitEpoch: "epoch", UnitDayOfWeek: "dow", UnitISODayOfWeek: "isodow", UnitDayOfYear: "doy",
	UnitISOYear: "isoyear", UnitJulian: "julian j jd",
}

// significant returns as much of a unit's name as PostgreSQL compares.
func significant(name string) string { return name[:min(len(name), 10)] }

var unitsByName = func() map[string]Unit {
	units := map[string]Unit{}
	for unit, spellings := range unitSpellings {
		for name := range strings.FieldsSeq(spellings) {
			units[significant(name)] = Unit(unit)
		}
	}
	return units
}()

// String returns the unit's name.
func (u Unit) String() string {
	name, _, _ := strings.Cut(unitSpellings[u], " ")
	return name
}

// unitLengths gives each length of time in the one field of an interval that counts it.
var unitLengths = [...]struct{ micros, days, months int64 }{
	UnitMicrosecond: {micros: 1}, UnitMillisecond: {micros: Millisecond}, UnitSecond: {micros: Second},
	UnitMinute: {micros: Minute}, UnitHour: {micros: Hour},
	UnitDay: {days: 1}, UnitWeek: {days: daysPerWeek},
	UnitMonth: {months: 1}, UnitQuarter: {months: 3}, UnitYear: {months: 12},
	UnitDecade: {months: 120}, UnitCentury: {months: 1200}, UnitMillennium: {months: 12000},
}
