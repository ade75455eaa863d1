package aggregates

import (
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
)

// mode is the most frequent value, and of several the first in order.
type mode struct{ ordered }

func (mode) DirectArguments() string { return "" }

func (m mode) NewFold(int) Fold {
	return &modeFold{current: vector.OfNulls(m.result, 1), best: vector.OfNulls(m.result, 1)}
}

// modeFold holds the value of the current run of equal values, and that of the longest before it.
type modeFold struct {
	current, best *vector.Vector
	run, bestRun  int64
}

func (f *modeFold) Reset(int64) { f.run, f.bestRun = 0, 0 }

func (f *modeFold) Add(args []*vector.Vector, rows []int32, copies []int64) {
	for _, row := range rows {
		if args[0].IsNull(int(row)) {
			continue
		}
		if f.run == 0 || !rowcodec.Same(f.current, 0, args[0], int(row)) {
			if f.run > f.bestRun {
				f.best, f.current, f.bestRun = f.current, f.best, f.run
			}
			f.run = 0
			f.current.Truncate(0)
			f.current.AppendFrom(args[0], int(row))
		}
		f.run += copiesOf(copies, row)
	}
}

func (f *modeFold) AppendResult(out *vector.Vector) error {
	switch {
	case f.run == 0:
		out.AppendNull()
	case f.run > f.bestRun:
		out.AppendFrom(f.current, 0)
	default:
		out.AppendFrom(f.best, 0)
	}
	return nil
}
