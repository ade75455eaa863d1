package regex

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

var errSeparators = sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter,
	"SQL regular expression may not contain more than two escape-double-quote separators")

var (
	similarMeanings = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}
	// separators stand for the escaped quotes, between which substring finds its result.
	separators = []string{"){1,1}?(", "){1,1}(?:"}
)

// AppendSimilar appends the regular expression for a pattern of SIMILAR TO. escape is one character, or empty.
func AppendSimilar(dst, pattern, escape []byte) ([]byte, error) {
	dst = append(dst, "^(?:"...)
	unused := separators
	// depth counts the open brackets, and the members of the outermost start at dst[members].
	depth, members := 0, 0
	for len(pattern) > 0 {
		escaped := len(escape) > 0 && bytes.HasPrefix(pattern, escape)
		if escaped {
			pattern = pattern[len(escape):]
		}
		char, size := utf8.DecodeRune(pattern)
		written := pattern[:size]
		switch pattern = pattern[size:]; {
		case size == 0:
		case escaped && char == '"' && depth == 0:
			if len(unused) == 0 {
				return nil, errSeparators
			}
			dst, unused = append(dst, unused[0]...), unused[1:]
		case escaped:
			dst = append(append(dst, '\\'), written...)
		case similarMeanings[char] != "" && (depth == 0 || char == '\\'):
			dst = append(dst, similarMeanings[char]...)
		case char == '[':
			if dst, depth = append(dst, '['), depth+1; depth == 1 {
				members = len(dst)
			}
		default:
			if char == ']' && depth > 0 && len(bytes.TrimPrefix(dst[members:], []byte("^"))) > 0 {
				depth--
			}
			dst = append(dst, written...)
		}
	}
	return append(dst, ")$"...), nil
}
