package keytable

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func TestSlotsMatchAMapWhateverTheHashes(t *testing.T) {
	// A mask that leaves few bits makes different keys collide.
	for _, mask := range []uint64{1<<64 - 1, 0xF, 0} {
		random, columns := rand.New(rand.NewPCG(mask, 1)), []types.Type{types.Int8, types.Text}
		table, slotOf, keyOf := New(columns), map[string]int32{}, map[int32]string{}
		for range 20 {
			batch := vector.NewBatch(columns, 0)
			var names []string
			for range 100 {
				number, text := random.Int64N(20), fmt.Sprint(random.IntN(20))
				if number == 0 {
					batch.Columns[0].AppendNull()
				} else {
					batch.Columns[0].AppendInt(number - 1)
				}
				batch.Columns[1].AppendString(text)
				names = append(names, fmt.Sprint(number, " ", text))
			}
			hashes := rowcodec.Hash(batch.Columns, len(names))
			for row, name := range names {
				hashes[row] &= mask
				if _, known := slotOf[name]; known != (table.Lookup(batch.Columns, hashes[row], row) != Missing) {
					t.Fatalf("Lookup of %q disagrees with known = %v", name, known)
				}
			}
			for row, slot := range table.LookupAll(batch.Columns, hashes) {
				if want, known := slotOf[names[row]]; known && slot != want || !known && slot != Missing {
					t.Fatalf("LookupAll gave %q slot %d", names[row], slot)
				}
			}
			for row, slot := range table.Intern(batch.Columns, hashes, vector.Sequence(0, len(names)), nil) {
				name := names[row]
				if earlier, known := slotOf[name]; known && earlier != slot || !known && keyOf[slot] != "" {
					t.Fatalf("%q got slot %d, which is %q's", name, slot, keyOf[slot])
				}
				if !vector.IdenticalRows(table.Keys(), int(slot), batch.Columns, row) {
					t.Fatalf("slot %d does not hold %q", slot, name)
				}
				slotOf[name], keyOf[slot] = slot, name
			}
		}
		if table.Len() != len(slotOf) {
			t.Fatalf("the table has %d keys, want %d", table.Len(), len(slotOf))
		}
	}
}
