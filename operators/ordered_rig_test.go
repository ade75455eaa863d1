package operators_test

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// textChange is a row and its weight. A row is its values as text, with | between them and ~ for NULL.
type textChange struct {
	row    string
	weight int8
}

// textBag counts the copies of rows.
type textBag map[string]int

func (b textBag) add(row string, copies int) {
	if b[row] += copies; b[row] == 0 {
		delete(b, row)
	}
}

func (b textBag) differences(want textBag) (lines []string) {
	for _, row := range slices.Sorted(maps.Keys(b)) {
		if b[row] > want[row] {
			lines = append(lines, "extra   "+row)
		}
	}
	for _, row := range slices.Sorted(maps.Keys(want)) {
		if b[row] < want[row] {
			lines = append(lines, "missing "+row)
		}
	}
	return lines[:min(len(lines), 12)]
}

func insertionsOf(rows []string) []textChange {
	changes := make([]textChange, len(rows))
	for i, row := range rows {
		changes[i] = textChange{row, 1}
	}
	return changes
}

// orderedRig runs a plan of one Scan, as a view or as a one-shot query.
type orderedRig struct {
	tb     testing.TB
	random *rand.Rand
	db     *checkpoint.DB
	root   operators.Node
	input  []types.Column
	budget int64

	stats  []state.Stats
	stores []*state.Store
	graph  *operators.Graph
	steps  int64
	// result is the view, and rejected counts the rows that it has set aside.
	result   textBag
	rejected int64
}

func (r *orderedRig) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

// newOrderedRig draws a number of partitions and a budget from random.
func newOrderedRig(tb testing.TB, random *rand.Rand, root operators.Node) *orderedRig {
	r := &orderedRig{
		tb: tb, random: random, root: root, input: root.Inputs()[0].Columns(),
		budget: []int64{1, 1 << 30}[random.IntN(2)], result: textBag{},
	}
	var err error
	r.db, err = checkpoint.Open(checkpoint.Options{Dir: "data", FS: vfs.NewMem(), Memory: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	r.must(err)
	partitions := 1 + random.IntN(3)
	for range operators.Stores(root) {
		r.stats = append(r.stats, state.EmptyStats(partitions))
	}
	return r
}

func (r *orderedRig) close() { r.must(r.db.Close()) }

// reopen forgets all that is not committed.
func (r *orderedRig) reopen() {
	budget := state.NewBudget(r.budget)
	r.stores = nil
	for i, declared := range operators.Stores(r.root) {
		r.stores = append(r.stores, state.Open(checkpoint.ID(i+1), declared.Schema, r.stats[i], budget))
	}
	r.graph = operators.NewGraph(r.root, operators.Resources{
		Stores: r.stores, Budget: budget, NewScratch: func() *state.Scratch { return state.NewScratch(r.db, budget) },
	})
}

// feed gives changes to a sink in batches of any size.
func (r *orderedRig) feed(changes []textChange, sink operators.Sink) error {
	var parsers []format.Parser
	for _, column := range r.input {
		parsers = append(parsers, format.TextParser(column.Type, time.UTC))
	}
	for len(changes) > 0 {
		batch := vector.NewBatch(types.Of(r.input), 0)
		batch.Len = 1 + r.random.IntN(min(len(changes), vector.BatchRows))
		for _, change := range changes[:batch.Len] {
			for i, value := range strings.Split(change.row, "|")[:len(parsers)] {
				if value == "~" {
					batch.Columns[i].AppendNull()
				} else {
					r.must(parsers[i](batch.Columns[i], []byte(value)))
				}
			}
			batch.Weights = append(batch.Weights, change.weight)
		}
		if !slices.Contains(batch.Weights, -1) {
			batch.Weights = nil
		}
		if err := sink([]*vector.Batch{batch}); err != nil {
			return err
		}
		changes = changes[batch.Len:]
	}
	return nil
}

func (r *orderedRig) collect(into *[]textChange) operators.Sink {
	var printers []format.Printer
	for _, column := range r.root.Columns() {
		printers = append(printers, format.TextPrinter(column.Type, time.UTC))
	}
	return func(round []*vector.Batch) error {
		for _, batch := range round {
			for row := range batch.Len {
				values := slices.Repeat([]string{"~"}, len(printers))
				for i, column := range batch.Columns {
					if !column.IsNull(row) {
						values[i] = string(printers[i](nil, column, row))
					}
				}
				*into = append(*into, textChange{strings.Join(values, "|"), batch.Weight(row)})
			}
		}
		return nil
	}
}

// step runs and commits a step of the view, and returns its output.
func (r *orderedRig) step(changes []textChange) (output []textChange) {
	r.tb.Helper()
	if r.graph == nil {
		r.reopen()
	}
	snapshot := r.db.Snapshot()
	defer snapshot.Close()
	txn := r.db.Begin(snapshot)
	defer txn.Close()
	for _, store := range r.stores {
		store.Begin(txn, r.steps)
	}
	var dropped operators.Dropped
	r.graph.Begin(&operators.Step{Context: r.tb.Context(), First: r.steps == 0, Output: r.collect(&output), Dropped: &dropped})
	r.must(r.feed(changes, func(round []*vector.Batch) error { return r.graph.Push(0, round) }))
	_, err := r.graph.Finish(nil)
	r.must(err)
	for i, store := range r.stores {
		outcome, err := store.End()
		r.must(err)
		r.stats[i] = outcome.Stats
	}
	r.must(txn.Commit())
	r.steps, r.rejected = r.steps+1, r.rejected+dropped.Rejected.Count
	for _, change := range output {
		if r.result.add(change.row, int(change.weight)); r.result[change.row] < 0 {
			r.tb.Fatalf("step %d retracts %s, which is not in the result", r.steps-1, change.row)
		}
	}
	return output
}

// query returns the result of the plan as a one-shot query.
func (r *orderedRig) query(rows []string) (textBag, error) {
	scratch := state.NewScratch(r.db, state.NewBudget(r.budget))
	defer scratch.Close()
	var output []textChange
	read := func(_ int, sink operators.Sink) error { return r.feed(insertionsOf(rows), sink) }
	err := operators.RunQuery(r.tb.Context(), r.root, scratch, read, r.collect(&output), &operators.Dropped{})
	result := textBag{}
	for _, change := range output {
		if result.add(change.row, 1); change.weight < 0 {
			r.tb.Fatalf("a one-shot query retracts %s", change.row)
		}
	}
	return result, err
}

// churn makes n random changes to some rows, and sometimes reopens the view.
func (r *orderedRig) churn(rows *[]string, n int, retracts bool, newRow func() string) (changes []textChange) {
	if r.random.IntN(4) == 0 {
		r.reopen()
	}
	deletions := r.random.IntN(7)
	for range n {
		at, row := r.random.IntN(len(*rows)+1), newRow()
		if at < len(*rows) && retracts && r.random.IntN(10) < deletions {
			changes = append(changes, textChange{(*rows)[at], -1})
			*rows = slices.Delete(*rows, at, at+1)
			continue
		}
		if at < len(*rows) && r.random.IntN(4) == 0 {
			row = (*rows)[at]
		}
		changes, *rows = append(changes, textChange{row, 1}), append(*rows, row)
	}
	return changes
}

func (r *orderedRig) expect(what string, got, want textBag) {
	r.tb.Helper()
	if lines := got.differences(want); len(lines) > 0 {
		r.tb.Fatalf("%s, after %d steps:\n%s", what, r.steps, strings.Join(lines, "\n"))
	}
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }
