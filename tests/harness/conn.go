package harness

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// patience turns a hang into a failure that names the statement.
const patience = 3 * time.Minute

// Null is how a Result spells NULL.
const Null = "NULL"

// Conn is a connection to streamdb or to PostgreSQL. Its own methods use the simple protocol.
type Conn struct {
	// PGX is the connection beneath, for the extended protocol and for typed values.
	PGX *pgx.Conn

	tb      testing.TB
	notices []*pgconn.Notice
}

// Result is what a statement returned, as text.
type Result struct {
	Columns []string
	Rows    [][]string
	Tag     string
}

// Lines returns the rows with " | " between their values.
func (r Result) Lines() []string {
	lines := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		lines[i] = strings.Join(row, " | ")
	}
	return lines
}

// Connect opens a connection that ends with the test. No PG* variable sets anything in its session.
func Connect(tb testing.TB, url string) *Conn {
	tb.Helper()
	c := &Conn{tb: tb}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		tb.Fatal(err)
	}
	config.TLSConfig, config.Fallbacks, config.RuntimeParams = nil, nil, map[string]string{}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices = append(c.notices, notice) }
	ctx, cancel := c.context()
	defer cancel()
	if c.PGX, err = pgx.ConnectConfig(ctx, config); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(c.Close)
	return c
}

// context does not end with the test, so that a clean-up may still run statements.
func (c *Conn) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}

// Close ends the connection.
func (c *Conn) Close() {
	ctx, cancel := c.context()
	defer cancel()
	_ = c.PGX.Close(ctx)
}

// Try runs one or more statements, and returns the result of the last.
func (c *Conn) Try(sql string) (Result, error) {
	ctx, cancel := c.context()
	defer cancel()
	var last Result
	results := c.PGX.PgConn().Exec(ctx, sql)
	for results.NextResult() {
		last = readResult(results.ResultReader())
	}
	return last, results.Close()
}

func readResult(reader *pgconn.ResultReader) (result Result) {
	for _, field := range reader.FieldDescriptions() {
		result.Columns = append(result.Columns, field.Name)
	}
	for reader.NextRow() {
		row := make([]string, len(reader.Values()))
		for i, value := range reader.Values() {
			if row[i] = string(value); value == nil {
				row[i] = Null
			}
		}
		result.Rows = append(result.Rows, row)
	}
	tag, _ := reader.Close() // The reader of all the results reports the same error.
	result.Tag = tag.String()
	return result
}

// Exec is Try for statements that must succeed.
func (c *Conn) Exec(sql string) Result {
	c.tb.Helper()
	result, err := c.Try(sql)
	if err != nil {
		c.tb.Fatalf("%s\n%s", sql, Explain(err))
	}
	return result
}

// Query returns the Lines of a query that must succeed.
func (c *Conn) Query(sql string) []string {
	c.tb.Helper()
	return c.Exec(sql).Lines()
}

// Fails returns the server's error for statements that must fail.
func (c *Conn) Fails(sql string) *pgconn.PgError {
	c.tb.Helper()
	_, err := c.Try(sql)
	report, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		c.tb.Fatalf("%s\nwant an error from the server, got %v", sql, err)
	}
	return report
}

// CopyIn runs COPY FROM STDIN.
func (c *Conn) CopyIn(sql, data string) (tag string, err error) {
	ctx, cancel := c.context()
	defer cancel()
	result, err := c.PGX.PgConn().CopyFrom(ctx, strings.NewReader(data), sql)
	return result.String(), err
}

// CopyOut runs COPY TO STDOUT.
func (c *Conn) CopyOut(sql string) (data string, err error) {
	ctx, cancel := c.context()
	defer cancel()
	var out strings.Builder
	_, err = c.PGX.PgConn().CopyTo(ctx, &out, sql)
	return out.String(), err
}

// Notices returns the notices and warnings that have come since it was last called.
func (c *Conn) Notices() []*pgconn.Notice {
	notices := c.notices
	c.notices = nil
	return notices
}

// Explain spells an error with its detail, hint and context, if it came from a server.
func Explain(err error) string {
	text := err.Error()
	if report, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, part := range [][2]string{{"DETAIL", report.Detail}, {"HINT", report.Hint}, {"CONTEXT", report.Where}} {
			if part[1] != "" {
				text += "\n" + part[0] + ": " + part[1]
			}
		}
	}
	return text
}
