package functions

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// maxRepetition is the greatest count that PostgreSQL takes in {m,n}.
const maxRepetition = 255

func init() {
	defineMatch("~", false, func() matcher { return &regexPattern{} })
	defineMatch("~*", false, func() matcher { return &regexPattern{ignoreCase: true} })
	defineMatch("!~", true, func() matcher { return &regexPattern{} })
	defineMatch("!~*", true, func() matcher { return &regexPattern{ignoreCase: true} })
	defineMatch("regexp_like", false, func() matcher { return &regexPattern{} })
	lack("regexp_like", threeTexts...)
}

// regexPattern is one of PostgreSQL's regular expressions, translated for Go's regexp. The two prefer
// different matches, but agree on whether there is one.
type regexPattern struct {
	ignoreCase bool
	compiled   *regexp.Regexp
}

func (p *regexPattern) compile(pattern []byte) (err error) {
	t := regexTranslator{rest: string(pattern), ignoreCase: p.ignoreCase}
	if err := t.translate(); err != nil {
		return err
	}
	if p.compiled, err = regexp.Compile("(?s)" + t.out.String()); err != nil {
		return unsupportedRegex("this much repetition or nesting")
	}
	return nil
}

func (p *regexPattern) test(f *expr.Frame, from, to int, flip int64) {
	texts, mask := f.Args[0], expr.Mask(f.Args[0].Len())
	for row := from; row < to; row++ {
		if !f.Out.IsNull(row) {
			f.Out.Ints[row] = expr.Bit(p.compiled.Match(texts.Bytes(row&mask))) ^ flip
		}
	}
}

func unsupportedRegex(what string) error {
	return sqlerr.Unsupported("%s in a regular expression", what)
}

func invalidRegex(why string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", why)
}

// regexTranslator copies only the constructs that it knows to mean the same in both dialects.
type regexTranslator struct {
	rest       string
	ignoreCase bool
	out        strings.Builder
	depth      int
	// repeatable says that a quantifier may come next.
	repeatable bool
}

// The escapes that are letters, by what they stand for.
var (
	regexAnchors  = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`}
	regexControls = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	regexClasses  = map[rune]string{
		'd': "[:digit:]", 'D': "[:^digit:]", 's': "[:space:]", 'S': "[:^space:]", 'w': "[:word:]", 'W': "[:^word:]",
	}
)

var (
	regexBound      = regexp.MustCompile(`^(\d+)(?:,(\d*))?\}`)
	regexClassNames = strings.Fields("alnum alpha ascii blank digit graph lower print punct space upper word xdigit")
)

func (t *regexTranslator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *regexTranslator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *regexTranslator) write(text string, repeatable bool) {
	t.out.WriteString(text)
	t.repeatable = repeatable
}

func (t *regexTranslator) translate() error {
	if t.skip("***") {
		return unsupportedRegex("the prefix ***")
	}
	if t.skip("(?i)") {
		t.ignoreCase = true
	}
	for t.rest != "" {
		if err := t.element(t.next()); err != nil {
			return err
		}
	}
	if t.depth != 0 {
		return invalidRegex("parentheses () not balanced")
	}
	return nil
}

func (t *regexTranslator) element(r rune) error {
	switch {
	case r == '(':
		if t.skip("?") && !t.skip(":") {
			return unsupportedRegex("a lookaround, comment or option")
		}
		t.depth++
		t.write("(?:", false)
	case r == ')':
		if t.depth--; t.depth < 0 {
			return invalidRegex("parentheses () not balanced")
		}
		t.write(")", true)
	case r == '|', r == '^', r == '$', r == '.':
		t.write(string(r), r == '.')
	case r == '*', r == '+', r == '?', r == '{' && t.rest != "" && t.rest[0]-'0' <= 9:
		return t.quantifier(r)
	case r == '[':
		return t.bracket()
	default:
		if anchor := t.anchor(r); anchor != "" {
			t.write(anchor, false)
			return nil
		}
		char, class, err := t.character(r)
		if class == "" {
			class = t.span(char, char)
		}
		t.write("["+class+"]", true)
		return err
	}
	return nil
}

func (t *regexTranslator) anchor(r rune) string {
	letter, _ := utf8.DecodeRuneInString(t.rest)
	if r != '\\' || regexAnchors[letter] == "" {
		return ""
	}
	return regexAnchors[t.next()]
}

func (t *regexTranslator) quantifier(r rune) error {
	if !t.repeatable {
		return invalidRegex("quantifier operand invalid")
	}
	text := string(r)
	if r == '{' {
		bound := regexBound.FindStringSubmatch(t.rest)
		if bound == nil {
			return invalidRegex("invalid repetition count(s)")
		}
		// A number out of range is read as the greatest int.
		least, _ := strconv.Atoi(bound[1])
		most, _ := strconv.Atoi(bound[2])
		switch t.skip(bound[0]); {
		case max(least, most) > maxRepetition, bound[2] != "" && least > most:
			return invalidRegex("invalid repetition count(s)")
		case bound[2] != "":
			text = fmt.Sprintf("{%d,%d}", least, most)
		case strings.Contains(bound[0], ","):
			text = fmt.Sprintf("{%d,}", least)
		default:
			text = fmt.Sprintf("{%d}", least)
		}
	}
	// Whether a quantifier is greedy has no bearing on whether there is a match.
	t.skip("?")
	t.write(text, false)
	return nil
}

// character reads a character that starts with r, or else a class such as \d.
func (t *regexTranslator) character(r rune) (char rune, class string, err error) {
	if r != '\\' {
		return r, "", nil
	}
	if t.rest == "" {
		return 0, "", invalidRegex(`invalid escape \ sequence`)
	}
	switch r = t.next(); {
	case regexControls[r] != 0:
		return regexControls[r], "", nil
	case regexClasses[r] == "" && r < utf8.RuneSelf && isAlphanumeric(byte(r)):
		return 0, "", unsupportedRegex(`the escape \` + string(r))
	}
	return r, regexClasses[r], nil
}

// span returns a range for a bracket expression, with the other case of its letters if case is ignored.
func (t *regexTranslator) span(first, last rune) string {
	text := fmt.Sprintf(`\x{%x}-\x{%x}`, first, last)
	for _, a := range "aA" {
		if from, to := max(first, a), min(last, a+'z'-'a'); t.ignoreCase && from <= to {
			text += fmt.Sprintf("%c-%c", from^caseBit, to^caseBit)
		}
	}
	return text
}

func (t *regexTranslator) bracket() error {
	if t.write("[", true); t.skip("^") {
		t.write("^", true)
	}
	for first := true; first || !t.skip("]"); first = false {
		if !first && t.startsRange() {
			return invalidRegex("invalid character range")
		}
		low, class, err := t.member()
		if err != nil {
			return err
		}
		high := low
		if class == "" && t.startsRange() {
			t.next()
			if high, class, err = t.member(); err != nil {
				return err
			}
			if class != "" || high < low {
				return invalidRegex("invalid character range")
			}
		}
		if class == "" {
			class = t.span(low, high)
		}
		t.write(class, true)
	}
	t.write("]", true)
	return nil
}

func (t *regexTranslator) startsRange() bool {
	return strings.HasPrefix(t.rest, "-") && !strings.HasPrefix(t.rest, "-]")
}

// member reads one character or class of a bracket expression.
func (t *regexTranslator) member() (char rune, class string, err error) {
	switch {
	case t.rest == "":
		return 0, "", invalidRegex("brackets [] not balanced")
	case t.skip("[."), t.skip("[="):
		return 0, "", unsupportedRegex("a collating element")
	case !t.skip("[:"):
		return t.character(t.next())
	}
	name, rest, closed := strings.Cut(t.rest, ":]")
	switch t.rest = rest; {
	case !closed:
		return 0, "", invalidRegex("brackets [] not balanced")
	case !slices.Contains(regexClassNames, name):
		return 0, "", unsupportedRegex("the class [:" + name + ":]")
	case t.ignoreCase && (name == "lower" || name == "upper"):
		name = "alpha"
	}
	return 0, "[:" + name + ":]", nil
}
