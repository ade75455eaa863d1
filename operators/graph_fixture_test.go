package operators

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// planBed runs plans on a database in memory.
type planBed struct {
	testing.TB
	db     *checkpoint.DB
	random *rand.Rand
	lastID checkpoint.ID
}

func newPlanBed(t testing.TB) *planBed {
	db, err := checkpoint.Open(checkpoint.Options{Dir: "data", FS: vfs.NewMem(), Memory: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	b := &planBed{TB: t, db: db, random: rand.New(rand.NewPCG(1, 1))}
	b.must(err)
	t.Cleanup(func() { b.must(db.Close()) })
	return b
}

func (b *planBed) must(err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// inRounds hands a batch to a sink, split at random.
func (b *planBed) inRounds(batch *vector.Batch, sink Sink) error {
	for from := 0; from < batch.Len; {
		var round []*vector.Batch
		for n := 1 + b.random.IntN(4); n > 0 && from < batch.Len; n-- {
			to := min(batch.Len, from+1+b.random.IntN(min(batch.Len, vector.BatchRows)))
			round, from = append(round, batch.Slice(from, to)), to
		}
		if err := sink(round); err != nil {
			return err
		}
	}
	return nil
}

// tupleCounts is the sum of a stream of changes.
type tupleCounts map[string]int

// sink takes changes, and fails the test if one retracts a row that is not there.
func (c tupleCounts) sink(t testing.TB) Sink {
	return func(round []*vector.Batch) error {
		for _, batch := range round {
			for row := range batch.Len {
				key := tupleAt(batch.Columns, row).String()
				if c[key] += int(batch.Weight(row)); c[key] < 0 {
					t.Fatalf("row %s is retracted before it is inserted", key)
				}
			}
		}
		return nil
	}
}

func (c tupleCounts) expect(t testing.TB, rows []tuple, context string) {
	t.Helper()
	want := tupleCounts{}
	for _, row := range rows {
		want[row.String()]++
	}
	for _, keys := range []tupleCounts{want, c} {
		for key := range keys {
			if c[key] != want[key] {
				t.Fatalf("%s: got %d copies of row %s, want %d", context, c[key], key, want[key])
			}
		}
	}
}

// query runs a one-shot plan, and returns how many times it read each table.
func (b *planBed) query(ctx context.Context, root Node, tables [][]tuple, limit int64, output Sink) (reads []int, err error) {
	budget := state.NewBudget(limit)
	scratch := state.NewScratch(b.db, budget)
	defer scratch.Close()
	reads = make([]int, len(tables))
	err = RunQuery(ctx, root, scratch, func(input int, sink Sink) error {
		reads[input]++
		return b.inRounds(tupleBatch(tupleColumns, tables[input]), sink)
	}, output, &Dropped{})
	if limit == 0 && budget.Overspent() {
		b.Fatal("the query did not give its memory back")
	}
	return reads, err
}

// bedView is a view whose steps are committed.
type bedView struct {
	*planBed
	root        Node
	limit       int64
	stopOnError bool
	firstID     checkpoint.ID
	stats       []state.Stats
	stores      []*state.Store
	graph       *Graph
	steps       int64
	tables      [3][]tuple
	result      tupleCounts
	output      Sink
}

func (b *planBed) view(root Node, partitions int, limit int64) *bedView {
	v := &bedView{planBed: b, root: root, limit: limit, firstID: b.lastID + 1, result: tupleCounts{}}
	for range Stores(root) {
		v.stats, b.lastID = append(v.stats, state.EmptyStats(partitions)), b.lastID+1
	}
	v.output = v.result.sink(b)
	v.reopen()
	return v
}

func (v *bedView) reopen() {
	budget := state.NewBudget(v.limit)
	v.stores = nil
	for i, declared := range Stores(v.root) {
		v.stores = append(v.stores, state.Open(v.firstID+checkpoint.ID(i), declared.Schema, v.stats[i], budget))
	}
	v.graph = NewGraph(v.root, Resources{Stores: v.stores, Budget: budget, NewScratch: func() *state.Scratch { return state.NewScratch(v.db, budget) }})
}

// step runs one step, in which push gives the input. If it fails, nothing is committed.
func (v *bedView) step(push func()) (*Dropped, error) {
	snapshot := v.db.Snapshot()
	defer snapshot.Close()
	txn := v.db.Begin(snapshot)
	defer txn.Close()
	for _, store := range v.stores {
		store.Begin(txn, v.steps)
	}
	dropped := &Dropped{}
	v.graph.Begin(&Step{Context: v.Context(), First: v.steps == 0, StopOnError: v.stopOnError, Output: v.output, Dropped: dropped})
	push()
	if _, err := v.graph.Finish(nil); err != nil {
		return nil, err
	}
	for i, store := range v.stores {
		outcome, err := store.End()
		v.must(err)
		v.stats[i] = outcome.Stats
	}
	v.steps++
	return dropped, txn.Commit()
}

func (v *bedView) push(input int, rows []tuple, weights []int8) {
	batch := tupleBatch(tupleColumns, rows)
	batch.Weights = weights
	v.must(v.inRounds(batch, func(round []*vector.Batch) error { return v.graph.Push(input, round) }))
}

// change makes n random changes to a table, which tends to the given size.
func (v *bedView) change(input, n, size int, newRow func() tuple) {
	var (
		table   = v.tables[input]
		rows    []tuple
		weights []int8
	)
	for range n {
		if at := v.random.IntN(2*size + 1); at < len(table) {
			rows, weights = append(rows, table[at]), append(weights, -1)
			table[at], table = table[len(table)-1], table[:len(table)-1]
		} else {
			table = append(table, newRow())
			rows, weights = append(rows, table[len(table)-1]), append(weights, 1)
		}
	}
	v.tables[input] = table
	v.push(input, rows, weights)
}
