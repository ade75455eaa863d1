package tests

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/tests/harness"
)

// twins runs each statement on streamdb and on PostgreSQL.
type twins struct {
	t              *testing.T
	ours, postgres *harness.Conn
}

// TestStatementsAgainstPostgres runs the files of testdata/statements, which have a statement a line.
func TestStatementsAgainstPostgres(t *testing.T) {
	url := pgtest.Start(t)
	run := func(name string, test func(twins)) {
		t.Run(name, func(t *testing.T) {
			both := twins{t, harness.Start(t, engine.Options{}).Connect(), harness.Connect(t, url)}
			both.postgres.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
			test(both)
		})
	}
	run("writes", func(both twins) { both.each("writes.sql", both.compare) })
	run("errors", func(both twins) {
		both.each("select_tables.sql", both.compare)
		both.each("select_errors.sql", func(sql string) {
			if _, err := both.postgres.Try(sql); err == nil {
				both.t.Errorf("%s: PostgreSQL accepts it", sql)
			}
			both.compare(sql)
		})
	})
	run("selects", twins.testSelects)
	run("parameters", twins.testParameters)
}

// testSelects checks each query, and a view of it, after each of some writes.
func (both twins) testSelects() {
	both.each("select_tables.sql", both.compare)
	var queries []string
	both.each("selects.sql", func(sql string) {
		if _, err := both.ours.Try(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", len(queries), sql)); err != nil {
			both.t.Errorf("%s\nas a view: %s", sql, harness.Explain(err))
			return
		}
		queries = append(queries, sql)
	})
	both.each("select_writes.sql", func(write string) {
		both.compare(write)
		for i, sql := range queries {
			want := outcome(both.postgres, sql, isOrdered(sql))
			both.same(sql, outcome(both.ours, sql, isOrdered(sql)), want)
			both.same(sql+"\nas a view", outcome(both.ours, fmt.Sprint("SELECT * FROM v", i), isOrdered(sql)), want)
		}
		if both.t.Failed() {
			both.t.Fatalf("after %s", write)
		}
	})
}

func (both twins) testParameters() {
	both.each("select_tables.sql", both.compare)
	for _, sql := range []string{
		"UPDATE t SET v = $1, (k, price) = ($2, $3) WHERE id = $4 RETURNING id + $5, $6",
		"DELETE FROM t USING u WHERE t.k = u.k AND u.w > $1 RETURNING *",
		"INSERT INTO t (id, k) VALUES ($1, $2), ($3, (SELECT k FROM u WHERE w = $4)) ON CONFLICT (id) DO UPDATE SET v = $5 WHERE t.ts < $6",
		"SELECT sum(v) OVER (ORDER BY ts RANGE $1 PRECEDING), lag(v, $2, $3) OVER (ROWS $4 PRECEDING), ntile($5) OVER () FROM t",
		"SELECT generate_series(v, $1) FROM t ORDER BY 1 OFFSET $2 FETCH FIRST $3 ROWS WITH TIES",
	} {
		describe := func(conn *harness.Conn) []string {
			description, err := conn.PGX.PgConn().Prepare(both.t.Context(), "", sql, nil)
			if err != nil {
				return []string{err.Error()}
			}
			lines := []string{fmt.Sprint(description.ParamOIDs)}
			for _, field := range description.Fields {
				lines = append(lines, fmt.Sprint(field.Name, " ", field.DataTypeOID))
			}
			return lines
		}
		both.same(sql, describe(both.ours), describe(both.postgres))
	}
}

// each visits the lines of a file that are neither empty nor comments.
func (both twins) each(name string, visit func(sql string)) {
	text, err := os.ReadFile("testdata/statements/" + name)
	if err != nil {
		both.t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		if line != "" && !strings.HasPrefix(line, "--") {
			visit(line)
		}
	}
}

// compare checks a statement's tag, columns and rows, or else its SQLSTATE and any position that PostgreSQL gives.
func (both twins) compare(sql string) {
	got, want := outcome(both.ours, sql, isOrdered(sql)), outcome(both.postgres, sql, isOrdered(sql))
	if strings.HasPrefix(got[0], "ERROR") && strings.HasPrefix(want[0], "ERROR") {
		if got[0] == want[0] && (got[1] == want[1] || want[1] == "at 0") {
			return
		}
	}
	both.same(sql, got, want)
}

func (both twins) same(subject string, got, want []string) {
	if !slices.Equal(got, want) {
		both.t.Errorf("%s\n got %q\nwant %q", subject, got, want)
	}
}

// isOrdered reports whether a query ends in an ORDER BY of its own, which in these files is a total one.
func isOrdered(sql string) bool {
	at := strings.LastIndex(sql, "ORDER BY")
	return at >= 0 && strings.Count(sql[at:], "(") == strings.Count(sql[at:], ")")
}

func outcome(conn *harness.Conn, sql string, ordered bool) []string {
	result, err := conn.Try(sql)
	if report, ok := errors.AsType[*pgconn.PgError](err); ok {
		return []string{"ERROR " + report.Code, fmt.Sprint("at ", report.Position), report.Message}
	} else if err != nil {
		return []string{err.Error()}
	}
	lines := result.Lines()
	if !ordered {
		slices.Sort(lines)
	}
	return append([]string{result.Tag, strings.Join(result.Columns, " | ")}, lines...)
}
