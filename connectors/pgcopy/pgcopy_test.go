package pgcopy_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/connectors/pgcopy"
	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

var (
	pair = []types.Column{{Name: "a", Type: types.Text}, {Name: "b", Type: types.Text}}

	readOptions = []string{
		"", "(HEADER)", "(HEADER match)", "(DELIMITER ',', NULL 'N')", "(FORMAT csv)", "(FORMAT csv, HEADER match)",
		`(FORMAT csv, ESCAPE '\')`, "(FORMAT csv, NULL 'N', FORCE_NULL (a), FORCE_NOT_NULL (b))", "CSV HEADER QUOTE 'x'",
	}
	writeOptions = []string{
		"", "(HEADER, DELIMITER ',', NULL 'N')", "(FORMAT csv, HEADER)", `(FORMAT csv, ESCAPE '\', NULL 'N')`,
		"(FORMAT csv, FORCE_QUOTE (a))", "CSV FORCE QUOTE *", "(FORMAT binary)",
	}
)

func parseOptions(tb testing.TB, sql string) (pgcopy.Options, error) {
	tb.Helper()
	tree, err := pg.Parse(sql)
	if err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
	return pgcopy.ParseOptions(tree.Stmts[0].Stmt.GetCopyStmt())
}

// recopy reads data with one list of options, and writes it with another.
func recopy(t *testing.T, columns []types.Column, data io.Reader, from, to string) (string, error) {
	t.Helper()
	in, inErr := parseOptions(t, "COPY t FROM STDIN "+from)
	out, outErr := parseOptions(t, "COPY t TO STDOUT "+to)
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	var written strings.Builder
	writer := pgcopy.NewWriter(&written, out, columns, time.UTC)
	if err := pgcopy.Read(data, in, "t", columns, time.UTC, writer.Write); err != nil {
		return "", err
	}
	err := writer.Close()
	return written.String(), err
}

// oracle is a connection to PostgreSQL with a table t.
type oracle struct {
	*testing.T
	conn *pgconn.PgConn
}

func newOracle(t *testing.T, url string, columns []types.Column) oracle {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Conn().Close() })
	var definitions []string
	for _, column := range columns {
		definitions = append(definitions, column.Name+" "+column.Type.String())
	}
	o := oracle{t, conn}
	o.exec("CREATE TEMP TABLE t (" + strings.Join(definitions, ", ") + ")")
	return o
}

func (o oracle) exec(sql string) {
	o.Helper()
	if err := o.conn.Exec(o.Context(), sql).Close(); err != nil {
		o.Fatal(err)
	}
}

func (o oracle) recopy(data, from, to string) (string, error) {
	o.exec("DELETE FROM t")
	if _, err := o.conn.CopyFrom(o.Context(), strings.NewReader(data), "COPY t FROM STDIN "+from); err != nil {
		return "", err
	}
	var written strings.Builder
	_, err := o.conn.CopyTo(o.Context(), &written, "COPY t TO STDOUT "+to)
	return written.String(), err
}

// compare feeds our reader a byte at a time, so that every look ahead crosses a read.
func (o oracle) compare(columns []types.Column, data, from, to string) (accepted bool) {
	o.Helper()
	want, wantErr := o.recopy(data, from, to)
	got, err := recopy(o.T, columns, iotest.OneByteReader(strings.NewReader(data)), from, to)
	if got != want || describe(err) != describe(wantErr) {
		o.Errorf("%q from %s to %s:\n got %q %s\nwant %q %s", data, from, to, got, describe(err), want, describe(wantErr))
	}
	return wantErr == nil
}

func describe(err error) string {
	if theirs, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Sprintf("%s %s (%s)", theirs.Code, theirs.Message, theirs.Where)
	}
	if err == nil {
		return ""
	}
	ours := sqlerr.From(err)
	return fmt.Sprintf("%s %s (%s)", ours.Code, ours.Message, ours.Where)
}

// randomData is mostly rows of two fields, made of all that has a meaning in either format.
func randomData(r *rand.Rand, options string) string {
	pieces := []string{"a", "é", "N", `\N`, `\\`, `\t`, `\101`, `\x4`, `""`, `"a,b"`, "\"\n\"", `"N"`, " ", "."}
	hazards := []string{`"`, `\`, `\.`, "\n", "\r", "\r\n", ",", "\t", "x", `\"`, `\0`}
	delimiter, end := "\t", []string{"\n", "\n", "\r\n", "\r"}[r.IntN(4)]
	if strings.Contains(strings.ToLower(options), "csv") || strings.Contains(options, "DELIMITER") {
		delimiter = ","
	}
	var data strings.Builder
	if strings.Contains(options, "HEADER") && r.IntN(4) > 0 {
		data.WriteString("a" + delimiter + "b" + end)
	}
	for range r.IntN(4) {
		for _, after := range []string{delimiter, end} {
			for range r.IntN(3) {
				from := pieces
				if r.IntN(5) == 0 {
					from = hazards
				}
				data.WriteString(from[r.IntN(len(from))])
			}
			data.WriteString(after)
		}
	}
	if r.IntN(4) == 0 {
		data.WriteString(`\.` + end)
	}
	return data.String()[:max(0, data.Len()-r.IntN(4)/3*len(end))]
}

func TestAgainstPostgres(t *testing.T) {
	url := pgtest.Start(t)
	t.Run("random text", func(t *testing.T) { testRandomText(newOracle(t, url, pair)) })
	t.Run("damaged binary", func(t *testing.T) { testDamagedBinary(newOracle(t, url, pair)) })
	t.Run("options", func(t *testing.T) { testBadOptions(newOracle(t, url, pair)) })
	t.Run("one column", func(t *testing.T) {
		o := newOracle(t, url, pair[:1])
		for _, to := range writeOptions {
			o.compare(pair[:1], "\\\\.\n\n\\N\nN\n", "", to)
		}
	})
	t.Run("every type", func(t *testing.T) { testEveryType(t, url) })
}

func testRandomText(o oracle) {
	const cases = 3000
	r, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for i := 0; i < cases && !o.Failed(); i++ {
		from, to := readOptions[r.IntN(len(readOptions))], writeOptions[r.IntN(len(writeOptions))]
		if o.compare(pair, randomData(r, from), from, to) {
			accepted++
		}
		if i%100 == 0 {
			o.exec("TRUNCATE t")
		}
	}
	if accepted < cases/4 || accepted > cases*9/10 {
		o.Errorf("%d of %d inputs were good: the mix tests too little", accepted, cases)
	}
}

func testDamagedBinary(o oracle) {
	const binary = "(FORMAT binary)"
	good, err := o.recopy("one\t\\N\n\ttwo\n", "", binary)
	if err != nil {
		o.Fatal(err)
	}
	for length := range len(good) + 2 {
		o.compare(pair, (good + "x")[:length], binary, "")
	}
	for i := range good {
		damaged := []byte(good)
		damaged[i] |= 0x80
		o.compare(pair, string(damaged), binary, "")
	}
}

func testBadOptions(o oracle) {
	for _, options := range []string{
		"(FORMAT xml)", "(HEADER, HEADER)", "(HEADER maybe)", "(FORMAT binary, HEADER)", "(FORMAT binary, NULL 'x')",
		"(DELIMITER 'ab')", "(DELIMITER 'a')", `(DELIMITER E'\n')`, "(QUOTE 'x')", `(FORMAT csv, DELIMITER '"')`,
		"(FORMAT csv, NULL ',')", `(FORMAT csv, NULL '"')`, `(NULL E'\r')`, "(FORMAT csv, FORCE_QUOTE *)",
		"(FORCE_NULL (a))", "(FORMAT csv, FORCE_NULL 1)", "(colour 'red')", "(DELIMITER)",
	} {
		_, wantErr := o.recopy("", options, "")
		want, _ := errors.AsType[*pgconn.PgError](wantErr)
		_, err := parseOptions(o, "COPY t FROM STDIN "+options)
		if want == nil || err == nil || string(sqlerr.From(err).Code) != want.Code || err.Error() != want.Message {
			o.Errorf("%s: got %s, want %s", options, describe(err), describe(wantErr))
		}
	}
}

func testEveryType(t *testing.T, url string) {
	var columns []types.Column
	for i, columnType := range []types.Type{
		types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.NumericOf(6, 2),
		types.Varchar.WithPrecision(3), types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval, types.JSONB,
	} {
		columns = append(columns, types.Column{Name: string(rune('a' + i)), Type: columnType})
	}
	const row = `yes,-2,3,4,0.1,1e100,-12345.678900,1.005,abc,1999-12-31,23:59:01.5,infinity,2024-01-02 03:04:05+02,` +
		`1 mon -2 days 03:00,"{""b"":1,""a"":[]}"` + "\n"
	data := row + strings.Repeat(",", len(columns)-1) + "\n"
	o := newOracle(t, url, columns)
	for _, to := range writeOptions {
		if !o.compare(columns, data, "CSV", to) {
			t.Fatal("PostgreSQL refuses the rows")
		}
	}
	binary, _ := o.recopy(data, "CSV", "BINARY")
	o.compare(columns, binary, "BINARY", "")
	o.compare(columns, data+strings.Replace(row, "-2", "two", 1), "CSV", "")
	o.compare(columns, strings.Replace(row, "abc", "abcd", 1), "CSV", "")
}

func TestManyRowsKeepTheirLines(t *testing.T) {
	const rows = 2*vector.BatchRows + 7
	data := bytes.NewBufferString("a,b\n")
	for i := range rows {
		fmt.Fprintf(data, "%d,%s\n", i+2, strings.Repeat("x", i%200))
	}
	var batches []*vector.Batch
	err := pgcopy.Read(data, pgcopy.CSVWithHeader(), "t", pair, time.UTC, func(batch *vector.Batch) error {
		batches = append(batches, batch)
		return nil
	})
	if err != nil || len(batches) != 3 || vector.Concat(batches).Len != rows {
		t.Fatalf("got %d batches and %v", len(batches), err)
	}
	for _, batch := range batches {
		for row := range batch.Len {
			line := string(batch.Columns[0].Bytes(row))
			if position, text := batch.Origin.Describe(row); position != "line "+line || !strings.HasPrefix(text, line+",") {
				t.Fatalf("line %s is described as %s: %s", line, position, text)
			}
		}
	}
}

func TestUnclosedQuoteIsBounded(t *testing.T) {
	data := io.MultiReader(strings.NewReader(`a,"`), bytes.NewReader(bytes.Repeat([]byte{'x'}, pgcopy.MaxRowBytes+10)))
	if _, err := recopy(t, pair, data, "CSV", ""); err == nil || sqlerr.From(err).Code != sqlerr.ProgramLimitExceeded {
		t.Errorf("got %v", err)
	}
}

func TestSendersFailureIsNotAnEnd(t *testing.T) {
	failure := errors.New("the sender gave up")
	for _, data := range []string{"", "a\tb\n", "a\tb", "a\tb\n\\.\n"} {
		if _, err := recopy(t, pair, io.MultiReader(strings.NewReader(data), iotest.ErrReader(failure)), "", ""); !errors.Is(err, failure) {
			t.Errorf("after %q: got %v", data, err)
		}
	}
}
