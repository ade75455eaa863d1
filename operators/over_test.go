package operators_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/operators/analytic"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// bindWindowCall binds a function to columns of a scan, and to constants if they are given.
func bindWindowCall(tb testing.TB, scan *operators.Scan, name string, columns []int, constants map[int]expr.Expr) operators.OverCall {
	tb.Helper()
	args := make([]expr.Expr, len(columns))
	for i, column := range columns {
		if args[i] = constants[column]; args[i] == nil {
			args[i] = &expr.Column{Index: column, ColumnType: scan.Output[column].Type}
		}
	}
	call := operators.OverCall{Args: columns, Filter: operators.NoFilter, Frame: analytic.DefaultFrame(), Name: name}
	var (
		context   = &functions.Context{Zone: time.UTC}
		aggregate aggregates.Function
		err       error
	)
	if analytic.Is(name) {
		call.Func, _, err = analytic.Bind(context, name, args)
	} else if aggregate, _, err = aggregates.BindCall(context, name, args); err == nil {
		call.Func, err = analytic.Aggregate(aggregate)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return call
}

// overOf calls functions on the first column, if they take one, with the default frame.
func overOf(tb testing.TB, scan *operators.Scan, order []operators.SortKey, names ...string) *operators.Over {
	node := &operators.Over{Input: scan, Order: order}
	for _, name := range names {
		columns := []int{0}
		if slices.Contains([]string{"row_number", "rank", "cume_dist", "count"}, name) {
			columns = nil
		}
		node.Calls = append(node.Calls, bindWindowCall(tb, scan, name, columns, nil))
	}
	return node
}

func TestOverEmitsOnlyWhatChanged(t *testing.T) {
	rig := newOrderedRig(t, rand.New(rand.NewPCG(1, 1)), overOf(t, integerScan("v"), []operators.SortKey{{}}, "lag", "min"))
	defer rig.close()
	rig.step(insertionsOf(countTo(1000)))
	got, want := rig.step([]textChange{{"500", -1}}), []textChange{{"500|499|0", -1}, {"501|500|0", -1}, {"501|499|0", 1}}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// The partition is larger than a window function may hold, so these steps cannot have read it all.
func TestOverNeedsOnlyTheRowsInReach(t *testing.T) {
	const size = 60_000
	scan, order, random := integerScan("v"), []operators.SortKey{{}}, rand.New(rand.NewPCG(1, 1))
	rig := newOrderedRig(t, random, overOf(t, scan, order, "row_number", "sum", "lead", "first_value", "max"))
	defer rig.close()
	rig.budget = 1
	rows := countTo(size + 1)
	rig.step(insertionsOf(rows[:size]))
	if output := rig.step(insertionsOf(rows[size:])); len(output) != 3 {
		t.Fatalf("an append emits %d rows", len(output))
	}
	want := textBag{}
	for v, row := range rows {
		next := "~"
		if v < size {
			next = rows[v+1]
		}
		want.add(row+"|"+strconv.Itoa(v+1)+"|"+strconv.Itoa(v*(v+1)/2)+"|"+next+"|0|"+row, 1)
	}
	rig.expect("view", rig.result, want)
	result, err := rig.query(rows)
	rig.must(err)
	rig.expect("one-shot", result, want)

	rig.root = overOf(t, scan, order, "cume_dist")
	if _, err := rig.query(rows); err == nil || sqlerr.From(err).Code != sqlerr.OutOfMemory {
		t.Fatalf("cume_dist over too many rows: %v", err)
	}
}

func TestOverNumbersRowsWithoutColumns(t *testing.T) {
	rig := newOrderedRig(t, rand.New(rand.NewPCG(1, 1)), overOf(t, integerScan(), nil, "row_number", "count"))
	defer rig.close()
	rig.step(insertionsOf([]string{"", "", ""}))
	rig.expect("three rows", rig.result, textBag{"1|3": 1, "2|3": 1, "3|3": 1})
	rig.step([]textChange{{"", -1}})
	rig.expect("two rows", rig.result, textBag{"1|2": 1, "2|2": 1})
}

func TestOverSetsFailedRowsAside(t *testing.T) {
	scan := &operators.Scan{Output: []types.Column{{Name: "v", Type: types.Float8}}}
	rig := newOrderedRig(t, rand.New(rand.NewPCG(1, 1)), overOf(t, scan, []operators.SortKey{{}}, "sum"))
	defer rig.close()
	rig.step(insertionsOf([]string{"1e308", "1.5e308"}))
	rig.step(insertionsOf([]string{"0"}))
	if rig.expect("overflow", rig.result, textBag{"0|0": 1, "1e+308|1e+308": 1}); rig.rejected != 1 {
		t.Fatalf("%d rows were rejected", rig.rejected)
	}
	rig.step([]textChange{{"1e308", -1}})
	rig.expect("in range again", rig.result, textBag{"0|0": 1, "1.5e+308|1.5e+308": 1})
	if _, err := rig.query([]string{"1e308", "1.5e308"}); err == nil || sqlerr.From(err).Code != sqlerr.NumericValueOutOfRange {
		t.Fatalf("one-shot: %v", err)
	}
}
