package functions

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	for _, t := range takes(types.Time, types.Timestamp, types.TimestampTZ) {
		for _, first := range takes(t, types.Interval) {
			for _, second := range takes(t, types.Interval) {
				register(overload{name: "overlaps", params: takes(t, first, t, second), result: types.Bool, readsNulls: true, prepare: prepareOverlaps})
			}
		}
	}
}

// prepareOverlaps replaces a period's length by its end.
func prepareOverlaps(c *Context, args []expr.Expr) (_ expr.Kernel, err error) {
	for end := 1; end < len(args) && err == nil; end += 2 {
		if args[end].Type().Kind == types.KindInterval {
			args[end], err = c.Operator("+", args[end-1], args[end])
		}
	}
	return func(f *expr.Frame) {
		fill(f, func(row int) (int64, error) { return periodAt(f, 0, row).overlaps(periodAt(f, 2, row)) })
	}, err
}

// period is two points in order. If only one is known, that is the start.
type period struct {
	start, end int64
	known      int
}

func periodAt(f *expr.Frame, first, row int) (p period) {
	for _, arg := range f.Args[first : first+2] {
		if isNullAt(arg, row) {
			continue
		}
		point := arg.Ints[row&expr.Mask(arg.Len())]
		if p.known++; p.known == 1 {
			p.start, p.end = point, point
		}
		p.start, p.end = min(p.start, point), max(p.end, point)
	}
	return p
}

func (p period) overlaps(other period) (int64, error) {
	if other.start < p.start {
		p, other = other, p
	}
	switch {
	case p.known == 0 || other.known == 0:
		return 0, errNull
	case p.start < other.start && other.start < p.end:
		return 1, nil
	case p.known < 2 || other.known < 2:
		return 0, errNull
	}
	return expr.Bit(p.start == other.start), nil
}
