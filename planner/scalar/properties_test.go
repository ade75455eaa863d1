package scalar_test

import (
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
	"github.com/streamdb/streamdb/sql/expr"
)

// Each claim is also checked against PostgreSQL's values, on rows in which x is NULL.
func TestWhatANullColumnDoesToAnExpression(t *testing.T) {
	table := exprtest.Start(t).Table(t,
		exprtest.Col("x", "int", exprtest.Null), exprtest.Col("y", "int", "0", "1", exprtest.Null), exprtest.Col("a", "int[]", "{}", "{1}"))
	isX := func(column int) bool { return column == 0 }
	for _, c := range []struct {
		expressions   string
		null, rejects bool
	}{
		{"x > y; NOT x + 1 = y; x IN (1, 2); x NOT IN (1, y); x + 1 BETWEEN 0 AND y; coalesce(x, -x) = 1; nullif(x + 1, y) > 0", true, true},
		{"CASE WHEN x > 0 THEN true END; CASE WHEN y > 0 THEN x > 0 ELSE x < 0 END", true, true},
		{"x > 0 AND y > 0; x IS NOT NULL; (x > 0) IS TRUE; x IS NOT NULL OR x = y; (x, y) = (1, 1); (x, y) < (1, 2)", false, true},
		{"x > 0 OR y > 0; x IS NULL; coalesce(x, y) = 1; x IS DISTINCT FROM y; x <> ALL (a); NOT (x > 0 AND y > 0); y IN (x, 1)", false, false},
		{"CASE WHEN x > 0 THEN false ELSE true END; concat(x) = ''; (y, x) < (1, 2); CASE y + 1 WHEN 1 THEN true END", false, false},
	} {
		for _, expression := range lines(c.expressions) {
			e, err := table.Bind(t, expression)
			if err != nil {
				t.Fatal(err)
			}
			if null, rejects := expr.NullWhen(e, isX), expr.RejectsNulls(e, isX); null != c.null || rejects != c.rejects {
				t.Errorf("%s: NullWhen is %v and RejectsNulls is %v", expression, null, rejects)
			}
			for _, value := range table.Theirs(t, expression).Rows {
				if c.null && value != exprtest.Null || c.rejects && value == "t" {
					t.Errorf("%s can be %s", expression, value)
				}
			}
		}
	}
	for expression, want := range map[string]bool{"x + 1": false, "now()": false, "x > random()": true, "ARRAY[gen_random_uuid()]": true} {
		if e, err := table.Bind(t, expression); err != nil || expr.IsVolatile(e) != want {
			t.Errorf("%s: IsVolatile is not %v, or %v", expression, want, err)
		}
	}
}
