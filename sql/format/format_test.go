package format_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func TestCheckTextNamesTheBadBytes(t *testing.T) {
	for bad, want := range map[string]string{"\x00": "0x00", "\xff": "0xff", "\xc3(": "0xc3 0x28", "\xed\xa0\x80": "0xed 0xa0 0x80", "\x80": "0x80"} {
		for before := range 20 {
			text := strings.Repeat("a", before) + bad + "bcdefghi"[:before%9]
			if err := format.CheckText([]byte(text)); err == nil || !strings.HasSuffix(err.Error(), ": "+want) {
				t.Errorf("%q: got %v, want %s", text, err, want)
			}
		}
	}
	if err := format.CheckText([]byte("\x01\x7f, é and \uFFFD are text")); err != nil {
		t.Error(err)
	}
}

func TestBinaryInput(t *testing.T) {
	for _, c := range []struct {
		typ        types.Type
		data, want string
	}{
		{types.Bool, "02", "t"},
		{types.Int4, "000001", "22P03"},
		{types.Int2, "000001", "22P03"},
		{types.Interval, "0000000000000000", "22P03"},
		{types.Date, "7ffffffe", "22008"},
		{types.Time, "ffffffffffffffff", "22008"},
		{types.Time.WithPrecision(0), "000000000007a120", "00:00:01"},
		{types.Timestamp, "7ffffffffffffffe", "22008"},
		{types.Timestamp, "8000000000000001", "22008"},
		{types.Timestamp.WithPrecision(0), "000000000007a120", "2000-01-01 00:00:01"},
		{types.Text, "6100", "22021"},
		{types.Varchar.WithPrecision(1), "6162", "22001"},
		{types.JSONB, "0231", "22P03"},
		{types.JSONB, "0122ff22", "22021"},
		{types.NumericOf(2, 1), "00010000000000000064", "22003"},
	} {
		data, err := hex.DecodeString(c.data)
		if err != nil {
			t.Fatal(err)
		}
		v, got := vector.New(c.typ, 1), ""
		if err := format.BinaryParser(c.typ)(v, data); err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if v.Len() > 0 {
			got += string(format.TextPrinter(c.typ, time.UTC)(nil, v, 0))
		}
		if got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.typ, c.data, got, c.want)
		}
	}
}

func TestJSONObjectsAreCanonical(t *testing.T) {
	text := vector.OfStrings(types.Text, "x\n")
	text.AppendNull()
	objects := format.JSONObjects([]string{"aa", "b", `"`, "b"}, []*vector.Vector{
		vector.OfInts(types.Date, 0, 1), vector.OfInts(types.Int4, 1, 2), text, vector.OfFloats(types.Float8, 1e20, 0.5),
	}, 2, time.UTC)
	for row, want := range []string{
		`{"\"": "x\n", "b": 100000000000000000000, "aa": "1970-01-01"}`,
		`{"\"": null, "b": 0.5, "aa": "1970-01-02"}`,
	} {
		if got := string(objects.Bytes(row)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkTextParser(b *testing.B) {
	for typ, sample := range map[types.Type]string{
		types.Int8: "1234567", types.Float8: "-73.98765", types.Timestamp: "2024-02-19 12:34:56", types.Text: "Upper East Side",
	} {
		b.Run(typ.CatalogName(), func(b *testing.B) {
			parse, text, v := format.TextParser(typ, time.UTC), []byte(sample), vector.New(typ, vector.BatchRows)
			b.ReportAllocs()
			for b.Loop() {
				if v.Len() == vector.BatchRows {
					v.Truncate(0)
				}
				if err := parse(v, text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
