package analytic

import (
	"math"

	"github.com/streamdb/streamdb/sql/vector"
)

// run is consecutive rows of one partition, which are evaluated as if they were all of it.
type run struct {
	start, end int32
	// seed is the row of the sheet's seeds that holds the carry of the run's first row, or noSeed
	// if the run needs none.
	seed int32
	// wanted is the first row whose results are asked for.
	wanted int32
	// cut says that the partition goes on after the run.
	cut bool
}

const noSeed = -1

// sheet is some runs, side by side, so that many small partitions cost no more than a large one.
type sheet struct {
	*Window
	rows *vector.Batch
	runs []run
	// group numbers each row's peer group, and groupStart has the first row of each, and then the end.
	group, groupStart []int32
	// widths estimates the bytes of each row's results.
	widths []int
}

func newSheet(w *Window, rows *vector.Batch, runs []run) *sheet {
	s := &sheet{Window: w, rows: rows, runs: runs, group: make([]int32, rows.Len), widths: make([]int, rows.Len)}
	for _, r := range runs {
		for i := r.start; i < r.end; i++ {
			if i == r.start || !w.peers(rows.Columns, int(i-1), rows.Columns, int(i)) {
				s.groupStart = append(s.groupStart, i)
			}
			s.group[i] = int32(len(s.groupStart) - 1)
		}
	}
	s.groupStart = append(s.groupStart, int32(rows.Len))
	return s
}

func (s *sheet) place(row int32) Place {
	return Place{s.rows.Columns, int(row), int64(row), int64(s.group[row])}
}

// frames has, for each row, the rows in [from, to).
type frames struct{ from, to []int32 }

func (s *sheet) frames(f Frame) frames {
	all := frames{s.edges(f, f.start, 0), s.edges(f, f.end, 1)}
	for i, to := range all.to {
		all.from[i] = min(all.from[i], to)
	}
	return all
}

// edges returns each row's first row in a frame if past is 0, or the one after its last if past is 1.
func (s *sheet) edges(f Frame, bound Bound, past int32) []int32 {
	edges := make([]int32, s.rows.Len)
	var offset int64
	switch {
	case bound.Kind == UnboundedPreceding:
		offset = -math.MaxInt32
	case bound.Kind == UnboundedFollowing:
		offset = math.MaxInt32
	case bound.Kind == CurrentRow:
	case f.mode == Range:
		s.findRangeEdges(edges, f, bound, past)
		return edges
	default:
		offset = int64(bound.sign()) * min(bound.Offset.Ints[0], math.MaxInt32)
	}
	move := func(from, least, most int32) int32 {
		return int32(min(max(int64(from+past)+offset, int64(least)), int64(most)))
	}
	for _, r := range s.runs {
		for i := r.start; i < r.end; i++ {
			if f.mode == Rows {
				edges[i] = move(i, r.start, r.end)
			} else {
				edges[i] = s.groupStart[move(s.group[i], s.group[r.start], s.group[r.end-1]+1)]
			}
		}
	}
	return edges
}

func (b Bound) sign() int {
	if b.Kind == Preceding {
		return -1
	}
	return 1
}

// findRangeEdges looks for each edge from the one before, which is near.
func (s *sheet) findRangeEdges(edges []int32, f Frame, bound Bound, past int32) {
	key, direction := s.Order[0], s.direction()
	values := s.rows.Columns[key.Column]
	ruler := newRuler(values.Type, bound.Offset, f.zone)
	beforeEdge := func(row int32) bool {
		if values.IsNull(int(row)) {
			return key.NullsFirst
		}
		return direction*ruler.compare(values, int(row)) < int(past)
	}
	for _, r := range s.runs {
		edge := r.start
		for i := r.start; i < r.end; i++ {
			switch {
			case i > s.groupStart[s.group[i]]:
			case values.IsNull(int(i)):
				edge = s.groupStart[s.group[i]+past]
			default:
				ruler.aim(values, int(i), direction*bound.sign(), direction*int(2*past-1))
				for edge < r.end && beforeEdge(edge) {
					edge++
				}
				for edge > r.start && !beforeEdge(edge-1) {
					edge--
				}
			}
			edges[i] = edge
		}
	}
}

// column makes the values of some rows of a sheet, and lists the positions among them that fail.
// Values are made late and few at a time, because many rows may repeat a long one.
type column func(rows []int32) (*vector.Vector, []vector.RowError)

func listed(values *vector.Vector) column {
	return func(rows []int32) (*vector.Vector, []vector.RowError) { return values.Gather(rows), nil }
}

// none is the pick of a row that has no value.
const none = -1

// picked returns the column whose row i is row picks[i] of source, or NULL.
func (s *sheet) picked(source *vector.Vector, picks []int32) column {
	if source.Offsets != nil {
		for i, pick := range picks {
			if pick != none {
				s.widths[i] += len(source.Bytes(int(pick)))
			}
		}
	}
	return func(rows []int32) (*vector.Vector, []vector.RowError) {
		out := vector.New(source.Type, len(rows))
		for _, row := range rows {
			if pick := picks[row]; pick == none {
				out.AppendNull()
			} else {
				out.AppendFrom(source, int(pick))
			}
		}
		return out, nil
	}
}

// failing makes a column fail on some rows.
func (c column) failing(invalid vector.Bitmap, err error) column {
	return func(rows []int32) (*vector.Vector, []vector.RowError) {
		values, failures := c(rows)
		for i, row := range rows {
			if invalid.Has(int(row)) {
				failures = append(failures, vector.RowError{Row: i, Err: err})
			}
		}
		return values, failures
	}
}

// joined returns the rows of a and then those of b.
func joined(a, b *vector.Vector) *vector.Vector {
	both := vector.New(a.Type, a.Len()+b.Len())
	both.AppendAll(a)
	both.AppendAll(b)
	return both
}
