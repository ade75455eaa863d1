package analytic

import "math"

// Reach says which rows a row's results may depend on. It errs on the far side, and so that a later
// row never looks less far ahead, or further behind. One goroutine uses it at a time.
type Reach struct {
	window        *Window
	behind, ahead extent
	// Running says that results depend, through the carry, on all the rows beyond Behind as well.
	Running bool
}

// extent is how far a row looks in one direction: the furthest that any of the fields allows.
type extent struct {
	// groups is 0 for the row's peers, and -1 for none.
	rows, groups int64
	rulers       []ruler
}

const unbounded = math.MaxInt64

// NewReach returns the reach of all the calls together.
func (w *Window) NewReach() *Reach {
	r := &Reach{window: w, behind: extent{groups: -1}, ahead: extent{groups: -1}, Running: len(w.Carry()) > 0}
	for _, call := range w.Calls {
		call.Func.extend(r, call)
	}
	return r
}

// Behind reports whether a row may look at an earlier one. Every row looks at itself.
func (r *Reach) Behind(row, earlier Place) bool { return r.covers(&r.behind, -1, row, earlier) }

// Ahead reports whether a row may look at a later one.
func (r *Reach) Ahead(row, later Place) bool { return r.covers(&r.ahead, 1, row, later) }

func (r *Reach) covers(e *extent, sign int, from, to Place) bool {
	if int64(sign)*(to.position-from.position) <= e.rows || int64(sign)*(to.group-from.group) <= e.groups {
		return true
	}
	for _, ruler := range e.rulers {
		column, outward := r.window.Order[0].Column, sign*r.window.direction()
		a, b := from.Columns[column], to.Columns[column]
		if a.IsNull(from.Row) || b.IsNull(to.Row) {
			break
		}
		if ruler.aim(a, from.Row, outward, outward); outward*ruler.compare(b, to.Row) <= 0 {
			return true
		}
	}
	return false
}

func (r *Reach) addWholePartition() { r.behind.rows, r.ahead.rows = unbounded, unbounded }

// addFrame adds a call's frame. A carry stands in for the rows from an unbounded start.
func (r *Reach) addFrame(call Call) {
	f := call.Frame
	if f.mode != Rows {
		r.behind.groups, r.ahead.groups = max(r.behind.groups, 0), max(r.ahead.groups, 0)
	}
	for _, bound := range []Bound{f.start, f.end} {
		switch bound.Kind {
		case UnboundedPreceding:
			if len(call.Func.carry(call)) == 0 {
				r.behind.rows = unbounded
			}
		case Preceding:
			r.addOffset(&r.behind, f, bound)
		case Following:
			r.addOffset(&r.ahead, f, bound)
		case UnboundedFollowing:
			r.ahead.rows = unbounded
		}
	}
}

func (r *Reach) addOffset(e *extent, f Frame, bound Bound) {
	switch f.mode {
	case Rows:
		e.rows = max(e.rows, bound.Offset.Ints[0])
	case Groups:
		e.groups = max(e.groups, bound.Offset.Ints[0])
	default:
		ruler := newRuler(r.window.Columns[r.window.Order[0].Column], bound.Offset, f.zone)
		if times, ok := ruler.(*timeRuler); ok {
			ruler = times.steady()
		}
		e.rulers = append(e.rulers, ruler)
	}
}

// running reports whether a frame grows from the partition's start, a row at a time or faster.
func (f Frame) running() bool {
	return f.start.Kind == UnboundedPreceding && f.end.Kind != UnboundedFollowing
}
