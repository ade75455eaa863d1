package operators_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/streamdb/streamdb/operators"
)

func countTo(n int) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = strconv.Itoa(i)
	}
	return rows
}

// plansOfOnePartition are plans in which replacing the greatest row should cost the same at any size.
func plansOfOnePartition(tb testing.TB) map[string]operators.Node {
	scan, rising, falling := integerScan("value"), []operators.SortKey{{}}, []operators.SortKey{{Descending: true}}
	return map[string]operators.Node{
		"outside a top":  &operators.TopN{Input: scan, Order: rising, Limit: 500, Retracts: true},
		"inside a top":   &operators.TopN{Input: scan, Order: falling, Limit: 10, Retracts: true},
		"past an offset": &operators.TopN{Input: scan, Order: rising, Offset: 10, Limit: operators.NoLimit, Retracts: true},
		"running frames": overOf(tb, scan, rising, "lag", "rank", "sum"),
		"neighbours":     overOf(tb, scan, falling, "lag", "lead"),
	}
}

// filledView returns a view of so many rows, and a function that replaces the greatest in one step.
func filledView(tb testing.TB, plan operators.Node, size int) (rig *orderedRig, replace func()) {
	rig = newOrderedRig(tb, rand.New(rand.NewPCG(1, 1)), plan)
	rig.budget = 1 << 30
	rig.step(insertionsOf(countTo(size)))
	return rig, func() {
		rig.step([]textChange{{strconv.Itoa(size - 1), -1}, {strconv.Itoa(size), 1}})
		size++
	}
}

// Every row that is read is copied, so the bytes allocated stand for the work.
func TestOrderedChangeCostsTheSameInALargePartition(t *testing.T) {
	allocated := func(plan operators.Node, size int) uint64 {
		rig, replace := filledView(t, plan, size)
		defer rig.close()
		least := uint64(math.MaxUint64)
		for range 10 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			replace()
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		return least
	}
	for name, plan := range plansOfOnePartition(t) {
		if small, large := allocated(plan, 100), allocated(plan, 20_000); 2*large > 3*small {
			t.Errorf("%s: a change allocates %d bytes among few rows, and %d among many", name, small, large)
		}
	}
}

func BenchmarkOrderedChange(b *testing.B) {
	for name, plan := range plansOfOnePartition(b) {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				rig, replace := filledView(b, plan, size)
				defer rig.close()
				for b.Loop() {
					replace()
				}
			})
		}
	}
}
