package analytic

import (
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// fixedWidth is about the most that a value takes in a fold's result, beside its own bytes.
const fixedWidth = 24

// folded is an aggregate such as string_agg, whose result is as long as its frame. It folds each
// frame anew, unless the frame only adds to the one before.
type folded struct{ aggregates.Ordered }

func (f folded) extend(r *Reach, call Call) { r.addFrame(call) }
func (folded) carry(Call) []types.Column    { return nil }

func (f folded) evaluate(s *sheet, call Call, _ []*vector.Vector) (column, []column) {
	args, all, filter := s.rows.Pick(call.Args).Columns, s.frames(call.Frame), s.filter(call)
	// Before row i there are taken[:counts[i]], of sizes[i] bytes.
	var taken []int32
	counts, sizes := make([]int32, s.rows.Len+1), make([]int, s.rows.Len+1)
	for row := range s.rows.Len {
		size := sizes[row]
		if passes(filter, int32(row)) && (f.ReadsNulls() || !args[0].IsNull(row)) {
			taken = append(taken, int32(row))
			for _, arg := range args {
				if size += fixedWidth; arg.Offsets != nil {
					size += len(arg.Bytes(row))
				}
			}
		}
		counts[row+1], sizes[row+1] = int32(len(taken)), size
	}
	for row := range s.widths {
		s.widths[row] += sizes[all.to[row]] - sizes[all.from[row]]
	}
	return func(rows []int32) (*vector.Vector, []vector.RowError) {
		var (
			out, fold        = vector.New(f.ResultType(), len(rows)), f.NewFold(expr.MaxResultBytes)
			oldFrom, oldTo   = int32(none), int32(none)
			failures, failed = []vector.RowError(nil), error(nil)
		)
		for i, row := range rows {
			from, to := counts[all.from[row]], counts[all.to[row]]
			if from == oldFrom && to == oldTo {
				out.AppendFrom(out, i-1)
			} else {
				if from != oldFrom || to < oldTo {
					fold.Reset(0)
					oldTo = from
				}
				fold.Add(args, taken[oldTo:to], nil)
				if oldFrom, oldTo, failed = from, to, fold.AppendResult(out); failed != nil {
					out.AppendNull()
				}
			}
			if failed != nil {
				failures = append(failures, vector.RowError{Row: i, Err: failed})
			}
		}
		return out, failures
	}, nil
}
