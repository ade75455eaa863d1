package analytic

import (
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// numbering is row_number, rank and dense_rank. It carries its result, and rank the row's number too.
type numbering struct{ signature }

func (numbering) extend(*Reach, Call) {}

func (n numbering) carry(call Call) []types.Column {
	columns := []types.Column{{Name: "_" + call.Name + "_number", Type: types.Int8}}
	if n.name == "rank" {
		columns = append(columns, types.Column{Name: "_" + call.Name + "_rows", Type: types.Int8})
	}
	return columns
}

func (n numbering) evaluate(s *sheet, _ Call, seeds []*vector.Vector) (column, []column) {
	numbers, counts := make([]int64, s.rows.Len), make([]int64, s.rows.Len)
	byRow, dense := n.name == "row_number", n.name == "dense_rank"
	for _, r := range s.runs {
		number, count := int64(1), int64(1)
		if r.seed != noSeed {
			number, count = seeds[0].Ints[r.seed], seeds[len(seeds)-1].Ints[r.seed]
		}
		for i := r.start; i < r.end; i, count = i+1, count+1 {
			if i > r.start && (byRow || s.group[i] != s.group[i-1]) {
				if number++; !dense {
					number = count
				}
			}
			numbers[i], counts[i] = number, count
		}
	}
	result := listed(vector.OfInts(types.Int8, numbers...))
	return result, []column{result, listed(vector.OfInts(types.Int8, counts...))}[:len(seeds)]
}

// wholePartition is part of the functions that depend on every row.
type wholePartition struct{ signature }

func (wholePartition) extend(r *Reach, _ Call)   { r.addWholePartition() }
func (wholePartition) carry(Call) []types.Column { return nil }

// distribution is percent_rank and cume_dist.
type distribution struct{ wholePartition }

func (d distribution) evaluate(s *sheet, _ Call, _ []*vector.Vector) (column, []column) {
	shares, cumulative := make([]float64, s.rows.Len), d.name == "cume_dist"
	for _, r := range s.runs {
		for i, size := r.start, r.end-r.start; i < r.end; i++ {
			if cumulative {
				shares[i] = float64(s.groupStart[s.group[i]+1]-r.start) / float64(size)
			} else {
				shares[i] = float64(s.groupStart[s.group[i]]-r.start) / float64(max(size-1, 1))
			}
		}
	}
	return listed(vector.OfFloats(types.Float8, shares...)), nil
}

var errNtile = sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")

// ntile deals a partition into buckets, the larger ones first. As in PostgreSQL, it begins at the
// first row whose argument is not NULL, and reads the argument there alone.
type ntile struct{ wholePartition }

func (ntile) evaluate(s *sheet, call Call, _ []*vector.Vector) (column, []column) {
	arg, tiles := s.rows.Columns[call.Args[0]], vector.New(types.Int4, s.rows.Len)
	var invalid vector.Bitmap
	for _, r := range s.runs {
		first := int(r.start)
		for ; first < int(r.end) && arg.IsNull(first); first++ {
			tiles.AppendNull()
		}
		for i := first; i < int(r.end); i++ {
			buckets, rows, before := arg.Ints[first], int64(r.end-r.start), int64(i-first)
			if buckets <= 0 {
				invalid.Set(i)
				tiles.AppendNull()
			} else if size, larger := rows/buckets, rows%buckets; before < larger*(size+1) {
				tiles.AppendInt(1 + before/(size+1))
			} else {
				tiles.AppendInt(1 + (before-larger)/size)
			}
		}
	}
	return listed(tiles).failing(invalid, errNtile), nil
}
