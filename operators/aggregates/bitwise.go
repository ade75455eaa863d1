package aggregates

import (
	"bytes"
	"math/bits"
	"strconv"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// bitwise is bit_and, bit_or, bit_xor, and bool_and and bool_or, whose values have one bit. To be
// able to retract, it counts the values that have each bit. Its state is a stored format:
//
//	b         the result
//	_b_count  the number of values that are not NULL
//	_b_bits   the count for each bit from the lowest, without the zeros at the end: "3 0 1"
type bitwise struct {
	name string
	// keeps reports whether the result has a bit that some of the values have.
	keeps  func(some, all int64) bool
	result types.Type
	width  int
}

func inAll(some, all int64) bool { return some == all }
func inAny(some, _ int64) bool   { return some != 0 }
func inOdd(some, _ int64) bool   { return some%2 != 0 }

func (b bitwise) ofIntegers(arg types.Type) Function {
	if !arg.IsInteger() {
		return nil
	}
	b.result, b.width = arg, 8*int(arg.Size())
	return &b
}

func (b bitwise) ofBooleans(arg types.Type) Function {
	if arg != types.Bool {
		return nil
	}
	b.result, b.width = arg, 1
	return &b
}

func (b bitwise) Name() string                { return b.name }
func (b bitwise) ResultType() types.Type      { return b.result }
func (b bitwise) NewAccumulator() Accumulator { return &bitCounter{bitwise: b} }

func (b bitwise) StateColumns(alias string) []types.Column {
	return []types.Column{
		{Name: alias, Type: b.result}, {Name: "_" + alias + "_count", Type: types.Int8}, {Name: "_" + alias + "_bits", Type: types.Text},
	}
}

func (bitwise) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) {
	return state[0], nil
}

// bitCounter holds, for each group, the count of its values and then one for each bit.
type bitCounter struct {
	bitwise
	counts []int64
}

func (c *bitCounter) Grow(n int)      { c.counts = grow(c.counts, n*(1+c.width)) }
func (c *bitCounter) MemorySize() int { return 8 * cap(c.counts) }

func (c *bitCounter) of(group int32) (all *int64, some []int64) {
	counts := c.counts[int(group)*(1+c.width):]
	return &counts[0], counts[1 : 1+c.width]
}

func (c *bitCounter) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	mask := ^uint64(0) >> (64 - c.width)
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		all, some := c.of(groups[i])
		weight := weightOf(weights, row)
		*all += weight
		for value := uint64(arg.Ints[row]) & mask; value != 0; value &= value - 1 {
			some[bits.TrailingZeros64(value)] += weight
		}
	}
}

func (c *bitCounter) Merge(groups []int32, state []*vector.Vector) {
	for i, group := range groups {
		all, some := c.of(group)
		*all += state[1].Ints[i]
		for bit, rest := 0, state[2].Bytes(i); len(rest) > 0; bit++ {
			var count []byte
			count, rest, _ = bytes.Cut(rest, []byte(" "))
			some[bit] += parseStoredInteger(count).int64()
		}
	}
}

func (c *bitCounter) State(groups []int32) []*vector.Vector {
	state := vector.NewBatch(types.Of(c.StateColumns("")), len(groups)).Columns
	results, counts, text := state[0], state[1], state[2]
	for _, group := range groups {
		all, some := c.of(group)
		for len(some) > 0 && some[len(some)-1] == 0 {
			some = some[:len(some)-1]
		}
		var result int64
		for bit, count := range some {
			if bit > 0 {
				text.Data = append(text.Data, ' ')
			}
			if text.Data = strconv.AppendInt(text.Data, count, 10); c.keeps(count, *all) {
				result |= 1 << bit
			}
		}
		text.EndBytes()
		counts.AppendInt(*all)
		switch unused := 64 - c.width; {
		case *all == 0:
			results.AppendNull()
		case c.result == types.Bool:
			results.AppendInt(result)
		default:
			results.AppendInt(result << unused >> unused)
		}
	}
	return state
}
