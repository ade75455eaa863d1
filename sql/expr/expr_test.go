package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

var errOdd = errors.New("odd")

func integer(t types.Type, n int64) Expr { return NewConst(vector.OfInts(t, n)) }

// half fails on an odd number, and counts the rows that it is asked for.
func half(arg Expr, rows *int) *Call {
	return &Call{Name: "half", Result: types.Int4, Arguments: []Expr{arg}, Kernel: func(f *Frame) {
		*rows += f.Len
		for row := range f.Len {
			n := f.Args[0].Ints[row&Mask(f.Args[0].Len())]
			if f.Out.AppendInt(n / 2); n%2 != 0 {
				f.Fail(row, errOdd)
			}
		}
	}}
}

func less(a, b Expr) *Call {
	return &Call{Name: "<", Syntax: SyntaxOperator, Result: types.Bool, Arguments: []Expr{a, b}, Kernel: func(f *Frame) {
		for row := range f.Len {
			f.Out.AppendBool(f.Args[0].Ints[row&Mask(f.Args[0].Len())] < f.Args[1].Ints[row&Mask(f.Args[1].Len())])
		}
	}}
}

// show prints each row's value, with - for NULL and ! for a failure.
func show(e Expr, batch *vector.Batch) string {
	values, failures := e.Eval(batch)
	rows := make([]string, values.Len())
	for row := range rows {
		if rows[row] = fmt.Sprint(values.Ints[row]); values.IsNull(row) {
			rows[row] = "-"
		}
	}
	for _, failure := range failures {
		rows[failure.Row] = strings.Replace(rows[failure.Row], "-", "", 1) + "!"
	}
	return strings.Join(rows, " ")
}

func TestRowsEvaluateOnlyTheBranchesThatTheyReach(t *testing.T) {
	column := vector.OfInts(types.Int4, 1, 2, 5, 8)
	column.AppendNull()
	batch := &vector.Batch{Columns: []*vector.Vector{nil, column}, Len: 5}
	x, four, halved := &Column{Index: 1, ColumnType: types.Int4}, integer(types.Int4, 4), 0
	twice, _ := Let(half(x, &halved), func(h Expr) (Expr, error) { return Case(less(h, four), h, Coalesce(h, four)), nil })
	for _, test := range []struct {
		e      Expr
		want   string
		halved int
	}{
		{half(half(x, &halved), new(int)), "! ! ! 2 -", 5},
		{Case(less(x, four), half(x, &halved), x), "! 1 5 8 -", 2},
		{Case(less(half(x, &halved), four), x, four), "! 2 ! 4 4", 5},
		{And(less(four, x), less(half(x, &halved), x)), "0 0 ! 1 -", 3},
		{Or(less(four, x), less(half(x, &halved), x)), "! 1 1 1 -", 3},
		{Coalesce(x, half(x, &halved), four), "1 2 5 8 4", 1},
		{Coalesce(half(x, &halved), four), "! 1 ! 4 4", 5},
		{twice, "! 1 ! 4 4", 5},
	} {
		halved = 0
		text := Format(test.e, nil)
		if got := show(test.e, batch); got != test.want || halved != test.halved {
			t.Errorf("%s: got %s from %d rows, want %s from %d", text, got, halved, test.want, test.halved)
		}
		for row, want := range strings.Fields(test.want) {
			if got := show(test.e, batch.Slice(row, row+1)); got != want {
				t.Errorf("%s on row %d alone: got %s, want %s", text, row, got, want)
			}
		}
		if got := show(test.e, batch.Slice(0, 0)); got != "" {
			t.Errorf("%s on no rows: got %s", text, got)
		}
	}
}

func TestOnlyAFailureThatEveryRowReachesIsCertain(t *testing.T) {
	x, rows := &Column{ColumnType: types.Int4}, new(int)
	if got := Format(Fold(half(integer(types.Int4, 6), rows)), nil); got != "3" {
		t.Errorf("half(6) folds to %s", got)
	}
	failing := Fold(half(integer(types.Int4, 7), rows))
	if err := CertainFailure(less(x, failing)); !errors.Is(err, errOdd) {
		t.Errorf("as an argument: got %v", err)
	}
	if err := CertainFailure(Coalesce(x, failing)); err != nil {
		t.Errorf("in a branch: got %v", err)
	}
}

func TestEqualAndFormatTellExpressionsApart(t *testing.T) {
	x, y := &Column{ColumnType: types.Int4}, &Column{Index: 1, ColumnType: types.Int4}
	all := []Expr{
		x, y, integer(types.Int4, 1), integer(types.Int8, 1), Null(types.Int4), less(x, y), less(y, x), Coalesce(x, y),
		And(less(x, y), less(y, x)), Or(less(x, y), less(y, x)), Case(less(x, y), x, y), NewConst(vector.OfStrings(types.Text, "it's")),
	}
	var texts []string
	for i, a := range all {
		texts = append(texts, Format(a, []string{"x"}))
		for j, b := range all {
			if copied := Rewrite(b, func(e Expr) Expr { return e }); Equal(a, copied) != (i == j) {
				t.Errorf("Equal(%s, %s) is %v", Format(a, nil), Format(b, nil), i != j)
			}
		}
	}
	want := []string{
		"x", "#1", "1", "'1'::bigint", "NULL::integer", "(x < #1)", "(#1 < x)", "COALESCE(x, #1)", "((x < #1) AND (#1 < x))",
		"((x < #1) OR (#1 < x))", "CASE WHEN (x < #1) THEN x ELSE #1 END", "'it''s'::text",
	}
	if !slices.Equal(texts, want) {
		t.Errorf("got %q", texts)
	}
}

func TestAsComparisonNeedsAConstantThatTheColumnHolds(t *testing.T) {
	x := &Column{Index: 2, ColumnType: types.Int2}
	column, op, value, ok := AsComparison(less(integer(types.Int8, 9), x))
	if !ok || column != 2 || op != ">" || value.Type != types.Int2 || value.Ints[0] != 9 {
		t.Errorf("9 < x: got column %d %s %v, %v", column, op, value, ok)
	}
	for _, other := range []Expr{integer(types.Int4, 40000), integer(types.NumericOf(5, 2), 100), Null(types.Int2), x} {
		if _, _, _, ok := AsComparison(less(x, other)); ok {
			t.Errorf("x < %s was recognised", Format(other, nil))
		}
	}
}

func TestALongConstantIsNotRepeatedWithoutBound(t *testing.T) {
	long := NewConst(vector.OfStrings(types.Text, strings.Repeat("x", 1<<20)))
	if _, failures := long.Eval(&vector.Batch{Len: vector.BatchRows}); len(failures) == 0 || !errors.Is(failures[0].Err, ErrResultTooLarge) {
		t.Errorf("got %d failures", len(failures))
	}
}
