package functions

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The functions here convert between bytea and text, in a way that their second argument names.

type transcoder func(dst, s []byte) ([]byte, error)

// codec holds the conversions to text and from it.
type codec struct{ toText, fromText transcoder }

var (
	binaryCodecs = map[string]codec{
		"hex":    {infallible(hex.AppendEncode), format.DecodeHex},
		"escape": {infallible(appendOctalEscaped), format.DecodeEscaped},
		"base64": {infallible(appendBase64), decodeBase64},
	}
	utf8Codec   = codec{appendCheckedText, appendCheckedText}
	latin1Codec = codec{appendFromLatin1, appendToLatin1}
	charsets    = map[string]codec{
		"utf8": utf8Codec, "unicode": utf8Codec, "sqlascii": utf8Codec, "latin1": latin1Codec, "iso88591": latin1Codec,
	}
)

func init() {
	defineCodecs("encode", "decode", func(name []byte) (codec, error) {
		var room [16]byte
		if c, ok := binaryCodecs[string(appendLower(room[:0], name))]; ok {
			return c, nil
		}
		return codec{}, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized encoding: "%s"`, name).WithHint("Use hex, base64 or escape.")
	})
	defineCodecs("convert_from", "convert_to", func(name []byte) (codec, error) {
		plain := make([]byte, 0, 16)
		for _, b := range name {
			if isAlphanumeric(b) {
				plain = append(plain, lowerASCII(b))
			}
		}
		if c, ok := charsets[string(plain)]; ok {
			return c, nil
		}
		return codec{}, sqlerr.Unsupported(`the encoding "%s"`, name).WithHint("Use UTF8 or LATIN1.")
	})
}

func defineCodecs(toText, fromText string, find func(name []byte) (codec, error)) {
	define(toText, takes(types.Bytea, types.Text), types.Text, append2(func(dst, s, name []byte) ([]byte, error) {
		c, err := find(name)
		if err != nil {
			return nil, err
		}
		if len(s) > maxTextBytes {
			return nil, errTextTooLong
		}
		return c.toText(dst, s)
	}))
	define(fromText, twoTexts, types.Bytea, append2(func(dst, s, name []byte) ([]byte, error) {
		c, err := find(name)
		if err != nil {
			return nil, err
		}
		return c.fromText(dst, s)
	}))
}

func appendOctalEscaped(dst, s []byte) []byte {
	for _, b := range s {
		switch {
		case b == 0 || b >= utf8.RuneSelf:
			dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		case b == '\\':
			dst = append(dst, b, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

// appendBase64 ends each full line of 76 characters, as MIME does.
func appendBase64(dst, s []byte) []byte {
	const bytesPerLine = 57
	for ; len(s) >= bytesPerLine; s = s[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, s[:bytesPerLine]), '\n')
	}
	return base64.StdEncoding.AppendEncode(dst, s)
}

func decodeBase64(dst, s []byte) ([]byte, error) {
	// The decoder skips line ends by itself.
	if bytes.ContainsAny(s, " \t") {
		s = []byte(blankRemover.Replace(string(s)))
	}
	dst, err := base64.StdEncoding.AppendDecode(dst, s)
	if err != nil {
		return nil, errBase64
	}
	return dst, nil
}

var (
	blankRemover = strings.NewReplacer(" ", "", "\t", "")
	errBase64    = sqlerr.New(sqlerr.InvalidParameterValue, "invalid base64 sequence").
			WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
)

func appendCheckedText(dst, s []byte) ([]byte, error) { return append(dst, s...), format.CheckText(s) }

func appendFromLatin1(dst, s []byte) ([]byte, error) {
	for _, b := range s {
		if b == 0 {
			return nil, sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "LATIN1": 0x00`)
		}
		dst = utf8.AppendRune(dst, rune(b))
	}
	return dst, nil
}

func appendToLatin1(dst, s []byte) ([]byte, error) {
	for len(s) > 0 {
		r, size := utf8.DecodeRune(s)
		if r > 0xff {
			return nil, sqlerr.New(sqlerr.UntranslatableCharacter,
				`character with byte sequence % #x in encoding "UTF8" has no equivalent in encoding "LATIN1"`, s[:size])
		}
		dst, s = append(dst, byte(r)), s[size:]
	}
	return dst, nil
}
