package jsonb

import (
	"bytes"
	"encoding/binary"

	"github.com/streamdb/streamdb/sql/decimal"
)

// AppendKey appends bytes that sort as PostgreSQL sorts jsonb. No key is a prefix of another.
// Keys are part of the stored format. Each is the Kind and then:
//
//	string         the text, 00
//	number         its numeric key
//	boolean        f or t
//	array, object  4 bytes that count the elements or members, then the keys of all that is inside
//
// PostgreSQL sorts an empty array before all else, unless it is nested. Its key is then 00.
func AppendKey(dst, value []byte) []byte {
	if string(value) == "[]" {
		return append(dst, 0)
	}
	dst, _ = appendKey(dst, value)
	return dst
}

// appendKey appends the key of the value that starts text, and returns the rest.
func appendKey(dst, text []byte) (key, rest []byte) {
	kind := KindOf(text)
	dst = append(dst, byte(kind))
	if kind.IsScalar() {
		end := valueLen(text)
		switch kind {
		case String:
			dst = append(AppendText(dst, text[:end]), 0)
		case Number:
			dst = decimal.AppendKey(dst, text[:end])
		case Boolean:
			dst = append(dst, text[0])
		}
		return dst, text[end:]
	}
	header := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	var count uint32
	for rest = text[1:]; rest[0] != ']' && rest[0] != '}'; count++ {
		if count > 0 {
			rest = rest[separatorLen:]
		}
		if dst, rest = appendKey(dst, rest); kind == Object {
			dst, rest = appendKey(dst, rest[separatorLen:])
		}
	}
	binary.BigEndian.PutUint32(dst[header:], count)
	return dst, rest[1:]
}

// Contains implements a @> b.
func Contains(a, b []byte) bool {
	// Only at the top does an array contain a bare scalar.
	if KindOf(a) == Array && KindOf(b).IsScalar() {
		return anyContains(a, b)
	}
	return contains(a, b)
}

func contains(a, b []byte) bool {
	switch kind := KindOf(a); {
	case kind != KindOf(b):
		return false
	case kind == Number:
		return decimal.Compare(a, b) == 0
	case kind == Array:
		for rest := inside(b); len(rest) > 0; {
			var wanted []byte
			if wanted, rest = cutValue(rest); !anyContains(a, wanted) {
				return false
			}
		}
		return true
	case kind == Object:
		return containsMembers(inside(a), inside(b))
	default:
		return bytes.Equal(a, b)
	}
}

func anyContains(array, wanted []byte) bool {
	for rest := inside(array); len(rest) > 0; {
		var element []byte
		if element, rest = cutValue(rest); contains(element, wanted) {
			return true
		}
	}
	return false
}

// containsMembers walks the insides of two objects together, since their keys are in one order.
func containsMembers(have, want []byte) bool {
	for len(want) > 0 {
		var key, value, wantedKey, wantedValue []byte
		wantedKey, want = cutValue(want)
		wantedValue, want = cutValue(want)
		for !bytes.Equal(key, wantedKey) {
			if len(have) == 0 {
				return false
			}
			key, have = cutValue(have)
			value, have = cutValue(have)
		}
		if !contains(value, wantedValue) {
			return false
		}
	}
	return true
}

// Exists implements value ? name: the name is a key, a string element, or the string itself.
func Exists(value, name []byte) bool {
	if KindOf(value) == Object {
		return Field(value, name) != nil
	}
	return Contains(value, AppendString(make([]byte, 0, shortString), name))
}
