package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/tests/harness"
)

// orderViews has the views of orders, by name. No order is late, so each equals its query.
var orderViews = map[string]string{
	"by_item": "SELECT item, count(*) AS n, sum(amount) AS total FROM orders GROUP BY item",
	"spread":  "SELECT min(total) AS least, max(total) AS most FROM by_item",
	"by_hour": "SELECT window_start, item, avg(amount) AS mean FROM TUMBLE(orders, at, INTERVAL '1 hour') GROUP BY window_start, item",
	"filed":   "SELECT item, sum(amount) AS total FROM order_files GROUP BY item",
	"large":   "SELECT item, amount FROM orders WHERE amount > 50",
}

const createOrders = "CREATE STREAM orders (item text, amount int, at timestamp, WATERMARK FOR at AS at - INTERVAL '10 minutes')"

func createOrderView(name string) action {
	return action{sql: "CREATE MATERIALIZED VIEW " + name + " WITH (partitions = 2) AS " + orderViews[name]}
}

// orders returns CSV for one hour. Its items are as wide as asked, and do not compress.
func orders(random *rand.Rand, hour, rows, items, width int) string {
	var data strings.Builder
	for range rows {
		fmt.Fprintf(&data, "%s,%d,2020-01-01 %02d:%02d:00\n", wideKey(random.IntN(items), width), random.IntN(100), hour, random.IntN(60))
	}
	return data.String()
}

const copyOrders = "COPY orders FROM STDIN (FORMAT csv)"

func TestPowerLossDuringStatements(t *testing.T) {
	t.Parallel()
	harness.EachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		load := func(hour int) action { return action{sql: copyOrders, data: orders(random, hour, 40, 8, 4)} }
		cutPowerAtEveryWrite(t, random, 64<<20, []action{
			{sql: createOrders},
			createOrderView("by_item"),
			{sql: "INSERT INTO orders VALUES ('a', 70, '2020-01-01 00:10'), ('b', NULL, '2020-01-01 00:20')"},
			createOrderView("spread"),
			load(1),
			createOrderView("by_hour"),
			createOrderView("large"),
			{sql: "CREATE STREAM tickets (n int)"},
			{sql: "BEGIN; INSERT INTO tickets VALUES (1); INSERT INTO orders VALUES ('a', 5, '2020-01-01 02:30'); INSERT INTO tickets VALUES (2); COMMIT"},
			{sql: "ALTER MATERIALIZED VIEW by_item PAUSE"},
			load(3),
			{restart: true},
			{sql: "ALTER MATERIALIZED VIEW by_item RESUME"},
			{sql: "ALTER STREAM orders ADVANCE WATERMARK TO '2020-01-01 04:00'"},
			{sql: "DROP MATERIALIZED VIEW by_item CASCADE"},
			load(4),
			createOrderView("by_item"),
			{sql: "DROP STREAM orders CASCADE"},
			{sql: createOrders},
			load(0),
		})
	})
}

func TestPowerLossDuringFileLoad(t *testing.T) {
	t.Parallel()
	harness.EachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		var script []action
		for _, statement := range bidViews {
			script = append(script, action{sql: statement})
		}
		for n := range 7 {
			script = append(script, action{sql: "FLUSH", file: bidPath("", n), data: bidFile(random, n, 60)})
		}
		cutPowerAtEveryWrite(t, random, 64<<20, append(script, action{sql: "ALTER STREAM bids ADVANCE WATERMARK TO '2024-01-01'"}))
	})
}

// A step that outgrows its buffer is committed another way: as tables that the store adopts.
func TestPowerLossDuringOverflow(t *testing.T) {
	t.Parallel()
	harness.EachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		disk := cutPowerAtEveryWrite(t, random, 1<<20, []action{
			{sql: createOrders},
			createOrderView("by_item"),
			createOrderView("spread"),
			{sql: copyOrders, data: orders(random, 0, 20, 500, 300)},
			{sql: copyOrders, data: orders(random, 1, 500, 500, 300)},
			{sql: copyOrders, data: orders(random, 2, 20, 500, 300)},
			{sql: "DROP STREAM orders CASCADE"},
			{sql: "CREATE STREAM order_files (item text, amount int, at timestamp) WITH (connector = 'file', path = '*.csv', header = false, settle_time = '0')"},
			createOrderView("filed"),
			{sql: "FLUSH", file: "0.csv", data: orders(random, 0, 600, 1000, 300)},
			{sql: "FLUSH", file: "1.csv", data: orders(random, 1, 20, 1000, 300)},
		})
		for _, large := range []int{4, 9} {
			if !disk.adoptedIn[large] {
				t.Errorf("action %d did not overflow", large)
			}
		}
	})
}
