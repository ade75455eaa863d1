package datetime

import "math"

// exact does integer arithmetic and remembers whether any step overflowed.
type exact struct{ overflowed bool }

func (e *exact) add(a, b int64) int64 {
	sum := a + b
	if (sum < a) != (b < 0) {
		e.overflowed = true
	}
	return sum
}

func (e *exact) sub(a, b int64) int64 {
	difference := a - b
	if (difference > a) != (b < 0) {
		e.overflowed = true
	}
	return difference
}

// scale multiplies by a positive unit.
func (e *exact) scale(n, unit int64) int64 {
	if n > math.MaxInt64/unit || n < math.MinInt64/unit {
		e.overflowed = true
	}
	return n * unit
}

func (e *exact) narrow(n int64) int32 {
	if n != int64(int32(n)) {
		e.overflowed = true
	}
	return int32(n)
}

// whole drops the fraction of x.
func (e *exact) whole(x float64) int64 {
	if x >= math.MinInt64 && x < math.MaxInt64 {
		return int64(x)
	}
	e.overflowed = true
	return 0
}

// interval assembles a result, or reports that it or a step towards it overflowed.
func (e *exact) interval(months, days, micros int64) (Interval, error) {
	result := Interval{e.narrow(months), e.narrow(days), micros}
	if e.overflowed {
		return Interval{}, ErrIntervalRange
	}
	return result, nil
}
