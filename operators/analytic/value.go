package analytic

import (
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// countAt returns a row's second argument, which is 1 if the call has none.
func (s *sheet) countAt(call Call, row int32) (n int64, known bool) {
	if len(call.Args) < 2 {
		return 1, true
	}
	counts := s.rows.Columns[call.Args[1]]
	return counts.Ints[row], !counts.IsNull(int(row))
}

// neighbour is lag and lead.
type neighbour struct {
	signature
	count
}

func (neighbour) carry(Call) []types.Column { return nil }

func (n neighbour) sign() int64 {
	if n.name == "lag" {
		return -1
	}
	return 1
}

func (n neighbour) extend(r *Reach, _ Call) {
	if !n.constant {
		r.addWholePartition()
	}
	r.behind.rows, r.ahead.rows = max(r.behind.rows, -n.sign()*n.n), max(r.ahead.rows, n.sign()*n.n)
}

func (n neighbour) evaluate(s *sheet, call Call, _ []*vector.Vector) (column, []column) {
	source, picks, sign := s.rows.Columns[call.Args[0]], make([]int32, s.rows.Len), n.sign()
	hasDefault := len(call.Args) == 3
	if hasDefault {
		source = joined(source, s.rows.Columns[call.Args[2]])
	}
	for _, r := range s.runs {
		for i := r.start; i < r.end; i++ {
			distance, known := s.countAt(call, i)
			switch at := int64(i) + sign*distance; {
			case known && at >= int64(r.start) && at < int64(r.end):
				picks[i] = int32(at)
			case known && hasDefault:
				picks[i] = int32(s.rows.Len) + i
			default:
				picks[i] = none
			}
		}
	}
	return s.picked(source, picks), nil
}

var errNthValue = sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")

// frameValue is first_value, last_value and nth_value. Over a running frame, first_value and
// nth_value carry their value once they have met it, and the number of rows up to it.
type frameValue struct {
	signature
	count
}

func (f frameValue) last() bool { return f.name == "last_value" }

func (f frameValue) carry(call Call) []types.Column {
	if !call.Frame.running() || !f.constant || f.last() {
		return nil
	}
	return []types.Column{{Name: "_" + call.Name + "_value", Type: f.result}, {Name: "_" + call.Name + "_rows", Type: types.Int8}}
}

func (f frameValue) extend(r *Reach, call Call) {
	// A frame that holds the current row has its last row there or later.
	if f.last() && call.Frame.start.Kind == UnboundedPreceding && call.Frame.end.Kind != Preceding {
		call.Frame.start.Kind = CurrentRow
	}
	r.addFrame(call)
}

func (f frameValue) evaluate(s *sheet, call Call, seeds []*vector.Vector) (column, []column) {
	source, frames, picks, last := s.rows.Columns[call.Args[0]], s.frames(call.Frame), make([]int32, s.rows.Len), f.last()
	var (
		carry   []column
		met     []int32
		invalid vector.Bitmap
	)
	if len(seeds) > 0 {
		var counts []int64
		source = joined(source, seeds[0])
		met, counts = f.follow(s, seeds[1].Ints)
		carry = []column{s.picked(source, met), listed(vector.OfInts(types.Int8, counts...))}
	}
	for i := range int32(s.rows.Len) {
		from, to := frames.from[i], frames.to[i]
		n, known := s.countAt(call, i)
		switch picks[i] = none; {
		case known && n <= 0:
			invalid.Set(int(i))
		case !known || from == to:
		case last:
			picks[i] = to - 1
		case met != nil:
			picks[i] = met[to-1]
		case n <= int64(to-from):
			picks[i] = from + int32(n-1)
		}
	}
	return s.picked(source, picks).failing(invalid, errNthValue), carry
}

// follow returns the carry of each row. A seed's value is picked from after the sheet's rows.
func (f frameValue) follow(s *sheet, seedCounts []int64) (met []int32, counts []int64) {
	met, counts = make([]int32, s.rows.Len), make([]int64, s.rows.Len)
	for _, r := range s.runs {
		pick, count := int32(none), int64(0)
		for i := r.start; i < r.end; i++ {
			if i == r.start && r.seed != noSeed {
				pick, count = int32(s.rows.Len)+r.seed, seedCounts[r.seed]
			} else if count < f.n {
				if count++; count == f.n {
					pick = i
				}
			}
			met[i], counts[i] = pick, count
		}
	}
	return met, counts
}
