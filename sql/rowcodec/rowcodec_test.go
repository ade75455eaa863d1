package rowcodec

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// ladder is values of one type with their ranks in SQL's order. The last is NULL.
type ladder struct {
	*vector.Vector
	ranks []int
}

// ladderOf takes ascending values. Each row in ties equals the row before it.
func ladderOf(v *vector.Vector, ties ...int) ladder {
	v.AppendNull()
	ranks := make([]int, v.Len())
	for row := 1; row < len(ranks); row++ {
		if ranks[row] = ranks[row-1]; !slices.Contains(ties, row) {
			ranks[row]++
		}
	}
	return ladder{v, ranks}
}

func intervals(values ...datetime.Interval) *vector.Vector {
	v := vector.New(types.Interval, len(values))
	for _, value := range values {
		v.AppendBytes(value.Append(nil))
	}
	return v
}

// arrays makes an array of each list of rows of elements, in which -1 is NULL.
func arrays(elements *vector.Vector, lists ...[]int) *vector.Vector {
	v := vector.New(types.ArrayOf(elements.Type), len(lists))
	for _, rows := range lists {
		for _, row := range rows {
			if row < 0 {
				v.Data = array.AppendNull(v.Data)
			} else {
				v.Data = array.Append(v.Data, elements, row)
			}
		}
		v.EndBytes()
	}
	return v
}

func ladders() []ladder {
	integers := []int64{math.MinInt64, math.MaxInt64}
	for bit := range 63 {
		integers = append(integers, 1<<bit-1, 1<<bit, -1<<bit, -1<<bit-1)
	}
	slices.Sort(integers)
	lists := [][]int{{}, {0}, {0, 0}, {0, 1}, {0, -1}, {1}, {2}, {-1}, {-1, 0}}
	uuids := vector.OfStrings(types.UUID, strings.Repeat("\x00", 16), "\x00"+strings.Repeat("\xff", 15), strings.Repeat("\xff", 16))
	return []ladder{
		ladderOf(arrays(vector.OfInts(types.Int8, math.MinInt64, 0, 256), lists...)),
		ladderOf(arrays(vector.OfStrings(types.Bytea, "", "\x00", strings.Repeat("\x01", 200)), lists...)),
		ladderOf(arrays(uuids, lists...)),
		ladderOf(arrays(vector.OfFloats(types.Float8, -1, 0, math.Copysign(0, -1)), lists...), 6),
		ladderOf(arrays(vector.OfStrings(types.Numeric, "0", "1", "1.0"), lists...), 6),
		ladderOf(uuids),
		ladderOf(vector.OfStrings(types.Bytea, "", "\x00", "\x00\x00", "\x00\x01", "\x01", "\x01\x00", "\x02", "\xff", "\xff\x00")),
		ladderOf(vector.OfInts(types.Int8, slices.Compact(integers)...)),
		ladderOf(vector.OfInts(types.NumericOf(5, 2), -99999, 0, 150, types.ScaledNaN)),
		ladderOf(vector.OfFloats(types.Float8, math.Inf(-1), -1, -5e-324, math.Copysign(0, -1), 0, 5e-324, 1, math.Inf(1),
			math.NaN(), math.Copysign(math.NaN(), -1)), 4, 9),
		ladderOf(vector.OfStrings(types.Text, "", "\x01", "B", "a", "a\x01", "ab", "é")),
		ladderOf(vector.OfStrings(types.Numeric, "-Infinity", "-10", "-1.01", "-1", "0", "0.00", "0.5", "1", "1.0", "Infinity", "NaN"), 5, 8),
		ladderOf(vector.OfStrings(types.JSONB, "[]", "null", `""`, `"a"`, "1", "1.0", "false", "[2]", "[1, 1]", "{}", `{"a": 1}`), 5),
		ladderOf(intervals(datetime.Interval{Months: math.MinInt32}, datetime.Interval{Micros: -1}, datetime.Interval{},
			datetime.Interval{Days: 30}, datetime.Interval{Months: 1}, datetime.Interval{Days: math.MaxInt32}), 4),
	}
}

func TestKeysAndHashesFollowSQL(t *testing.T) {
	for _, l := range ladders() {
		hashes := Hash([]*vector.Vector{l.Vector}, l.Len())
		for i := range l.Len() {
			// Alone, a row without NULLs takes another path.
			if alone := Hash([]*vector.Vector{l.Slice(i, i+1)}, 1); alone[0] != hashes[i] {
				t.Errorf("%s, row %d: the hash depends on the batch", l.Type, i)
			}
			for j := range l.Len() {
				want := cmp.Compare(l.ranks[i], l.ranks[j])
				a, b := AppendKey(nil, l.Vector, i), AppendKey(nil, l.Vector, j)
				if bytes.Compare(a, b) != want || bytes.HasPrefix(a, b) != (want == 0) {
					t.Errorf("%s, rows %d and %d: keys %x and %x", l.Type, i, j, a, b)
				}
				if Same(l.Vector, i, l.Vector, j) != (want == 0) || (hashes[i] == hashes[j]) != (want == 0) {
					t.Errorf("%s, rows %d and %d: Same or Hash disagrees with the order %d", l.Type, i, j, want)
				}
				checkSortKeys(t, l, i, j)
			}
		}
	}
}

func checkSortKeys(t *testing.T, l ladder, i, j int) {
	for _, descending := range []bool{false, true} {
		for _, nullsFirst := range []bool{false, true} {
			want, reversed := cmp.Compare(l.ranks[i], l.ranks[j]), descending
			if l.IsNull(i) || l.IsNull(j) {
				reversed = nullsFirst
			}
			if reversed {
				want = -want
			}
			a, b := AppendSortKey(nil, l.Vector, i, descending, nullsFirst), AppendSortKey(nil, l.Vector, j, descending, nullsFirst)
			if bytes.Compare(a, b) != want || bytes.HasPrefix(a, b) != (want == 0) {
				t.Errorf("%s, rows %d and %d, descending %v, NULLs first %v: keys %x and %x", l.Type, i, j, descending, nullsFirst, a, b)
			}
		}
	}
}

// show prints a row so that values print alike only if they are identical, or both NaN.
func show(columns []*vector.Vector, row int) string {
	var text []byte
	for _, v := range columns {
		switch {
		case v == nil:
			text = append(text, "skipped "...)
		case v.IsNull(row):
			text = append(text, "NULL "...)
		case v.Type.Form() == types.FormInt:
			text = fmt.Appendf(text, "%d ", v.Ints[row])
		case v.Type.Form() == types.FormFloat:
			text = fmt.Appendf(text, "%v ", v.Floats[row])
		default:
			text = fmt.Appendf(text, "%q ", v.Bytes(row))
		}
	}
	return string(text)
}

func TestKeysDecode(t *testing.T) {
	for _, l := range ladders() {
		if Lossy(l.Type) {
			continue
		}
		var keys []byte
		for row := range l.Len() {
			keys = AppendKey(keys, l.Vector, row)
		}
		decoded := vector.New(l.Type, 0)
		for row := range l.Len() {
			keys = DecodeKey(decoded, keys)
			if got, want := show([]*vector.Vector{decoded}, row), show([]*vector.Vector{l.Vector}, row); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

// randomBatch returns a slice of a longer batch, so that its offsets do not start at 0.
func randomBatch(r *rand.Rand) (*vector.Batch, []types.Type) {
	const skipped = 3
	sources, batch := ladders(), &vector.Batch{Len: skipped + r.IntN(3)*r.IntN(100)}
	var columnTypes []types.Type
	for range r.IntN(12) {
		source, rows := sources[r.IntN(len(sources))], make([]int32, batch.Len)
		for i := range rows {
			rows[i] = r.Int32N(int32(source.Len()))
		}
		batch.Columns, columnTypes = append(batch.Columns, source.Gather(rows)), append(columnTypes, source.Type)
	}
	for range batch.Len * r.IntN(2) {
		batch.Weights = append(batch.Weights, int8(2*r.IntN(2)-1))
	}
	return batch.Slice(skipped, batch.Len), columnTypes
}

func TestValuesAndSegmentsRoundTrip(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		batch, columnTypes := randomBatch(r)
		var data []byte
		for row := range batch.Len {
			data = AppendValues(data, batch.Columns, row)
		}
		needed, picked := make([]bool, len(columnTypes)), make([]*vector.Vector, len(columnTypes))
		for i := range needed {
			if needed[i] = r.IntN(4) > 0; needed[i] {
				picked[i] = batch.Columns[i]
			}
		}
		stored := AppendSegment(nil, batch)
		segment, err := DecodeSegment(stored, columnTypes, needed)
		if err != nil || segment.Len != batch.Len {
			t.Fatalf("seed %d: got %v and %v, want %d rows", seed, segment, err, batch.Len)
		}
		clear(stored)
		values := vector.NewBatch(columnTypes, 0).Columns
		for row := range batch.Len {
			data = DecodeValues(values, data)
			if got, want := show(values, row), show(batch.Columns, row); got != want {
				t.Fatalf("seed %d, values:\n got %s\nwant %s", seed, got, want)
			}
			if got, want := show(segment.Columns, row), show(picked, row); got != want || segment.Weight(row) != batch.Weight(row) {
				t.Fatalf("seed %d, segment:\n got %d %s\nwant %d %s", seed, segment.Weight(row), got, batch.Weight(row), want)
			}
		}
	}
}

func TestDamagedSegmentIsAnError(t *testing.T) {
	batch, columnTypes := goldenBatch()
	whole := AppendSegment(nil, batch)
	refused := func(what string, data []byte, columnTypes []types.Type) {
		if _, err := DecodeSegment(data, columnTypes, nil); err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
			t.Errorf("%s gave %v", what, err)
		}
	}
	for length := range whole {
		refused(fmt.Sprint("length ", length), whole[:length:length], columnTypes)
	}
	refused("an extra byte", append(slices.Clone(whole), 0), columnTypes)
	refused("too few types", whole, columnTypes[1:])
	refused("other types", whole, slices.Repeat([]types.Type{types.Text}, len(columnTypes)))
}
