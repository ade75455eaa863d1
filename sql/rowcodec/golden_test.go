package rowcodec

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// These tests pin what data folders hold. A change here needs a new format version.

func TestStoredKeysValuesAndHashes(t *testing.T) {
	for _, c := range []struct {
		value *vector.Vector
		// want is the key, the value and the hash.
		want string
	}{
		{vector.OfNulls(types.Int8, 1), "f0 01 880a8afdc2b2e2f5"},
		{vector.OfInts(types.Int8, 0), "80 0000 17fb89ee9dcab42a"},
		{vector.OfInts(types.Int8, 256), "820100 008004 bde5a3e75e783b30"},
		{vector.OfInts(types.Int8, -257), "7dfeff 008104 477ce570ff46c5f0"},
		{vector.OfFloats(types.Float8, -1.5), "804007ffffffffffff 00000000000000f8bf fe466ac0363e6ac0"},
		{vector.OfFloats(types.Float8, math.NaN()), "80ffffffffffffffff 00000000000000f87f 0000000000000000"},
		{vector.OfStrings(types.Text, "aé"), "8061c3a900 000361c3a9 3bc4ede9630d2f71"},
		{vector.OfStrings(types.Numeric, "12.50"), "8004821964 000531322e3530 2c409aef040404a8"},
		{vector.OfStrings(types.Numeric, "-0.01"), "800280eb 00052d302e3031 3e292df2c7d3d029"},
		{vector.OfStrings(types.Numeric, "NaN"), "8006 00034e614e 8fc8ba33c0a5ced0"},
		{vector.OfStrings(types.JSONB, `{"a": [1]}`), "800600000001026100050000000103048114 000a7b2261223a205b315d7d 296d6d9ae56ec4d0"},
		{vector.OfStrings(types.JSONB, `[true, null]`), "800500000002047401 000c5b747275652c206e756c6c5d 506067c773fae237"},
		{vector.OfStrings(types.Bytea, "\x00\x01a"), "80010101026100 0003000161 3122fbf218739d45"},
		{arrays(vector.OfInts(types.Int4, 256), []int{0, -1}), "80820100f000 000403800400 6507af897478f281"},
		{arrays(vector.OfStrings(types.Text, "", "a"), []int{0, 1}), "80800080610000 0003010261 6a69998cad826a98"},
		{intervals(datetime.Interval{Months: 1, Days: 2, Micros: 3}), "8080000000000000200000000000000003 001000000000000000030000000200000001 d64072d836487b09"},
	} {
		columns := []*vector.Vector{c.value}
		if got := fmt.Sprintf("%x %x %016x", AppendKey(nil, c.value, 0), AppendValues(nil, columns, 0), Hash(columns, 1)[0]); got != c.want {
			t.Errorf("%s %s:\n got %s\nwant %s", c.value.Type, show(columns, 0), got, c.want)
		}
	}
	far := vector.OfStrings(types.Numeric, "1"+strings.Repeat("0", 200))
	if got := hex.EncodeToString(AppendKey(nil, far, 0)); got != "8004ff8000c914" {
		t.Errorf("the key of 1e200 is %s", got)
	}
	batch, _ := goldenBatch()
	if got := fmt.Sprintf("%x", Hash(batch.Columns, batch.Len)); got != "[e0d62a53d24d5c6 26753691c644129e]" {
		t.Errorf("the hashes of whole rows are %s", got)
	}
}

func goldenBatch() (*vector.Batch, []types.Type) {
	text := vector.OfStrings(types.Text, "ab")
	text.AppendNull()
	columns := []*vector.Vector{vector.OfInts(types.Int8, 100, 99), vector.OfFloats(types.Float8, 1.5, -2), text}
	return &vector.Batch{Len: 2, Columns: columns, Weights: []int8{1, -1}}, []types.Type{types.Int8, types.Float8, types.Text}
}

// A compressor may change its output, so it is the reading of a segment that is pinned.
func TestStoredSegmentIsRead(t *testing.T) {
	stored, err := hex.DecodeString("0203" + "010200000000000000" +
		"06" + "040c" + "00" + "c801" + "01" +
		"13" + "1140" + "00" + "000000000000f83f" + "00000000000000c0" +
		"0f" + "0d30" + "010200000000000000" + "0200" + "6162")
	if err != nil {
		t.Fatal(err)
	}
	want, columnTypes := goldenBatch()
	got, err := DecodeSegment(stored, columnTypes, nil)
	if err != nil {
		t.Fatal(err)
	}
	for row := range want.Len {
		if show(got.Columns, row) != show(want.Columns, row) || got.Weight(row) != want.Weight(row) {
			t.Errorf("row %d is %s with weight %d", row, show(got.Columns, row), got.Weight(row))
		}
	}
}
