package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/tests/harness"
)

const (
	ledgerWriters, transfersPerWriter = 6, 60
	createLedger                      = "CREATE STREAM %s (writer int, transfer int, amount int)"
	byTransfer                        = "SELECT writer, transfer, count(*) AS entries, sum(amount) AS balance FROM %s GROUP BY writer, transfer"
	byWriter                          = "SELECT writer, count(*) AS transfers, sum(entries) AS entries, min(balance) AS least, max(balance) AS most FROM %s GROUP BY writer"
)

// Each transfer is one transaction, which adds two entries that cancel to each of two streams.
// A statement that hangs fails the test, by the harness's limit on every statement.
func TestConcurrentClients(t *testing.T) {
	t.Parallel()
	harness.EachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		server := harness.Start(t, engine.Options{Memory: harness.Pick[int64](random, 1<<20, 64<<20)})
		c := server.Connect()
		for _, stream := range []string{"ours", "theirs"} {
			c.Exec(fmt.Sprintf(createLedger, stream))
			c.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW %s_transfers AS "+byTransfer, stream, stream))
			c.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW %s_writers AS "+byWriter, stream, stream+"_transfers"))
		}
		var (
			writers, others sync.WaitGroup
			written         atomic.Bool
		)
		client := func(group *sync.WaitGroup, name string, work func(*testing.T, *harness.Conn, *rand.Rand)) {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			group.Go(func() { t.Run(name, func(t *testing.T) { work(t, harness.Connect(t, server.URL), own) }) })
		}
		untilWritten := func(work func(*testing.T, *harness.Conn, *rand.Rand)) func(*testing.T, *harness.Conn, *rand.Rand) {
			return func(t *testing.T, c *harness.Conn, random *rand.Rand) {
				for last := false; !last; work(t, c, random) {
					last = written.Load()
				}
			}
		}
		for writer := range ledgerWriters {
			client(&writers, "writer", func(t *testing.T, c *harness.Conn, random *rand.Rand) { writeTransfers(t, c, random, writer) })
		}
		for i := range 2 {
			client(&others, "reader", untilWritten(readLedgers))
			client(&others, "definer", untilWritten(func(t *testing.T, c *harness.Conn, random *rand.Rand) {
				defineAndDrop(t, c, random, fmt.Sprint("passing", i))
			}))
		}
		client(&others, "prober", untilWritten(probePassingViews))
		writers.Wait()
		written.Store(true)
		others.Wait()

		for _, view := range []string{"ours_writers", "theirs_writers"} {
			if n := c.Int("SELECT sum(transfers) FROM " + view); n != ledgerWriters*transfersPerWriter {
				t.Errorf("%s counts %d transfers, want %d", view, n, ledgerWriters*transfersPerWriter)
			}
		}
		c.CheckLaw("ours_writers")
	})
}

func writeTransfers(t *testing.T, c *harness.Conn, random *rand.Rand, writer int) {
	for transfer := 1; transfer <= transfersPerWriter; {
		amount, streams := 1+random.IntN(100), harness.Pick(random, []string{"ours", "theirs"}, []string{"theirs", "ours"})
		c.Exec("BEGIN")
		for _, stream := range streams {
			c.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, %d, %d)", stream, writer, transfer, amount))
			c.Copy("COPY "+stream+" FROM STDIN (FORMAT csv)", fmt.Sprintf("%d,%d,%d\n", writer, transfer, -amount))
		}
		if random.IntN(10) == 0 {
			c.Exec("ROLLBACK")
			continue
		}
		c.Exec("COMMIT")
		for _, stream := range streams {
			harness.SameRows(t, "the SELECT after a COMMIT", c.Query(fmt.Sprintf("SELECT * FROM %s_writers WHERE writer = %d", stream, writer)),
				[]string{fmt.Sprintf("%d | %d | %d | 0 | 0", writer, transfer, 2*transfer)})
		}
		transfer++
	}
}

// unbalanced selects from a view of byWriter the rows that show half a transaction.
const unbalanced = "SELECT * FROM %s WHERE entries <> 2 * transfers OR least <> 0 OR most <> 0"

func readLedgers(t *testing.T, c *harness.Conn, _ *rand.Rand) {
	harness.SameRows(t, "half a transfer in a view", c.Query(fmt.Sprintf(unbalanced, "ours_writers")), nil)
	harness.SameRows(t, "half a transfer in a stream", c.Query(fmt.Sprintf(byTransfer+" HAVING count(*) <> 2", "theirs")), nil)
	if n := c.Int("SELECT max(num_rows) - min(num_rows) FROM state_metadata() WHERE view_name IN ('ours_transfers', 'theirs_transfers')"); n != 0 {
		t.Fatalf("in one statement, the views of one stream are %d transfers ahead of the other's", n)
	}
	c.Exec("BEGIN")
	entries := c.Int("SELECT count(*) FROM ours")
	for _, query := range []string{
		"SELECT count(*) FROM theirs",
		"SELECT coalesce(sum(entries), 0) FROM theirs_writers",
		"SELECT coalesce(sum(entries), 0) FROM state_store('ours_transfers')",
	} {
		if n := c.Int(query); n != entries {
			t.Fatalf("one snapshot has %d entries, but %s gives %d", entries, query, n)
		}
	}
	c.Exec("COMMIT")
	if later := c.Int("SELECT coalesce(sum(entries), 0) FROM ours_writers"); later < entries {
		t.Fatalf("a reader saw %d entries, and then %d", entries, later)
	}
}

// defineAndDrop takes views of a busy stream, and a stream of its own, through their whole lives.
func defineAndDrop(t *testing.T, c *harness.Conn, random *rand.Rand, name string) {
	stream, top := harness.Pick(random, "ours", "theirs"), name+"_top"
	catchesUp := func(statement string) {
		before := c.Int("SELECT count(*) FROM " + stream)
		c.Exec(statement)
		if n := c.Int("SELECT coalesce(sum(entries), 0) FROM " + top); n < before {
			t.Fatalf("%s left the view with %d of the %d entries that were there before", statement, n, before)
		}
		harness.SameRows(t, "half a transfer in a new view", c.Query(fmt.Sprintf(unbalanced, top)), nil)
	}
	c.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS "+byTransfer+harness.Pick(random, "", " WITH NO DATA"), name, stream))
	c.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS "+byWriter+harness.Pick(random, "", " WITH NO DATA"), top, name))
	catchesUp("REFRESH MATERIALIZED VIEW " + top)
	paused := harness.Pick(random, name, top)
	c.Exec("ALTER MATERIALIZED VIEW " + paused + " PAUSE")
	c.Exec(fmt.Sprintf(createLedger+"; INSERT INTO %[1]s VALUES (1, 2, 3)", name+"_stream"))
	c.Exec("DROP STREAM " + name + "_stream")
	c.Exec("ALTER MATERIALIZED VIEW " + paused + " RESUME")
	catchesUp("FLUSH")
	c.Exec("DROP MATERIALIZED VIEW " + name + " CASCADE")
}

// probePassingViews uses relations that another client is creating and dropping. They may be missing, and nothing worse.
func probePassingViews(t *testing.T, c *harness.Conn, random *rand.Rand) {
	statement := harness.Pick(random,
		fmt.Sprintf(unbalanced, "passing0_top"),
		"SELECT * FROM state_store('passing1') WHERE entries <> 2",
		"SELECT * FROM state_changes('passing0') WHERE entries <> 2",
		"SELECT * FROM sys.views WHERE status = 'failed'",
		"SELECT * FROM sys.rejected_rows",
		"INSERT INTO passing1_stream VALUES (1, 2, 3)",
		"FLUSH")
	result, err := c.Try(statement)
	if report, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || report.Code != string(sqlerr.UndefinedTable)) {
		t.Fatalf("%s\n%s", statement, harness.Explain(err))
	}
	harness.SameRows(t, statement, result.Lines(), nil)
}
