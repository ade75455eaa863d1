package operators

import (
	"slices"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// expand computes set-returning calls. It stores nothing, keeps the order of its input, and makes
// a row's results a batch at a time, however many they are.
type expand struct {
	streaming
	*Expand
	graph *Graph
	out   Sink
	// added are the types of the columns that it adds. Those of call i end at ends[i].
	added []types.Type
	ends  []int
}

func (n *Expand) newOperator(g *Graph, out Sink) (operator, []Sink) {
	e := &expand{Expand: n, graph: g, out: out}
	for _, call := range n.Calls {
		e.added = append(e.added, types.Of(call.Columns())...)
		e.ends = append(e.ends, len(e.added))
	}
	if n.Ordinality {
		e.added = append(e.added, types.Int8)
	}
	return e, []Sink{e.push}
}

func (n *Expand) watermarks(inputs []Watermarks) Watermarks {
	return slices.Concat(inputs[0], NoWatermarks(len(n.Columns())-len(inputs[0])))
}

func (e *expand) push(round []*vector.Batch) error {
	return e.graph.produce(len(round), true, func(i int, emit emitter) error { return e.expandBatch(round[i], emit) }, e.out)
}

func (e *expand) expandBatch(batch *vector.Batch, emit emitter) error {
	var failures vector.Failures
	args := make([][]*vector.Vector, len(e.Calls))
	for i, call := range e.Calls {
		var width int
		if args[i], width = evalAll(call.Args(), batch, &failures); width == 0 {
			continue
		}
		return inNarrowSlices(batch, width, func(pieces []*vector.Batch) error {
			return forEach(len(pieces), true, func(i int) error { return e.expandBatch(pieces[i], emit) })
		})
	}
	x := &expansion{expand: e, input: batch, emit: emit, limit: rowsThatFit(widestRow(batch.Columns))}
	return x.run(args, failures.Rows())
}

// expansion is the expansion of one batch.
type expansion struct {
	*expand
	input *vector.Batch
	emit  emitter
	limit int
	// rows has the input row of each result that is not yet emitted.
	rows    []int32
	results []*vector.Vector
}

func (x *expansion) run(args [][]*vector.Vector, badArgs []vector.RowError) error {
	x.results = vector.NewBatch(x.added, 0).Columns
	var failed []vector.RowError
	cursors := make([]expr.SetCursor, len(x.Calls))
	for row := range x.input.Len {
		var err error
		if len(badArgs) > 0 && badArgs[0].Row == row {
			err, badArgs = badArgs[0].Err, badArgs[1:]
		}
		for i := 0; i < len(cursors) && err == nil; i++ {
			cursors[i], err = x.Calls[i].Start(args[i], row)
		}
		if err != nil {
			failed = append(failed, vector.RowError{Row: row, Err: err})
		} else if err := x.expandRow(row, cursors); err != nil {
			return err
		}
	}
	if err := x.flush(); err != nil || failed == nil {
		return err
	}
	return x.emit(nil, failedRows(x.input, failed))
}

func (x *expansion) expandRow(row int, cursors []expr.SetCursor) error {
	for made := int64(0); ; {
		room, most, from := x.limit-len(x.rows), 0, 0
		for i, cursor := range cursors {
			if cursor != nil {
				n := cursor(x.results[from:x.ends[i]], room)
				if most = max(most, n); n < room {
					cursors[i] = nil
				}
			}
			from = x.ends[i]
		}
		for range most {
			if x.rows, made = append(x.rows, int32(row)), made+1; x.Ordinality {
				x.results[from].AppendInt(made)
			}
		}
		if made == 0 && x.Outer {
			x.rows = append(x.rows, int32(row))
		}
		size := 0
		for _, column := range x.results {
			for column.Len() < len(x.rows) {
				column.AppendNull()
			}
			size += len(column.Data)
		}
		if len(x.rows) == x.limit || size >= maxBatchBytes {
			if err := x.flush(); err != nil {
				return err
			}
		}
		if most < room {
			return nil
		}
	}
}

func (x *expansion) flush() error {
	batch := x.input.Gather(x.rows)
	batch.Columns = append(batch.Columns, x.results...)
	x.results = vector.NewBatch(x.added, 0).Columns
	x.rows = x.rows[:0]
	return x.emit(batch)
}
