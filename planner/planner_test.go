package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func TestParametersInFrom(t *testing.T) {
	db := newDatabase(t, "CREATE STREAM t "+sampleColumns)
	got := db.parameterTypes(t, "SELECT * FROM HOP(t, ts, $1, $2, window_offset => $3)")
	if want := slices.Repeat([]types.Type{types.Interval}, 3); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDefinitionsLeaveTheEnvAlone(t *testing.T) {
	db, env := newDatabase(t), &scalar.Env{}
	for _, sql := range []string{"CREATE STREAM t (a int)", "CREATE MATERIALIZED VIEW v AS TABLE t", "SELECT now() FROM v LIMIT 1"} {
		if _, err := db.execute(env, sql); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestTooManyColumns(t *testing.T) {
	db := newDatabase(t, "CREATE STREAM t (a int)")
	numbered := func(format string, n int) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return list(items)
	}
	for _, sql := range []string{
		"CREATE STREAM wide (" + numbered("c%d int", maxColumns+1) + ")",
		"CREATE MATERIALIZED VIEW wide AS SELECT " + numbered("a AS c%d", maxColumns+1) + " FROM t",
		"VALUES (" + numbered("%d", maxSelectItems+1) + ")",
		strings.Repeat("SELECT *, * FROM (", 40) + "TABLE t" + strings.Repeat(") t", 40),
	} {
		if _, err := db.execute(&scalar.Env{}, sql); err == nil || sqlerr.From(err).Code != sqlerr.TooManyColumns {
			t.Errorf("%.60s: got %v, want SQLSTATE 54011", sql, err)
		}
	}
}

func BenchmarkInsertValues(b *testing.B) {
	const rows = 5000
	db := newDatabase(b, "CREATE STREAM t "+sampleColumns)
	statements, err := parser.Parse("INSERT INTO t VALUES " + list(slices.Repeat([]string{"('a', 1, 1.50, '2024-01-01 00:00:01', true)"}, rows)))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Insert(&scalar.Env{}, db, statements[0].Node.(*pg.Node).GetInsertStmt(), Target{db.relations["t"], db.streams["t"]}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
}
