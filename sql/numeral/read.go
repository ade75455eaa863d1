package numeral

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// ParseForReading reads a template of to_number.
func ParseForReading(text string) (*Template, error) {
	t, err := Parse(text)
	if err == nil && t.has(roman, scientific, shift) {
		return nil, sqlerr.Unsupported(`"RN", "EEEE" or "V" in a template of to_number`)
	}
	return t, err
}

// reader takes a number from a text. Like PostgreSQL it is lenient: an item passes over a character
// that does not fit it.
type reader struct {
	*Template
	rest []byte
	// sign is a space until one is found. number has a byte for that, and then the digits and the point.
	sign             byte
	number           []byte
	digits, decimals int
	afterPoint       bool
}

// Read appends the numeric that a text spells.
func (t *Template) Read(dst, text []byte) ([]byte, error) {
	r := reader{Template: t, rest: text, sign: ' ', number: make([]byte, 1, shortNumber)}
	for _, it := range t.items {
		r.item(it.kind)
	}
	r.number[0] = r.sign
	value, err := decimal.Parse(dst, bytes.TrimSuffix(r.number, []byte(".")), types.Numeric)
	if err == nil && len(bytes.TrimLeft(r.number[1:1+r.digits-r.decimals], "0")) > t.whole {
		return dst, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
			WithDetail("The template has %d digits before its point.", t.whole)
	}
	return value, err
}

// at reports whether the byte at an index of the rest is one of a set.
func (r *reader) at(i int, set string) bool {
	return i < len(r.rest) && strings.IndexByte(set, r.rest[i]) >= 0
}

func (r *reader) pass() {
	_, size := utf8.DecodeRune(r.rest)
	r.rest = r.rest[size:]
}

const digits = "0123456789"

// passText passes a character unless it could be part of the number.
func (r *reader) passText() {
	if !r.at(0, digits+".,+-") {
		r.pass()
	}
}

func (r *reader) takeSign(set string) (found bool) {
	if found = r.at(0, set); found {
		if r.sign = '-'; r.rest[0] == '+' {
			r.sign = '+'
		}
		r.pass()
	}
	return found
}

var signsOf = map[kind]string{minus: "-", plus: "+", eitherSign: "+-"}

func (r *reader) item(k kind) {
	switch k {
	case literal:
		r.pass()
	case digit, zeroDigit, point:
		r.slot(k)
	case group:
		if r.at(0, ",") && !r.has(fillMode) {
			r.pass()
		}
	case currency:
		r.passText()
	case minus, plus, eitherSign:
		if !r.takeSign(signsOf[k]) {
			r.passText()
		}
	case ordinal:
		if !r.has(point) {
			r.passText()
			r.passText()
		}
	default:
	}
}

func (r *reader) slot(k kind) {
	if r.at(0, " ") {
		r.pass()
	}
	if r.sign == ' ' && k != point && r.digits == 0 && !r.takeSign("+-") && r.has(brackets) {
		r.takeSign("<")
	}
	isDigit, isPoint := r.at(0, digits), r.at(0, ".") && r.has(point) && !r.afterPoint
	switch {
	case isDigit && r.afterPoint && r.decimals == r.fraction:
		r.pass()
	case isDigit || isPoint:
		if isDigit && r.afterPoint {
			r.decimals++
		}
		r.number, r.afterPoint = append(r.number, r.rest[0]), r.afterPoint || isPoint
		if r.pass(); isDigit {
			r.digits++
		}
		if r.sign == ' ' && r.digits > 0 && r.has(anchored) {
			r.takeSign("+-")
		}
	case r.sign == ' ' && r.digits > 0 && r.has(minus, plus, eitherSign) && r.takeSign("+-"):
	case len(r.rest) > 0:
		// A slot takes one byte, also of a longer character.
		r.rest = r.rest[1:]
	}
}
