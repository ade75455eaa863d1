package functions_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func TestTextMatchesPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	t.Run("functions", func(t *testing.T) { testTextFunctions(t, o) })
	t.Run("limits", func(t *testing.T) { testTextLimits(t, o) })
	t.Run("like", func(t *testing.T) { testLike(t, o) })
	t.Run("regular expressions", func(t *testing.T) { testRegularExpressions(t, o) })
}

func testTextFunctions(t *testing.T, o *exprtest.Oracle) {
	s := exprtest.Col("s", "text", "", "a", "  pad ", "aaa", "a,b,,é", "Éa 日本😀 o'neil-x1y", exprtest.Null)
	part := exprtest.Col("p", "varchar(9)", "", "a", "aa", ",", "é a", "本日", exprtest.Null)
	n := exprtest.Col("n", "int", "-2147483647", "-9", "-2", "-1", "0", "1", "2", "4", "20", exprtest.Null)
	o.Table(t, s).Check(t, forEachWord(
		"length char_length character_length octet_length bit_length ascii lower upper initcap reverse md5 trim ltrim rtrim", "¤(s)")...)
	o.Table(t, s, part).Check(t, "s || p", "position(p IN s)", "strpos(s, p)", "starts_with(s, p)", "s ^@ p", "trim(BOTH p FROM s)",
		"trim(LEADING p FROM s)", "trim(TRAILING p FROM s)", "replace(s, p, 'é')", "replace(s, 'a', p)", "translate(s, p, 'ß')",
		"translate(s, 'aéa,', p)", "concat(s, NULL, p)", "concat_ws(p, s, NULL, s, 1)")
	o.Table(t, s, part, n).Check(t, "split_part(s, p, n)", "lpad(s, n, p)", "rpad(s, n, p)", "overlay(s PLACING p FROM n)", "overlay(s PLACING p FROM 2 FOR n)")
	o.Table(t, s, n).Check(t, "left(s, n)", "right(s, n)", "repeat(s, n)", "lpad(s, n)", "rpad(s, n)")
	n.Values = append(n.Values, "2147483647")
	o.Table(t, s, n, exprtest.Col("m", "int", n.Values...)).Check(t, "substring(s FROM n FOR m)", "substr(s, n)", "substring(s FOR m)")
	o.Table(t, exprtest.Col("n", "int", "-1", "0", "65", "233", "55296", "128512", "1114112")).Check(t, "chr(n)")
}

func testTextLimits(t *testing.T, o *exprtest.Oracle) {
	table := o.Table(t, exprtest.Col("s", "text", "ab"))
	for _, expression := range []string{
		"repeat(s, 2000000000)", "lpad(s, 2000000000)", "rpad(s, 2000000000, 'é')", "replace(repeat(s, 100000), 'a', repeat(s, 100000))",
		"concat_ws(repeat(s, 1000000)" + strings.Repeat(", s", 40) + ")",
	} {
		if got := table.Ours(t, expression).Rows[0]; got != "ERROR 54000" {
			t.Errorf("%s: got %.20s", expression, got)
		}
	}
}

// randomTexts returns texts of up to the given number of pieces.
func randomTexts(random *rand.Rand, name string, count, longest int, pieces ...string) exprtest.Column {
	column := exprtest.Col(name, "text", exprtest.Null)
	for range count {
		text := ""
		for range random.IntN(longest + 1) {
			text += pieces[random.IntN(len(pieces))]
		}
		column.Values = append(column.Values, text)
	}
	return column
}

func testLike(t *testing.T, o *exprtest.Oracle) {
	random := rand.New(rand.NewPCG(5, 6))
	texts := randomTexts(random, "s", 40, 5, "a", "a", "A", "b", "é", "É", "%", `\`)
	patterns := randomTexts(random, "p", 300, 5, "a", "a", "A", "b", "é", "%", "%", "%", "_", "_", `\%`, `\\`, `\a`)
	o.Table(t, patterns, texts).Check(t, "s LIKE p", "s NOT ILIKE p", "s LIKE p ESCAPE ''", "'aAb' ILIKE p")
	few := exprtest.Col("p", "text", append(patterns.Values[:30:30], `\`, `a\`, `a%\`, `%_\`, `%a\`, `_\`)...)
	o.Table(t, texts, few).Check(t, "s NOT LIKE p", "s LIKE p ESCAPE 'é'", "s LIKE p ESCAPE '%'")
	table := o.Table(t, texts)
	for _, pattern := range few.Values {
		table.Check(t, "s LIKE "+exprtest.Quote(pattern), "s ILIKE "+exprtest.Quote(pattern))
	}
	table.Check(t, "s LIKE 'a' ESCAPE 'xy'", "s LIKE 'a' ESCAPE NULL")
	// A matcher that backtracks would not finish this.
	if got := o.Table(t).Ours(t, "repeat('a', 2000) LIKE repeat('%a', 500) || '%b%'").Rows[0]; got != "f" {
		t.Errorf("got %s", got)
	}
}

func testRegularExpressions(t *testing.T, o *exprtest.Oracle) {
	random := rand.New(rand.NewPCG(7, 8))
	table := o.Table(t, randomTexts(random, "s", 30, 4, "a", "a", "B", "b", "é", "É", "1", " ", "\n", "\v", "-", "]", "_", "k", "\u212a", "{"))
	patterns := randomTexts(random, "", 700, 5, strings.Fields(`a a b B é K 1 . . ^ $ * + ? *? | ( ) (a|b) (?:a*) () (?i) {2} {1,} {0,1} {2,1} {256} { } {,2}
		[ ] [^ - [a-c] [^a] []a] [A-z] [a-] [[:upper:]] [^[:lower:]] [[:punct:]] [\d_] [\W] \d \D \s \S \w \W \y \Y \A \Z \n \. \\ \B \é \`)...)
	refused := 0
	for _, pattern := range patterns.Values {
		for _, symbol := range []string{"~", "!~*"} {
			expression := "coalesce(s, '') " + symbol + " " + exprtest.Quote(pattern)
			if table.Ours(t, expression).Rows[0] == "ERROR 0A000" {
				refused++
			} else {
				table.Check(t, expression)
			}
		}
	}
	if refused > len(patterns.Values)/5 {
		t.Errorf("%d patterns were refused", refused)
	}
	o.Table(t, exprtest.Col("s", "text", "ab", "B", exprtest.Null), exprtest.Col("p", "text", "^a", "b$", "(", exprtest.Null)).
		Check(t, "s ~ p", "s ~* p", "s !~ p", "regexp_like(s, p)")
	table.Refuses(t, forEachWord(`(a)\1 (?=a) (?<!a) \mword [[.a.]] ***=a (?b)a \pL [[:<:]]`, "s ~ '¤'")...)
}
