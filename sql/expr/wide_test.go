package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func TestAWideBatchHasTheValuesAndFailuresOfItsRows(t *testing.T) {
	const rows = 40
	var evaluated int
	long := NewConst(vector.OfStrings(types.Text, strings.Repeat("x", WideBytes/5)))
	isOne := &Call{Name: "is_one", Result: types.Bool, Arguments: []Expr{half(&Column{ColumnType: types.Int4}, &evaluated)}, Kernel: func(f *Frame) {
		for _, n := range f.Args[0].Ints {
			f.Out.AppendInt(Bit(n == 1))
		}
	}}
	e, numbers := Case(isOne, Null(types.Text), long), vector.New(types.Int4, rows)
	for n := range int64(rows) {
		numbers.AppendInt(n)
	}
	batch := &vector.Batch{Len: rows, Columns: []*vector.Vector{numbers}}
	for _, wide := range []Expr{e, long} {
		if _, _, width := TryEval(wide, batch); width*rows <= WideBytes {
			t.Errorf("the width is %d", width)
		}
	}
	values, failures := e.Eval(batch)
	for row := range rows {
		odd := row%2 == 1
		failed := slices.Contains(failures, vector.RowError{Row: row, Err: errOdd})
		if null := odd || row == 2; failed != odd || values.IsNull(row) != null || !null && len(values.Bytes(row)) != WideBytes/5 {
			t.Errorf("row %d: failed is %t, and it has %d bytes", row, failed, len(values.Bytes(row)))
		}
	}
}

func TestOneRowIsNeverTooWide(t *testing.T) {
	long := NewConst(vector.OfStrings(types.Text, strings.Repeat("x", 2*WideBytes)))
	batch := &vector.Batch{Len: 1, Columns: []*vector.Vector{vector.OfNulls(types.Text, 1)}}
	for _, e := range []Expr{long, Coalesce(&Column{ColumnType: types.Text}, long)} {
		if values, _, width := TryEval(e, batch); width != 0 || len(values.Bytes(0)) != 2*WideBytes {
			t.Errorf("the width is %d", width)
		}
	}
}
