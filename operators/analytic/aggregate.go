package analytic

import (
	"slices"
	"strings"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// aggregate is an aggregate whose accumulator retracts. Over a running frame it carries its state.
type aggregate struct{ aggregates.Function }

func (a aggregate) extend(r *Reach, call Call) { r.addFrame(call) }

func (a aggregate) carry(call Call) []types.Column {
	if !call.Frame.running() {
		return nil
	}
	columns := slices.Clone(a.StateColumns(call.Name + "_carry"))
	for i, column := range columns {
		columns[i].Name = "_" + strings.TrimPrefix(column.Name, "_")
	}
	return columns
}

func (s *sheet) filter(call Call) *vector.Vector {
	if call.Filter == NoFilter {
		return nil
	}
	return s.rows.Columns[call.Filter]
}

func (a aggregate) evaluate(s *sheet, call Call, seeds []*vector.Vector) (column, []column) {
	var arg *vector.Vector
	if len(call.Args) > 0 {
		arg = s.rows.Columns[call.Args[0]]
	}
	all := s.frames(call.Frame)
	if len(seeds) == 0 {
		distinct, picks := all.distinct()
		return a.results(s, slide(a.Function, arg, s.filter(call), s.rows.Len, distinct), picks), nil
	}
	prefixes := s.prefixes()
	var seeded, seedRows []int32
	for _, r := range s.runs {
		for i := r.start; i < r.end && r.seed != noSeed; i++ {
			prefixes.from[i]++ // the seed has the run's first row
			seeded, seedRows = append(seeded, i), append(seedRows, r.seed)
		}
	}
	states := slide(a.Function, arg, s.filter(call), s.rows.Len, prefixes)
	if len(seeded) > 0 {
		sums, groups := a.NewAccumulator(), vector.Sequence(0, len(prefixes.from))
		sums.Grow(len(groups))
		sums.Merge(groups, states)
		sums.Merge(seeded, vector.GatherAll(seeds, seedRows))
		states = sums.State(groups)
	}
	carry := make([]column, len(states))
	for i, state := range states {
		carry[i] = listed(state)
	}
	return a.results(s, states, all.asPrefixes()), carry
}

// results returns the column whose row i is the result of row picks[i] of the states.
func (a aggregate) results(s *sheet, states []*vector.Vector, picks []int32) column {
	values, failures := a.Result(states)
	if len(failures) == 0 {
		return s.picked(values, picks)
	}
	var failed, invalid vector.Bitmap
	for _, failure := range failures {
		failed.Set(failure.Row)
	}
	for row, pick := range picks {
		if failed.Has(int(pick)) {
			invalid.Set(row)
		}
	}
	return s.picked(values, picks).failing(invalid, failures[0].Err)
}

// distinct returns the frames without repeats, and which of those each row has.
func (f frames) distinct() (distinct frames, picks []int32) {
	picks = make([]int32, len(f.from))
	for i, from := range f.from {
		if i == 0 || from != f.from[i-1] || f.to[i] != f.to[i-1] {
			distinct.from, distinct.to = append(distinct.from, from), append(distinct.to, f.to[i])
		}
		picks[i] = int32(len(distinct.from) - 1)
	}
	return distinct, picks
}

// prefixes returns for each row the frame from its run's start to itself, and then an empty frame.
func (s *sheet) prefixes() frames {
	prefixes := frames{make([]int32, s.rows.Len+1), vector.Sequence(1, s.rows.Len+2)}
	for _, r := range s.runs {
		for i := r.start; i < r.end; i++ {
			prefixes.from[i] = r.start
		}
	}
	prefixes.from[s.rows.Len], prefixes.to[s.rows.Len] = int32(s.rows.Len), int32(s.rows.Len)
	return prefixes
}

// asPrefixes returns which of the prefixes each running frame is.
func (f frames) asPrefixes() []int32 {
	picks := make([]int32, len(f.from))
	for i, to := range f.to {
		if picks[i] = to - 1; to == f.from[i] {
			picks[i] = int32(len(picks))
		}
	}
	return picks
}
