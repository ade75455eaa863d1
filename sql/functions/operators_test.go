package functions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/internal/exprtest"
	"github.com/streamdb/streamdb/sql/expr"
)

const comparisonSymbols = "= <> < <= > >="

var comparableTypes = []string{
	"bool", "int2 int4 int8 float4 float8 numeric numeric(10,2) numeric(18,0) numeric(18,17)", "text varchar(4)",
	"date timestamp timestamptz", "time interval", "jsonb",
}

// forEachPair visits a table of every value of a against every value of b, for each two of the types.
func forEachPair(t *testing.T, o *exprtest.Oracle, typeNames string, visit func(*testing.T, *exprtest.Table)) {
	for a := range strings.FieldsSeq(typeNames) {
		for b := range strings.FieldsSeq(typeNames) {
			t.Run(a+" "+b, func(t *testing.T) { visit(t, o.Table(t, sampleNamed("a", a), sampleNamed("b", b))) })
		}
	}
}

func TestOperatorsMatchPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	o.SetZone(t, zone)
	for _, part := range []struct {
		name string
		test func(*testing.T, *exprtest.Oracle)
	}{
		{"comparisons", testComparisons}, {"constants", testComparisonsWithConstants}, {"lists", testLists},
		{"arithmetic", testArithmetic}, {"casts", testAllCasts}, {"scaled", testScaledComparisonsStayIntegers},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, o) })
	}
}

func testComparisons(t *testing.T, o *exprtest.Oracle) {
	for _, family := range comparableTypes {
		forEachPair(t, o, family, func(t *testing.T, table *exprtest.Table) {
			table.Check(t, forEachWord(comparisonSymbols, "a ¤ b")...)
			table.Check(t, "a IS DISTINCT FROM b", "a IS NOT DISTINCT FROM b", "nullif(a, b)", "greatest(a, b)", "least(a, b, NULL)", "coalesce(a, b)")
		})
	}
}

func testComparisonsWithConstants(t *testing.T, o *exprtest.Oracle) {
	const constants = "0 1 1.000 -2.5 -2.505 0.1 0.100000000000000001 0.10000000000000001 16777217 999999999999999999 1e18 1e30 1e-30 " +
		"9223372036854775807 9223372036854775807.0 -9223372036854775808 'NaN'::numeric '-Infinity'::numeric 1::numeric(5,3) NULL"
	for typeName := range strings.FieldsSeq(comparableTypes[1]) {
		o.Table(t, sampleNamed("a", typeName)).Check(t, forEachWord(constants, "a = ¤", "a < ¤", "¤ < a", "a IS DISTINCT FROM ¤", "a IN (¤, 7)")...)
	}
}

func testLists(t *testing.T, o *exprtest.Oracle) {
	for _, family := range comparableTypes {
		for listed := range strings.FieldsSeq(family) {
			var items []string
			for i, value := range sampleNamed("", listed).Values {
				if i%3 != 1 && value != exprtest.Null {
					items = append(items, exprtest.Quote(value)+"::"+listed)
				}
			}
			list := strings.Join(items, ", ")
			for typeName := range strings.FieldsSeq(family) {
				table := o.Table(t, sampleNamed("a", typeName))
				for _, template := range []string{"a IN (%s)", "a NOT IN (%s, NULL)", "a IN (%[1]s, %[1]s, %[1]s, NULL)", "a = ANY (ARRAY[%s])", "a >= ALL (ARRAY[%s])"} {
					table.Check(t, fmt.Sprintf(template, list))
				}
			}
		}
	}
}

func testArithmetic(t *testing.T, o *exprtest.Oracle) {
	forEachPair(t, o, "int2 int4 int8 float4 float8", func(t *testing.T, table *exprtest.Table) {
		table.Check(t, forEachWord("+ - * / % & | # << >>", "a ¤ b")...)
		table.Check(t, "gcd(a, b)", "lcm(a, b)")
	})
	for typeName := range strings.FieldsSeq("int2 int4 int8 float4 float8") {
		table := o.Table(t, sampleNamed("a", typeName))
		table.Check(t, "-a", "+a", "@a", "~a", "abs(a)", "to_hex(a)", "mod(a, 3)", "a + 1", "2 * a", "7 / a", "a / -1", "a % -1", "a::int4::bool")
	}
}

func testAllCasts(t *testing.T, o *exprtest.Oracle) {
	for _, from := range samples {
		t.Run(from.Type, func(t *testing.T) {
			table := o.Table(t, sampleNamed("a", from.Type))
			for _, to := range samples {
				table.Check(t, "a::"+to.Type)
			}
			table.Check(t, "a::varchar", "a::varchar(1)", "a::numeric(30,3)", "a::timestamp(0)", "a::time(0)", "a::text::"+from.Type,
				"a IS NULL", "a IS NOT NULL", "a || 'x'::text", "'x'::text || a", "concat(a, 1, a)", "concat_ws('-', a, NULL, a)")
			table.Check(t, forEachWord("date text int4 int8 float8", "¤(a)")...)
		})
	}
}

func testScaledComparisonsStayIntegers(t *testing.T, o *exprtest.Oracle) {
	table := o.Table(t, sampleNamed("a", "numeric(10,2)"), sampleNamed("b", "int2"))
	for _, expression := range []string{"a > 5", "a = 2.5", "0.125 < a", "a < b", "b < 2.5", "b = 5000000000", "a IN (1, 2.5, 0.125)"} {
		e, err := table.Bind(t, expression)
		if err != nil {
			t.Fatal(err)
		}
		if plan := expr.Format(e, []string{"a", "b"}); strings.Contains(plan, "CAST") {
			t.Errorf("%s is computed as %s", expression, plan)
		}
	}
}
