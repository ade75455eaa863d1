package functions

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The functions here return a part of a text. Positions count characters, from 1.

var (
	errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	errFieldZero      = sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
)

func init() {
	textAndCount := takes(types.Text, types.Int4)
	for _, name := range []string{"substring", "substr"} {
		define(name, textAndCount, types.Text, append2(func(dst, s []byte, start int64) ([]byte, error) {
			return append(dst, s[charOffset(s, start-1):]...), nil
		}))
		define(name, takes(types.Text, types.Int4, types.Int4), types.Text, append3(appendSubstring))
	}
	define("left", textAndCount, types.Text, append2(func(dst, s []byte, n int64) ([]byte, error) {
		if n < 0 {
			n += int64(utf8.RuneCount(s))
		}
		return append(dst, s[:charOffset(s, n)]...), nil
	}))
	define("right", textAndCount, types.Text, append2(func(dst, s []byte, n int64) ([]byte, error) {
		if n >= 0 {
			n -= int64(utf8.RuneCount(s))
		}
		return append(dst, s[charOffset(s, -n):]...), nil
	}))
	define("split_part", takes(types.Text, types.Text, types.Int4), types.Text, append3(appendField))
	for name, trim := range map[string]trimmer{"btrim": {true, true}, "ltrim": {true, false}, "rtrim": {false, true}} {
		space := []byte(" ")
		define(name, oneText, types.Text, transform(func(dst, s []byte) []byte { return append(dst, trim.cut(s, space)...) }))
		define(name, twoTexts, types.Text, append2(func(dst, s, set []byte) ([]byte, error) { return append(dst, trim.cut(s, set)...), nil }))
	}
	define("overlay", takes(types.Text, types.Text, types.Int4), types.Text, overlays)
	define("overlay", takes(types.Text, types.Text, types.Int4, types.Int4), types.Text, overlays)
}

func appendSubstring(dst, s []byte, start, length int64) ([]byte, error) {
	if length < 0 {
		return nil, errNegativeLength
	}
	s = s[:charOffset(s, start-1+length)]
	return append(dst, s[charOffset(s, start-1):]...), nil
}

// appendField counts fields from the end if n is negative.
func appendField(dst, s, separator []byte, n int64) ([]byte, error) {
	switch {
	case n == 0:
		return nil, errFieldZero
	case len(separator) == 0 && (n == 1 || n == -1):
		return append(dst, s...), nil
	case len(separator) == 0:
		return dst, nil
	case n < 0:
		n += int64(bytes.Count(s, separator)) + 2
	}
	for more := true; more && n > 0; n-- {
		var field []byte
		if field, s, more = bytes.Cut(s, separator); n == 1 {
			return append(dst, field...), nil
		}
	}
	return dst, nil
}

// trimmer says which ends of a text to trim.
type trimmer struct{ start, end bool }

func (t trimmer) cut(s, set []byte) []byte {
	for t.start && len(s) > 0 {
		_, size := utf8.DecodeRune(s)
		if !bytes.Contains(set, s[:size]) {
			break
		}
		s = s[size:]
	}
	for t.end && len(s) > 0 {
		_, size := utf8.DecodeLastRune(s)
		if !bytes.Contains(set, s[len(s)-size:]) {
			break
		}
		s = s[:len(s)-size]
	}
	return s
}

// overlays computes overlay(s PLACING part FROM start [FOR length]).
func overlays(f *expr.Frame) {
	texts, parts := operandOf[[]byte](f, 0), operandOf[[]byte](f, 1)
	starts, lengths := operandOf[int64](f, 2), operandOf[int64](f, len(f.Args)-1)
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		s, part, start, length := texts.at(row), parts.at(row), starts.at(row), lengths.at(row)
		if len(f.Args) == 3 {
			length = int64(utf8.RuneCount(part))
		}
		if start <= 0 {
			return nil, errNegativeLength
		}
		end, err := int4Width.check(start + length)
		if err != nil {
			return nil, err
		}
		before, after := s[:charOffset(s, start-1)], s[charOffset(s, end-1):]
		if len(before)+len(part)+len(after) > maxTextBytes {
			return nil, errTextTooLong
		}
		return append(append(append(dst, before...), part...), after...), nil
	})
}
