package datetime

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Interval keeps months, days and time apart, because their lengths depend on where it is added.
type Interval struct {
	Months, Days int32
	Micros       int64
}

// IntervalSize is the length of an Interval in a vector. The layout is PostgreSQL's binary format.
const IntervalSize = 16

var errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

// IntervalOf decodes what Append wrote. The slot of a NULL may be empty, and then reads as zero.
func IntervalOf(data []byte) Interval {
	if len(data) < IntervalSize {
		return Interval{}
	}
	return Interval{
		Micros: int64(binary.BigEndian.Uint64(data)),
		Days:   int32(binary.BigEndian.Uint32(data[8:])),
		Months: int32(binary.BigEndian.Uint32(data[12:])),
	}
}

// Append encodes the interval as a vector holds it.
func (i Interval) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(i.Micros))
	dst = binary.BigEndian.AppendUint32(dst, uint32(i.Days))
	return binary.BigEndian.AppendUint32(dst, uint32(i.Months))
}

// AppendKey appends 16 bytes that sort, and are equal, as Compare says.
func (i Interval) AppendKey(dst []byte) []byte {
	days, micros := i.span()
	dst = binary.BigEndian.AppendUint64(dst, uint64(days)^1<<63)
	return binary.BigEndian.AppendUint64(dst, uint64(micros))
}

// Compare orders by length, with months of 30 days and days of 24 hours.
func (i Interval) Compare(other Interval) int {
	days, micros := i.span()
	otherDays, otherMicros := other.span()
	return cmp.Or(cmp.Compare(days, otherDays), cmp.Compare(micros, otherMicros))
}

// span returns the length as whole days and a remainder that is not negative.
func (i Interval) span() (days, micros int64) {
	days, micros = floorDivMod(i.Micros, Day)
	return days + int64(i.Days) + daysPerMonth*int64(i.Months), micros
}

// Fixed returns the length in microseconds, with days of 24 hours. It reports false if the
// interval has months or is too long.
func (i Interval) Fixed() (micros int64, ok bool) {
	var e exact
	micros = e.add(e.scale(int64(i.Days), Day), i.Micros)
	return micros, i.Months == 0 && !e.overflowed
}

// Add adds field by field.
func (i Interval) Add(other Interval) (Interval, error) {
	var e exact
	return e.interval(int64(i.Months)+int64(other.Months), int64(i.Days)+int64(other.Days), e.add(i.Micros, other.Micros))
}

// Sub subtracts field by field.
func (i Interval) Sub(other Interval) (Interval, error) {
	var e exact
	return e.interval(int64(i.Months)-int64(other.Months), int64(i.Days)-int64(other.Days), e.sub(i.Micros, other.Micros))
}

// Negate changes the sign of each field.
func (i Interval) Negate() (Interval, error) { return Interval{}.Sub(i) }

// Mul multiplies each field. Fractions of months become days, and those of days become time.
func (i Interval) Mul(factor float64) (Interval, error) {
	return spill(float64(float64(i.Months)*factor), float64(float64(i.Days)*factor), float64(float64(i.Micros)*factor))
}

// Div divides each field, and passes fractions down as Mul does.
func (i Interval) Div(divisor float64) (Interval, error) {
	if divisor == 0 {
		return Interval{}, errDivisionByZero
	}
	return spill(float64(i.Months)/divisor, float64(i.Days)/divisor, float64(i.Micros)/divisor)
}

// spill makes an interval of fractional fields. Each fraction is rounded to six places on its way
// down, so that a third of three months is a month. The conversions of products forbid fused
// multiply-adds, whose results would differ between processors.
func spill(months, days, micros float64) (Interval, error) {
	round := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	var e exact
	wholeMonths, wholeDays := e.whole(months), int64(e.narrow(e.whole(days)))
	extraDays := round((months - float64(wholeMonths)) * daysPerMonth)
	seconds := round((days - float64(wholeDays) + extraDays - math.Trunc(extraDays)) * float64(secondsPerDay))
	carry := math.Trunc(seconds / float64(secondsPerDay))
	seconds -= float64(carry * float64(secondsPerDay))
	return e.interval(wholeMonths, wholeDays+e.whole(carry)+e.whole(extraDays),
		e.whole(math.RoundToEven(micros+float64(seconds*1e6))))
}

// Round keeps precision digits after the second.
func (i Interval) Round(precision int) (Interval, error) {
	var e exact
	return e.interval(int64(i.Months), int64(i.Days), e.round(i.Micros, precision))
}

// JustifyHours turns each 24 hours into a day, and gives days and time one sign.
func (i Interval) JustifyHours() (Interval, error) {
	var e exact
	days, micros := alignSigns(int64(e.narrow(int64(i.Days)+i.Micros/Day)), i.Micros%Day, Day)
	return e.interval(int64(i.Months), days, micros)
}

// JustifyDays turns each 30 days into a month, and gives months and days one sign.
func (i Interval) JustifyDays() (Interval, error) {
	var e exact
	months := int64(e.narrow(int64(i.Months) + int64(i.Days/daysPerMonth)))
	months, days := alignSigns(months, int64(i.Days%daysPerMonth), daysPerMonth)
	return e.interval(months, days, i.Micros)
}

// Justify carries hours into days and days into months, and gives all fields one sign.
func (i Interval) Justify() (Interval, error) {
	var e exact
	days, micros := i.span()
	days, micros = alignSigns(days, micros, Day)
	return e.interval(days/daysPerMonth, days%daysPerMonth, micros)
}

// alignSigns borrows one large unit, worth ratio small ones, if the two counts differ in sign.
func alignSigns(large, small, ratio int64) (int64, int64) {
	switch {
	case large > 0 && small < 0:
		return large - 1, small + ratio
	case large < 0 && small > 0:
		return large + 1, small - ratio
	}
	return large, small
}
