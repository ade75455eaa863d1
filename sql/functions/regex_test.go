package functions_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

// randomPattern returns a valid pattern, rich in the ways that groups can compete for a text.
func randomPattern(random *rand.Rand, depth int) (pattern string) {
	pick := func(choices string) string {
		words := strings.Split(choices, " ")
		return words[random.IntN(len(words))]
	}
	for range 1 + random.IntN(3) {
		switch n := random.IntN(12); {
		case n == 0:
			pattern += pick(`^ $ \y \Y | | |`)
			continue
		case n < 6 && depth > 0:
			pattern += pick("( ( ( (?:") + randomPattern(random, depth-1) + pick(") ) ) |) |a) |ab) |.b*)")
		default:
			pattern += pick("a a b . . [ab] é")
		}
		pattern += pick("      * * * + + ? *? +? ?? {2} {0} {1,1}? {1,1} {0,2} {0,3}? {1,2} {2,}? {2}?")
	}
	return pattern
}

func TestMatchesAreDividedAsInPostgreSQL(t *testing.T) {
	o, random := exprtest.Start(t), rand.New(rand.NewPCG(9, 10))
	patterns := exprtest.Col("p", "text")
	for range 1000 {
		patterns.Values = append(patterns.Values, randomPattern(random, 2))
	}
	o.Table(t, patterns, randomTexts(random, "s", 12, 7, "a", "a", "a", "b", "b", "é", " ")).Check(t,
		"regexp_match(s, p)", `regexp_replace(s, p, '<\&|\1|\2>', 'g')`, "regexp_split_to_array(s, p)", "regexp_instr(s, p, 2, 1, 0, '', 1)")
}

func TestRegexFunctions(t *testing.T) {
	o := exprtest.Start(t)
	s := exprtest.Col("s", "text", "", "abc", "Éa,b;;AB ab", "a\nb\n", "a.b #c", exprtest.Null)
	p := exprtest.Col("p", "text", "", "b*", "(a)(x)?(.)", "[,;]+", "^.", "[^a]$", `\D\W`, "a . b #c", "(?n)^b", "(?xi) A B", "(?q).", "(?z)a",
		`[^\x00-\x7f]`, `\u00c9`, `\u00c`, "(", exprtest.Null)
	n := exprtest.Col("n", "int", "-1", "0", "1", "2", "3", "4", "5", "2147483647", exprtest.Null)
	o.Table(t, s, p).Check(t, "substring(s FROM p)", "regexp_like(s, p)", "regexp_count(s, p)", "regexp_instr(s, p)", "regexp_substr(s, p)",
		`regexp_replace(s, p, '\3\2\1\\\0\é\9\')`)
	few := exprtest.Col("p", "text", p.Values[:5]...)
	o.Table(t, s, few, n).Check(t, "regexp_count(s, p, n)", "regexp_instr(s, p, n, 2)", "regexp_instr(s, p, 1, n, 1)", "regexp_instr(s, p, 1, 1, n)",
		"regexp_instr(s, p, 1, 1, 1, 'i', n)", "regexp_substr(s, p, n)", "regexp_substr(s, p, 2, n)", "regexp_substr(s, p, 1, 1, '', n)",
		"regexp_replace(s, p, '-', n)", "regexp_replace(s, p, '-', 2, n)", "regexp_replace(s, p, '-', 1, n, 'gi')")
	flags := exprtest.Col("f", "text", "", "g", "i", "ic", "gn", "gp", "gw", "gms", "x", "xt", "qi", "qn", "z", exprtest.Null)
	o.Table(t, s, p, flags).Check(t, "regexp_replace(s, p, '<\\&>', f)")
	o.Table(t, s, few, flags).Check(t, "regexp_like(s, p, f)", "regexp_match(s, p, f)", "regexp_count(s, p, 1, f)", "regexp_split_to_array(s, p, f)")

	table := o.Table(t, s)
	table.Refuses(t, `regexp_replace(s, '(a)\1', '')`, "regexp_match(s, 'a(?=b)')", "regexp_like(s, 'a', 'b')")
	if _, err := table.Bind(t, "regexp_replace(s, '(', s)"); err == nil {
		t.Error("a bad constant pattern was bound")
	}
	// A matcher that backtracks would not finish this.
	if got := o.Table(t).Ours(t, "regexp_match(repeat('a', 3000), '^(?:(a|aa)*b|(a*?)*)$')").Rows[0]; got != "{NULL,a}" {
		t.Errorf("got %.20s", got)
	}
}

func TestSimilarTo(t *testing.T) {
	o, random := exprtest.Start(t), rand.New(rand.NewPCG(11, 12))
	texts := randomTexts(random, "s", 15, 4, "a", "a", "b", "é", ".", "%", "^")
	odd := randomTexts(random, "p", 300, 6, strings.Fields(`a é % _ . ^ $ ( ) [ ] ] [^ [:alpha:] \ # " #" \"`)...)
	o.Table(t, odd).Check(t, "similar_to_escape(p)", "similar_to_escape(p, '#')", "similar_to_escape(p, '')")
	patterns := randomTexts(random, "p", 200, 5, strings.Fields(`a a b é % % _ . ^ (a|b)* [ab]+ [^%] a? | #% #" #"`)...)
	o.Table(t, patterns, texts).Check(t, "s SIMILAR TO p", "s NOT SIMILAR TO p ESCAPE '#'", "substring(s SIMILAR p ESCAPE '#')")
	o.Table(t, texts).Check(t, "s SIMILAR TO 'éa%' ESCAPE 'ab'", "s SIMILAR TO 'é%' ESCAPE 'é'", `substring(s FROM '%#"a_#"%' FOR '#')`)
}
