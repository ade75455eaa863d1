// Package jsonb implements PostgreSQL 15's jsonb type on the text that PostgreSQL prints.
//
// In that text one space follows each comma and colon, keys are unique and sorted by length and
// then bytes, numbers are numerics, and each string has one spelling. So a part of a value is a
// value, and can be found without decoding. Only Parse accepts any other text.
package jsonb

import (
	"bytes"
	"iter"
)

// Kind is the JSON type of a value.
type Kind uint8

// The kinds, in sort order. Keys hold these numbers.
const (
	Null Kind = iota + 1
	String
	Number
	Boolean
	Array
	Object
)

var kindNames = [...]string{
	Null: "null", String: "string", Number: "number", Boolean: "boolean", Array: "array", Object: "object",
}

// String returns the name that jsonb_typeof gives.
func (k Kind) String() string { return kindNames[k] }

// IsScalar reports whether the kind is neither Array nor Object.
func (k Kind) IsScalar() bool { return k < Array }

// KindOf returns the kind of a value.
func KindOf(value []byte) Kind {
	switch value[0] {
	case 'n':
		return Null
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case '[':
		return Array
	case '{':
		return Object
	default:
		return Number
	}
}

// separatorLen is the length of both ", " and ": ".
const separatorLen = 2

// valueLen returns the length of the value that starts text.
func valueLen(text []byte) int {
	switch text[0] {
	case '"':
		return stringLen(text)
	case '[', '{':
		return containerLen(text)
	}
	for i, c := range text {
		if c == ',' || c == ']' || c == '}' {
			return i
		}
	}
	return len(text)
}

func stringLen(text []byte) int {
	for i := 1; ; i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
}

func containerLen(text []byte) int {
	for i, depth := 0, 0; ; i++ {
		switch text[i] {
		case '"':
			i += stringLen(text[i:]) - 1
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
}

// inside returns what is between the brackets or quotes of a value.
func inside(value []byte) []byte { return value[1 : len(value)-1] }

// cutValue splits the inside of a container after its first key or value.
func cutValue(text []byte) (value, rest []byte) {
	end := valueLen(text)
	return text[:end], text[min(end+separatorLen, len(text)):]
}

// elements yields the values of an array.
func elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var element []byte
		for rest := inside(array); len(rest) > 0; {
			if element, rest = cutValue(rest); !yield(element) {
				return
			}
		}
	}
}

// members yields the keys of an object, as string values, with their values.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key, value []byte
		for rest := inside(object); len(rest) > 0; {
			key, rest = cutValue(rest)
			if value, rest = cutValue(rest); !yield(key, value) {
				return
			}
		}
	}
}

// Len returns the count of elements in an array.
func Len(array []byte) int {
	count := 0
	for range elements(array) {
		count++
	}
	return count
}

// Field returns the value under a key, or nil if there is none or the value is not an object.
func Field(value, name []byte) []byte {
	if KindOf(value) != Object {
		return nil
	}
	quoted := AppendString(make([]byte, 0, shortString), name)
	for key, field := range members(value) {
		if bytes.Equal(key, quoted) {
			return field
		}
	}
	return nil
}

// Element returns the element at an index from 0, or from the end if negative. It returns nil if
// there is none. As in PostgreSQL, a scalar counts as an array of itself.
func Element(value []byte, index int) []byte {
	switch kind := KindOf(value); {
	case kind.IsScalar() && (index == 0 || index == -1):
		return value
	case kind != Array:
		return nil
	case index < 0:
		index += Len(value)
	}
	for element := range elements(value) {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

// Step follows one part of a path, which is a key or an index. It returns nil if nothing is there.
func Step(value, part []byte) []byte {
	if KindOf(value) != Array {
		return Field(value, part)
	}
	if index, ok := parseIndex(part); ok {
		return Element(value, index)
	}
	return nil
}

// parseIndex reads an integer of 32 bits as strtol does, with spaces before it but not after.
func parseIndex(text []byte) (int, bool) {
	text = bytes.TrimLeft(text, " \t\n\v\f\r")
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	index := 0
	for _, c := range text {
		if index = 10*index + int(c-'0'); !isDigit(c) || sign*index != int(int32(sign*index)) {
			return 0, false
		}
	}
	return sign * index, len(text) > 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }
