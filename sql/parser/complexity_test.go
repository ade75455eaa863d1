package parser

import (
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// shape is a statement that grows by repeating open and close around a core.
type shape struct{ start, open, core, close string }

func (s shape) text(n int) string {
	return s.start + strings.Repeat(s.open, n) + s.core + strings.Repeat(s.close, n)
}

// deepShapes make a tree as tall as they are long.
var deepShapes = []shape{
	{"SELECT ", "(", "1", ")"},
	{"SELECT ", "f(1, ", "1", ")"},
	{"SELECT ARRAY", "[", "1", "]"},
	{"SELECT ", "NOT ", "true", ""},
	{"SELECT ", "- ", "a", ""},
	{"SELECT ", "", "1", " + 1"},
	{"SELECT ", "", "1", " + (a AND b)"},
	{"SELECT ", "", "1", " + t.or"},
	{"SELECT ", "", "1", "::int"},
	{"SELECT ", "", "a", " AT TIME ZONE b"},
	{"SELECT ", "", "a", " BETWEEN 1 AND 2 IS TRUE"},
	{"SELECT ", "", "a", " || CASE WHEN a THEN b END"},
	{"SELECT ", "CASE WHEN a THEN b ELSE ", "c", " END"},
	{"SELECT ", "CAST(", "1", " AS int)"},
	{"SELECT ", "trim(", "a", ")"},
	{"SELECT ", "position(a IN ", "a", ")"},
	{"SELECT ", "extract(day FROM ", "a", ")"},
	{"SELECT ", "f((SELECT ", "1", "), 2)"},
	{"SELECT ", "(a, ", "a", ")"},
	{"SELECT ", "(SELECT ", "1", ")"},
	{"SELECT ", "a IN (SELECT ", "1", ")"},
	{"SELECT ", "a = ANY (", "a", ")"},
	{"SELECT ", "EXISTS (SELECT ", "1", ")"},
	{"SELECT ", "json_array(", "1", ")"},
	{"SELECT ", "f(a) OVER (ORDER BY ", "1", ")"},
	{"SELECT 1", "", "", " UNION SELECT 1, 2"},
	{"SELECT FROM t", "", "", " JOIN t ON a AND b"},
	{"SELECT FROM ", "(t JOIN ", "t", " ON a)"},
	{"SELECT FROM ", "(SELECT FROM ", "t", ") t"},
	{"SELECT FROM ", "TUMBLE((SELECT FROM ", "t", "), a, b)"},
	{"", "WITH a AS (", "TABLE t", ") TABLE a"},
	{"ALTER STREAM s ADVANCE WATERMARK TO ", "(", "1", ")"},
}

// ambiguousShapes make the grammar try each level more than once, at least if there is an error inside.
var ambiguousShapes = []shape{
	{"SELECT ", "((SELECT ", "1", ") + 1)"},
	{"SELECT ", "a IN ((SELECT ", "1", "), 2)"},
	{"SELECT FROM ", "((SELECT FROM ", "t", ") t JOIN t ON a)"},
	{"SELECT ", "(VALUES (0, ", "1", "))"},
	{"SELECT ", "substring(", "a", ", 1)"},
	{"SELECT ", "overlay(", "a", ", b, 1)"},
	{"SELECT ", "json_object(", "a", ")"},
}

func wantTooComplex(t *testing.T, s shape, n int) {
	t.Helper()
	if _, err := Parse(s.text(n)); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex || sqlerr.From(err).Position == 0 {
		t.Errorf("%q at size %d: got %v, want SQLSTATE 54001 with a position", s, n, err)
	}
}

func wantParsed(t *testing.T, s shape, n int) {
	t.Helper()
	if _, err := Parse(s.text(n)); err != nil {
		t.Errorf("%q at size %d: %v", s, n, err)
	}
}

// At 60 levels, a parse that doubles its work at each would not end. That goes for a failed one too.
func TestDeepStatements(t *testing.T) {
	for _, s := range deepShapes {
		wantParsed(t, s, 60)
		wantTooComplex(t, s, maxDepth+1)
		s.core += " ) ] "
		if _, err := Parse(s.text(60)); err == nil || sqlerr.From(err).Code != sqlerr.SyntaxError {
			t.Errorf("%q: got %v, want a syntax error", s, err)
		}
	}
}

func TestAmbiguousStatements(t *testing.T) {
	for _, s := range ambiguousShapes {
		wantParsed(t, s, 5)
		wantTooComplex(t, s, 60)
	}
}

func TestLongFlatStatements(t *testing.T) {
	for _, s := range []shape{
		{"INSERT INTO t VALUES (1)", "", "", ", (-1, 'a'::text, NULL)"},
		{"SELECT a = 0", "", "", " OR a = 1 AND b BETWEEN 1 AND 2"},
		{"SELECT a IN (", "-1, ", "0)", ""},
		{"SELECT CASE", " WHEN a = 1 THEN -1", " END", ""},
		{"SELECT 1", "", "", ", substring(a, 1) AS case"},
	} {
		wantParsed(t, s, 2*maxDepth)
	}
}
