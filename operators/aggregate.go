package operators

import (
	"errors"
	"slices"

	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// aggregate computes GROUP BY.
//
// It stores each group's accumulators and, for min and max over an input that retracts, each
// group's values. It forgets a group when its last row is retracted, or when its window closes.
// Its output is made from the store's net changes, so a group changes at most once a step.
type aggregate struct {
	*Aggregate
	graph   *Graph
	columns []types.Column
	// stores has the groups first.
	stores []*state.Store
	deltas []*groupDelta
	out    Sink
	// emitted says that the one row of an aggregate without keys is out.
	emitted bool
}

func newAggregate(node *Aggregate, g *Graph, out Sink) *aggregate {
	a := &aggregate{Aggregate: node, graph: g, columns: node.Columns(), stores: g.storesOf(node), out: out}
	for partition := range a.stores[0].Partitions() {
		a.deltas = append(a.deltas, newGroupDelta(node, a.stores, partition, g.resources.Budget))
	}
	return a
}

func (a *aggregate) push(round []*vector.Batch) error {
	return exchange(a.stores[0], a.Keys, round, func(partition int, rows parcel) error { return a.deltas[partition].add(rows) })
}

func (a *aggregate) finish() error {
	if err := parallel.For(len(a.deltas), func(i int) error { return a.deltas[i].flush() }); err != nil {
		return err
	}
	a.emitted = !a.graph.step.First
	for i, store := range a.stores {
		if err := a.settle(store, i == 0); err != nil {
			return err
		}
	}
	if len(a.Keys) > 0 || a.emitted {
		return nil
	}
	empty, _ := a.results(a.emptyGroup(), []int32{0})
	return a.out([]*vector.Batch{empty})
}

// settle logs a store's changes, and evicts what the watermark has closed.
func (a *aggregate) settle(store *state.Store, holdsGroups bool) error {
	cursors, err := store.Changes()
	if err = errors.Join(err, a.drain(cursors, holdsGroups && !a.EmitOnClose)); err != nil || a.WindowKey == NoWindowKey {
		return err
	}
	closedBelow := watermarksOf(a.Input, a.graph.step.after)[a.Keys[a.WindowKey]]
	return a.drain(store.Evict(closedBelow), holdsGroups && a.EmitOnClose)
}

// chunksPerRound is how many chunks of changes each partition gives to a round.
const chunksPerRound = 4

// drain reads the cursors to their ends, in parallel, and closes them.
func (a *aggregate) drain(cursors []*state.Cursor, emit bool) (err error) {
	defer func() {
		for _, cursor := range cursors {
			err = errors.Join(err, cursor.Close())
		}
	}()
	for open := slices.Clone(cursors); len(open) > 0; {
		// Many partitions take turns, so that a round stays small.
		turn := open[:min(len(open), RoundBatches/chunksPerRound)]
		outputs, dropped := make([][]*vector.Batch, len(turn)), make([][]drop, len(turn))
		err := parallel.For(len(turn), func(i int) error {
			for range chunksPerRound {
				change, err := turn[i].Next()
				if change == nil || err != nil {
					turn[i] = nil
					return err
				}
				if emit {
					outputs[i] = append(outputs[i], a.outputOf(change, &dropped[i])...)
				}
			}
			return nil
		})
		if err == nil {
			err = a.graph.step.record(slices.Concat(dropped...))
		}
		if err == nil {
			err = a.out(slices.Concat(outputs...))
		}
		if err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(cursor *state.Cursor) bool { return cursor == nil })
	}
	return nil
}

// outputOf returns the retractions and then the insertions that some changes of groups amount to.
func (a *aggregate) outputOf(change *state.Change, dropped *[]drop) []*vector.Batch {
	old, updated := change.Old, change.New
	var retracted, inserted []int32
	switch {
	case change.Cause == state.CauseEviction:
		updated, inserted = old, vector.Sequence(0, old.Len)
	case len(a.Keys) == 0:
		// No row in the store stands for the group of no rows.
		if change.Types[0] == state.Insert {
			old = a.emptyGroup()
		} else if change.Types[0] == state.Delete {
			updated = a.emptyGroup()
		}
		if inserted = []int32{0}; a.emitted {
			retracted = inserted
		}
		a.emitted = true
	default:
		for row, t := range change.Types {
			if t != state.Insert {
				retracted = append(retracted, int32(row))
			}
			if t != state.Delete {
				inserted = append(inserted, int32(row))
			}
		}
	}
	retractions, _ := a.results(old, retracted)
	retractions.Weights = slices.Repeat([]int8{-1}, retractions.Len)
	insertions, failed := a.results(updated, inserted)
	*dropped = append(*dropped, failed...)
	return []*vector.Batch{retractions, insertions}
}

// results computes the output for some groups, without those whose result fails.
func (a *aggregate) results(groups *state.Rows, rows []int32) (*vector.Batch, []drop) {
	keys, stored := groups.Keys, groups.Values
	if len(rows) < groups.Len {
		keys, stored = vector.GatherAll(keys, rows), vector.GatherAll(stored, rows)
	}
	batch := &vector.Batch{Len: len(rows), Columns: slices.Clone(keys)}
	var failures vector.Failures
	for _, call := range a.deltas[0].calls[:len(a.Calls)] {
		result, failed := call.Func.Result(stored[call.from:call.to])
		batch.Columns = append(batch.Columns, result)
		failures.Add(failed)
	}
	batch.Origin = RowsOrigin{a.columns, batch.WithColumns(batch.Columns)}
	if failed := failures.Rows(); len(failed) > 0 {
		return failures.Remove(batch), []drop{failedRows(batch, failed)}
	}
	return batch, nil
}

func (a *aggregate) emptyGroup() *state.Rows {
	group := &state.Rows{Len: 1}
	for _, call := range a.Calls {
		empty := call.Func.NewAccumulator()
		empty.Grow(1)
		group.Values = append(group.Values, empty.State([]int32{0})...)
	}
	return group
}

func (a *aggregate) close() {
	for _, delta := range a.deltas {
		delta.account.Set(0)
	}
}
