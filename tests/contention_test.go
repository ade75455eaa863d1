package tests

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

// meanwhile runs statements over and over on connections of their own, until stop is called.
func meanwhile(t *testing.T, server *harness.Server, statements ...string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for _, sql := range statements {
		conn := server.Connect()
		clients.Go(func() {
			for ctx.Err() == nil {
				if _, err := conn.Try(sql); err != nil {
					t.Errorf("%s: %s", sql, harness.Explain(err))
					return
				}
			}
		})
	}
	return func() {
		cancel()
		clients.Wait()
	}
}

func TestALargeUpdateIsNotStarvedBySmallOnes(t *testing.T) {
	server := harness.Start(t, engine.Options{})
	conn := server.Connect()
	conn.Exec("CREATE TABLE t (id int PRIMARY KEY, large int, small int); INSERT INTO t SELECT i, 0, 0 FROM generate_series(1, 30000) i")
	stop := meanwhile(t, server, "UPDATE t SET small = small + 1 WHERE id = 7")
	defer stop()
	for range 3 {
		conn.Exec("UPDATE t SET large = large + 1")
	}
	if got := conn.Query("SELECT min(large), max(large) FROM t")[0]; got != "3 | 3" {
		t.Fatal(got)
	}
}

func TestAddingAColumnFailsNoStatementAndNoView(t *testing.T) {
	server := harness.Start(t, engine.Options{})
	conn := server.Connect()
	conn.Exec("CREATE TABLE t (a int); CREATE STREAM s (a int)")
	for range 40 {
		conn.Exec("INSERT INTO s SELECT generate_series(1, 10000)")
	}
	stop := meanwhile(t, server, "INSERT INTO t (a) VALUES (1)", "INSERT INTO s (a) VALUES (0)", "SELECT count(*) FROM t")
	defer stop()
	for i := range 20 {
		if i%5 == 0 {
			conn.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS SELECT a, count(*) FROM s GROUP BY a WITH NO DATA", i))
		}
		conn.Exec(fmt.Sprintf("ALTER TABLE t ADD c%[1]d int; ALTER STREAM s ADD c%[1]d int", i))
	}
	conn.Exec("FLUSH")
	if failed := conn.Query("SELECT error FROM sys.views WHERE status = 'failed'"); len(failed) > 0 {
		t.Fatal(failed)
	}
}

func TestASuspendedQueryDoesNotSeeItsTransactionsLaterWrites(t *testing.T) {
	const rows = 100_000
	conn := harness.Start(t, engine.Options{}).Connect()
	conn.Exec(fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY, k int, v int); CREATE INDEX ON t (k);
		INSERT INTO t SELECT i, 1, 0 FROM generate_series(2, %d) i`, rows))
	conn.Exec("BEGIN; INSERT INTO t VALUES (1, 1, 0)")
	wire, seen := conn.PGX.PgConn().Frontend(), 0
	fetch := func(limit uint32) {
		wire.Send(&pgproto3.Execute{Portal: "p", MaxRows: limit})
		wire.Send(&pgproto3.Sync{})
		for err := wire.Flush(); ; {
			var message pgproto3.BackendMessage
			if err == nil {
				message, err = wire.Receive()
			}
			switch message := message.(type) {
			case nil, *pgproto3.ErrorResponse:
				t.Fatal(message, err)
			case *pgproto3.DataRow:
				if seen++; string(message.Values[0]) != "0" {
					t.Fatalf("row %d has the value of a later write", seen)
				}
			case *pgproto3.ReadyForQuery:
				return
			}
		}
	}
	wire.Send(&pgproto3.Parse{Query: "SELECT v FROM t WHERE k > 0 UNION ALL SELECT v FROM t"})
	wire.Send(&pgproto3.Bind{DestinationPortal: "p"})
	fetch(10)
	conn.Exec("UPDATE t SET v = 1, k = 2 WHERE id < 20000; INSERT INTO t VALUES (0, 1, 1)")
	if fetch(0); seen != 2*rows {
		t.Fatalf("got %d rows, want %d", seen, 2*rows)
	}
	if got := conn.Query("SELECT count(*), sum(v) FROM t WHERE k > 0")[0]; got != fmt.Sprint(rows+1, " | 20000") {
		t.Fatal(got)
	}
}

func TestAWriteWhoseColumnsHaveChangedIsRefusedBeforeItCommits(t *testing.T) {
	conn := harness.Start(t, engine.Options{}).Connect()
	conn.Exec("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	if _, err := conn.PGX.Prepare(t.Context(), "add", "UPDATE t SET n = n + 1 RETURNING *"); err != nil {
		t.Fatal(err)
	}
	conn.Exec("ALTER TABLE t ADD c int")
	if _, err := conn.PGX.Exec(t.Context(), "add"); !hasCode(err, "0A000") || conn.Query("SELECT n FROM t")[0] != "1" {
		t.Fatal(err, conn.Query("SELECT n FROM t"))
	}
}
