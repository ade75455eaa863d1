package regex

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The escapes that are letters, by what they stand for.
var (
	controls = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	classes  = map[rune]string{
		'd': "[:digit:]", 'D': "[:^digit:]", 's': "[:space:]", 'S': "[:^space:]", 'w': "[:word:]", 'W': "[:^word:]",
	}
	// hexDigits holds the fewest and the most digits of a code point.
	hexDigits = map[rune][2]int{'x': {1, 255}, 'u': {4, 4}, 'U': {8, 8}}
)

var classNames = strings.Fields("alnum alpha ascii blank digit graph lower print punct space upper word xdigit")

var (
	errEscape   = invalid(`invalid escape \ sequence`)
	errRange    = invalid("invalid character range")
	errBrackets = invalid("brackets [] not balanced")
)

// caseBit is the difference between an ASCII letter's two cases.
const caseBit = 'a' - 'A'

func isLetter(r rune) bool { return r|caseBit >= 'a' && r|caseBit <= 'z' }

// character reads a character that starts with r, or else a class such as \d.
func (p *parser) character(r rune) (char rune, class string, err error) {
	if r != '\\' {
		return r, "", nil
	}
	if p.rest == "" {
		return 0, "", errEscape
	}
	switch r = p.next(); {
	case controls[r] != 0:
		return controls[r], "", nil
	case hexDigits[r][0] > 0:
		char, err = p.codePoint(hexDigits[r][0], hexDigits[r][1])
		return char, "", err
	case classes[r] == "" && (isLetter(r) || r >= '0' && r <= '9'):
		return 0, "", unsupported(`the escape \` + string(r))
	}
	return r, classes[r], nil
}

func (p *parser) codePoint(fewest, most int) (rune, error) {
	count := min(len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789abcdefABCDEF")), most)
	if count < fewest {
		return 0, errEscape
	}
	code, err := strconv.ParseInt(p.rest[:count], 16, 32)
	if p.rest = p.rest[count:]; err != nil || code > utf8.MaxRune {
		return 0, unsupported("a code point beyond Unicode")
	}
	return rune(code), nil
}

// span returns a range for a bracket expression, with the other case of its letters if case is ignored.
func (p *parser) span(first, last rune) string {
	text := fmt.Sprintf(`\x{%x}-\x{%x}`, first, last)
	for _, a := range "aA" {
		if from, to := max(first, a), min(last, a+'z'-'a'); p.IgnoreCase && from <= to {
			text += fmt.Sprintf("%c-%c", from^caseBit, to^caseBit)
		}
	}
	return text
}

// bracket translates what follows a [.
func (p *parser) bracket() (string, error) {
	out := []byte("[")
	if p.skip("^") {
		if out = append(out, '^'); p.stopAtNewline {
			out = append(out, `\n`...)
		}
	}
	for first := true; first || !p.skip("]"); first = false {
		if !first && p.startsRange() {
			return "", errRange
		}
		low, class, err := p.member()
		if err != nil {
			return "", err
		}
		high := low
		if class == "" && p.startsRange() {
			p.next()
			if high, class, err = p.member(); err != nil {
				return "", err
			}
			if class != "" || high < low {
				return "", errRange
			}
		}
		if class == "" {
			class = p.span(low, high)
		}
		out = append(out, class...)
	}
	return string(out) + "]", nil
}

func (p *parser) startsRange() bool {
	return strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]")
}

// member reads one character or class of a bracket expression.
func (p *parser) member() (char rune, class string, err error) {
	switch {
	case p.rest == "":
		return 0, "", errBrackets
	case p.skip("[."), p.skip("[="):
		return 0, "", unsupported("a collating element")
	case !p.skip("[:"):
		return p.character(p.next())
	}
	name, rest, closed := strings.Cut(p.rest, ":]")
	switch p.rest = rest; {
	case !closed:
		return 0, "", errBrackets
	case !slices.Contains(classNames, name):
		return 0, "", unsupported("the class [:" + name + ":]")
	case p.IgnoreCase && (name == "lower" || name == "upper"):
		name = "alpha"
	}
	return 0, "[:" + name + ":]", nil
}
