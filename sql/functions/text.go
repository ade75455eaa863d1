package functions

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The functions here inspect or map text. As under PostgreSQL's C collation, only ASCII letters have a case.

var (
	oneText    = takes(types.Text)
	twoTexts   = takes(types.Text, types.Text)
	threeTexts = takes(types.Text, types.Text, types.Text)
)

func init() {
	for _, name := range []string{"length", "char_length", "character_length"} {
		define(name, oneText, types.Int4, measure(utf8.RuneCount))
	}
	define("octet_length", oneText, types.Int4, measure(func(s []byte) int { return len(s) }))
	define("bit_length", oneText, types.Int4, map1(func(s []byte) (int64, error) { return int4Width.check(8 * int64(len(s))) }))
	define("ascii", oneText, types.Int4, measure(firstCodePoint))
	define("chr", takes(types.Int4), types.Text, append1(appendCodePoint))
	define("position", twoTexts, types.Int4, map2(positionOf))
	define("strpos", twoTexts, types.Int4, map2(positionOf))
	for _, name := range []string{"starts_with", "^@"} {
		define(name, twoTexts, types.Bool, map2(func(s, prefix []byte) (int64, error) { return expr.Bit(bytes.HasPrefix(s, prefix)), nil }))
	}
	define("lower", oneText, types.Text, transform(appendLower))
	define("upper", oneText, types.Text, transform(appendUpper))
	define("initcap", oneText, types.Text, transform(appendCapitalised))
	define("reverse", oneText, types.Text, transform(appendReversed))
	define("md5", oneText, types.Text, transform(func(dst, s []byte) []byte {
		sum := md5.Sum(s)
		return hex.AppendEncode(dst, sum[:])
	}))
	define("translate", threeTexts, types.Text, append3(appendTranslated))
}

var int4Width = widthOf(types.Int4)

// measure is the kernel of an integer function of one text that cannot fail.
func measure(compute func(s []byte) int) expr.Kernel {
	return func(f *expr.Frame) {
		v, mask, out := f.Args[0], expr.Mask(f.Args[0].Len()), results[int64](f)
		for row := range out {
			out[row] = int64(compute(v.Bytes(row & mask)))
		}
	}
}

// transform is the kernel of a text function of one text that cannot fail.
func transform(compute func(dst, s []byte) []byte) expr.Kernel {
	return func(f *expr.Frame) {
		v, mask := f.Args[0], expr.Mask(f.Args[0].Len())
		f.Out.Data = make([]byte, 0, v.Offsets[v.Len()]-v.Offsets[0])
		fillBytes(f, func(dst []byte, row int) ([]byte, error) { return compute(dst, v.Bytes(row&mask)), nil })
	}
}

func firstCodePoint(s []byte) int {
	if r, size := utf8.DecodeRune(s); size > 0 {
		return int(r)
	}
	return 0
}

func appendCodePoint(dst []byte, code int64) ([]byte, error) {
	switch {
	case code < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case code > utf8.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return utf8.AppendRune(dst, rune(code)), nil
}

func positionOf(s, part []byte) (int64, error) {
	i := bytes.Index(s, part)
	if i < 0 {
		return 0, nil
	}
	return int64(utf8.RuneCount(s[:i])) + 1, nil
}

// caseBit is the difference between an ASCII letter's two cases.
const caseBit = 'a' - 'A'

func lowerASCII(b byte) byte { return b + byte(expr.Bit(b-'A' <= 'Z'-'A'))*caseBit }
func upperASCII(b byte) byte { return b - byte(expr.Bit(b-'a' <= 'z'-'a'))*caseBit }

func isAlphanumeric(b byte) bool { return lowerASCII(b)-'a' <= 'z'-'a' || b-'0' <= 9 }

func appendLower(dst, s []byte) []byte {
	for _, b := range s {
		dst = append(dst, lowerASCII(b))
	}
	return dst
}

func appendUpper(dst, s []byte) []byte {
	for _, b := range s {
		dst = append(dst, upperASCII(b))
	}
	return dst
}

func appendCapitalised(dst, s []byte) []byte {
	for i, b := range s {
		if i > 0 && isAlphanumeric(s[i-1]) {
			dst = append(dst, lowerASCII(b))
		} else {
			dst = append(dst, upperASCII(b))
		}
	}
	return dst
}

func appendReversed(dst, s []byte) []byte {
	for len(s) > 0 {
		_, size := utf8.DecodeLastRune(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func appendTranslated(dst, s, from, to []byte) ([]byte, error) {
	for len(s) > 0 {
		_, size := utf8.DecodeRune(s)
		char := s[:size]
		if i := bytes.Index(from, char); i >= 0 {
			rest := to[charOffset(to, int64(utf8.RuneCount(from[:i]))):]
			char = rest[:charOffset(rest, 1)]
		}
		dst, s = append(dst, char...), s[size:]
	}
	return dst, nil
}
