package jsonb

import (
	"bytes"
	"cmp"
	"strings"
)

// shortString is the room on the stack for a string that is recoded only to be compared.
const shortString = 64

// The characters that have a short escape, and the letter of each.
const (
	escapedCharacters = "\"\\\b\f\n\r\t"
	escapeLetters     = `"\bfnrt`
)

const hexDigits = "0123456789abcdef"

func needsEscape(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

// AppendString appends UTF-8 text as a string value.
func AppendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	start := 0
	for i, c := range text {
		if needsEscape(c) {
			dst = appendEscape(append(dst, text[start:i]...), c)
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), '"')
}

func appendEscape(dst []byte, c byte) []byte {
	if i := strings.IndexByte(escapedCharacters, c); i >= 0 {
		return append(dst, '\\', escapeLetters[i])
	}
	return append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xF])
}

// AppendText appends the text that a string holds, or any other value as it is.
func AppendText(dst, value []byte) []byte {
	if KindOf(value) != String {
		return append(dst, value...)
	}
	rest := inside(value)
	for {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return append(dst, rest...)
		}
		dst, rest = append(dst, rest[:i]...), rest[i:]
		if code, ok := unicodeEscape(rest); ok {
			dst, rest = append(dst, byte(code)), rest[unicodeEscapeLen:]
		} else {
			dst, rest = append(dst, escapedCharacters[strings.IndexByte(escapeLetters, rest[1])]), rest[2:]
		}
	}
}

const unicodeEscapeLen = len(`\u0000`)

// unicodeEscape reads the \uXXXX that starts text.
func unicodeEscape(text []byte) (code rune, ok bool) {
	if len(text) < unicodeEscapeLen || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	for _, c := range text[2:unicodeEscapeLen] {
		switch lower := c | 0x20; {
		case isDigit(c):
			code = code<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			code = code<<4 | rune(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return code, true
}

// compareKeys orders two string values as the keys of an object.
func compareKeys(a, b []byte) int {
	if bytes.IndexByte(a, '\\') >= 0 || bytes.IndexByte(b, '\\') >= 0 {
		return compareNames(AppendText(make([]byte, 0, shortString), a), AppendText(make([]byte, 0, shortString), b))
	}
	return compareNames(a, b)
}

// compareNames orders the texts of two keys.
func compareNames(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}
