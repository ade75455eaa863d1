package rowcodec

import (
	"encoding/binary"
	"math"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// AppendValues appends one row of the columns, exactly:
//
//	one bit for each column, set for NULL, rounded up to whole bytes
//	each other column: zigzag varint | 8 bytes, little-endian | varint length, bytes
func AppendValues(dst []byte, columns []*vector.Vector, row int) []byte {
	nulls := len(dst)
	for range (len(columns) + 7) / 8 {
		dst = append(dst, 0)
	}
	for i, v := range columns {
		switch {
		case v.IsNull(row):
			dst[nulls+i/8] |= 1 << (i % 8)
		case len(v.Ints) > 0:
			dst = binary.AppendVarint(dst, v.Ints[row])
		case len(v.Floats) > 0:
			dst = binary.LittleEndian.AppendUint64(dst, floatBits(v.Floats[row]))
		default:
			value := v.Bytes(row)
			dst = append(binary.AppendUvarint(dst, uint64(len(value))), value...)
		}
	}
	return dst
}

// floatBits gives all NaNs one form, so that a retraction has the bytes of its insertion.
func floatBits(f float64) uint64 {
	if math.IsNaN(f) {
		return 0x7FF8 << 48
	}
	return math.Float64bits(f)
}

// DecodeValues appends to the columns the row at the start of data, and returns the rest.
func DecodeValues(columns []*vector.Vector, data []byte) []byte {
	nulls, data := data, data[(len(columns)+7)/8:]
	for i, v := range columns {
		switch {
		case nulls[i/8]&(1<<(i%8)) != 0:
			v.AppendNull()
		case v.Offsets != nil:
			length, n := binary.Uvarint(data)
			v.AppendBytes(data[n : n+int(length)])
			data = data[n+int(length):]
		case v.Type.Form() == types.FormInt:
			value, n := binary.Varint(data)
			v.AppendInt(value)
			data = data[n:]
		default:
			v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(data)))
			data = data[8:]
		}
	}
	return data
}
