package functions_test

import (
	"testing"
	"time"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func checkSets(t *testing.T, table *exprtest.Table, calls ...string) {
	t.Helper()
	for _, call := range calls {
		table.Compare(t, call, table.OurSets(t, call), table.TheirSets(t, call))
	}
}

func TestNumberSeriesMatchPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	o.Messages = true
	null := exprtest.Null
	for _, typeName := range []string{"int4", "int8", "numeric(5,2)"} {
		table := o.Table(t, exprtest.Col("a", typeName, "-3", "0", "7", null), exprtest.Col("b", "int4", "-3", "0", "6", null),
			exprtest.Col("c", "int2", "-4", "-1", "0", "3", null))
		checkSets(t, table, "generate_series(a, b)", "generate_series(a, b, c)", "generate_series(b, a, 1.5)", "generate_series('1', b)")
	}
	numerics := []string{"1.0", "-0.25", "NaN", "Infinity"}
	checkSets(t, o.Table(t, exprtest.Col("a", "numeric", numerics...), exprtest.Col("b", "numeric", numerics...), exprtest.Col("c", "numeric", numerics...)),
		"generate_series(a, b, c)")
	checkSets(t, o.Table(t), "generate_series(2147483645, 2147483647, 2)", "generate_series(9223372036854775804, 9223372036854775807, 3)",
		"generate_series(-9223372036854775807, -9223372036854775808, -1)", "generate_series(-9223372036854775808, 9223372036854775807, 9223372036854775807)")
	o.Messages = false
	checkSets(t, o.Table(t), "generate_series(1)", "generate_series('1', '2')", "generate_series(1::float8, 2)", "generate_series(DISTINCT 1, 2)")
}

func TestTimeSeriesMatchPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	o.SetZone(t, zone)
	for _, typeName := range []string{"timestamp", "timestamptz", "date"} {
		bounds := []string{"2024-01-31 02:30", "2024-03-09 02:30", "2024-04-01", exprtest.Null}
		checkSets(t, o.Table(t, exprtest.Col("a", typeName, bounds...), exprtest.Col("b", typeName, bounds...),
			exprtest.Col("c", "interval", "1 month", "1 day", "-50 hours", "1 month -1 day", "1 month -30 days", "0", exprtest.Null)),
			"generate_series(a, b, c)")
	}
	table := o.Table(t)
	for _, call := range []string{
		"generate_series('-infinity'::timestamp, '2024-01-01', '1 day')", "generate_series('2024-01-01'::timestamp, 'infinity', '1 day')",
		"generate_series('2023-02-01'::timestamp, '2024-01-01', '1 month -28 days')",
	} {
		if got := table.OurSets(t, call).Rows[0]; got != "ERROR 0A000" {
			t.Errorf("%s: got %s, want a refusal", call, got)
		}
	}
}

func TestUnnestingMatchesPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	for _, sample := range samples {
		checkSets(t, o.Table(t, arraysOf("a", sample)), "unnest(a)")
	}
	checkSets(t, o.Table(t, exprtest.Col("a", "text[]", "{}", "{a,NULL,c,d}", exprtest.Null), exprtest.Col("i", "int", "0", "1", "2", exprtest.Null)),
		"generate_subscripts(a, i)", "generate_subscripts(a, 1, i > 0)", "unnest(i)", "generate_subscripts('{1}', 1)")
	values := sampleNamed("", "jsonb").Values
	values = append(values, "{}", `[null, "a\"\n", [1, 2], {"b": []}]`, `{"a,": null, "é\"": "x]", "b": [1, {}], "c": 1.0}`)
	checkSets(t, o.Table(t, exprtest.Col("j", "jsonb", values...)),
		forEachWord("jsonb_array_elements jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys", "¤(j)", "¤('[1]')")...)
}
