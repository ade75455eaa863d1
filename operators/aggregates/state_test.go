package aggregates

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func mustBind(tb testing.TB, name string, arg types.Type) Function {
	tb.Helper()
	f, err := Bind(name, &arg)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func numerics(values ...string) *vector.Vector { return vector.OfStrings(types.Numeric, values...) }
func doubles(values ...float64) *vector.Vector { return vector.OfFloats(types.Float8, values...) }

// TestStoredFormat pins what data folders hold. A change here needs a new format version.
func TestStoredFormat(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	longest := string(datetime.Interval{Months: math.MaxInt32, Days: 1, Micros: -2}.Append(nil))
	for _, c := range []struct {
		name   string
		values *vector.Vector
		want   string
	}{
		{"count", numerics("1", "2"), "x=2"},
		{"sum", vector.OfInts(types.Int4, 1, 2), "x=3 _x_count=2 _x_exact=NULL"},
		{"sum", vector.OfInts(types.Int8, math.MaxInt64, 1), "x=9223372036854775808 _x_count=2"},
		{"sum", vector.OfNulls(types.Int8, 2), "x=NULL _x_count=0"},
		{"avg", vector.OfInts(types.Int4, 1, 2), "x_sum=3 x_count=2"},
		{"sum", vector.OfInts(types.NumericOf(5, 2), -5, types.ScaledNaN), "x=NaN _x_count=2 _x_exact=-0.05 NaN:1"},
		{"sum", numerics("0.50", "-0.75"), "x=-0.25 _x_count=2 _x_exact=NULL"},
		{"sum", numerics("1.50", "2", "-Infinity"), "x=-Infinity _x_count=3 _x_exact=3.50 scale0:1 scale2:1 -Infinity:1"},
		{"avg", doubles(1, 1e-20), "x_sum=1 x_count=2 _x_exact=NULL _x_low=1e-20"},
		{"sum", doubles(1.5, math.Inf(1)), "x=+Inf _x_count=2 _x_exact=0x.cp+1 Infinity:1 _x_low=NULL"},
		{"sum", doubles(negativeZero), "x=-0 _x_count=1 _x_exact=0 -0:1 _x_low=NULL"},
		{"sum", doubles(0x1p1023, 0x1p1023), "x=NULL _x_count=2 _x_exact=0x.8p+1025 _x_low=NULL"},
		{"sum", vector.OfStrings(types.Interval, longest, longest), "x=NULL _x_count=2 _x_exact=4294967294,2,-4"},
		{"min", numerics("1.00", "1.0", "1.000"), "x=1.0"},
		{"max", numerics("1.00", "1.000", "1.0"), "x=1.000"},
		{"min", doubles(0, negativeZero, math.NaN()), "x=-0"},
		{"max", doubles(negativeZero, 0), "x=0"},
	} {
		f := mustBind(t, c.name, c.values.Type)
		state := stateOf(f, c.values, vector.Sequence(0, c.values.Len()))
		var fields []string
		for i, column := range f.StateColumns("x") {
			if state[i].Type != column.Type {
				t.Errorf("%s: %s is declared %s and holds %s", c.want, column.Name, column.Type, state[i].Type)
			}
			fields = append(fields, column.Name+"="+show(state[i], 0))
		}
		if got := strings.Join(fields, " "); got != c.want {
			t.Errorf("%s(%s):\n got %s\nwant %s", c.name, c.values.Type, got, c.want)
		}
	}
}

// TestOverflowPasses takes a sum out of range, stores it, and retracts the cause.
func TestOverflowPasses(t *testing.T) {
	largest := strings.Repeat("9", decimal.MaxWholeDigits)
	for _, c := range []struct {
		arg types.Type
		// Stands for many rows; the last row of values then takes the sum out of range.
		stored []*vector.Vector
		values *vector.Vector
	}{
		{
			types.Int4,
			[]*vector.Vector{vector.OfInts(types.Int8, math.MaxInt64), vector.OfInts(types.Int8, 1<<40), vector.OfNulls(types.Text, 1)},
			vector.OfInts(types.Int4, 1),
		},
		{types.Numeric, stateOf(mustBind(t, "sum", types.Numeric), numerics(largest), []int32{0}), numerics("1")},
		{types.Float8, stateOf(mustBind(t, "sum", types.Float8), doubles(1e308), []int32{0}), doubles(1e308)},
	} {
		f, first := mustBind(t, "sum", c.arg), []int32{0}
		step := func(state []*vector.Vector, weight int8) []*vector.Vector {
			acc := f.NewAccumulator()
			acc.Grow(1)
			acc.Add(first, first, c.values, []int8{weight})
			acc.Merge(first, state)
			return acc.State(first)
		}
		beyond := step(c.stored, 1)
		result, failures := f.Result(beyond)
		if !result.IsNull(0) || len(failures) != 1 || sqlerr.From(failures[0].Err).Code != sqlerr.NumericValueOutOfRange {
			t.Errorf("sum(%s) out of range gave %.40s and %v", c.arg, show(result, 0), failures)
		}
		if got, want := showRow(step(beyond, -1), 0), showRow(c.stored, 0); got != want {
			t.Errorf("sum(%s) came back as %.80s, want %.80s", c.arg, got, want)
		}
	}
}

func TestCountRows(t *testing.T) {
	f, err := Bind("count", nil)
	if err != nil {
		t.Fatal(err)
	}
	acc := f.NewAccumulator()
	acc.Grow(3)
	acc.Add([]int32{0, 1, 1}, []int32{0, 1, 2}, nil, nil)
	acc.Add([]int32{1, 2}, []int32{2, 0}, nil, []int8{1, 1, -1})
	if result, _ := f.Result(acc.State([]int32{2, 1})); !slices.Equal(result.Ints, []int64{1, 1}) {
		t.Errorf("got %v, want [1 1]", result.Ints)
	}
	if _, err := Bind("sum", nil); err == nil {
		t.Error("sum(*) was accepted")
	}
}

func TestExtremeRefusesRetraction(t *testing.T) {
	acc := mustBind(t, "max", types.Float8).NewAccumulator()
	acc.Grow(1)
	defer func() {
		if recover() == nil {
			t.Error("a retraction was taken")
		}
	}()
	acc.Add([]int32{0}, []int32{0}, doubles(1), []int8{-1})
}

// batchOfGroups returns the work of one batch over n groups of two ordinary values each.
func batchOfGroups(f Function, arg types.Type, n int) func() {
	r := rand.New(rand.NewPCG(1, 3))
	first, second, all := randomValues(r, arg, n, 0), randomValues(r, arg, n, 0), vector.Sequence(0, n)
	for i, x := range first.Floats {
		// Each -0 would be counted apart, which is no common path.
		first.Floats[i], second.Floats[i] = x+0, second.Floats[i]+0
	}
	acc := f.NewAccumulator()
	acc.Grow(n)
	acc.Add(all, all, first, nil)
	stored := acc.State(all)
	return func() {
		acc := f.NewAccumulator()
		acc.Grow(n)
		acc.Add(all, all, second, nil)
		acc.Merge(all, stored)
		f.Result(acc.State(all))
	}
}

func TestNoAllocationPerGroup(t *testing.T) {
	const groups = 10000
	eachFunction(t, func(t *testing.T, f Function, arg types.Type) {
		if _, ok := f.(variance); ok {
			return // its sums are big integers
		}
		if allocations := testing.AllocsPerRun(1, batchOfGroups(f, arg, groups)); allocations > groups/50 {
			t.Errorf("%v allocations for %d groups", allocations, groups)
		}
	})
}

func TestNoAllocationPerRow(t *testing.T) {
	const rows = 10000
	eachFunction(t, func(t *testing.T, f Function, arg types.Type) {
		values, all := randomValues(rand.New(rand.NewPCG(1, 3)), arg, rows, 0), vector.Sequence(0, rows)
		if allocations := testing.AllocsPerRun(1, func() { stateOf(f, values, all) }); allocations > rows/50 {
			t.Errorf("%v allocations for %d rows", allocations, rows)
		}
	})
}

func BenchmarkBatch(b *testing.B) {
	const groups = 100000
	for _, name := range functionNames {
		for _, arg := range []types.Type{types.Int4, types.Int8, types.Float8, types.Numeric} {
			b.Run(fmt.Sprintf("%s(%s)", name, arg), func(b *testing.B) {
				batch := batchOfGroups(mustBind(b, name, arg), arg, groups)
				for b.Loop() {
					batch()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/groups, "ns/group")
			})
		}
	}
}
