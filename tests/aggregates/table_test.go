package aggregates

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

const null = "NULL"

// column has the values of a column of the table t, with ; between them.
type column struct {
	name   string
	t      types.Type
	values string
	// awkward ones make PostgreSQL's answer depend on the order of the rows: they tie, or make it round.
	awkward string
}

var columns = []column{
	{"k", types.Int4, "1;2;3", ""},
	{"b", types.Bool, "t;t;f", ""},
	{"i2", types.Int2, "-32768;32767;0;5;-1", ""},
	{"i", types.Int4, "-2147483648;2147483647;0;1;2;3;6;7;-1", ""},
	{"i8", types.Int8, "-9223372036854775808;9223372036854775807;0;12;13;-1", ""},
	{"f4", types.Float4, "0.5;1.25;-3;8;0", "-0;Infinity;3e38;1e-45"},
	{"f", types.Float8, "0.5;1.25;-3;8;0;100;2;2;7.75;Infinity", "-0;-0;-Infinity;NaN;1e100;0.1;5e-324"},
	{"n", types.Numeric, "1.0;2.50;-3;0.001;123456789012345678901234567890.5;7;7;8;9;NaN", "1.00;1;1.000;2.5;Infinity"},
	{"p", types.NumericOf(10, 2), "1.00;2.50;-99999999.99;0.01;3.33;4.00;5.00;6.00;NaN", ""},
	{"s", types.Text, `;a;b;B;é;a b;"q";,`, ""},
	{"v", types.Varchar.WithPrecision(3), ";x;yy;-", ""},
	{"d", types.Date, "2024-02-29;1969-12-31;infinity", ""},
	{"tm", types.Time, "00:00;12:30:01.5;23:00", ""},
	{"ts", types.Timestamp, "2024-01-01 10:00;1900-01-01;-infinity", ""},
	{"tz", types.TimestampTZ, "2024-01-01 10:00+02;2000-06-01 00:00:00.25+00", ""},
	{"iv", types.Interval, "1 day;-2 hours;1 mon 3 days;00:00:01", "24 hours;33 days"},
	{"j", types.JSONB, `1;"a";null;[1, 2];{"a": 1.0};true`, `1.0;{"a": 1.00};[1.0, 2]`},
	{"y", types.Bytea, `\x;\x00;\x00ff;\x61`, ""},
	{"u", types.UUID, "00000000-0000-0000-0000-000000000000;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", ""},
	{"a", types.ArrayOf(types.Int4), "{};{1};{1,2};{NULL};{-1,300}", ""},
	{"an", types.ArrayOf(types.Numeric), "{};{1.0};{10,2};{9}", "{1.00};{1}"},
	// The values of id count up.
	{"id", types.Int4, "", ""},
}

// row has the text of each column.
type row []string

func randomRow(r *rand.Rand, id int, awkward bool) row {
	var made row
	for _, c := range columns[:len(columns)-1] {
		values := strings.Split(c.values+";"+null, ";")
		if awkward && c.awkward != "" {
			values = append(values, strings.Split(c.awkward, ";")...)
		}
		made = append(made, values[r.IntN(len(values))])
	}
	return append(made, fmt.Sprint(id))
}

// batchOf returns the given columns of some rows.
func batchOf(t *testing.T, rows []row, wanted []int) *vector.Batch {
	batch := &vector.Batch{Len: len(rows)}
	for _, c := range wanted {
		values, parse := vector.New(columns[c].t, len(rows)), format.TextParser(columns[c].t, time.UTC)
		for _, r := range rows {
			if r[c] == null {
				values.AppendNull()
			} else {
				must(t, parse(values, []byte(r[c])))
			}
		}
		batch.Columns = append(batch.Columns, values)
	}
	return batch
}

func printRows(batch *vector.Batch) []string {
	lines := make([]string, batch.Len)
	for _, values := range batch.Columns {
		printer := format.TextPrinter(values.Type, time.UTC)
		for i := range lines {
			if values.IsNull(i) {
				lines[i] += null + "|"
			} else {
				lines[i] += string(printer(nil, values, i)) + "|"
			}
		}
	}
	return lines
}

// catalog has the table t.
type catalog struct{ appendOnly bool }

func (c catalog) Relation(_, name string) (*planner.Relation, error) {
	relation := &planner.Relation{Name: name, Incremental: true, AppendOnly: c.appendOnly}
	for _, c := range columns {
		relation.Columns = append(relation.Columns, types.Column{Name: c.name, Type: c.t})
	}
	return relation, nil
}

func (catalog) Function(_ *scalar.Env, name string, _ []planner.Argument) (*planner.Relation, error) {
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", name)
}

// postgres is a real server with the table t.
type postgres struct{ conn *pgconn.PgConn }

func startPostgres(t *testing.T) postgres {
	conn, err := pgconn.Connect(t.Context(), pgtest.Start(t))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	var definitions []string
	for _, c := range columns {
		definitions = append(definitions, c.name+" "+c.t.String())
	}
	_, err = conn.Exec(t.Context(), "CREATE TEMPORARY TABLE t ("+strings.Join(definitions, ", ")+")").ReadAll()
	must(t, err)
	return postgres{conn}
}

func (p postgres) load(t *testing.T, rows []row) {
	sql, values := "TRUNCATE t", make([]string, len(rows))
	for i, r := range rows {
		values[i] = strings.ReplaceAll("('"+strings.Join(r, "', '")+"')", "'"+null+"'", null)
	}
	if len(rows) > 0 {
		sql += "; INSERT INTO t VALUES " + strings.Join(values, ", ")
	}
	_, err := p.conn.Exec(t.Context(), sql).ReadAll()
	must(t, err)
}

// answer is the types and the sorted rows of a result.
type answer struct {
	oids []uint32
	rows []string
}

func (p postgres) query(t *testing.T, sql string) (answer, error) {
	reader := p.conn.ExecParams(t.Context(), sql, nil, nil, nil, nil)
	var a answer
	for _, field := range reader.FieldDescriptions() {
		a.oids = append(a.oids, field.DataTypeOID)
	}
	for reader.NextRow() {
		line := ""
		for _, value := range reader.Values() {
			if value == nil {
				value = []byte(null)
			}
			line += string(value) + "|"
		}
		a.rows = append(a.rows, line)
	}
	slices.Sort(a.rows)
	_, err := reader.Close()
	return a, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
