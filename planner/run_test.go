package planner

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

const testMemory = 256 << 20

// storage is in memory, and lasts as long as the tests.
var storage = sync.OnceValue(func() *checkpoint.DB {
	db, err := checkpoint.Open(checkpoint.Options{Dir: "data", FS: vfs.NewMem(), Memory: testMemory, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		panic(err)
	}
	return db
})

// run returns the rows of a one-shot plan as text.
func run(plan *Plan) (rows [][]string, err error) {
	scratch := state.NewScratch(storage(), state.NewBudget(testMemory))
	defer scratch.Close()
	read := func(number int, keys []operators.KeyList, sink operators.Sink) error {
		// A source may leave out what the bounds exclude, so a wrong bound loses rows here.
		input := plan.Inputs[number]
		batch := input.Relation.Source.(*vector.Batch)
		for _, bound := range slices.Concat(input.Bounds, input.KeyBounds(keys)) {
			batch = batch.Gather(slices.DeleteFunc(vector.Sequence(0, batch.Len), func(row int32) bool {
				return !inBound(bound, batch.Columns[bound.Column], int(row))
			}))
		}
		return sink([]*vector.Batch{batch.Pick(input.Columns)})
	}
	source := operators.Source{Read: read, Seeks: func(int, []int) bool { return true }, SmallLeft: plan.SmallLeft}
	err = source.Run(context.Background(), plan.Root, scratch, eachRow(plan, func(row []string, _ int8) error {
		rows = append(rows, row)
		return nil
	}), &operators.Dropped{})
	return rows, err
}

func inBound(bound Bound, column *vector.Vector, row int) bool {
	if bound.Op == state.OneOf {
		return slices.ContainsFunc(vector.Sequence(0, bound.Value.Len()), func(i int32) bool {
			return inBound(Bound{Op: "=", Value: bound.Value.Slice(int(i), int(i)+1)}, column, row)
		})
	}
	order := bytes.Compare(rowcodec.AppendSortKey(nil, column, row, false, false), rowcodec.AppendSortKey(nil, bound.Value, 0, false, false))
	return !column.IsNull(row) && slices.Contains([][]string{{"<", "<="}, {"=", "<=", ">="}, {">", ">="}}[order+1], bound.Op)
}

// eachRow returns a sink for a plan's output, which it checks against the declared types.
func eachRow(plan *Plan, visit func(row []string, weight int8) error) operators.Sink {
	declared := types.Of(plan.Root.Columns())
	return func(round []*vector.Batch) error {
		for _, batch := range round {
			if got := mapped(batch.Columns, func(v *vector.Vector) types.Type { return v.Type }); !slices.Equal(got, declared) {
				return fmt.Errorf("the columns hold %v, but are declared %v", got, declared)
			}
			for row := range batch.Len {
				if err := visit(texts(batch, row), batch.Weight(row)); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func texts(batch *vector.Batch, row int) []string {
	return mapped(batch.Columns, func(column *vector.Vector) string {
		if column.IsNull(row) {
			return "NULL"
		}
		return string(format.TextPrinter(column.Type, time.UTC)(nil, column, row))
	})
}

// liveView runs a view's plan, and checks each change against what the plan promises.
type liveView struct {
	plan   *Plan
	graph  *operators.Graph
	stores []*state.Store
	steps  int64
	// copies counts the rows without their hidden columns, and keys their keys.
	copies, keys map[string]int
	// emitted counts the changes of the last step.
	emitted int
}

var lastStoreID checkpoint.ID

func startView(t *testing.T, plan *Plan) *liveView {
	v, budget := &liveView{plan: plan, copies: map[string]int{}, keys: map[string]int{}}, state.NewBudget(testMemory)
	for _, declared := range operators.Stores(plan.Root) {
		names := types.Names(slices.Concat(declared.Schema.Keys, declared.Schema.Values))
		if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
			t.Errorf("a store has the columns %q:\n%s", names, strings.Join(Explain(plan), "\n"))
		}
		lastStoreID++
		v.stores = append(v.stores, state.Open(lastStoreID, declared.Schema, state.EmptyStats(2), budget))
	}
	v.graph = operators.NewGraph(plan.Root, operators.Resources{
		Stores: v.stores, Budget: budget, NewScratch: func() *state.Scratch { return state.NewScratch(storage(), budget) },
	})
	return v
}

func (v *liveView) close() {
	v.graph.Close()
	for _, store := range v.stores {
		store.Close()
	}
}

// step applies changes to the relations that they are listed under.
func (v *liveView) step(changes map[string]*vector.Batch) error {
	snapshot := storage().Snapshot()
	defer snapshot.Close()
	txn := storage().Begin(snapshot)
	defer txn.Close()
	for _, store := range v.stores {
		store.Begin(txn, v.steps)
	}
	v.emitted = 0
	v.graph.Begin(&operators.Step{
		Context: context.Background(), First: v.steps == 0, StopOnError: true, Output: eachRow(v.plan, v.take), Dropped: &operators.Dropped{},
	})
	for i, input := range v.plan.Inputs {
		if batch := changes[input.Relation.Name]; batch != nil && batch.Len > 0 {
			if err := v.graph.Push(i, []*vector.Batch{batch.Pick(input.Columns)}); err != nil {
				return err
			}
		}
	}
	if _, err := v.graph.Finish(nil); err != nil {
		return err
	}
	for _, store := range v.stores {
		if _, err := store.End(); err != nil {
			return err
		}
	}
	v.steps++
	return txn.Commit()
}

func (v *liveView) take(row []string, weight int8) error {
	text, key := strings.Join(row[:len(row)-v.plan.Hidden], "|"), strings.Join(elements(row, v.plan.Key), "|")
	v.copies[text] += int(weight)
	v.keys[key] += int(weight)
	switch v.emitted++; {
	case v.copies[text] < 0, weight < 0 && v.plan.AppendOnly:
		return fmt.Errorf("row %s must not be retracted", text)
	case v.plan.Key != nil && v.keys[key] > 1:
		return fmt.Errorf("columns %v are not a key: %s", v.plan.Key, text)
	}
	return nil
}

func (v *liveView) rows() (rows []string) {
	for text, copies := range v.copies {
		rows = append(rows, slices.Repeat([]string{text}, copies)...)
	}
	slices.Sort(rows)
	return rows
}
