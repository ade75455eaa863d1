package operators

import (
	"fmt"
	"testing"

	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

func discardRounds([]*vector.Batch) error { return nil }

// keyedBatches returns n rows whose keys go round the numbers below keys.
func keyedBatches(n, keys int) (batches []*vector.Batch) {
	for from := 0; from < n; from += vector.BatchRows {
		var rows []tuple
		for i := from; i < min(n, from+vector.BatchRows); i++ {
			rows = append(rows, tuple{float64(i * 7919 % keys), 1, float64(i)})
		}
		batches = append(batches, tupleBatch(tupleColumns, rows))
	}
	return batches
}

func sendBatches(batches []*vector.Batch, sink Sink) error {
	rounds := NewRounds(sink)
	for _, batch := range batches {
		if err := rounds.Add(batch); err != nil {
			return err
		}
	}
	return rounds.Flush()
}

func benchmarkQuery(b *testing.B, root Node, tables ...[]*vector.Batch) {
	bed, budget := newPlanBed(b), state.NewBudget(1<<30)
	for b.Loop() {
		scratch := state.NewScratch(bed.db, budget)
		bed.must(RunQuery(b.Context(), root, scratch, func(input int, sink Sink) error { return sendBatches(tables[input], sink) }, discardRounds, &Dropped{}))
		scratch.Close()
	}
}

func BenchmarkLookUp(b *testing.B) {
	filter := &Filter{Input: &Scan{Output: tupleColumns}, Predicate: columnRefs(tupleColumns, 0)[0]}
	benchmarkQuery(b, &Project{Input: filter, Exprs: columnRefs(tupleColumns, 2, 1), Names: []string{"s", "f"}}, keyedBatches(2, 2))
}

func BenchmarkHashJoinOfAMillionRows(b *testing.B) {
	benchmarkQuery(b, joinOfScans(LeftJoin, JoinKey{}), keyedBatches(1_000_000, 100_000), keyedBatches(100_000, 100_000))
}

// loadedJoin returns a view that has taken the given rows.
func loadedJoin(bed *planBed, left, right []*vector.Batch) *bedView {
	view := bed.view(joinOfScans(LeftJoin, JoinKey{}), state.DefaultPartitions(), 1<<30)
	view.output = discardRounds
	_, err := view.step(func() {
		bed.must(sendBatches(right, func(round []*vector.Batch) error { return view.graph.Push(1, round) }))
		bed.must(sendBatches(left, func(round []*vector.Batch) error { return view.graph.Push(0, round) }))
	})
	bed.must(err)
	return view
}

func BenchmarkLoadingAJoin(b *testing.B) {
	bed, left, right := newPlanBed(b), keyedBatches(200_000, 20_000), keyedBatches(20_000, 20_000)
	for b.Loop() {
		loadedJoin(bed, left, right)
	}
}

func BenchmarkOneChangeToAJoin(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			view := loadedJoin(newPlanBed(b), keyedBatches(n, n/10), keyedBatches(n/10, n/10))
			change := func() { view.push(1, []tuple{{float64(view.random.IntN(n / 10)), 2, float64(view.steps)}}, nil) }
			for b.Loop() {
				_, err := view.step(change)
				view.must(err)
			}
		})
	}
}
