package functions_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/internal/exprtest"
	"github.com/streamdb/streamdb/sql/vector"
)

func TestFormatAndQuoting(t *testing.T) {
	o, random := exprtest.Start(t), rand.New(rand.NewPCG(15, 16))
	words := exprtest.Col("s", "text", "", "a", "A", "_a1", "1a", "a$", "é", `o'n"e\`, exprtest.Null)
	for _, row := range o.Query(t, "SELECT word FROM pg_get_keywords()") {
		words.Values = append(words.Values, string(row[0]))
	}
	o.Table(t, words).Check(t, "quote_ident(s)", "quote_literal(s)", "quote_nullable(s)", "format('%I %1$L', s)", "format(s)")
	for _, sample := range samples {
		o.Table(t, sampleNamed("x", sample.Type)).Check(t, "quote_literal(x)", "quote_nullable(x)", "format('%s|%1$-9L|', x)", "num_nulls(x, NULL, 1)", "num_nonnulls(x, x)")
	}
	templates := randomTexts(random, "f", 1000, 4, strings.Fields("%s %s %I %L %% é % %2$s %1$I %4s %-6L %*s %-*s %3$*2$s %*1$s %0$s %5$s %- %2 %* $ s %03s %9999999999s")...)
	o.Table(t, templates).Check(t, "format(f, 'é b', -5, NULL, true)", "format(f, 4, NULL::int, 'x')")
	if got := o.Table(t).Ours(t, "format('%2000000000s', 1)").Rows[0]; got != "ERROR 54000" {
		t.Errorf("got %.20s", got)
	}
}

func TestDivisorsFactorialsAndSizes(t *testing.T) {
	o := exprtest.Start(t)
	o.Table(t, sampleNamed("a", "numeric"), sampleNamed("b", "numeric(10,2)")).Check(t, "gcd(a, b)", "lcm(a, b)", "lcm(b, a)")
	o.Table(t, exprtest.Col("n", "int", "-1", "0", "1", "20", "100", "32178")).Check(t, "factorial(n)")
	sizes := strings.Fields("0 10239 10240 -10240 10751 10752 -10752 10485247 10485248 10736893951 10736893952 9223372036854775807 -9223372036854775807")
	o.Table(t, exprtest.Col("n", "int8", sizes...)).Check(t, "pg_size_pretty(n)", "pg_size_pretty(n + 0.7)", "pg_size_pretty(n * 1e9)")
	o.Table(t, sampleNamed("n", "numeric")).Check(t, "pg_size_pretty(n)")
}

func TestOverlaps(t *testing.T) {
	o := exprtest.Start(t)
	for typeName, values := range map[string][]string{
		"date": {"2024-01-01", "2024-01-02", "2024-01-03", "infinity"}, "time": {"00:00", "01:00", "12:00", "23:00"},
		"timestamp": {"-infinity", "2024-01-01", "2024-01-01 12:00", "2024-01-02"},
	} {
		point := func(name string) exprtest.Column {
			return exprtest.Col(name, typeName, append(values, exprtest.Null)...)
		}
		o.Table(t, point("a"), point("b"), point("c"), point("d")).Check(t, "(a, b) OVERLAPS (c, d)")
		o.Table(t, point("a"), point("c"), exprtest.Col("i", "interval", "0", "12 hours", "-1 day", exprtest.Null)).
			Check(t, "(a, i) OVERLAPS (c, i)", "(a, i) OVERLAPS (c, a)", "(a, c) OVERLAPS (c, i)")
	}
}

func TestClockTimestampMoves(t *testing.T) {
	table := exprtest.Start(t).Table(t)
	e, err := table.Bind(t, "clock_timestamp()")
	if err != nil {
		t.Fatal(err)
	}
	before := time.Now().UnixMicro()
	values, _ := e.Eval(&vector.Batch{Len: 1})
	if got := values.Ints[0]; got < before || got > time.Now().UnixMicro() {
		t.Errorf("got %d, and it was %d before", got, before)
	}
}
