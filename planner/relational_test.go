package planner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/vector"
)

// sampleTables have rows that start with the moments at which they are there. Moment 0 is empty.
var sampleTables = []struct {
	name, columns string
	key           []int
	rows          []string
}{
	{"a", "k int, x int, s text, n numeric", nil, []string{
		"123 1, 1, 'p', 1.0", "13 1, 1, 'p', 1.00", "12 1, 2, 'q', 2.5", "23 2, 0, '', 2", "123 2, NULL, 'p', NULL",
		"12 NULL, 3, NULL, 1", "3 NULL, NULL, 'r', 0", "123 3, 2, 'r', 3", "2 4, 5, 'q', 4",
	}},
	{"b", "k bigint, y int, s varchar(5), n numeric(4,1)", nil, []string{
		"123 1, 1, 'p', 1.0", "12 1, 3, 'q', 2.5", "23 2, 2, 'p', 2", "2 2, 2, 'p', 2", "13 3, NULL, NULL, NULL",
		"2 NULL, 1, 'r', 3", "123 7, 0, 'z', 0", "12 7, 4, '', 9",
	}},
	{"c", "k int, z int, list int[]", []int{0}, []string{
		"123 1, 2, '{3,1,2}'", "1 2, 3, '{}'", "23 2, NULL, '{2,NULL}'", "12 3, 1, NULL", "23 5, 0, '{5,5}'",
	}},
}

const moments = 4

const sampleView = "SELECT k, count(*) AS n FROM a GROUP BY k"

// history is the sample tables at each moment: in a schema of PostgreSQL's, and as batches.
type history struct {
	db   *database
	conn *pgconn.PgConn
	// rows has each table at a moment, and changes what leads to it from the one before.
	rows, changes [moments]map[string]*vector.Batch
}

// sampleDatabase has the sample tables, without rows, and a plain view of one.
func sampleDatabase(t *testing.T, more ...string) *database {
	db := newDatabase(t, more...)
	for _, table := range sampleTables {
		if _, err := db.execute(&scalar.Env{}, fmt.Sprintf("CREATE STREAM %s (%s)", table.name, table.columns)); err != nil {
			t.Fatal(err)
		}
		db.relations[table.name].AppendOnly, db.relations[table.name].Key = false, table.key
		db.relations[table.name].PrimaryKey = table.key != nil
	}
	statements, err := parser.Parse(sampleView)
	if err != nil {
		t.Fatal(err)
	}
	db.relations["counts"] = &Relation{
		Name: "counts", Columns: untyped([]string{"key", "n"}), Expansion: &Expansion{Query: statements[0].Node.(*pg.Node).GetSelectStmt(), Catalog: db},
	}
	return db
}

func newHistory(t *testing.T, conn *pgconn.PgConn) *history {
	h := &history{db: sampleDatabase(t), conn: conn}
	for moment := range moments {
		h.rows[moment], h.changes[moment] = map[string]*vector.Batch{}, map[string]*vector.Batch{}
		setup := fmt.Sprintf("CREATE SCHEMA m%[1]d; SET search_path = m%[1]d; SET jit = off;", moment)
		for _, table := range sampleTables {
			setup += fmt.Sprintf("CREATE TABLE %s (%s);", table.name, table.columns)
			var values []string
			var present, differing []int32
			var weights []int8
			for i, row := range table.rows {
				when, fields, _ := strings.Cut(row, " ")
				values = append(values, "("+fields+")")
				now, before := strings.Contains(when, fmt.Sprint(moment)), strings.Contains(when, fmt.Sprint(moment-1))
				if now {
					present, setup = append(present, int32(i)), setup+fmt.Sprintf("INSERT INTO %s VALUES (%s);", table.name, fields)
				}
				if now && !before {
					differing, weights = append(differing, int32(i)), append(weights, 1)
				} else if before && !now {
					differing, weights = slices.Insert(differing, 0, int32(i)), slices.Insert(weights, 0, -1)
				}
			}
			h.db.load(t, table.name, "INSERT INTO "+table.name+" VALUES "+list(values))
			all := h.db.relations[table.name].Source.(*vector.Batch)
			h.rows[moment][table.name], h.changes[moment][table.name] = all.Gather(present), all.Gather(differing)
			h.changes[moment][table.name].Weights = weights
		}
		if _, err := conn.Exec(t.Context(), setup+"ANALYZE a, b, c; CREATE VIEW counts (key, n) AS "+sampleView).ReadAll(); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

// answer is the columns and rows of a query, or its SQLSTATE.
type answer struct {
	columns, rows []string
	code, message string
}

func (h *history) theirs(t *testing.T, sql string, moment int) (want answer) {
	results, err := h.conn.Exec(t.Context(), fmt.Sprintf("SET search_path = m%d; %s", moment, sql)).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer{code: failure.Code, message: failure.Message}
	} else if err != nil {
		t.Fatal(err)
	}
	for _, field := range results[1].FieldDescriptions {
		want.columns = append(want.columns, fmt.Sprint(field.Name, " ", field.DataTypeOID))
	}
	for _, row := range results[1].Rows {
		want.rows = append(want.rows, strings.Join(mapped(row, func(value []byte) string {
			if value == nil {
				return "NULL"
			}
			return string(value)
		}), "|"))
	}
	return want
}

func failed(err error) answer {
	return answer{code: string(sqlerr.From(err).Code), message: err.Error()}
}

func (h *history) ours(sql string, moment int) (got answer, plan *Plan) {
	for name, rows := range h.rows[moment] {
		h.db.relations[name].Source, h.db.relations[name].Rows = rows, int64(rows.Len)
	}
	out, err := h.db.execute(&scalar.Env{}, sql)
	if err != nil {
		return failed(err), nil
	}
	rows, err := run(out.plan)
	if err != nil {
		return failed(err), out.plan
	}
	for _, column := range out.plan.Root.Columns() {
		got.columns = append(got.columns, fmt.Sprint(column.Name, " ", column.Type.OID()))
	}
	got.rows = mapped(rows, func(row []string) string { return strings.Join(row, "|") })
	return got, out.plan
}

// check compares a query with PostgreSQL's at every moment: run once and, if asked, kept as a view.
func (h *history) check(t *testing.T, sql string, asView bool) {
	t.Helper()
	ordered := strings.HasSuffix(sql, "-- in order")
	same := func(what string, moment int, got, want answer, plan *Plan) bool {
		if got.code == want.code && slices.Equal(got.rows, want.rows) && (want.columns == nil || slices.Equal(got.columns, want.columns)) {
			return true
		}
		t.Errorf("%s\n%s at moment %d:\n got %q\nwant %q", sql, what, moment, got, want)
		if plan != nil {
			t.Log("\n" + strings.Join(Explain(plan), "\n"))
		}
		return false
	}
	var wanted []answer
	for moment := range moments {
		want := h.theirs(t, sql, moment)
		got, plan := h.ours(sql, moment)
		if !ordered {
			slices.Sort(got.rows)
			slices.Sort(want.rows)
		}
		if !same("the query", moment, got, want, plan) {
			return
		}
		asView = asView && plan != nil
		wanted = append(wanted, answer{rows: slices.Sorted(slices.Values(want.rows)), code: want.code})
	}
	if !asView {
		return
	}
	_, plan := h.ours(sql, 0)
	names := mapped(sequence(widthOf(plan.Root)), func(i int) string { return fmt.Sprint("c", i) })
	out, err := h.db.execute(&scalar.Env{}, "CREATE MATERIALIZED VIEW v ("+list(names)+") AS "+sql)
	if err != nil {
		t.Errorf("%s: %v", sql, err)
		return
	}
	view := startView(t, out.plan)
	defer view.close()
	for moment, want := range wanted {
		got := answer{}
		if err := view.step(h.changes[moment]); err != nil {
			got = failed(err)
		} else {
			got.rows = view.rows()
		}
		if !same("the view", moment, got, want, out.plan) || got.code != "" {
			return
		}
	}
}

func (h *history) testListed(t *testing.T) {
	for _, sql := range statements(t, "relational.sql") {
		h.check(t, sql, true)
	}
	for _, sql := range statements(t, "oneshot.sql") {
		h.check(t, sql, false)
	}
}

// testManyTables joins a chain of tables that the text lists in no helpful order.
func (h *history) testManyTables(t *testing.T) {
	const tables = 41
	var from, conjuncts []string
	for i := range tables {
		from = append(from, fmt.Sprint("c t", i*17%tables))
		conjuncts = append(conjuncts, fmt.Sprintf("t%d.k = t%d.k", i, (i+1)%tables))
	}
	sql := "SELECT t0.z, t40.z FROM " + list(from) + " WHERE " + strings.Join(conjuncts[:tables-1], " AND ")
	for _, prefix := range []string{"", "CREATE MATERIALIZED VIEW v (p, q) AS "} {
		out, err := h.db.execute(&scalar.Env{}, prefix+sql)
		if err != nil {
			t.Fatal(err)
		}
		if text := strings.Join(Explain(out.plan), "\n"); strings.Contains(text, "without keys") {
			t.Fatalf("a cross product:\n%s", text)
		}
	}
	if got, _ := h.ours(sql, 1); !slices.Equal(slices.Sorted(slices.Values(got.rows)), []string{"1|1", "2|2", "3|3"}) {
		t.Errorf("got %q", got)
	}
}

func TestViewOrderIgnoresEstimates(t *testing.T) {
	db := sampleDatabase(t)
	var plans [][]string
	for _, rows := range [][3]int64{{1, 1e3, 1e6}, {1e6, 1e3, 1}} {
		for i, table := range sampleTables {
			db.relations[table.name].Rows = rows[i]
		}
		out, err := db.execute(&scalar.Env{}, "CREATE MATERIALIZED VIEW v AS SELECT x, y, c.z FROM a, b, c LEFT JOIN c d ON d.k = c.z WHERE a.k = b.k AND b.y = c.k")
		if err != nil {
			t.Fatal(err)
		}
		plans = append(plans, Explain(out.plan))
	}
	if !slices.Equal(plans[0], plans[1]) {
		t.Errorf("the plans differ:\n%s\n%s", strings.Join(plans[0], "\n"), strings.Join(plans[1], "\n"))
	}
}

// TestSubqueryChangesStayLocal adds an inner row that changes the answer for no outer row.
func TestSubqueryChangesStayLocal(t *testing.T) {
	db := sampleDatabase(t)
	batch := func(table, values string) *vector.Batch {
		db.load(t, table, "INSERT INTO "+table+" VALUES "+values)
		return db.relations[table].Source.(*vector.Batch)
	}
	for _, test := range []string{
		"x NOT IN (SELECT y FROM b)", "x IN (SELECT y FROM b)", "EXISTS (SELECT FROM b)", "x < ANY (SELECT y FROM b)",
		"(x, k) NOT IN (SELECT y, k FROM b)", "x < (SELECT max(y) FROM b)",
	} {
		out, err := db.execute(&scalar.Env{}, "CREATE MATERIALIZED VIEW v AS SELECT x, "+test+" AS holds FROM a")
		if err != nil {
			t.Fatal(err)
		}
		view := startView(t, out.plan)
		err = errors.Join(
			view.step(map[string]*vector.Batch{"a": batch("a", "(1, 1), (2, 2), (3, 3)"), "b": batch("b", "(1, 1), (9, 9)")}),
			view.step(map[string]*vector.Batch{"b": batch("b", "(8, 8)")}))
		if view.close(); err != nil || view.emitted > 0 || len(view.rows()) != 3 {
			t.Errorf("%s: %d changes, rows %q, error %v", test, view.emitted, view.rows(), err)
		}
	}
}
