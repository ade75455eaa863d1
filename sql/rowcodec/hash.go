package rowcodec

import (
	"github.com/zeebo/xxh3"

	"github.com/streamdb/streamdb/sql/vector"
)

// nullWord stands for NULL in a hash.
const nullWord = 0x6A09E667F3BCC908

// Hash returns a hash of each of the n rows. Rows that are the Same in every column hash alike.
// Each column gives a word (an integer itself, a float's ordered bits, XXH3 of text, or XXH3 of a
// lossy value's key), and the words are mixed in from left to right.
func Hash(columns []*vector.Vector, n int) []uint64 {
	hashes := make([]uint64, n)
	var key []byte
	for _, v := range columns {
		if len(v.Ints) > 0 && !v.Nulls.Any() {
			for row, value := range v.Ints[:n] {
				hashes[row] = mix(hashes[row], uint64(value))
			}
			continue
		}
		lossy := Lossy(v.Type)
		for row := range hashes {
			var word uint64
			switch {
			case v.IsNull(row):
				word = nullWord
			case len(v.Ints) > 0:
				word = uint64(v.Ints[row])
			case len(v.Floats) > 0:
				word = orderedFloat(v.Floats[row])
			case lossy:
				key = AppendKey(key[:0], v, row)
				word = xxh3.Hash(key)
			default:
				word = xxh3.Hash(v.Bytes(row))
			}
			hashes[row] = mix(hashes[row], word)
		}
	}
	return hashes
}

func mix(hash, word uint64) uint64 {
	x := (hash + word + 1) * 0x9E3779B97F4A7C15
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	return x ^ x>>32
}
