package main

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/tests/harness"
)

const (
	lookupKeys      = 100_000
	lookupRounds    = 9
	lookupsPerRound = 5000
	maxLookupRatio  = 2
)

// BenchmarkKeyLookup compares the time that one client waits for a row of a view by its key, here
// and in PostgreSQL, where the view has a unique index. The servers take turns.
func BenchmarkKeyLookup(b *testing.B) {
	setUp := fmt.Sprintf(`
		CREATE TABLE orders (customer int, amount int);
		INSERT INTO orders SELECT i / 2, i FROM generate_series(0, 2 * %d - 1) i;
		CREATE MATERIALIZED VIEW totals AS SELECT customer, count(*) AS orders, sum(amount) AS total FROM orders GROUP BY customer`, lookupKeys)
	ours, theirs := harness.Connect(b, harness.Serve(b, b.TempDir(), b.TempDir()).URL), harness.Connect(b, pgtest.Start(b))
	ours.Exec(setUp)
	theirs.Exec(setUp + "; CREATE UNIQUE INDEX ON totals (customer); ANALYZE")
	for _, c := range []struct {
		name string
		mode pgx.QueryExecMode
	}{{"simple", pgx.QueryExecModeSimpleProtocol}, {"prepared", pgx.QueryExecModeCacheStatement}} {
		b.Run(c.name, func(b *testing.B) {
			var ourTimes, theirTimes []float64
			for round := range uint64(lookupRounds) {
				ourTimes, theirTimes = append(ourTimes, lookUp(b, ours, c.mode, round)), append(theirTimes, lookUp(b, theirs, c.mode, round))
			}
			ratio := median(ourTimes) / median(theirTimes)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ourTimes), "µs/streamdb")
			b.ReportMetric(median(theirTimes), "µs/PostgreSQL")
			if b.ReportMetric(ratio, "x"); ratio > maxLookupRatio {
				b.Errorf("a look-up takes %.2fx PostgreSQL's time; the target is at most %dx", ratio, maxLookupRatio)
			}
		})
	}
}

// lookUp returns the microseconds of one look-up.
func lookUp(b *testing.B, conn *harness.Conn, mode pgx.QueryExecMode, seed uint64) float64 {
	random, start := rand.New(rand.NewPCG(seed, 0)), time.Now()
	for range lookupsPerRound {
		var orders, total int
		key := random.IntN(lookupKeys)
		err := conn.PGX.QueryRow(b.Context(), "SELECT orders, total FROM totals WHERE customer = $1", mode, key).Scan(&orders, &total)
		if err != nil || orders != 2 || total != 4*key+1 {
			b.Fatalf("customer %d has %d orders of %d: %v", key, orders, total, err)
		}
	}
	return float64(time.Since(start).Microseconds()) / lookupsPerRound
}
