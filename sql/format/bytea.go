package format

import (
	"bytes"
	"encoding/hex"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

const hexPrefix = `\x`

var (
	errOddDigits   = sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	errByteaEscape = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
)

func parseBytea(dst *vector.Vector, text []byte) error {
	decode := DecodeEscaped
	if digits, ok := bytes.CutPrefix(text, []byte(hexPrefix)); ok {
		decode, text = DecodeHex, digits
	}
	data, err := decode(dst.Data, text)
	return endBytes(dst, data, err)
}

func printBytea(dst []byte, v *vector.Vector, row int) []byte {
	return hex.AppendEncode(append(dst, hexPrefix...), v.Bytes(row))
}

// DecodeHex appends the bytes that pairs of hexadecimal digits spell. Spaces may come between pairs.
func DecodeHex(dst, text []byte) ([]byte, error) {
	for len(text) > 0 {
		if c := text[0]; c == ' ' || c == '\n' || c == '\t' || c == '\r' {
			text = text[1:]
			continue
		}
		var value byte
		for range 2 {
			if len(text) == 0 {
				return nil, errOddDigits
			}
			digit, ok := hexDigit(text[0])
			if !ok {
				r, _ := utf8.DecodeRune(text)
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
			}
			value, text = value<<4|digit, text[1:]
		}
		dst = append(dst, value)
	}
	return dst, nil
}

func hexDigit(c byte) (value byte, ok bool) {
	if c-'0' <= 9 {
		return c - '0', true
	}
	letter := (c | ('a' - 'A')) - 'a'
	return letter + 10, letter < 6
}

// DecodeEscaped appends text in which \\ is a backslash and \ooo is a byte in octal.
func DecodeEscaped(dst, text []byte) ([]byte, error) {
	for {
		plain, rest, found := bytes.Cut(text, []byte(`\`))
		switch dst = append(dst, plain...); {
		case !found:
			return dst, nil
		case len(rest) >= 1 && rest[0] == '\\':
			dst, text = append(dst, '\\'), rest[1:]
		case len(rest) >= 3 && rest[0]-'0' <= 3 && rest[1]-'0' <= 7 && rest[2]-'0' <= 7:
			dst, text = append(dst, (rest[0]-'0')<<6|(rest[1]-'0')<<3|(rest[2]-'0')), rest[3:]
		default:
			return nil, errByteaEscape
		}
	}
}

// parseUUID takes 32 digits, perhaps in braces, with a hyphen after any group of four.
func parseUUID(dst *vector.Vector, text []byte) error {
	var value [16]byte
	rest, braced := bytes.CutPrefix(text, []byte("{"))
	for i := range value {
		if i > 0 && i%2 == 0 && len(rest) > 0 && rest[0] == '-' {
			rest = rest[1:]
		}
		if len(rest) < 2 {
			return errSyntax(types.UUID, text)
		}
		high, highOK := hexDigit(rest[0])
		low, lowOK := hexDigit(rest[1])
		if !highOK || !lowOK {
			return errSyntax(types.UUID, text)
		}
		value[i], rest = high<<4|low, rest[2:]
	}
	if braced && string(rest) != "}" || !braced && len(rest) > 0 {
		return errSyntax(types.UUID, text)
	}
	dst.AppendBytes(value[:])
	return nil
}

func printUUID(dst []byte, v *vector.Vector, row int) []byte {
	value := v.Bytes(row)
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, value = append(hex.AppendEncode(dst, value[:size]), '-'), value[size:]
	}
	return hex.AppendEncode(dst, value)
}
