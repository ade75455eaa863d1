package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

// wideKey returns the nth of some texts that do not compress.
func wideKey(n, width int) string {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
	random, key := rand.NewPCG(uint64(n), 0), make([]byte, width)
	for i := range key {
		key[i] = digits[random.Uint64()%uint64(len(digits))]
	}
	return string(key)
}

const (
	littleMemory = 1 << 20
	// oversize is how many times larger than littleMemory the stores, steps and results must be.
	oversize = 3

	readingKeys, readingKeyWidth = 20_000, 200
	readingColumns               = "k text, g int, v int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second'"
)

var readingViews = [][2]string{
	{"by_key", "SELECT k, g, count(*) AS n, sum(v) AS total, avg(v) AS mean FROM readings GROUP BY k, g"},
	// A second reading of a key retracts it here, so each group keeps all its keys.
	{"extremes", "SELECT g, min(k) AS first, max(total) AS most FROM by_key WHERE n % 2 = 1 GROUP BY g"},
	{"closed", `SELECT window_start, k, sum(v) AS total FROM TUMBLE(reading_files, ts, INTERVAL '1 hour')
		GROUP BY window_start, k EMIT ON WINDOW CLOSE`},
}

// readings returns CSV with one row for each of the keys.
func readings(random *rand.Rand, keys []int, at string) string {
	var data strings.Builder
	for _, key := range keys {
		fmt.Fprintf(&data, "%s,%d,%d,2020-01-01 %s\n", wideKey(key, readingKeyWidth), key%3, random.IntN(1_000_000), at)
	}
	return data.String()
}

// Both servers take the same batches: all keys, two thirds of them again, and a few that close the window.
func TestLargerThanMemory(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	batches := []string{
		readings(random, random.Perm(readingKeys), "00:10"),
		readings(random, random.Perm(readingKeys)[:readingKeys*2/3], "00:20"),
		readings(random, random.Perm(readingKeys)[:100], "01:10"),
	}
	if len(batches[0]) < oversize*littleMemory {
		t.Fatalf("the first COPY and file have only %d bytes", len(batches[0]))
	}
	little, ample := loadReadings(t, littleMemory, batches), loadReadings(t, 1<<30, batches)
	harness.SameRows(t, "little memory against ample", little.Dump(), ample.Dump())
	for _, view := range readingViews {
		little.CheckLaw(view[0])
	}
	for _, view := range readingViews[:2] {
		harness.SameRows(t, view[0]+" against its query", little.Query("SELECT * FROM "+view[0]), little.Query(view[1]))
	}
	if evicted := little.Int("SELECT count(*) FROM state_changes('closed', from_batch => 2) WHERE cause = 'eviction'"); evicted != readingKeys {
		t.Errorf("the last batch evicted %d groups, want %d", evicted, readingKeys)
	}
	for _, query := range []string{
		"SELECT * FROM readings ORDER BY v DESC, k, ts",
		"SELECT k, total FROM by_key ORDER BY total, k LIMIT 19000 OFFSET 500",
		"SELECT k, min(v), count(*) FROM reading_files GROUP BY k ORDER BY k",
		"SELECT * FROM state_store('closed', batch_id => 1) ORDER BY k DESC",
	} {
		got, want := little.Query(query), ample.Query(query)
		if size := len(strings.Join(got, "")); size < oversize*littleMemory {
			t.Errorf("%s returns only %d bytes", query, size)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s differs in its order or its rows: %s", query, harness.Diff(got, want))
		}
	}
	if keys := little.Query("SELECT k FROM readings ORDER BY k"); !slices.IsSorted(keys) {
		t.Error("ORDER BY k is not sorted")
	}
}

func loadReadings(t *testing.T, memory int64, batches []string) *harness.Conn {
	server := harness.Start(t, engine.Options{Memory: memory})
	c := server.Connect()
	c.Exec("CREATE STREAM readings (" + readingColumns + ")")
	c.Exec("CREATE STREAM reading_files (" + readingColumns + ") WITH (connector = 'file', path = '*.csv', header = false, settle_time = '0')")
	for _, view := range readingViews {
		c.Exec("CREATE MATERIALIZED VIEW " + view[0] + " WITH (partitions = 2) AS " + view[1])
	}
	for i, batch := range batches {
		c.Copy("COPY readings FROM STDIN (FORMAT csv)", batch)
		server.WriteFile(fmt.Sprintf("%d.csv", i), batch)
		c.Exec("FLUSH")
		if i == 0 {
			// The stores were empty, so one step has written all of each.
			harness.SameRows(t, "the stores that are several times larger than the memory",
				c.Query(fmt.Sprintf("SELECT view_name, store_name, num_rows FROM state_metadata() WHERE size_bytes >= %d", oversize*littleMemory)),
				[]string{fmt.Sprint("by_key | default | ", readingKeys), fmt.Sprint("extremes | first_values | ", readingKeys), fmt.Sprint("closed | default | ", readingKeys)})
		}
	}
	return c
}
