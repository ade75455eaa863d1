package jsonb

import (
	"bytes"
	"slices"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// separate appends a comma, unless nothing follows the bracket that ends dst[:start].
func separate(dst []byte, start int) []byte {
	if len(dst) == start {
		return dst
	}
	return append(dst, ", "...)
}

func appendMember(dst []byte, start int, key, value []byte) []byte {
	return append(append(append(separate(dst, start), key...), ": "...), value...)
}

// AppendArray appends an array of values.
func AppendArray(dst []byte, values [][]byte) []byte {
	dst = append(dst, '[')
	start := len(dst)
	for _, value := range values {
		dst = append(separate(dst, start), value...)
	}
	return append(dst, ']')
}

// AppendObject appends an object. The keys are plain text in any order, and the last of equal keys wins.
func AppendObject(dst []byte, keys, values [][]byte) []byte {
	order := make([]int, 0, 32)
	for i := range keys {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return compareNames(keys[i], keys[j]) })
	dst = append(dst, '{')
	start := len(dst)
	for place, i := range order {
		if place+1 == len(order) || !bytes.Equal(keys[i], keys[order[place+1]]) {
			dst = append(append(AppendString(separate(dst, start), keys[i]), ": "...), values[i]...)
		}
	}
	return append(dst, '}')
}

// Concat implements a || b. It merges two objects, and joins anything else as arrays.
func Concat(dst, a, b []byte) []byte {
	if KindOf(a) == Object && KindOf(b) == Object {
		return merge(dst, inside(a), inside(b))
	}
	dst = append(dst, '[')
	start := len(dst)
	for _, part := range [...][]byte{a, b} {
		if KindOf(part) == Array {
			part = inside(part)
		}
		if len(part) > 0 {
			dst = append(separate(dst, start), part...)
		}
	}
	return append(dst, ']')
}

// merge joins the insides of two objects. For a key in both it takes the value in b.
func merge(dst, a, b []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for len(a) > 0 || len(b) > 0 {
		order := len(b) - len(a)
		if len(a) > 0 && len(b) > 0 {
			order = compareKeys(a[:stringLen(a)], b[:stringLen(b)])
		}
		var key, value []byte
		if order <= 0 {
			key, a = cutValue(a)
			value, a = cutValue(a)
		}
		if order >= 0 {
			key, b = cutValue(b)
			value, b = cutValue(b)
		}
		dst = appendMember(dst, start, key, value)
	}
	return append(dst, '}')
}

var (
	errDeleteScalar = sqlerr.New(sqlerr.InvalidParameterValue, "cannot delete from scalar")
	errDeleteIndex  = sqlerr.New(sqlerr.InvalidParameterValue, "cannot delete from object using integer index")
)

// DeleteKeys implements value - names: it drops members, or the elements that are those strings.
// A nil name is NULL, and drops nothing.
func DeleteKeys(dst, value []byte, names ...[]byte) ([]byte, error) {
	if KindOf(value).IsScalar() {
		return dst, errDeleteScalar
	}
	room := make([]byte, 0, shortString)
	isNamed := func(part []byte) bool {
		if KindOf(part) != String {
			return false
		}
		text := AppendText(room, part)
		return slices.ContainsFunc(names, func(name []byte) bool { return name != nil && bytes.Equal(name, text) })
	}
	dst = append(dst, value[0])
	start := len(dst)
	if KindOf(value) == Object {
		for key, field := range members(value) {
			if !isNamed(key) {
				dst = appendMember(dst, start, key, field)
			}
		}
		return append(dst, '}'), nil
	}
	for element := range elements(value) {
		if !isNamed(element) {
			dst = append(separate(dst, start), element...)
		}
	}
	return append(dst, ']'), nil
}

// DeleteElement implements value - index, with the index as Element takes it.
func DeleteElement(dst, value []byte, index int) ([]byte, error) {
	switch kind := KindOf(value); {
	case kind.IsScalar():
		return dst, errDeleteScalar
	case kind == Object:
		return dst, errDeleteIndex
	case index < 0:
		index += Len(value)
	}
	dst = append(dst, '[')
	start := len(dst)
	for element := range elements(value) {
		if index != 0 {
			dst = append(separate(dst, start), element...)
		}
		index--
	}
	return append(dst, ']'), nil
}

// StripNulls drops the members whose value is null, at every depth.
func StripNulls(dst, value []byte) []byte {
	kind := KindOf(value)
	if kind.IsScalar() {
		return append(dst, value...)
	}
	dst = append(dst, value[0])
	start := len(dst)
	for rest := inside(value); len(rest) > 0; {
		var key, part []byte
		if kind == Object {
			key, rest = cutValue(rest)
		}
		switch part, rest = cutValue(rest); {
		case kind == Array:
			dst = StripNulls(separate(dst, start), part)
		case KindOf(part) != Null:
			dst = StripNulls(appendMember(dst, start, key, nil), part)
		}
	}
	return append(dst, value[len(value)-1])
}
