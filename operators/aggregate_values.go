package operators

import (
	"slices"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/keytable"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// valueCounts lets min or max retract. Its store counts the copies of each value in each group, in
// order, so that when a group's extreme goes, the next one is one seek away.
type valueCounts struct {
	store    *state.Partition
	keyTypes []types.Type
	greatest bool

	// The pending change to the copies of each pair of group key and value, and the pair's group.
	pairs  *keytable.Table
	copies []int64
	groups []int32
}

func newValueCounts(store *state.Partition, groupKeys []types.Type, value types.Type, function aggregates.Function) *valueCounts {
	extreme, _ := function.(aggregates.Extreme)
	v := &valueCounts{store: store, keyTypes: append(slices.Clip(groupKeys), value), greatest: extreme.Greatest()}
	v.pairs = keytable.New(v.keyTypes)
	return v
}

// add counts a parcel's values, given each row's group, and returns the bytes now held.
func (v *valueCounts) add(p parcel, groups []int32, arg *vector.Vector) int {
	rows := p.rows
	if arg.Nulls.Any() {
		rows, groups = nil, slices.Clone(groups)
		for i, row := range p.rows {
			if !arg.IsNull(int(row)) {
				groups[len(rows)], rows = groups[i], append(rows, row)
			}
		}
	}
	keys := vector.GatherAll(append(slices.Clip(p.keys), arg), rows)
	pairs := v.pairs.Intern(keys, rowcodec.Hash(keys, len(rows)), vector.Sequence(0, len(rows)), nil)
	v.copies = append(v.copies, make([]int64, v.pairs.Len()-len(v.copies))...)
	v.groups = append(v.groups, make([]int32, v.pairs.Len()-len(v.groups))...)
	for i, pair := range pairs {
		v.copies[pair] += int64(p.batch.Weight(int(rows[i])))
		v.groups[pair] = groups[i]
	}
	return v.pairs.MemorySize() + 12*cap(v.copies)
}

// flush updates the store, and leaves each group's extreme in an empty accumulator. Of the
// groupCount groups, the existing ones had the given extremes before.
func (v *valueCounts) flush(extremes aggregates.Accumulator, groupCount int, existing []int32, before *vector.Vector) error {
	keys, copies, groups := v.pairs.Keys(), v.copies, v.groups
	v.pairs, v.copies, v.groups = keytable.New(v.keyTypes), nil, nil
	slots, err := v.store.Find(keys, len(copies))
	if err != nil {
		return err
	}
	known, stored := v.store.Existing(slots)
	for i, pair := range known {
		copies[pair] += stored[0].Ints[i]
	}
	v.store.Put(slots, keys, []*vector.Vector{vector.OfInts(types.Int8, copies...)})

	// standing has, for each group whose extreme still stands, its row in before plus one.
	standing := make([]int32, groupCount)
	for row, group := range existing {
		standing[group] = int32(row) + 1
	}
	values := keys[len(keys)-1]
	var present, fallen []int32
	for pair, count := range copies {
		if count != 0 {
			present = append(present, int32(pair))
			continue
		}
		v.store.Delete(slots[pair])
		if row := int(standing[groups[pair]]) - 1; row >= 0 && rowcodec.Same(values, pair, before, row) {
			standing[groups[pair]], fallen = 0, append(fallen, int32(pair))
		}
	}
	extremes.Add(pick(groups, present), present, values, nil)
	rows := slices.DeleteFunc(vector.Sequence(0, len(existing)), func(row int32) bool { return standing[existing[row]] == 0 })
	extremes.Add(pick(existing, rows), rows, before, nil)
	if len(fallen) == 0 {
		return nil
	}
	found, next, err := v.store.Neighbours(vector.GatherAll(keys, fallen), len(fallen), v.greatest)
	if err != nil {
		return err
	}
	extremes.Add(pick(groups, pick(fallen, found)), vector.Sequence(0, next.Len), next.Keys[len(keys)-1], nil)
	return nil
}

func pick(values, positions []int32) []int32 {
	picked := make([]int32, len(positions))
	for i, position := range positions {
		picked[i] = values[position]
	}
	return picked
}
