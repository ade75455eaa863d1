package decimal

import (
	"bytes"
	"math"
	"strconv"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// exponentLimit is the least written exponent that PostgreSQL refuses, whatever the digits.
const exponentLimit = math.MaxInt32 / 2

// Parse reads any text that numeric accepts, and rounds it to the modifiers of t.
func Parse(dst, text []byte, t types.Type) ([]byte, error) {
	n, err := scan(text)
	if err != nil {
		return dst, err
	}
	switch {
	case n.class.infinite() && t.Modified:
		return dst, errInfiniteField(t)
	case !n.class.finite():
		return appendSpecial(dst, n.class), nil
	case !t.Modified:
		return appendRounded(dst, &n, n.scale, halfAway)
	}
	if !n.fits(t) {
		return dst, FieldOverflow(t)
	}
	return appendRounded(dst, &n, int(t.Scale), halfAway)
}

// ParseScaled is Parse for a type that is held as a scaled integer.
func ParseScaled(text []byte, t types.Type) (int64, error) {
	if value, ok := parsePlain(text, t); ok {
		return value, nil
	}
	n, err := scan(text)
	switch {
	case err != nil:
		return 0, err
	case n.class == nan:
		return types.ScaledNaN, nil
	case n.class.infinite():
		return 0, errInfiniteField(t)
	case !n.fits(t):
		return 0, FieldOverflow(t)
	}
	value, _ := n.scaled(int(t.Scale))
	return value, nil
}

// parsePlain reads the usual input in one pass: digits that fit the type and need no rounding.
func parsePlain(text []byte, t types.Type) (int64, bool) {
	minus := len(text) > 0 && text[0] == '-'
	if minus {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > types.MaxScaledPrecision {
		return 0, false
	}
	value, scale := int64(0), 0
	for i, c := range text {
		switch {
		case isDigit(c):
			value = 10*value + int64(c-'0')
		case c == '.' && scale == 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return 0, false
		}
	}
	padding := int(t.Scale) - scale
	if padding < 0 || padding > int(t.Precision) || value >= Pow10(int(t.Precision)-padding) {
		return 0, false
	}
	if minus {
		value = -value
	}
	return value * Pow10(padding), true
}

// fits reports whether a finite number, once rounded, is within the precision of t.
func (n *number) fits(t types.Type) bool {
	kept := n.point + int(t.Scale)
	if n.class == zero || kept < int(t.Precision) {
		return true
	}
	return kept == int(t.Precision) && (!n.roundsUp(kept, halfAway) || n.lastBelowNine(kept) >= 0)
}

// FieldOverflow is the error for a value that has too many digits for t.
func FieldOverflow(t types.Type) error {
	bound := "1"
	if whole := int(t.Precision) - int(t.Scale); whole != 0 {
		bound = "10^" + strconv.Itoa(whole)
	}
	return errField.WithDetail("A field with precision %d, scale %d must round to an absolute value less than %s.",
		t.Precision, t.Scale, bound)
}

var errField = sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow")

func errInfiniteField(t types.Type) error {
	return errField.WithDetail("A field with precision %d, scale %d cannot hold an infinite value.", t.Precision, t.Scale)
}

// scan reads input text. An exponent only moves the point, so a large one costs nothing.
func scan(text []byte) (number, error) {
	trimmed := trimSpace(text)
	minus, rest := CutSign(trimmed)
	whole, rest := CutDigits(rest)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = CutDigits(rest[1:])
	}
	if len(whole)+len(fraction) == 0 {
		if special, ok := scanSpecial(trimmed); ok {
			return number{class: special}, nil
		}
		return number{}, errSyntax(text)
	}
	n := numberOf(minus, whole, fraction)
	if len(rest) > 0 && rest[0]|0x20 == 'e' {
		// PostgreSQL 15 reads the exponent with strtol, which skips spaces.
		minus, unsigned := CutSign(trimSpace(rest[1:]))
		var digits []byte
		if digits, rest = CutDigits(unsigned); len(digits) == 0 {
			return number{}, errSyntax(text)
		}
		exponent := 0
		for _, c := range digits {
			if exponent = 10*exponent + int(c-'0'); exponent >= exponentLimit {
				return number{}, errOverflow
			}
		}
		if minus {
			exponent = -exponent
		}
		if n.scale = max(0, n.scale-exponent); n.class != zero {
			n.point += exponent
		}
	}
	if len(rest) > 0 {
		return number{}, errSyntax(text)
	}
	return n, nil
}

func scanSpecial(text []byte) (class, bool) {
	minus, word := CutSign(text)
	switch {
	case bytes.EqualFold(text, []byte("nan")):
		return nan, true
	case !bytes.EqualFold(word, []byte("inf")) && !bytes.EqualFold(word, []byte("infinity")):
		return 0, false
	case minus:
		return minusInfinity, true
	default:
		return infinity, true
	}
}

func errSyntax(text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, string(text))
}

// CutSign splits an optional + or - from the start of a number.
func CutSign(text []byte) (minus bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

// CutDigits splits the leading decimal digits from text.
func CutDigits(text []byte) (digits, rest []byte) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isDigit(c byte) bool { return c-'0' <= 9 }
func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
