package decimal

import (
	"encoding/binary"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// The binary format is a series of big-endian 16-bit words: the count of groups, the weight of the
// first, the sign, the scale, and the groups.
const binaryHeader = 8

var signWords = [...]uint16{negative: 0x4000, nan: 0xC000, infinity: 0xD000, minusInfinity: 0xF000}

// infiniteScale is the scale that PostgreSQL sends with an infinity. Readers ignore it.
const infiniteScale = 32

// AppendBinary appends a value in the protocol's binary format.
func AppendBinary(dst, value []byte) []byte {
	n := view(value)
	groups, weight := 0, 0
	switch {
	case n.class.infinite():
		n.scale = infiniteScale
	case n.class == negative || n.class == positive:
		weight = n.weight()
		groups = weight - (n.point-n.significant())>>2 + 1
	}
	for _, word := range [...]uint16{uint16(groups), uint16(weight), signWords[n.class], uint16(n.scale)} {
		dst = binary.BigEndian.AppendUint16(dst, word)
	}
	for i := range groups {
		dst = binary.BigEndian.AppendUint16(dst, uint16(n.group(weight-i)))
	}
	return dst
}

// ParseBinary reads the protocol's binary format. It drops digits beyond the stated scale.
func ParseBinary(dst, data []byte) ([]byte, error) {
	if len(data) < binaryHeader || len(data) != binaryHeader+2*int(binary.BigEndian.Uint16(data)) {
		return dst, errBinary("length")
	}
	weight := int(int16(binary.BigEndian.Uint16(data[2:])))
	sign, scale := binary.BigEndian.Uint16(data[4:]), int(binary.BigEndian.Uint16(data[6:]))
	if scale > maxScale {
		return dst, errBinary("scale")
	}
	digits := make([]byte, 0, 64)
	for rest := data[binaryHeader:]; len(rest) > 0; rest = rest[2:] {
		group := binary.BigEndian.Uint16(rest)
		if group > 9999 {
			return dst, errBinary("digit")
		}
		digits = append(digits, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	for _, special := range [...]class{nan, infinity, minusInfinity} {
		if sign == signWords[special] {
			return appendSpecial(dst, special), nil
		}
	}
	if sign != signWords[positive] && sign != signWords[negative] {
		return dst, errBinary("sign")
	}
	n := numberOf(sign == signWords[negative], nil, digits)
	if n.class != zero {
		n.point += groupDigits * (weight + 1)
	}
	return appendRounded(dst, &n, scale, towardZero)
}

func errBinary(field string) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, field)
}
