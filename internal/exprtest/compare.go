package exprtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Outcome is what an expression gives on one side.
type Outcome struct {
	// Column describes the name and type of the result. It is empty if binding failed.
	Column string
	// Rows holds each row's text, Null, or "ERROR" and a SQLSTATE. A failed statement fails every row.
	Rows []string
}

// Check compares expressions on every row, and reports the first difference of each.
func (t *Table) Check(tb testing.TB, expressions ...string) {
	tb.Helper()
	for _, expression := range expressions {
		t.Compare(tb, expression, t.Ours(tb, expression), t.Theirs(tb, expression))
	}
}

// Compare reports the first way in which two outcomes of an expression differ.
func (t *Table) Compare(tb testing.TB, expression string, got, want Outcome) {
	tb.Helper()
	if got.Column != want.Column && got.Column != "" && want.Column != "" {
		tb.Errorf("%s: got %s, want %s", expression, got.Column, want.Column)
		return
	}
	for row := range want.Rows {
		if !t.oracle.same(got.Rows[row], want.Rows[row]) {
			var values []string
			for _, column := range t.columns {
				if strings.Contains(expression, column.Name) {
					values = append(values, column.Name+" = "+Quote(column.Values[row]))
				}
			}
			tb.Errorf("%s: got %.300q, want %.300q [%s]", expression, got.Rows[row], want.Rows[row], strings.Join(values, ", "))
			return
		}
	}
}

func (o *Oracle) same(got, want string) bool {
	if got == want || o.Tolerance == 0 {
		return got == want
	}
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	return errA == nil && errB == nil && math.Abs(a-b) <= o.Tolerance*min(math.Abs(a), math.Abs(b))
}

func (o *Oracle) failure(code, message, hint string, position int) string {
	if o.Messages {
		return fmt.Sprintf("ERROR %s at %d: %s (%s)", code, position, message, hint)
	}
	return "ERROR " + code
}

// Ours evaluates an expression on the whole batch.
func (t *Table) Ours(tb testing.TB, expression string) Outcome {
	tb.Helper()
	failure := func(err error) string {
		report := sqlerr.From(err)
		position := utf8.RuneCountInString(("SELECT " + expression)[:report.Position])
		return t.oracle.failure(string(report.Code), report.Message, report.Hint, position)
	}
	e, err := t.Bind(tb, expression)
	if err != nil {
		return Outcome{Rows: slices.Repeat([]string{failure(err)}, t.batch.Len)}
	}
	values, failures := e.Eval(t.batch)
	if values.Len() != t.batch.Len || values.Type != e.Type() {
		tb.Fatalf("%s: got %d rows of %s, want %d of %s", expression, values.Len(), values.Type, t.batch.Len, e.Type())
	}
	out := Outcome{Column: describeColumn(scalar.ColumnName(Parse(tb, expression)), e.Type().OID(), e.Type().Modifier())}
	printer := format.TextPrinter(e.Type(), t.oracle.zone)
	for row := range t.batch.Len {
		if values.IsNull(row) {
			out.Rows = append(out.Rows, Null)
		} else {
			out.Rows = append(out.Rows, string(printer(nil, values, row)))
		}
	}
	for _, failed := range failures {
		if !values.IsNull(failed.Row) {
			tb.Fatalf("%s: row %d failed and is not NULL", expression, failed.Row)
		}
		out.Rows[failed.Row] = failure(failed.Err)
	}
	return out
}

func (t *Table) theirFailure(tb testing.TB, expression string, err error) string {
	tb.Helper()
	report, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		tb.Fatalf("%s: %v", expression, err)
	}
	return t.oracle.failure(report.Code, report.Message, report.Hint, int(report.Position))
}

// Theirs evaluates an expression in PostgreSQL: on the whole table, or if that fails, on each row.
func (t *Table) Theirs(tb testing.TB, expression string) Outcome {
	tb.Helper()
	conn := t.oracle.Conn
	failure := func(err error) string { return t.theirFailure(tb, expression, err) }
	query := fmt.Sprintf("SELECT %s FROM %s WHERE row_id BETWEEN $1 AND $2 ORDER BY row_id", expression, t.name)
	description, err := conn.Prepare(tb.Context(), "", query, nil)
	if err != nil {
		return Outcome{Rows: slices.Repeat([]string{failure(err)}, t.batch.Len)}
	}
	field := description.Fields[0]
	out := Outcome{Column: describeColumn(field.Name, field.DataTypeOID, field.TypeModifier)}
	read := func(first, last int) error {
		bounds := [][]byte{[]byte(strconv.Itoa(first)), []byte(strconv.Itoa(last))}
		result := conn.ExecPrepared(tb.Context(), "", bounds, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		}
		for _, row := range result.Rows {
			if row[0] == nil {
				out.Rows = append(out.Rows, Null)
			} else {
				out.Rows = append(out.Rows, string(row[0]))
			}
		}
		return nil
	}
	if read(0, t.batch.Len) != nil {
		for row := range t.batch.Len {
			if err := read(row, row); err != nil {
				out.Rows = append(out.Rows, failure(err))
			}
		}
	}
	return out
}
