package analytic

import (
	"bytes"
	"cmp"
	"math"

	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/vector"
)

// extreme is min and max. Over a running frame it carries its result.
type extreme struct {
	aggregate
	greatest bool
}

func (e extreme) evaluate(s *sheet, call Call, seeds []*vector.Vector) (column, []column) {
	source, filter := s.rows.Columns[call.Args[0]].As(e.ResultType()), s.filter(call)
	candidates := vector.Sequence(0, s.rows.Len)
	for row := range candidates {
		if !passes(filter, int32(row)) {
			candidates[row] = none
		}
	}
	if len(seeds) == 0 {
		return s.picked(source, e.best(source, candidates, s.frames(call.Frame))), nil
	}
	source = joined(source, seeds[0])
	for _, r := range s.runs {
		if r.seed != noSeed {
			candidates[r.start] = int32(s.rows.Len) + r.seed
		}
	}
	best, picks := e.best(source, candidates, s.prefixes()), s.frames(call.Frame).asPrefixes()
	for i, prefix := range picks {
		picks[i] = best[prefix]
	}
	return s.picked(source, picks), []column{s.picked(source, best[:s.rows.Len])}
}

// best returns the best candidate in each frame. A candidate is a row of source, or none.
//
// The queue has the frame's rows that no later one beats, and so the best comes first.
func (e extreme) best(source *vector.Vector, candidates []int32, all frames) []int32 {
	compare, sign := comparison(source), -1
	if e.greatest {
		sign = 1
	}
	var (
		picks      = make([]int32, len(all.from))
		queue      []int32
		head       int
		last, next int32
	)
	for i, from := range all.from {
		// Only months and changes of the clocks move a frame back.
		if from < last || all.to[i] < next || from >= next {
			queue, head, next = queue[:0], 0, from
		}
		for last = from; next < all.to[i]; next++ {
			candidate := candidates[next]
			if candidate == none || source.IsNull(int(candidate)) {
				continue
			}
			for len(queue) > head && sign*compare(candidate, candidates[queue[len(queue)-1]]) >= 0 {
				queue = queue[:len(queue)-1]
			}
			queue = append(queue, next)
		}
		for head < len(queue) && queue[head] < from {
			head++
		}
		if picks[i] = none; head < len(queue) {
			picks[i] = candidates[queue[head]]
		}
	}
	return picks
}

// comparison orders the rows of a vector as the accumulators of min and max do: equal values that
// are spelled differently go by their sign or their bytes.
func comparison(v *vector.Vector) func(a, b int32) int {
	if len(v.Ints) > 0 {
		return func(a, b int32) int { return cmp.Compare(v.Ints[a], v.Ints[b]) }
	}
	var data []byte
	ends := make([]int, 1, v.Len()+1)
	for row := range v.Len() {
		if data = rowcodec.AppendKey(data, v, row); v.Offsets != nil && rowcodec.Lossy(v.Type) {
			data = append(data, v.Bytes(row)...)
		} else if v.Offsets == nil && v.Floats[row] == 0 && !math.Signbit(v.Floats[row]) {
			data = append(data, 1)
		}
		ends = append(ends, len(data))
	}
	return func(a, b int32) int { return bytes.Compare(data[ends[a]:ends[a+1]], data[ends[b]:ends[b+1]]) }
}
