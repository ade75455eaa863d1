package aggregates

import (
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// count is count(*) and count(x). It stores its result.
type count struct{}

func (count) Name() string                { return "count" }
func (count) ResultType() types.Type      { return types.Int8 }
func (count) NewAccumulator() Accumulator { return &counter{} }

func (count) StateColumns(alias string) []types.Column {
	return []types.Column{{Name: alias, Type: types.Int8}}
}

func (count) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) { return state[0], nil }

// distinctCount is approx_count_distinct. A sketch cannot retract, so it is count(DISTINCT).
type distinctCount struct{ count }

func (distinctCount) Name() string { return "approx_count_distinct" }

// ImpliesDistinct reports whether f is to be given each value once, even without DISTINCT.
func ImpliesDistinct(f Function) bool { return f == distinctCount{} }

type counter struct{ counts []int64 }

func (c *counter) Grow(n int)      { c.counts = grow(c.counts, n) }
func (c *counter) MemorySize() int { return 8 * cap(c.counts) }

func (c *counter) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	counts := c.counts
	var nulls vector.Bitmap
	if arg != nil {
		nulls = arg.Nulls
	}
	if weights == nil && !nulls.Any() {
		for _, group := range groups {
			counts[group]++
		}
		return
	}
	for i, row := range rows {
		if !nulls.Has(int(row)) {
			counts[groups[i]] += weightOf(weights, row)
		}
	}
}

func (c *counter) Merge(groups []int32, state []*vector.Vector) {
	for i, group := range groups {
		c.counts[group] += state[0].Ints[i]
	}
}

func (c *counter) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{vector.OfInts(types.Int8, c.counts...).Gather(groups)}
}
