package planner

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

const (
	sampleColumns = "(k text, v int, price numeric(10,2), ts timestamp, flag boolean)"
	sampleRows    = `INSERT INTO t VALUES
		('a', 1, 1.50, '2024-01-01 00:00:01', true), ('a', 1, 1.50, '2024-01-01 00:00:01', true),
		('a', 2, 2.25, '2024-01-01 00:00:09', false), ('b', 0, NULL, '2024-01-01 00:00:10', NULL),
		('b', 4, 10, '2024-01-01 00:00:25', true), (NULL, 5, 0.05, '2024-01-01 00:00:26', false),
		('c', NULL, -3, NULL, true), (NULL, -7, 7, '1969-12-31 23:59:58', NULL)`
	targetColumns = "(a int DEFAULT 1 + 1, b varchar(3) DEFAULT 'x', c numeric(4,1), d date, g int GENERATED ALWAYS AS (NULL) STORED)"
)

// pair is the same tables in our catalog and in PostgreSQL.
type pair struct {
	db   *database
	conn *pgconn.PgConn
}

func TestAgainstPostgres(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	p := pair{newDatabase(t, "CREATE STREAM t "+sampleColumns, "CREATE STREAM target "+targetColumns), conn}
	p.db.load(t, "t", sampleRows)
	setup := "CREATE TABLE t " + sampleColumns + "; CREATE TABLE target " + targetColumns + "; " + sampleRows
	if _, err := conn.Exec(t.Context(), setup).ReadAll(); err != nil {
		t.Fatal(err)
	}
	t.Run("results", p.testResults)
	t.Run("errors", p.testErrors)
	t.Run("parameters", p.testParameters)
	t.Run("random queries", p.testRandomQueries)
	h := newHistory(t, conn)
	t.Run("relational", h.testListed)
	t.Run("many tables", h.testManyTables)
	t.Run("nested", h.testNested)
}

// statements returns the lines of a file in testdata that are neither empty nor comments.
func statements(t *testing.T, name string) []string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "--") })
}

func (p pair) testResults(t *testing.T) {
	for _, sql := range statements(t, "results.sql") {
		if strings.HasPrefix(sql, "INSERT") {
			p.compare(t, sql, sql+" RETURNING *")
		} else {
			p.compare(t, sql, sql)
		}
	}
}

// compare checks the columns and rows of our query against PostgreSQL's, and that the plan's key is one.
func (p pair) compare(t *testing.T, ours, theirs string) {
	t.Helper()
	reader := p.conn.ExecParams(t.Context(), theirs, nil, nil, nil, nil)
	var gotColumns, wantColumns, got, want []string
	for _, field := range reader.FieldDescriptions() {
		wantColumns = append(wantColumns, fmt.Sprint(field.Name, " ", field.DataTypeOID))
	}
	for reader.NextRow() {
		var row []string
		for _, value := range reader.Values() {
			if value == nil {
				value = []byte("NULL")
			}
			row = append(row, string(value))
		}
		want = append(want, strings.Join(row, "|"))
	}
	if _, err := reader.Close(); err != nil {
		t.Fatalf("%s: PostgreSQL: %v", theirs, err)
	}
	out, err := p.db.execute(&scalar.Env{}, ours)
	var rows [][]string
	if err == nil {
		rows, err = run(out.plan)
	}
	if err != nil {
		t.Errorf("%s: %v", ours, err)
		return
	}
	for _, column := range out.plan.Root.Columns() {
		gotColumns = append(gotColumns, fmt.Sprint(column.Name, " ", column.Type.OID()))
	}
	keys := map[string]bool{}
	for _, row := range rows {
		got = append(got, strings.Join(row, "|"))
		keys[strings.Join(elements(row, out.plan.Key), "|")] = true
	}
	if out.plan.Key != nil && len(keys) < len(rows) {
		t.Errorf("%s: columns %v are not a key of %q", ours, out.plan.Key, got)
	}
	if !strings.Contains(ours, "ORDER BY") {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(gotColumns, wantColumns) || !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q %q\nwant %q %q", ours, gotColumns, got, wantColumns, want)
	}
}

func (p pair) testErrors(t *testing.T) {
	for _, sql := range statements(t, "errors.sql") {
		// Two spaces keep the positions.
		_, err := p.conn.Exec(t.Context(), strings.Replace(sql, "CREATE STREAM", "CREATE  TABLE", 1)).ReadAll()
		want, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			t.Fatalf("%s: PostgreSQL gave %v", sql, err)
		}
		if _, err = p.db.execute(&scalar.Env{}, sql); err == nil {
			t.Errorf("%s: no error, want %v", sql, want)
		} else if got := sqlerr.From(err); string(got.Code) != want.Code || want.Position != 0 && got.Position != int(want.Position) {
			t.Errorf("%s: got %s %q at %d, want %s %q at %d", sql, got.Code, got.Message, got.Position, want.Code, want.Message, want.Position)
		}
	}
}

func (p pair) testParameters(t *testing.T) {
	for _, sql := range []string{
		"SELECT $1, k FROM t WHERE v > $2 AND ts < $3 ORDER BY v + $4 LIMIT $5 OFFSET $6",
		"SELECT count(*) FILTER (WHERE $1), max($2) FROM t GROUP BY k HAVING sum(v) > $3",
		"VALUES ($1, 1), ('a', $2)",
		"INSERT INTO target VALUES ($1, $2, $3, $4), ($1, DEFAULT, $5, NULL)",
		"INSERT INTO target (d, a) SELECT $1, v FROM t WHERE k = $2",
	} {
		want, err := p.conn.Prepare(t.Context(), "", sql, nil)
		if err != nil {
			t.Fatalf("%s: PostgreSQL: %v", sql, err)
		}
		var got []uint32
		for _, parameter := range p.db.parameterTypes(t, sql) {
			got = append(got, parameter.OID())
		}
		if !slices.Equal(got, want.ParamOIDs) {
			t.Errorf("%s: got types %v, want %v", sql, got, want.ParamOIDs)
		}
	}
}

func (db *database) parameterTypes(t *testing.T, sql string) []types.Type {
	t.Helper()
	env := &scalar.Env{Describing: true}
	if _, err := db.execute(env, sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	parameters, err := env.FinishParameters()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return parameters
}
