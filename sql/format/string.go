package format

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// CheckText accepts UTF-8 without NUL.
func CheckText(text []byte) error {
	if isPlainASCII(text) || utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": % #x`,
				text[:min(len(text), announcedLength(text[0]))])
		}
		text = text[size:]
	}
}

// RepairText replaces what CheckText refuses, so that bad input can be quoted in a value or a message.
func RepairText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// isPlainASCII reports whether every byte is from 1 to 127: subtracting 1 sets the top bit of a NUL.
func isPlainASCII(text []byte) bool {
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		seen |= word | (word - 0x0101010101010101)
	}
	for _, c := range text {
		seen |= uint64(c | (c - 1))
	}
	return seen&0x8080808080808080 == 0
}

// announcedLength returns the length of the UTF-8 sequence that a byte claims to start.
func announcedLength(first byte) int {
	switch {
	case first&0xe0 == 0xc0:
		return 2
	case first&0xf0 == 0xe0:
		return 3
	case first&0xf8 == 0xf0:
		return 4
	}
	return 1
}

// stringParser drops spaces past a varchar's length, and refuses anything else there.
func stringParser(t types.Type) Parser {
	return func(dst *vector.Vector, text []byte) error {
		if err := CheckText(text); err != nil {
			return err
		}
		if t.Modified && len(text) > int(t.Precision) {
			excess := text
			for range t.Precision {
				_, size := utf8.DecodeRune(excess)
				excess = excess[size:]
			}
			if len(bytes.TrimLeft(excess, " ")) > 0 {
				return sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
			}
			text = text[:len(text)-len(excess)]
		}
		dst.AppendBytes(text)
		return nil
	}
}
