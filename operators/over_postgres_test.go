package operators_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/analytic"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// windowColumn is a column of the test's table. Its values are usual ones, or else rare ones.
type windowColumn struct {
	types.Column
	usual func(n int) string
	rare  []string
	// offsets are for RANGE, and functions are those that it is an argument of.
	offsets, functions []string
}

func windowColumns() []windowColumn {
	column := func(name string, t types.Type, usual func(int) string, rare, offsets, functions string) windowColumn {
		return windowColumn{types.Column{Name: name, Type: t}, usual, strings.Fields("~ " + rare), strings.Split(offsets, ","), strings.Fields(functions)}
	}
	quarters := func(n int) string { return strconv.FormatFloat(float64(n-4)/4, 'f', -1, 64) }
	after := func(step time.Duration, layout string) func(int) string {
		return func(n int) string {
			return time.Date(2024, 1, 26, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * step).Format(layout)
		}
	}
	return []windowColumn{
		column("p", types.Int4, func(n int) string { return strconv.Itoa(n % 2) }, "", "0,1", "bit_or"),
		column("i", types.Int8, strconv.Itoa, "9223372036854775807 -9223372036854775808", "0,1,3,9223372036854775807", "sum avg min max bit_and bit_xor array_agg var_samp"),
		column("n", types.Numeric, quarters, "NaN Infinity -Infinity", "0,0.25,1.1,Infinity", "sum min max"),
		column("s", types.NumericOf(8, 2), quarters, "NaN", "0,0.251,2", "sum avg max"),
		column("f", types.Float8, quarters, "NaN Infinity -Infinity", "0,0.5,1.75,Infinity", "sum min max"),
		column("t", types.Text, func(n int) string { return strings.Repeat("x", n%3) + strconv.Itoa(n) }, "", "", "count min max string_agg jsonb_agg"),
		column("d", types.Date, after(72*time.Hour, time.DateOnly), "infinity -infinity", "1 day,71 hours,6 days,1 month", "max"),
		column("ts", types.TimestampTZ, after(5*time.Hour, time.DateTime), "infinity -infinity", "0,5 hours,1 day 1 hour", "min"),
		column("tm", types.Time, after(50*time.Minute, time.TimeOnly), "24:00", "50 minutes,1 day 3 hours,30 hours", "min"),
		column("iv", types.Interval, func(n int) string { return strconv.Itoa(9*n) + " days" }, "", "9 days,1 month -3 days", "sum max"),
		column("b", types.Bool, func(n int) string { return strconv.FormatBool(n%3 > 0) }, "", "", "bool_and bool_or"),
		column("k", types.Int4, func(n int) string { return strconv.Itoa(1 + n%3) }, "", "1", "sum"),
	}
}

// windowCase is a random Over, with the SQL that means the same.
type windowCase struct {
	t       *testing.T
	random  *rand.Rand
	columns []windowColumn
	scan    *operators.Scan
	node    *operators.Over
	// The columns after the table's hold constants.
	constants map[int]expr.Expr
	// spelled has each column, or its constant. partition and order are parts of OVER.
	spelled          []string
	partition, order string
	selected         []string
}

const (
	booleanColumn = 10
	countColumn   = 11
)

var windowConstants = []int64{1, 2, 5, 0, -2}

func newWindowCase(t *testing.T, random *rand.Rand) *windowCase {
	c := &windowCase{t: t, random: random, columns: windowColumns(), scan: &operators.Scan{}, constants: map[int]expr.Expr{}}
	for _, column := range c.columns {
		c.scan.Output, c.spelled = append(c.scan.Output, column.Column), append(c.spelled, column.Name)
	}
	for _, n := range windowConstants {
		c.constants[len(c.spelled)] = expr.NewConst(vector.OfInts(types.Int4, n))
		c.scan.Output = append(c.scan.Output, types.Column{Name: "constant", Type: types.Int4})
		c.spelled = append(c.spelled, fmt.Sprintf("(%d)::int", n))
	}
	c.node, c.selected = &operators.Over{Input: c.scan}, slices.Clone(c.spelled)
	if random.IntN(2) == 0 {
		c.node.Partition, c.partition = []int{0}, "PARTITION BY p"
	}
	var keys []string
	for range oneOf(random, 0, 1, 1, 1, 1, 1, 2) {
		key := operators.SortKey{Column: random.IntN(len(c.columns)), Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}
		c.node.Order = append(c.node.Order, key)
		keys = append(keys, c.spelled[key.Column]+map[bool]string{true: " DESC"}[key.Descending]+map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}[key.NullsFirst])
	}
	c.order = strings.Join(keys, ", ")
	for range oneOf(random, 1, 1, 2, 3) {
		c.addCall()
	}
	return c
}

func (c *windowCase) addCall() {
	random, arg := c.random, c.random.IntN(len(c.columns))
	name, args := oneOf(random, c.columns[arg].functions...), []int{arg}
	if random.IntN(2) == 0 {
		name = oneOf(random, "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead", "lag", "lead",
			"first_value", "last_value", "nth_value", "first_value", "last_value", "nth_value", "count")
	}
	// positional says that the result depends on the order of peers.
	positional, modes := true, []analytic.Mode{analytic.Rows, analytic.Range, analytic.Range, analytic.Groups}
	switch name {
	case "rank", "dense_rank", "percent_rank", "cume_dist", "count":
		args, positional = nil, false
	case "row_number":
		args = nil
	case "ntile":
		args = []int{countColumn + random.IntN(4)}
	case "lag", "lead":
		args = []int{arg, countColumn + random.IntN(6), arg}[:1+random.IntN(3)]
	case "first_value", "last_value", "nth_value":
		if len(c.node.Order) > 0 && random.IntN(2) == 0 {
			args[0], positional = c.node.Order[0].Column, false
		}
		if name == "nth_value" {
			args = append(args, countColumn+random.IntN(4))
		}
	case "string_agg":
		args = []int{arg, arg}
	case "array_agg", "jsonb_agg":
	default:
		positional = false
	}
	if positional {
		modes = modes[:1]
	} else if len(c.node.Order) == 0 {
		modes = modes[:3]
	}
	call, spelled := bindWindowCall(c.t, c.scan, name, args, c.constants), []string{}
	for _, arg := range args {
		spelled = append(spelled, c.spelled[arg])
	}
	text := strings.Replace(name+"("+strings.Join(spelled, ", ")+")", "count()", "count(*)", 1)
	if !analytic.Is(name) && random.IntN(3) == 0 {
		call.Filter, text = booleanColumn, text+" FILTER (WHERE b)"
	}
	mode, frame := oneOf(random, modes...), ""
	call.Frame, frame = c.frame(mode)
	order := c.order
	if positional || mode == analytic.Rows && (!analytic.Is(name) || len(args) > 0) {
		order = strings.TrimPrefix(order+", "+strings.Join(c.spelled[:len(c.columns)], ", "), ", ")
	}
	if order != "" {
		order = "ORDER BY " + order
	}
	c.node.Calls = append(c.node.Calls, call)
	c.selected = append(c.selected, fmt.Sprintf("%s OVER (%s %s %s)", text, c.partition, order, frame))
}

func (c *windowCase) frame(mode analytic.Mode) (analytic.Frame, string) {
	var order []types.Type
	for _, key := range c.node.Order {
		order = append(order, c.columns[key.Column].Type)
	}
	offsets, offsetType := []string{"0", "1", "2", "5", "1000000"}, types.Int8
	if mode == analytic.Range {
		if offsets = nil; len(order) == 1 {
			offsets, offsetType = c.columns[c.node.Order[0].Column].offsets, order[0].Base()
		}
		if offsetType.IsInteger() {
			offsetType = types.Int8
		} else if offsetType != types.Numeric && offsetType != types.Float8 {
			offsetType = types.Interval
		}
	}
	kinds := []analytic.BoundKind{analytic.CurrentRow}
	if len(offsets) > 0 && offsets[0] != "" {
		kinds = append(kinds, analytic.Preceding, analytic.Following, analytic.Preceding, analytic.Following)
	}
	bounds := []analytic.Bound{
		{Kind: oneOf(c.random, append(slices.Clip(kinds), analytic.UnboundedPreceding, analytic.UnboundedPreceding)...)},
		{Kind: oneOf(c.random, append(slices.Clip(kinds), analytic.UnboundedFollowing)...)},
	}
	slices.SortFunc(bounds, func(a, b analytic.Bound) int { return int(a.Kind) - int(b.Kind) })
	spelled := []string{bounds[0].Kind.String(), bounds[1].Kind.String()}
	for i, bound := range bounds {
		if bound.Kind == analytic.Preceding || bound.Kind == analytic.Following {
			offset := oneOf(c.random, offsets...)
			bounds[i].Offset, spelled[i] = vector.New(offsetType, 1), fmt.Sprintf("'%s'::%s %s", offset, offsetType, bound.Kind)
			if err := format.TextParser(offsetType, time.UTC)(bounds[i].Offset, []byte(offset)); err != nil {
				c.t.Fatal(err)
			}
		}
	}
	frame, err := analytic.NewFrame(mode, bounds[0], bounds[1], order, time.UTC)
	if err != nil {
		c.t.Fatal(err)
	}
	return frame, fmt.Sprintf("%s BETWEEN %s AND %s", mode, spelled[0], spelled[1])
}

func (c *windowCase) newRow(spread int) string {
	var values []string
	for _, column := range c.columns {
		if c.random.IntN(spread) < 2 {
			values = append(values, oneOf(c.random, column.rare...))
		} else {
			values = append(values, column.usual(c.random.IntN(spread)))
		}
	}
	for _, n := range windowConstants {
		values = append(values, strconv.FormatInt(n, 10))
	}
	return strings.Join(values, "|")
}

func (c *windowCase) askPostgres(conn *pgx.Conn, rows []string) textBag {
	var fields []string
	for i, column := range c.columns {
		fields = append(fields, fmt.Sprintf("nullif(split_part(line, '|', %d), '~')::%s AS %s", i+1, column.Type, column.Name))
	}
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s FROM unnest(string_to_array($1, ';')) line) t", strings.Join(c.selected, ", "), strings.Join(fields, ", "))
	answer := conn.PgConn().ExecParams(c.t.Context(), sql, [][]byte{[]byte(strings.Join(rows, ";"))}, nil, nil, nil)
	result := textBag{}
	for answer.NextRow() {
		values := slices.Repeat([]string{"~"}, len(c.selected))
		for i, value := range answer.Values() {
			if value != nil {
				values[i] = string(value)
			}
		}
		result.add(strings.Join(values, "|"), 1)
	}
	if _, err := answer.Close(); err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return result
}

func TestOverAgreesWithPostgres(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	for seed := range uint64(160) {
		random := rand.New(rand.NewPCG(seed, 2))
		c := newWindowCase(t, random)
		rig, name := newOrderedRig(t, random, c.node), fmt.Sprintf("seed %d, %s", seed, strings.Join(c.selected[len(c.spelled):], ", "))
		sizes, spread := []int{oneOf(random, 0, 40), 40, 1, 1, 2, 3, 6, 1, 20}, oneOf(random, 12, 30)
		if seed%40 == 0 {
			// These take several sheets.
			sizes, spread = []int{1200, 600, 30}, 400
		}
		var rows []string
		for _, size := range sizes {
			rig.step(rig.churn(&rows, size, true, func() string { return c.newRow(spread) }))
			rig.expect(name, rig.result, c.askPostgres(conn, rows))
		}
		result, err := rig.query(rows)
		rig.must(err)
		rig.expect(name+", one-shot", result, rig.result)
		rig.close()
	}
}
