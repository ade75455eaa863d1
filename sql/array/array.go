// Package array lays out one-dimensional arrays, which are values in the Bytes form.
//
// An array is its elements one after another, with no header. So no bytes are the empty array, two
// arrays joined are their concatenation, and an array is built by appending to a byte slice:
//
//	out.Data = array.Append(out.Data, elements, row) // for each element
//	out.EndBytes()
//
// An element is a varint, which is 0 for NULL and else one more than the length of the content that
// follows: a zigzag varint, 8 little-endian bytes or the bytes themselves, by the Form of the array
// type's Element. Identical values have identical content. All of this is part of the stored format.
package array

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// plainNaN stands for every NaN.
const plainNaN = 0x7ff8 << 48

// Append adds a row of v, which may be NULL. V has the Form of the array's element type.
func Append(dst []byte, v *vector.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return AppendNull(dst)
	case v.Offsets != nil:
		return AppendBytes(dst, v.Bytes(row))
	case len(v.Ints) > 0:
		return AppendInt(dst, v.Ints[row])
	case math.IsNaN(v.Floats[row]):
		return binary.LittleEndian.AppendUint64(append(dst, 8+1), plainNaN)
	default:
		return binary.LittleEndian.AppendUint64(append(dst, 8+1), math.Float64bits(v.Floats[row]))
	}
}

// AppendAll adds every row of v.
func AppendAll(dst []byte, v *vector.Vector) []byte {
	for row := range v.Len() {
		dst = Append(dst, v, row)
	}
	return dst
}

// AppendNull adds a NULL.
func AppendNull(dst []byte) []byte { return append(dst, 0) }

// AppendBytes adds a value in the Bytes form.
func AppendBytes(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
}

// AppendInt adds a value in the Int form.
func AppendInt(dst []byte, value int64) []byte {
	start := len(dst)
	dst = binary.AppendVarint(append(dst, 0), value)
	dst[start] = byte(len(dst) - start)
	return dst
}

// Element is the content of an element, and nil for NULL. In the Bytes form it is the value.
type Element []byte

// Int returns an element in the Int form.
func (e Element) Int() int64 {
	value, _ := binary.Varint(e)
	return value
}

// Float returns an element in the Float form.
func (e Element) Float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(e)) }

// AddTo appends the element to a vector of the array's element type.
func (e Element) AddTo(v *vector.Vector) {
	switch {
	case e == nil:
		v.AppendNull()
	case v.Offsets != nil:
		v.AppendBytes(e)
	case v.Type.Form() == types.FormInt:
		v.AppendInt(e.Int())
	default:
		v.AppendFloat(e.Float())
	}
}

// AppendElement adds an element of another array of the same type.
func AppendElement(dst []byte, e Element) []byte {
	if e == nil {
		return AppendNull(dst)
	}
	return AppendBytes(dst, e)
}

// Cut splits an array that is not empty after its first element.
func Cut(array []byte) (first Element, rest []byte) {
	tag, start := binary.Uvarint(array)
	if tag == 0 {
		return nil, array[start:]
	}
	end := start + int(tag) - 1
	return array[start:end:end], array[end:]
}

// Elements yields an array's elements.
func Elements(array []byte) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		var element Element
		for rest := array; len(rest) > 0; {
			if element, rest = Cut(rest); !yield(element) {
				return
			}
		}
	}
}

// Len returns the count of an array's elements.
func Len(array []byte) int {
	count := 0
	for range Elements(array) {
		count++
	}
	return count
}

// Skip returns an array without its first n elements.
func Skip(array []byte, n int64) []byte {
	for ; n > 0 && len(array) > 0; n-- {
		_, array = Cut(array)
	}
	return array
}

// Decode appends an array's elements to a vector of its element type.
func Decode(v *vector.Vector, array []byte) {
	for element := range Elements(array) {
		element.AddTo(v)
	}
}
