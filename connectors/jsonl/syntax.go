package jsonl

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/streamdb/streamdb/connectors/record"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// The skip functions check one piece of RFC 8259's grammar at data[i], and return the index after
// it, or else the index of a fault. None passes a newline, so a Builder's padding keeps them in bounds.

// fault says what was expected. It is empty if all is well.
type fault string

const (
	maxDepth       = 1000
	tooDeep  fault = "at most 1000 levels of nesting"
)

func skipSpace(data []byte, i int) int {
	for data[i] <= ' ' && (data[i] == ' ' || data[i] == '\t' || data[i] == '\r') {
		i++
	}
	return i
}

func skipValue(data []byte, i, depth int) (int, fault) {
	switch data[i] {
	case '"':
		return skipString(data, i)
	case '{', '[':
		return skipContainer(data, i, depth+1)
	case 'n':
		if string(data[i:i+4]) == "null" {
			return i + 4, ""
		}
	case 't':
		if string(data[i:i+4]) == "true" {
			return i + 4, ""
		}
	case 'f':
		if string(data[i:i+5]) == "false" {
			return i + 5, ""
		}
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return skipNumber(data, i)
	}
	return i, "a value"
}

func skipContainer(data []byte, i, depth int) (int, fault) {
	if depth > maxDepth {
		return i, tooDeep
	}
	closing, unclosed := byte(']'), fault(`"," or "]"`)
	if data[i] == '{' {
		closing, unclosed = '}', `"," or "}"`
	}
	if i = skipSpace(data, i+1); data[i] == closing {
		return i + 1, ""
	}
	for {
		var f fault
		if closing == '}' {
			if i, f = skipKey(data, i); f != "" {
				return i, f
			}
		}
		if i, f = skipValue(data, i, depth); f != "" {
			return i, f
		}
		if i = skipSpace(data, i); data[i] == closing {
			return i + 1, ""
		} else if data[i] != ',' {
			return i, unclosed
		}
		i = skipSpace(data, i+1)
	}
}

// skipKey skips a key, its colon and the space after that.
func skipKey(data []byte, i int) (int, fault) {
	if data[i] != '"' {
		return i, "a key in double quotes"
	}
	i, f := skipString(data, i)
	if f != "" {
		return i, f
	}
	if i = skipSpace(data, i); data[i] != ':' {
		return i, `":"`
	}
	return skipSpace(data, i+1), ""
}

func skipNumber(data []byte, i int) (int, fault) {
	if data[i] == '-' {
		i++
	}
	start := i
	if data[i] == '0' {
		i++
	} else {
		i = skipDigits(data, i)
	}
	if i > start && data[i] == '.' {
		start = i + 1
		i = skipDigits(data, start)
	}
	if i > start && data[i]|0x20 == 'e' {
		if start = i + 1; data[start] == '+' || data[start] == '-' {
			start++
		}
		i = skipDigits(data, start)
	}
	if i == start {
		return i, "a digit"
	}
	return i, ""
}

func skipDigits(data []byte, i int) int {
	for data[i]-'0' <= 9 {
		i++
	}
	return i
}

// plainEnd returns the index of the first quote, backslash or control character from i on.
func plainEnd(data []byte, i int) int {
	for ; ; i += 24 {
		w := (*record.Window)(data[i:])
		if found := special(record.Word(w[:], 0)); found != 0 {
			return i + record.First(found)
		}
		if found := special(record.Word(w[:], 8)); found != 0 {
			return i + 8 + record.First(found)
		}
		if found := special(record.Word(w[:], 16)); found != 0 {
			return i + 16 + record.First(found)
		}
	}
}

// special tests a word for what ends plain text. Flipping one bit swaps the quote with the space,
// and leaves the control characters below both.
func special(word uint64) uint64 {
	return record.Found(word, record.Below(word^0x02*record.EachByte, '!')|record.Equal(word, '\\'*record.EachByte))
}

func skipString(data []byte, i int) (int, fault) {
	for i++; ; {
		if i = plainEnd(data, i); data[i] == '"' {
			return i + 1, ""
		} else if data[i] != '\\' {
			return i, "a closing quote"
		}
		if escapes[data[i+1]] != 0 {
			i += 2
		} else if _, ok := codeUnit(data[i:]); ok {
			i += unitLength
		} else {
			return i + 1, "an escape sequence"
		}
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unitLength = len(`\u0000`)

// codeUnit reads the \u escape that text starts with.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < unitLength || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], text[2:unitLength])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}

var (
	errNulEscape = sqlerr.New(sqlerr.UntranslatableCharacter, `\u0000 cannot be converted to text`)
	errSurrogate = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: a Unicode surrogate is not one of a pair")
)

// appendUnescaped appends the text of a string that skipString has passed, given without its quotes.
func appendUnescaped(dst, written []byte) ([]byte, error) {
	for {
		i := bytes.IndexByte(written, '\\')
		if i < 0 {
			return append(dst, written...), nil
		}
		dst, written = append(dst, written[:i]...), written[i:]
		r, ok := codeUnit(written)
		if !ok {
			dst, written = append(dst, escapes[written[1]]), written[2:]
			continue
		}
		if written = written[unitLength:]; r == 0 {
			return dst, errNulEscape
		}
		if utf16.IsSurrogate(r) {
			low, _ := codeUnit(written)
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return dst, errSurrogate
			}
			written = written[unitLength:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}
