package functions

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"math/bits"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	bytea, integer := types.Bytea, types.Int4
	one, two := takes(bytea), takes(bytea, bytea)
	for _, name := range []string{"length", "octet_length"} {
		define(name, one, integer, measure(func(s []byte) int { return len(s) }))
	}
	define("bit_length", one, integer, map1(func(s []byte) (int64, error) { return int4Width.check(8 * int64(len(s))) }))
	define("bit_count", one, types.Int8, measure(countOnes))
	define("position", two, integer, map2(func(s, part []byte) (int64, error) { return int64(bytes.Index(s, part)) + 1, nil }))
	define("||", two, bytea, append2(func(dst, a, b []byte) ([]byte, error) {
		if len(a)+len(b) > maxTextBytes {
			return nil, errTextTooLong
		}
		return append(append(dst, a...), b...), nil
	}))
	for _, name := range []string{"substring", "substr"} {
		define(name, takes(bytea, integer), bytea, append2(func(dst, s []byte, start int64) ([]byte, error) {
			return append(dst, s[byteOffset(s, start-1):]...), nil
		}))
		define(name, takes(bytea, integer, integer), bytea, append3(func(dst, s []byte, start, length int64) ([]byte, error) {
			if length < 0 {
				return nil, errNegativeLength
			}
			return append(dst, s[byteOffset(s, start-1):byteOffset(s, start-1+length)]...), nil
		}))
	}
	for name, ends := range map[string]trimmer{"btrim": {true, true}, "ltrim": {true, false}, "rtrim": {false, true}} {
		define(name, two, bytea, append2(func(dst, s, set []byte) ([]byte, error) { return append(dst, ends.cutBytes(s, set)...), nil }))
	}
	define("get_byte", takes(bytea, integer), integer, map2(wholeByte.get))
	define("set_byte", takes(bytea, integer, integer), bytea, append3(wholeByte.set))
	define("get_bit", takes(bytea, types.Int8), integer, map2(singleBit.get))
	define("set_bit", takes(bytea, types.Int8, integer), bytea, append3(singleBit.set))

	define("md5", one, types.Text, transform(func(dst, s []byte) []byte {
		sum := md5.Sum(s)
		return hex.AppendEncode(dst, sum[:])
	}))
	for name, start := range map[string]func() hash.Hash{"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New} {
		define(name, one, bytea, digests(start))
	}

	lack("overlay", bytea, bytea, integer)
	lack("overlay", bytea, bytea, integer, integer)
	lack("length", bytea, types.Text)
	for _, name := range []string{"~~", "!~~", "like_escape"} {
		lack(name, two...)
	}
}

func byteOffset(s []byte, n int64) int64 { return max(0, min(n, int64(len(s)))) }

func countOnes(s []byte) (count int) {
	for _, b := range s {
		count += bits.OnesCount8(b)
	}
	return count
}

func (t trimmer) cutBytes(s, set []byte) []byte {
	for t.start && len(s) > 0 && bytes.IndexByte(set, s[0]) >= 0 {
		s = s[1:]
	}
	for t.end && len(s) > 0 && bytes.IndexByte(set, s[len(s)-1]) >= 0 {
		s = s[:len(s)-1]
	}
	return s
}

func digests(start func() hash.Hash) expr.Kernel {
	return func(f *expr.Frame) {
		h := start()
		transform(func(dst, s []byte) []byte {
			h.Reset()
			h.Write(s)
			return h.Sum(dst)
		})(f)
	}
}

// bitField is the width of the parts of a bytea that an index counts, from 0 and from the low bit of each byte.
type bitField int64

const (
	singleBit bitField = 1
	wholeByte bitField = 8
)

var errNewBit = sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")

func (width bitField) locate(s []byte, index int64) (offset, shift, mask int64, err error) {
	if count := 8 * int64(len(s)) / int64(width); index < 0 || index >= count {
		return 0, 0, 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", index, count-1)
	}
	bit := index * int64(width)
	return bit / 8, bit % 8, 1<<width - 1, nil
}

func (width bitField) get(s []byte, index int64) (int64, error) {
	offset, shift, mask, err := width.locate(s, index)
	if err != nil {
		return 0, err
	}
	return int64(s[offset]) >> shift & mask, nil
}

func (width bitField) set(dst, s []byte, index, value int64) ([]byte, error) {
	offset, shift, mask, err := width.locate(s, index)
	if err != nil {
		return nil, err
	}
	if width == singleBit && value&^mask != 0 {
		return nil, errNewBit
	}
	changed := byte(int64(s[offset])&^(mask<<shift) | value<<shift)
	return append(append(append(dst, s[:offset]...), changed), s[offset+1:]...), nil
}
