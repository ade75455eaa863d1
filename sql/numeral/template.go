// Package numeral prints and reads numbers by the templates of PostgreSQL's to_char and to_number,
// under the C locale.
package numeral

import (
	"strings"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// kind is the meaning of one item of a template.
type kind uint8

const (
	literal    kind = iota
	digit           // 9
	zeroDigit       // 0
	point           // . or D
	group           // , or G
	currency        // L
	minus           // MI
	plus            // PL
	eitherSign      // SG
	anchored        // S
	brackets        // PR
	ordinal         // TH
	roman           // RN
	shift           // V
	scientific      // EEEE
	fillMode        // FM
	refused
)

// patterns are written all in one case. Of two that start alike, the longer is first.
var patterns = []struct {
	name string
	kind kind
}{
	{"9", digit}, {"0", zeroDigit}, {".", point}, {"D", point}, {",", group}, {"G", group}, {"L", currency}, {"MI", minus},
	{"PL", plus}, {"SG", eitherSign}, {"SP", refused}, {"S", anchored}, {"PR", brackets}, {"TH", ordinal}, {"RN", roman},
	{"V", shift}, {"EEEE", scientific}, {"FM", fillMode}, {"B", refused}, {"C", refused},
}

type item struct {
	kind kind
	// text is one character of literal text, or a pattern as it was written.
	text string
}

// Template is a parsed template. It is immutable.
type Template struct {
	items []item
	// kinds has a bit for each kind among the items.
	kinds uint32
	// whole and fraction count the digits on each side of the point. The last shifted of whole follow V.
	whole, fraction, shifted int
	// Zeros are printed from the digit at firstZero, or else whole, up to the one before afterZeros.
	firstZero, afterZeros int
	// signFirst says that S goes before the number.
	signFirst bool
	empty     bool
}

func (t *Template) has(kinds ...kind) bool {
	for _, k := range kinds {
		if t.kinds&(1<<k) != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether the template was the empty text.
func (t *Template) Empty() bool { return t.empty }

// Parse reads a template.
func Parse(text string) (*Template, error) {
	t := &Template{firstZero: -1, empty: text == ""}
	for quoted := false; text != ""; {
		if text[0] == '"' {
			quoted, text = !quoted, text[1:]
			continue
		}
		if len(text) > 1 && text[0] == '\\' && (quoted || text[1] == '"') {
			text = text[1:]
		}
		next := firstItem(text, quoted)
		if err := t.check(next); err != nil {
			return nil, err
		}
		t.add(next)
		text = text[len(next.text):]
	}
	if t.firstZero < 0 {
		t.firstZero = t.whole
	}
	return t, nil
}

func firstItem(text string, quoted bool) item {
	for _, p := range patterns {
		if !quoted && (strings.HasPrefix(text, p.name) || strings.HasPrefix(text, strings.ToLower(p.name))) {
			return item{p.kind, text[:len(p.name)]}
		}
	}
	_, size := utf8.DecodeRuneInString(text)
	return item{literal, text[:size]}
}

// check tells whether an item may follow those that there are.
func (t *Template) check(next item) error {
	malformed := func(format string, args ...any) error { return sqlerr.New(sqlerr.SyntaxError, format, args...) }
	switch k := next.kind; {
	case k == literal:
	case t.has(scientific):
		return malformed(`"EEEE" must be the last pattern used`)
	case k == scientific && t.has(fillMode, anchored, brackets, minus, plus, eitherSign, roman, shift):
		return malformed(`"EEEE" is incompatible with other formats`)
	case k == point && t.has(point):
		return malformed("multiple decimal points")
	case k == point && t.has(shift), k == shift && t.has(point):
		return malformed(`cannot use "V" and decimal point together`)
	case (k == digit || k == zeroDigit) && t.has(brackets):
		return malformed(`"%s" must be ahead of "PR"`, next.text)
	case k >= minus && k <= brackets && t.has(anchored), (k == anchored || k == brackets) && t.has(minus, plus, eitherSign),
		k == anchored && t.has(brackets):
		return malformed(`cannot use "%s" together with another sign`, strings.ToUpper(next.text))
	case k >= minus && k <= eitherSign && t.has(brackets):
		return sqlerr.Unsupported(`"%s" after "PR" in a number's template`, next.text)
	case k == refused:
		return sqlerr.Unsupported(`the pattern "%s" in a number's template`, next.text).WithHint("Put text in double quotes.")
	}
	return nil
}

func (t *Template) add(next item) {
	switch k := next.kind; {
	case k != digit && k != zeroDigit:
	case t.has(point):
		t.fraction++
	default:
		if k == zeroDigit && t.firstZero < 0 {
			t.firstZero = t.whole
		}
		if k == digit && t.has(shift) {
			t.shifted++
		}
		t.whole++
		t.signFirst = t.has(anchored)
	}
	if next.kind == zeroDigit {
		t.afterZeros = t.whole + t.fraction
	}
	t.items, t.kinds = append(t.items, next), t.kinds|1<<next.kind
}
