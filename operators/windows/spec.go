// Package windows does the arithmetic of tumbling and hopping windows.
package windows

import "math"

// MaxPerRow is the most windows that one row may fall in.
const MaxPerRow = 10_000

// Spec describes the windows [start, start+Size), whose starts are Offset plus a multiple of Slide.
// All three are microseconds, and Slide and Size are positive. A tumbling window has Slide == Size.
type Spec struct {
	Slide, Size, Offset int64
}

// LastStart returns the start of the last window that begins at or before t.
func (s Spec) LastStart(t int64) int64 {
	past := (t - s.Offset%s.Slide) % s.Slide
	if past < 0 {
		past += s.Slide
	}
	return t - past
}

// FirstStart returns the start of the first window that ends after t.
func (s Spec) FirstStart(t int64) int64 { return s.LastStart(t-s.Size) + s.Slide }

// PerRow returns the most windows that hold one instant.
func (s Spec) PerRow() int64 { return (s.Size-1)/s.Slide + 1 }

// InRange reports whether the windows around t can be computed. The infinities have none.
func (s Spec) InRange(t int64) bool {
	return t > math.MinInt64+s.Size+2*s.Slide && t < math.MaxInt64-s.Size-2*s.Slide
}
