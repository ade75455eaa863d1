package vector

import "slices"

// Bitmap is a set of row numbers. It may be shorter than its vector: bits past its end are clear.
type Bitmap []uint64

// Has reports whether row is in the set.
func (b Bitmap) Has(row int) bool {
	word := uint(row) >> 6
	return word < uint(len(b)) && b[word]&(1<<(uint(row)&63)) != 0
}

// Set adds row to the set.
func (b *Bitmap) Set(row int) {
	word := row >> 6
	for len(*b) <= word {
		*b = append(*b, 0)
	}
	(*b)[word] |= 1 << (uint(row) & 63)
}

// Any reports whether the set has a member.
func (b Bitmap) Any() bool {
	for _, word := range b {
		if word != 0 {
			return true
		}
	}
	return false
}

// Union returns a new set with the members of both.
func (b Bitmap) Union(other Bitmap) Bitmap {
	if len(b) < len(other) {
		b, other = other, b
	}
	union := slices.Clone(b)
	for i, word := range other {
		union[i] |= word
	}
	return union
}

// truncate removes the rows from n on.
func (b *Bitmap) truncate(n int) {
	if word := n >> 6; word < len(*b) {
		*b = (*b)[:word+1]
		(*b)[word] &= 1<<(uint(n)&63) - 1
	}
}
