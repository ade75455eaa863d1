package functions

import (
	"bytes"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The functions here look for elements in an array. The named ones find a NULL, and the operators do not.

func init() {
	search := func(name string, result types.Type, kernel expr.Kernel, more ...types.Type) {
		params := append(takes(anyCompatibleArray, anyCompatible), more...)
		register(overload{name: name, params: params, result: result, kernel: kernel, readsNulls: true})
	}
	search("array_position", types.Int4, arrayPosition)
	search("array_position", types.Int4, arrayPosition, types.Int4)
	search("array_positions", types.ArrayOf(types.Int4), arrayPositions)
	search("array_remove", anyCompatibleArray, arrayReplace)
	search("array_replace", anyCompatibleArray, arrayReplace, anyCompatible)

	define("@>", takes(anyArray, anyArray), types.Bool, arrayHas(0, 1, true))
	define("<@", takes(anyArray, anyArray), types.Bool, arrayHas(1, 0, true))
	define("&&", takes(anyArray, anyArray), types.Bool, arrayHas(0, 1, false))
}

// elementSeeker tells which elements are not distinct from the one that it seeks.
type elementSeeker struct {
	elementType types.Type
	lossy       bool
	sought      array.Element
	// soughtKey is set for a lossy type. The others are scratch space.
	soughtKey, key, encoded []byte
}

func newElementSeeker(f *expr.Frame) *elementSeeker {
	t := f.Args[0].Type.Element()
	return &elementSeeker{elementType: t, lossy: rowcodec.Lossy(t)}
}

func (m *elementSeeker) seek(element array.Element) {
	if m.sought = element; m.lossy {
		m.soughtKey = rowcodec.AppendElementKey(m.soughtKey[:0], m.elementType, element)
	}
}

// seekArgument seeks a row's second argument, and returns its first. It gives errNull for a NULL array.
func (m *elementSeeker) seekArgument(f *expr.Frame, row int) ([]byte, error) {
	arrays, values := f.Args[0], f.Args[1]
	if isNullAt(arrays, row) {
		return nil, errNull
	}
	m.encoded = array.Append(m.encoded[:0], values, row&expr.Mask(values.Len()))
	element, _ := array.Cut(m.encoded)
	m.seek(element)
	return arrays.Bytes(row & expr.Mask(arrays.Len())), nil
}

func (m *elementSeeker) matches(element array.Element) bool {
	if !m.lossy {
		return (element == nil) == (m.sought == nil) && bytes.Equal(element, m.sought)
	}
	m.key = rowcodec.AppendElementKey(m.key[:0], m.elementType, element)
	return bytes.Equal(m.key, m.soughtKey)
}

// find returns the position of the first match, or 0.
func (m *elementSeeker) find(a []byte) int64 {
	var position int64
	for element := range array.Elements(a) {
		if position++; m.matches(element) {
			return position
		}
	}
	return 0
}

var errNullPosition = sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")

func arrayPosition(f *expr.Frame) {
	m := newElementSeeker(f)
	fill(f, func(row int) (int64, error) {
		a, err := m.seekArgument(f, row)
		if err != nil || len(a) == 0 || m.sought == nil && m.find(a) == 0 {
			return 0, errNull
		}
		var skipped int64
		if len(f.Args) > 2 {
			starts := f.Args[2]
			if isNullAt(starts, row) {
				return 0, errNullPosition
			}
			skipped = max(starts.Ints[row&expr.Mask(starts.Len())]-1, 0)
		}
		if position := m.find(array.Skip(a, skipped)); position > 0 {
			return skipped + position, nil
		}
		return 0, errNull
	})
}

func arrayPositions(f *expr.Frame) {
	m := newElementSeeker(f)
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		a, err := m.seekArgument(f, row)
		var position int64
		for element := range array.Elements(a) {
			if position++; m.matches(element) {
				dst = array.AppendInt(dst, position)
			}
		}
		return dst, err
	})
}

// arrayReplace puts the third argument, if there is one, in the place of each match.
func arrayReplace(f *expr.Frame) {
	m := newElementSeeker(f)
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		a, err := m.seekArgument(f, row)
		start := len(dst)
		for element := range array.Elements(a) {
			if !m.matches(element) {
				dst = array.AppendElement(dst, element)
			} else if len(f.Args) > 2 {
				if dst, err = checkArraySize(array.Append(dst, f.Args[2], row&expr.Mask(f.Args[2].Len())), start); err != nil {
					break
				}
			}
		}
		return dst, err
	})
}

// arrayHas tests whether one argument has all, or any, of the elements of the other.
func arrayHas(container, contents int, all bool) expr.Kernel {
	return func(f *expr.Frame) {
		m, haystacks, needles := newElementSeeker(f), operandOf[[]byte](f, container), operandOf[[]byte](f, contents)
		fill(f, func(row int) (int64, error) {
			for needle := range array.Elements(needles.at(row)) {
				m.seek(needle)
				if found := needle != nil && m.find(haystacks.at(row)) > 0; found != all {
					return expr.Bit(found), nil
				}
			}
			return expr.Bit(all), nil
		})
	}
}
