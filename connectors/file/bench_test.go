package file

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/sql/types"
)

// BenchmarkRead reads, sums and decodes a file of a million rows on one core.
func BenchmarkRead(b *testing.B) {
	const rows = 1_000_000
	for _, c := range []struct{ name, header, line string }{
		{"bids.jsonl", "", `{"auction":%d,"bidder":%d,"price":%d,"channel":%q,"date_time":"2024-01-01 00:00:%02d.%03d"}` + "\n"},
		{"bids.csv", "auction,bidder,price,channel,date_time\n", "%d,%d,%d,%s,2024-01-01 00:00:%02d.%03d\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := newFixture(b, []types.Column{
				col("auction", types.Int8), col("bidder", types.Int8), col("price", types.Int8),
				col("channel", types.Text), col("date_time", types.Timestamp),
			}, "path", c.name)
			random, text := rand.New(rand.NewPCG(1, 1)), []byte(c.header)
			for i := range rows {
				text = fmt.Appendf(text, c.line, random.IntN(10_000), random.IntN(100_000), random.IntN(1_000_000),
					[]string{"Google", "Facebook", "Baidu", "Apple"}[random.IntN(4)], i%60, random.IntN(1000))
			}
			f.write(c.name, string(text))
			extent, read := f.plan(f.scan()), 0
			for b.Loop() {
				reader, err := extent.Open(b.Context(), nil)
				f.must(err)
				for chunk, _ := reader.Next(); chunk != nil; chunk, _ = reader.Next() {
					batch, _ := chunk.Decode()
					read += batch.Len
					chunk.Release()
				}
			}
			if read != b.N*rows {
				b.Fatalf("read %d rows", read)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(read), "ns/row")
		})
	}
}

// BenchmarkPlan is the scheduler's work for one new file after 100,000 old ones.
func BenchmarkPlan(b *testing.B) {
	f, files := newFixture(b, placed, "path", "."), 0
	take := func() {
		files++
		f.source.index.publish(map[string]*arrival{fmt.Sprint(files): {stamp: stamp{size: 1}}})
		p := f.plan(f.source.Readable()).(*extent).pieces[0]
		f.cursor.Lag()
		f.must(f.cursor.Apply([]connectors.Entry{p.outcome().entry(p.name)}))
	}
	for range 100_000 {
		take()
	}
	for b.Loop() {
		take()
	}
}
