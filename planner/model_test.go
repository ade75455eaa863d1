package planner

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// model gives a plan the plain meaning that its nodes are documented to have, all rows at once.
type model struct {
	plan *Plan
	// err is the first failure of an expression.
	err error
}

// run returns the rows of a plan as text.
func run(plan *Plan) ([][]string, error) {
	m := &model{plan: plan}
	batch := m.rows(plan.Root)
	rows := make([][]string, batch.Len)
	for row := range rows {
		rows[row] = texts(batch, row)
	}
	return rows, m.err
}

func texts(batch *vector.Batch, row int) []string {
	values := make([]string, len(batch.Columns))
	for i, column := range batch.Columns {
		values[i] = "NULL"
		if !column.IsNull(row) {
			values[i] = string(format.TextPrinter(column.Type, time.UTC)(nil, column, row))
		}
	}
	return values
}

func (m *model) rows(node operators.Node) *vector.Batch {
	batch := m.compute(node)
	for i, column := range node.Columns() {
		if got := batch.Columns[i].Type; got != column.Type {
			m.err = fmt.Errorf("column %s of a %T holds %s, but is declared %s", column.Name, node, got, column.Type)
		}
	}
	return batch
}

func (m *model) compute(node operators.Node) *vector.Batch {
	switch n := node.(type) {
	case *operators.Scan:
		// A source may leave out what the bounds exclude, so a wrong bound loses rows here.
		input := m.plan.Inputs[n.Input]
		batch := input.Relation.Source.(*vector.Batch)
		for _, bound := range input.Bounds {
			batch = where(batch, func(row int) bool { return holds(bound, batch.Columns[bound.Column], row) })
		}
		return batch.Pick(input.Columns)
	case *operators.Values:
		return n.Rows
	case *operators.Filter:
		batch := m.rows(n.Input)
		passes := m.eval(n.Predicate, batch)
		return where(batch, func(row int) bool { return !passes.IsNull(row) && passes.Ints[row] == 1 })
	case *operators.Project:
		batch := m.rows(n.Input)
		out := batch.WithColumns(nil)
		for _, e := range n.Exprs {
			out.Columns = append(out.Columns, m.eval(e, batch))
		}
		return out
	case *operators.Window:
		return windowed(n, m.rows(n.Input))
	case *operators.Aggregate:
		return grouped(n, m.rows(n.Input))
	case *operators.Sort:
		return first(sorted(n.Keys, m.rows(n.Input)), 0, n.Keep)
	case *operators.Limit:
		return first(m.rows(n.Input), n.Offset, n.Count)
	default:
		panic(node)
	}
}

func (m *model) eval(e expr.Expr, batch *vector.Batch) *vector.Vector {
	values, failures := e.Eval(batch)
	if len(failures) > 0 && m.err == nil {
		m.err = failures[0].Err
	}
	return values
}

func where(batch *vector.Batch, wanted func(row int) bool) *vector.Batch {
	return batch.Gather(slices.DeleteFunc(vector.Sequence(0, batch.Len), func(row int32) bool { return !wanted(int(row)) }))
}

func first(batch *vector.Batch, offset, count int64) *vector.Batch {
	return where(batch, func(row int) bool {
		return int64(row) >= offset && (count == operators.NoLimit || int64(row)-offset < count)
	})
}

func holds(bound Bound, column *vector.Vector, row int) bool {
	order := bytes.Compare(rowcodec.AppendSortKey(nil, column, row, false, false), rowcodec.AppendSortKey(nil, bound.Value, 0, false, false))
	return !column.IsNull(row) && slices.Contains([][]string{{"<", "<="}, {"=", "<=", ">="}, {">", ">="}}[order+1], bound.Op)
}

func sorted(keys []operators.SortKey, batch *vector.Batch) *vector.Batch {
	encode := func(row int32) (encoded []byte) {
		for _, key := range keys {
			encoded = rowcodec.AppendSortKey(encoded, batch.Columns[key.Column], int(row), key.Descending, key.NullsFirst)
		}
		return encoded
	}
	rows := vector.Sequence(0, batch.Len)
	slices.SortStableFunc(rows, func(a, b int32) int { return bytes.Compare(encode(a), encode(b)) })
	return batch.Gather(rows)
}

func windowed(n *operators.Window, batch *vector.Batch) *vector.Batch {
	times := batch.Columns[n.Time]
	bounds := vector.NewBatch(slices.Repeat([]types.Type{times.Type.Base()}, 3), 0).Columns
	var rows []int32
	for row, t := range times.Ints {
		for start := n.Spec.FirstStart(t); !times.IsNull(row) && start <= t; start += n.Spec.Slide {
			rows = append(rows, int32(row))
			bounds[0].AppendInt(start)
			bounds[1].AppendInt(start + n.Spec.Size)
			bounds[2].AppendInt(start + n.Spec.Size - 1)
		}
	}
	out := batch.Gather(rows)
	return out.WithColumns(append(out.Columns, bounds...))
}

func grouped(n *operators.Aggregate, batch *vector.Batch) *vector.Batch {
	keys, numbers := batch.Pick(n.Keys), map[string]int32{}
	var groups, firstRows []int32
	for row := range batch.Len {
		key := fmt.Sprintf("%q", texts(keys, row))
		if _, seen := numbers[key]; !seen {
			numbers[key], firstRows = int32(len(firstRows)), append(firstRows, int32(row))
		}
		groups = append(groups, numbers[key])
	}
	out := keys.Gather(firstRows)
	if len(n.Keys) == 0 {
		out.Len = 1
	}
	for _, call := range n.Calls {
		var arg *vector.Vector
		if call.Arg != operators.NoArg {
			arg = batch.Columns[call.Arg]
		}
		accumulator := call.Func.NewAccumulator()
		accumulator.Grow(out.Len)
		accumulator.Add(groups, vector.Sequence(0, batch.Len), arg, nil)
		values, _ := call.Func.Result(accumulator.State(vector.Sequence(0, out.Len)))
		out.Columns = append(out.Columns, values)
	}
	return out
}
