package planner

import (
	"fmt"
	"strings"
	"testing"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// repeated joins n copies of a text, in which %[1]d counts from 1 and %[2]d is one less.
func repeated(text, separator string, n int) string {
	return strings.Join(mapped(sequence(n), func(i int) string { return fmt.Sprintf(text, i+1, i) }), separator)
}

// TestLargeQueries has queries whose planning would never end if its cost doubled with each part.
func TestLargeQueries(t *testing.T) {
	db := sampleDatabase(t)
	nested := func(level string, depth int) string {
		return "SELECT k FROM a t0 WHERE " + repeated(level, "", depth) + "true" + strings.Repeat(")", depth)
	}
	for _, test := range []struct {
		name, sql string
		want      sqlerr.Code
	}{
		{"joins", "SELECT 1 FROM c t0 " + repeated("JOIN c t%[1]d ON t%[1]d.k = t%[2]d.z", " ", 100), ""},
		{"left joins", "SELECT * FROM c t0 " + repeated("LEFT JOIN c t%[1]d ON t%[1]d.k = t%[2]d.z", " ", 100), ""},
		{"unions", repeated("SELECT k + %[1]d FROM a", " UNION ", 300), ""},
		{"subqueries", "SELECT " + repeated("(SELECT max(y) FROM b WHERE y < x + %[1]d)", ", ", 100) + " FROM a", ""},
		{"doubling CTEs", "WITH w0 AS (TABLE c), " + repeated("w%[1]d AS (SELECT p.* FROM w%[2]d p JOIN w%[2]d q USING (k))", ", ", 60) + " TABLE w60", ""},
		{"doubling CTEs without columns", "WITH w0 AS (SELECT), " + repeated("w%[1]d AS (SELECT FROM w%[2]d p, w%[2]d q)", ", ", 60) + " TABLE w60", ""},
		{"doubling correlated CTEs", "SELECT (WITH w0 AS (SELECT y FROM b WHERE y = x), " +
			repeated("w%[1]d AS (SELECT p.y + q.y AS y FROM w%[2]d p, w%[2]d q)", ", ", 60) + " SELECT max(y) FROM w60) FROM a", ""},
		{"doubling projections", "SELECT (WITH w0 AS (SELECT x), " + repeated("w%[1]d AS (SELECT x + x AS x FROM w%[2]d)", ", ", 60) + " TABLE w60) FROM a", ""},
		{"nested EXISTS", nested("EXISTS (SELECT FROM a t%[1]d WHERE t%[1]d.k = t%[2]d.k AND t%[1]d.x < t0.x AND ", 25), ""},
		{"nested NOT IN", nested("t%[2]d.k NOT IN (SELECT k FROM a t%[1]d WHERE t%[1]d.x = t%[2]d.x AND ", 25), ""},
		{"nested NOT IN of all levels", nested("t%[2]d.k NOT IN (SELECT k FROM a t%[1]d WHERE t%[1]d.x < t%[2]d.x + t0.x AND ", 25), sqlerr.StatementTooComplex},
	} {
		t.Run(test.name, func(t *testing.T) {
			out, err := db.execute(&scalar.Env{}, test.sql)
			if err == nil && test.want == "" {
				if lines := len(Explain(out.plan)); lines > len(test.sql) {
					t.Errorf("the plan has %d lines", lines)
				}
			} else if err == nil || sqlerr.From(err).Code != test.want {
				t.Errorf("got %v, want SQLSTATE %q", err, test.want)
			}
		})
	}
}

func BenchmarkKeyLookUp(b *testing.B) {
	db := newDatabase(b, "CREATE STREAM t "+sampleColumns)
	statements, err := parser.Parse("SELECT k, price FROM t WHERE v = 7")
	if err != nil {
		b.Fatal(err)
	}
	for b.ReportAllocs(); b.Loop(); {
		if _, err := Query(&scalar.Env{}, db, statements[0].Node.(*pg.Node).GetSelectStmt()); err != nil {
			b.Fatal(err)
		}
	}
}
