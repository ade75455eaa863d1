package analytic

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func interval(i datetime.Interval) *vector.Vector {
	return vector.OfStrings(types.Interval, string(i.Append(nil)))
}

func integer(t types.Type, n int64) expr.Expr { return expr.NewConst(vector.OfInts(t, n)) }

// evaluate returns the integer results of each row of one partition, with -1 for NULL.
func evaluate(t *testing.T, w *Window, columns []*vector.Vector, least int) (rows [][]int64) {
	e := w.NewEvaluator(least, func(int) error { return nil }, func(results *Results) error {
		for row := range results.Rows.Len {
			values := slices.Repeat([]int64{-1}, len(w.Calls))
			for i, column := range results.Values {
				if !column.IsNull(row) {
					values[i] = column.Ints[row]
				}
			}
			rows = append(rows, values)
		}
		return nil
	})
	e.Start(0, nil)
	for row := range columns[0].Len() {
		if err := e.Add(columns, row, 0); err != nil {
			t.Fatal(err)
		}
	}
	e.End(false)
	if err := e.Flush(); err != nil {
		t.Fatal(err)
	}
	return rows
}

// Month ends and changes of the clocks move a frame's edge back. Each frame is still the rows
// between its bounds, however the rows are cut into sheets.
func TestCalendarFramesHoldTheRowsBetweenTheirBounds(t *testing.T) {
	zone := must(datetime.LoadZone("America/New_York"))
	offsets := []datetime.Interval{{Months: 1}, {Days: 1}, {Months: 1, Days: 2, Micros: 3600e6}, {Micros: 7200e6}, {}}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		times, values := vector.New(types.TimestampTZ, 0), vector.New(types.Int4, 0)
		for range 200 {
			near := []time.Time{time.Date(2024, 1, 29, 0, 0, 0, 0, zone), time.Date(2024, 2, 28, 0, 0, 0, 0, zone), time.Date(2024, 3, 9, 0, 0, 0, 0, zone)}[random.IntN(3)]
			times.AppendInt(near.Add(time.Duration(random.IntN(150)) * 30 * time.Minute).UnixMicro())
			values.AppendInt(random.Int64N(1000))
		}
		slices.Sort(times.Ints)
		kinds := []BoundKind{[]BoundKind{UnboundedPreceding, Preceding, Following}[random.IntN(3)], []BoundKind{Preceding, Following}[random.IntN(2)]}
		slices.Sort(kinds)
		start, end := Bound{Kind: kinds[0]}, Bound{kinds[1], interval(offsets[random.IntN(len(offsets))])}
		if start.Kind != UnboundedPreceding {
			start.Offset = interval(offsets[random.IntN(len(offsets))])
		}
		w := &Window{Columns: []types.Type{types.TimestampTZ, types.Int4}, Order: []Key{{}}}
		frame := must(NewFrame(Range, start, end, w.Columns[:1], zone))
		for _, name := range []string{"sum", "max"} {
			function := must(Aggregate(must(aggregates.Bind(name, &types.Int4))))
			w.Calls = append(w.Calls, Call{Func: function, Args: []int{1}, Filter: NoFilter, Frame: frame})
		}
		point := func(b Bound, from int64) int64 {
			switch b.Kind {
			case Preceding:
				return must(datetime.Sub(from, datetime.IntervalOf(b.Offset.Bytes(0)), zone))
			case Following:
				return must(datetime.Add(from, datetime.IntervalOf(b.Offset.Bytes(0)), zone))
			default:
				return types.MinusInfinity
			}
		}
		got := evaluate(t, w, []*vector.Vector{times, values}, 1<<random.IntN(18))
		for row, from := range times.Ints {
			want, lowest, highest := []int64{-1, -1}, point(start, from), point(end, from)
			for other, at := range times.Ints {
				if at >= lowest && at <= highest {
					want = []int64{max(want[0], 0) + values.Ints[other], max(want[1], values.Ints[other])}
				}
			}
			if !slices.Equal(got[row], want) {
				t.Fatalf("seed %d, %s, row %d: got %v, want %v", seed, frame, row, got[row], want)
			}
		}
	}
}

func TestResultsDoNotDependOnTheSheets(t *testing.T) {
	context, value := &functions.Context{Zone: time.UTC}, &expr.Column{Index: 1, ColumnType: types.Int4}
	names := strings.Fields("row_number rank dense_rank lag lead first_value last_value nth_value sum count min")
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 1))
		name, n := names[random.IntN(len(names))], 1+random.Int64N(20)
		keys, values := vector.New(types.Int4, 0), vector.New(types.Int4, 0)
		for range 120 {
			keys.AppendInt(random.Int64N(60))
			values.AppendInt(random.Int64N(1000))
		}
		slices.Sort(keys.Ints)
		w := &Window{Columns: []types.Type{types.Int4, types.Int4, types.Int4}, Order: []Key{{}}}
		kinds := []BoundKind{BoundKind(random.IntN(4)), BoundKind(1 + random.IntN(4))}
		slices.Sort(kinds)
		bounds := []Bound{{Kind: kinds[0]}, {Kind: kinds[1]}}
		for i, kind := range kinds {
			if kind == Preceding || kind == Following {
				bounds[i].Offset = vector.OfInts(types.Int8, random.Int64N(8))
			}
		}
		call := Call{Filter: NoFilter, Frame: must(NewFrame(Mode(random.IntN(3)), bounds[0], bounds[1], w.Columns[:1], time.UTC))}
		if Is(name) {
			count := min(arities[name][1], 2)
			call.Func, _, _ = Bind(context, name, []expr.Expr{value, integer(types.Int4, n)}[:count])
			call.Args = []int{1, 2}[:count]
		} else {
			call.Func, call.Args = must(Aggregate(must(aggregates.Bind(name, &types.Int4)))), []int{1}
		}
		w.Calls = []Call{call}
		columns := []*vector.Vector{keys, values, vector.OfInts(types.Int4, n).Repeat(0, keys.Len())}
		if got, want := evaluate(t, w, columns, 1), evaluate(t, w, columns, 1<<30); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d, %s %s:\ngot  %v\nwant %v", seed, name, call.Frame, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	context := &functions.Context{Zone: time.UTC}
	bind := func(name string, args ...expr.Expr) error {
		_, _, err := Bind(context, name, args)
		return err
	}
	frame := func(mode Mode, offset expr.Expr, order ...types.Type) error {
		offset, err := BindOffset(context, mode, order, offset)
		if err == nil {
			_, err = NewFrame(mode, Bound{Preceding, expr.ValueOf(offset)}, Bound{Kind: CurrentRow}, order, time.UTC)
		}
		return err
	}
	one := integer(types.Int4, 1)
	_, approximate := Aggregate(must(aggregates.Bind("approx_count_distinct", &types.Int4)))
	for name, c := range map[string]struct {
		err  error
		code sqlerr.Code
	}{
		"rank with an argument": {bind("rank", one), sqlerr.UndefinedFunction},
		"lag by a bigint":       {bind("lag", one, integer(types.Int8, 1)), sqlerr.UndefinedFunction},
		"lag with a boolean":    {bind("lag", one, one, expr.Bool(true)), sqlerr.UndefinedFunction},
		"approximate count":     {approximate, sqlerr.FeatureNotSupported},
		"negative rows":         {frame(Rows, integer(types.Int4, -1)), sqlerr.InvalidFrameSize},
		"NULL rows":             {frame(Rows, expr.Null(types.Int4)), sqlerr.NullValueNotAllowed},
		"boolean rows":          {frame(Rows, expr.Bool(true)), sqlerr.DatatypeMismatch},
		"unordered groups":      {frame(Groups, one), sqlerr.WindowingError},
		"range of two keys":     {frame(Range, one, types.Int4, types.Int4), sqlerr.WindowingError},
		"range of text":         {frame(Range, one, types.Text), sqlerr.FeatureNotSupported},
		"integer from a date":   {frame(Range, one, types.Date), sqlerr.FeatureNotSupported},
		"negative range":        {frame(Range, integer(types.Int4, -1), types.Numeric), sqlerr.InvalidFrameSize},
		"negative interval":     {frame(Range, expr.NewConst(interval(datetime.Interval{Days: -1})), types.Date), sqlerr.InvalidFrameSize},
		"mixed signs":           {frame(Range, expr.NewConst(interval(datetime.Interval{Months: 1, Days: -30})), types.Date), sqlerr.FeatureNotSupported},
	} {
		if c.err == nil || sqlerr.From(c.err).Code != c.code {
			t.Errorf("%s: got %v, want SQLSTATE %s", name, c.err, c.code)
		}
	}
}
