package operators

import (
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/keytable"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// maxDeltaGroups keeps a groupDelta's table within the processor's cache.
const maxDeltaGroups = 1 << 16

// groupDelta aggregates one partition's new rows, so that the store is visited once a group
// rather than once a row.
type groupDelta struct {
	store    *state.Partition
	keyTypes []types.Type
	retracts bool
	calls    []deltaCall
	account  state.Account

	table *keytable.Table
	// groups is scratch space: the group of each row of a parcel.
	groups []int32
}

type deltaCall struct {
	AggregateCall
	// The call's state is the store's value columns in [from, to).
	from, to    int
	accumulator aggregates.Accumulator
	// values, if set, takes the rows in the accumulator's place.
	values *valueCounts
}

func newGroupDelta(node *Aggregate, stores []*state.Store, partition int, budget *state.Budget) *groupDelta {
	d := &groupDelta{
		store: stores[0].Partitions()[partition], keyTypes: types.Of(node.Columns()[:len(node.Keys)]),
		retracts: node.Retracts, account: budget.Account(),
	}
	from := 0
	for _, call := range node.storedCalls() {
		c := deltaCall{AggregateCall: call, from: from, to: from + len(call.Func.StateColumns(call.Name))}
		if node.needsValues(call) {
			stores = stores[1:]
			c.values = newValueCounts(stores[0].Partitions()[partition], d.keyTypes, node.Input.Columns()[call.Arg].Type, call.Func)
		}
		d.calls, from = append(d.calls, c), c.to
	}
	return d
}

func (d *groupDelta) add(p parcel) error {
	if d.table == nil {
		d.table = keytable.New(d.keyTypes)
		for i := range d.calls {
			d.calls[i].accumulator = d.calls[i].Func.NewAccumulator()
		}
	}
	d.groups = d.table.Intern(p.keys, p.hashes, p.rows, d.groups)
	size := d.table.MemorySize()
	for _, call := range d.calls {
		var arg *vector.Vector
		if call.Arg != NoArg {
			arg = p.batch.Columns[call.Arg]
		}
		call.accumulator.Grow(d.table.Len())
		if call.values != nil {
			size += call.values.add(p, d.groups, arg)
		} else {
			call.accumulator.Add(d.groups, p.rows, arg, p.batch.Weights)
		}
		size += call.accumulator.MemorySize()
	}
	if d.account.Set(size) || d.table.Len() >= maxDeltaGroups {
		return d.flush()
	}
	return nil
}

// flush merges the delta into the store, and empties it.
func (d *groupDelta) flush() error {
	if d.table == nil {
		return nil
	}
	keys, all := d.table.Keys(), vector.Sequence(0, d.table.Len())
	slots, err := d.store.Find(keys, len(all))
	if err != nil {
		return err
	}
	existing, stored := d.store.Existing(slots)
	var merged []*vector.Vector
	for i, call := range d.calls {
		if call.values == nil {
			call.accumulator.Merge(existing, stored[call.from:call.to])
		} else if err := call.values.flush(call.accumulator, len(all), existing, stored[call.from]); err != nil {
			return err
		}
		merged, d.calls[i].accumulator = append(merged, call.accumulator.State(all)...), nil
	}
	d.store.Put(slots, keys, merged)
	if d.retracts {
		for group, rows := range merged[len(merged)-1].Ints {
			if rows == 0 {
				d.store.Delete(slots[group])
			}
		}
	}
	d.table = nil
	d.account.Set(0)
	return nil
}
