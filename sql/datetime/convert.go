package datetime

import (
	"time"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

var errDateForTimestamp = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")

// round keeps precision digits after the second. Halves go away from zero.
func (e *exact) round(micros int64, precision int) int64 {
	if precision >= MaxPrecision {
		return micros
	}
	unit := powersOfTen[MaxPrecision-precision]
	if micros < 0 {
		return e.sub(micros, unit/2) / unit * unit
	}
	return e.add(micros, unit/2) / unit * unit
}

// RoundTime keeps precision digits after the second.
func RoundTime(clock int64, precision int) int64 { return new(exact).round(clock, precision) }

// RoundTimestamp keeps precision digits after the second. Halves go away from PostgresEpoch.
func RoundTimestamp(timestamp int64, precision int) (int64, error) {
	if !IsFinite(timestamp) {
		return timestamp, nil
	}
	return checked(new(exact).round(timestamp-PostgresEpoch*Day, precision) + PostgresEpoch*Day)
}

// Midnight returns the instant at which a date starts in zone. In UTC that is also its wall.
func Midnight(date int64, zone *time.Location) (int64, error) {
	if !IsFinite(date) {
		return date, nil
	}
	if date >= MinDate && date < EndTimestamp/Day {
		if instant := instantAt(date*Day, zone); ValidTimestamp(instant) {
			return instant, nil
		}
	}
	return 0, errDateForTimestamp
}

// DateOf returns the date in zone at an instant. For a wall, the zone is UTC.
func DateOf(instant int64, zone *time.Location) int64 {
	if !IsFinite(instant) {
		return instant
	}
	return floorDiv(wallAt(instant, zone), Day)
}

// TimeOf returns the time of day in zone at a finite instant. For a wall, the zone is UTC.
func TimeOf(instant int64, zone *time.Location) int64 { return floorMod(wallAt(instant, zone), Day) }

// ToWall returns what clocks in zone show at an instant.
func ToWall(instant int64, zone *time.Location) (int64, error) {
	if !IsFinite(instant) {
		return instant, nil
	}
	return checked(wallAt(instant, zone))
}

// ToInstant returns when clocks in zone show wall. A time that they skip takes the offset from
// before the change, and one that they repeat takes the offset from after it.
func ToInstant(wall int64, zone *time.Location) (int64, error) {
	if !IsFinite(wall) {
		return wall, nil
	}
	return checked(instantAt(wall, zone))
}

func wallAt(instant int64, zone *time.Location) int64 {
	return instant + offsetAt(instant, zone)*Second
}

// offsetAt returns the seconds by which zone is ahead of UTC.
func offsetAt(instant int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return 0
	}
	_, offset := time.UnixMicro(instant).In(zone).Zone()
	return int64(offset)
}

// instantAt relies on changes of offset being more than two days apart.
func instantAt(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	seconds := floorDiv(wall, Second)
	earlier := time.Unix(seconds-secondsPerDay, 0).In(zone)
	_, offset := earlier.Zone()
	if _, change := earlier.ZoneBounds(); !change.IsZero() {
		if _, next := change.Zone(); seconds-int64(next) >= change.Unix() {
			offset = next
		}
	}
	return wall - int64(offset)*Second
}

// instantOn is instantAt for a date that may be far out of range. The clock is about a day at most.
func instantOn(date, clock int64, zone *time.Location) (int64, error) {
	if date < MinDate-1 || date > EndTimestamp/Day {
		return 0, ErrTimestampRange
	}
	return checked(instantAt(date*Day+clock, zone))
}
