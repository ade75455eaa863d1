package rowcodec

import "encoding/binary"

// SegmentColumns returns the number of columns in a segment, without decoding it.
func SegmentColumns(data []byte) int {
	_, n := binary.Uvarint(data)
	columns, _ := binary.Uvarint(data[max(n, 0):])
	return int(columns)
}
