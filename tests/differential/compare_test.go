package differential

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/tests/harness"
)

// skips lists every error that ends the comparison of a query without failing the test.
var skips = []struct{ server, code, text string }{
	{"streamdb", "0A000", "a subquery that reads both sides of a FULL JOIN"},
	{"PostgreSQL", "0A000", "FULL JOIN is only supported with"},
	{"PostgreSQL", "57014", "statement timeout"},
}

// writeErrors are those that a write may get, if it gets one of them from both servers. Which comes first is open.
var writeErrors = []string{"21000", "22001", "22003", "23502", "23505", "25P02"}

func codeOf(err error) string {
	if report, ok := errors.AsType[*pgconn.PgError](err); ok {
		return report.Code
	}
	return ""
}

// skipped returns why an error is no failure, or "".
func skipped(server string, err error) string {
	for _, skip := range skips {
		if skip.server == server && skip.code == codeOf(err) && strings.Contains(err.Error(), skip.text) {
			return "skipped, " + server + ": " + skip.text
		}
	}
	return ""
}

// difference describes how streamdb's answer to a statement differs from PostgreSQL's, or returns "".
func difference(n *node, got, want harness.Result) string {
	if !slices.Equal(got.Columns, want.Columns) {
		return fmt.Sprintf("got the columns %v and want %v", got.Columns, want.Columns)
	}
	gotLines, wantLines := canonicalLines(n.kinds, got), canonicalLines(n.kinds, want)
	if diff := harness.Diff(gotLines, wantLines); diff != "" {
		return diff
	}
	if n.ordered && !slices.Equal(gotLines, wantLines) {
		return fmt.Sprintf("got the order %q and want %q", gotLines, wantLines)
	}
	if got.Tag != want.Tag {
		return fmt.Sprintf("got the tag %s and want %s", got.Tag, want.Tag)
	}
	return ""
}

func canonicalLines(kinds []kind, result harness.Result) (lines []string) {
	for _, row := range result.Rows {
		row = slices.Clone(row)
		for i, k := range kinds {
			row[i] = k.canonical(row[i])
		}
		lines = append(lines, strings.Join(row, " | "))
	}
	return lines
}

// counts says how often each thing was compared or skipped.
type counts map[string]int

func (c counts) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(&text, "\n%8d  %s", c[name], name)
	}
	return text.String()
}

// features are counted, so that a generator that has stopped making one is noticed.
var features = []string{
	" LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ", " CROSS JOIN ", " USING ", "IS NOT DISTINCT FROM", "EXISTS", " IN (SELECT", "ANY (SELECT", "ALL (SELECT",
	"WITH w", "WITH RECURSIVE", "LATERAL", "SELECT DISTINCT", "DISTINCT ON", "UNION", "INTERSECT", "EXCEPT", "ROLLUP", "CUBE", "GROUPING SETS",
	"HAVING", "LIMIT", "row_number()", "rank()", "ROWS BETWEEN", "RANGE BETWEEN", "unnest", "jsonb_each", "FILTER", "(DISTINCT", "WITHIN GROUP", " x20",
}
