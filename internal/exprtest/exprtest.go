// Package exprtest compares scalar expressions with a real PostgreSQL: their values, types, column
// names and errors. It imports the binder, so a test of sql/functions uses it from functions_test.
//
//	o := exprtest.Start(t)
//	o.Check(t, "1 + 1", "'x'::int")
//	o.Table(t, exprtest.Col("a", "int", "1", exprtest.Null), exprtest.Col("b", "numeric(5,2)", "0", "1.5")).Check(t, "a / b")
package exprtest

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/vector"
)

// Null stands for NULL among a column's values.
const Null = `\N`

// Oracle is a connection to PostgreSQL. Its tables and settings are its own.
type Oracle struct {
	// Messages makes Check compare the message, hint and position of errors, and not only the SQLSTATE.
	Messages bool
	// Tolerance is the relative difference allowed between floats, for functions such as sin.
	Tolerance float64
	Conn      *pgconn.PgConn

	zone   *time.Location
	tables int
}

// Start connects to PostgreSQL until the test ends. The package's TestMain must call Main.
func Start(tb testing.TB) *Oracle {
	tb.Helper()
	conn, err := pgconn.Connect(tb.Context(), serverURL(tb))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	o := &Oracle{Conn: conn, zone: time.UTC}
	// A plan made for each row would cost more than the row.
	o.Query(tb, "SET plan_cache_mode = force_generic_plan")
	return o
}

// Query runs statements in PostgreSQL, and returns the rows of the last.
func (o *Oracle) Query(tb testing.TB, sql string) [][][]byte {
	tb.Helper()
	results, err := o.Conn.Exec(tb.Context(), sql).ReadAll()
	if err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
	return results[len(results)-1].Rows
}

// SetZone sets the time zone on both sides.
func (o *Oracle) SetZone(tb testing.TB, zone *time.Location) {
	tb.Helper()
	o.Query(tb, "SET TIME ZONE "+Quote(zone.String()))
	o.zone = zone
}

// Check compares expressions that read no column.
func (o *Oracle) Check(tb testing.TB, expressions ...string) {
	tb.Helper()
	o.Table(tb).Check(tb, expressions...)
}

// Column is a column of a Table. Its values are written as the type's input.
type Column struct {
	Name, Type string
	Values     []string
}

// Col returns a Column.
func Col(name, typeName string, values ...string) Column { return Column{name, typeName, values} }

// Quote returns a value as a literal.
func Quote(value string) string {
	if value == Null {
		return "NULL"
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}

// Table holds the same rows in PostgreSQL and in a batch.
type Table struct {
	oracle  *Oracle
	name    string
	columns []Column
	batch   *vector.Batch
}

// Table makes a table with a row for every combination of the columns' values.
func (o *Oracle) Table(tb testing.TB, columns ...Column) *Table {
	tb.Helper()
	rows := 1
	for _, column := range columns {
		rows *= len(column.Values)
	}
	crossed, run := make([]Column, len(columns)), rows
	for i, column := range columns {
		run /= len(column.Values)
		crossed[i] = Col(column.Name, column.Type)
		for row := range rows {
			crossed[i].Values = append(crossed[i].Values, column.Values[row/run%len(column.Values)])
		}
	}
	return o.Rows(tb, crossed...)
}

// Rows makes a table of columns that have one length. Without columns it has one row.
func (o *Oracle) Rows(tb testing.TB, columns ...Column) *Table {
	tb.Helper()
	o.tables++
	t := &Table{oracle: o, name: "t" + strconv.Itoa(o.tables), columns: columns, batch: &vector.Batch{Len: 1}}
	definition := "row_id int PRIMARY KEY"
	for _, column := range columns {
		definition += ", " + column.Name + " " + column.Type
		t.batch.Len = len(column.Values)
		t.batch.Columns = append(t.batch.Columns, o.parseColumn(tb, column))
	}
	rows := make([]string, t.batch.Len)
	for row := range rows {
		rows[row] = strconv.Itoa(row)
		for _, column := range columns {
			rows[row] += ", " + Quote(column.Values[row])
		}
	}
	o.Query(tb, fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s); INSERT INTO %[1]s VALUES (%[3]s)", t.name, definition, strings.Join(rows, "), (")))
	return t
}

func (o *Oracle) parseColumn(tb testing.TB, column Column) *vector.Vector {
	tb.Helper()
	t, err := scalar.TypeOf(Parse(tb, "NULL::"+column.Type).GetTypeCast().GetTypeName())
	if err != nil {
		tb.Fatalf("column %s: %v", column.Name, err)
	}
	v, parse := vector.New(t, len(column.Values)), format.TextParser(t, o.zone)
	for _, value := range column.Values {
		if value == Null {
			v.AppendNull()
		} else if err := parse(v, []byte(value)); err != nil {
			tb.Fatalf("column %s: %v", column.Name, err)
		}
	}
	return v
}

// Parse returns the tree of an expression, with the locations that it has after "SELECT ".
func Parse(tb testing.TB, expression string) *pg.Node {
	tb.Helper()
	tree, err := pg.Parse("SELECT " + expression)
	if err != nil {
		tb.Fatalf("%s: %v", expression, err)
	}
	return tree.Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Val
}

// Column implements scalar.Scope.
func (t *Table) Column(ref *pg.ColumnRef) (expr.Expr, error) {
	name := ref.Fields[0].GetString_().GetSval()
	for i, column := range t.columns {
		if column.Name == name {
			return &expr.Column{Index: i, ColumnType: t.batch.Columns[i].Type}, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, name)
}

// Aggregate implements scalar.Scope.
func (t *Table) Aggregate(string, *pg.FuncCall) (expr.Expr, error) { return nil, nil }

// Bind binds an expression over the table, without asking PostgreSQL.
func (t *Table) Bind(tb testing.TB, expression string) (expr.Expr, error) {
	tb.Helper()
	return scalar.Output(&scalar.Env{Zone: t.oracle.zone, Now: time.Now().UnixMicro()}, t, Parse(tb, expression))
}

// Refuses checks that each expression is refused as unsupported, when bound or on some row.
func (t *Table) Refuses(tb testing.TB, expressions ...string) {
	tb.Helper()
	for _, expression := range expressions {
		e, err := t.Bind(tb, expression)
		if err == nil {
			if _, failures := e.Eval(t.batch); len(failures) > 0 {
				err = failures[0].Err
			}
		}
		if err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
			tb.Errorf("%s: got %v, want a refusal", expression, err)
		}
	}
}
