package functions_test

import (
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

// arraysOf returns a column of arrays of a sample's values: of each alone, of all, and of a few.
func arraysOf(name string, sample exprtest.Column) exprtest.Column {
	var items []string
	for _, value := range sample.Values {
		if value == exprtest.Null {
			items = append(items, "NULL")
		} else {
			items = append(items, `"`+strings.ReplaceAll(value, `"`, `\"`)+`"`)
		}
	}
	column := exprtest.Col(name, sample.Type+"[]", exprtest.Null, "{}")
	for _, part := range [][]string{items, items[:1], items[1:2], items[2:3], items[:2], items[len(items)-2:], {items[1], "NULL", items[1]}} {
		column.Values = append(column.Values, "{"+strings.Join(part, ",")+"}")
	}
	return column
}

func TestArraysOfEveryTypeMatchPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	for _, sample := range samples {
		t.Run(sample.Type, func(t *testing.T) {
			a, b, x := arraysOf("a", sample), arraysOf("b", sample), sampleNamed("x", sample.Type)
			o.Table(t, a).Check(t, "a", "a::text", "a::text[]", "to_jsonb(a)", "a[2]", "a[2:3]", "array_to_string(a, '|', '*')",
				"a::text::"+a.Type, "a IN ('{}', "+exprtest.Quote(a.Values[4])+")", "a = "+exprtest.Quote(a.Values[4]))
			o.Table(t, a, b).Check(t, forEachWord("= <> < <= > >= @> <@ && ||", "a ¤ b")...)
			o.Table(t, a, b).Check(t, "a IS DISTINCT FROM b", "greatest(a, b)", "nullif(a, b)::text", "coalesce(a, b)")
			o.Table(t, a, x).Check(t, "a || x", "x || a", "ARRAY[x, a[1]]", "array_position(a, x)", "array_positions(a, x)", "array_remove(a, x)",
				"array_replace(a, a[2], x)", "x = ANY (a)", "x <> ALL (a)", "x < ANY (a)", "x >= ALL (a)", "x = ANY (ARRAY[a[1], a[2]])")
			table := o.Table(t, x)
			for _, value := range a.Values {
				constant := "(" + exprtest.Quote(value) + ")"
				table.Check(t, "x = ANY "+constant, "x <> ALL "+constant, "x > ALL "+constant)
			}
		})
	}
}

func TestArrayCastsMatchPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	for _, from := range samples {
		table := o.Table(t, arraysOf("a", from))
		for _, to := range samples {
			table.Check(t, "a::"+to.Type+"[]")
		}
		table.Check(t, "a::timestamp(0)[]", "a::int", "a::varchar(5)")
	}
}

func TestArrayPositionsMatchPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	o.Messages = true
	positions := []string{"-2147483647", "-1", "0", "1", "2", "4", "5", "2147483647", exprtest.Null}
	a := exprtest.Col("a", "int[]", "{}", "{7}", "{7,NULL,300,7}", exprtest.Null)
	o.Table(t, a, exprtest.Col("i", "int", positions...), exprtest.Col("j", "int", positions...)).Check(t,
		"a[i]", "a[i:j]", "a[:j]", "a[i:]", "a[:]", "(a[i:j])[1]", "a[1.6]", "a['1']", "a[i::int8]", "(ARRAY[i, j])[2]", "('{1,2}'::int[])[i]",
		"array_length(a, i)", "array_lower(a, i)", "array_upper(a, i)", "array_ndims(a)", "array_dims(a)", "cardinality(a)", "trim_array(a, i)",
		"array_position(a, 7, i)", "array_position(a, NULL, i)", "array_position(a, 7.0)", "array_append(a, 2.5)", "array_prepend(i::int8, a)",
		"array_cat(a, '{1}')", "a || '{1}'", "a || NULL", "array_append(NULL, i)", "array_append('{a}', 'b')", "array_remove(a, '7')",
		"i::int2 = ANY (a)", "7.0 = ANY (a)", "'7' = ANY (a)", "NULL = ALL (a)", "i + 0 = ANY ('{1,2}')", "i = ANY (a || j)")
}

func TestLongArraysAreComparedInParts(t *testing.T) {
	long := "{" + strings.Repeat("a,", 5000) + "b,NULL}"
	exprtest.Start(t).Table(t,
		exprtest.Col("a", "text[]", long, "{a,(}", "{(,a}", "{}", exprtest.Null, "{NULL,b}"), exprtest.Col("s", "text", "a", "b", "c", exprtest.Null),
	).Check(t, "s = ANY (a)", "s >= ALL (a)", "s ~ ANY (a)", "s LIKE ANY (a)", "s < ANY ('"+long+"')", "s = ANY ('"+long+"')")
}

func TestArraysAndTextMatchPostgreSQL(t *testing.T) {
	texts := []string{"", ",", "a", "a,b,,é", "aaa", "aa", exprtest.Null}
	table := exprtest.Start(t).Table(t, exprtest.Col("s", "text", texts...), exprtest.Col("d", "text", texts...), exprtest.Col("n", "text", "", "a", exprtest.Null))
	table.Check(t, "string_to_array(s, d)", "string_to_array(s, d, n)", "array_to_string(ARRAY[n, s, n], d)", "array_to_string(ARRAY[s, s], d, n)",
		"ARRAY[s] || d", "s::varchar || ARRAY[d]", "concat(ARRAY[s], d)", "jsonb_build_array(ARRAY[s, n])")
	checkSets(t, table, "string_to_table(s, d)", "string_to_table(s, d, n)")
}
