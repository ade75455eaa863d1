package state

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEntriesSortStably(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var e entries
		shared := bytes.Repeat([]byte{0}, random.IntN(20))
		for i := range 1 << random.IntN(11) {
			start := len(e.data)
			for range random.IntN(4) {
				e.data = append(append(e.data, shared...), []byte{0, 1, 0xFF}[random.IntN(3)])
			}
			keyEnd := len(e.data)
			e.data = append(e.data, byte(random.Int()))
			e.add(start, keyEnd, int32(i))
		}
		want := slices.Clone(e.list)
		slices.SortStableFunc(want, func(a, b entry) int { return bytes.Compare(e.key(a), e.key(b)) })
		if e.sort(); !slices.EqualFunc(e.list, want, func(a, b entry) bool { return a.tag == b.tag }) {
			t.Fatalf("%d entries are out of order", len(want))
		}
	}
}
