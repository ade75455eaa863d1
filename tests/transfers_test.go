package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

func hasCode(err error, codes ...string) bool {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, cause.Code)
}

// transfer moves money in one transaction that writes three tables, and tries until it commits.
func transfer(conn *harness.Conn, random *rand.Rand, accounts int) error {
	from, to, amount := random.IntN(accounts), random.IntN(accounts), 1+random.IntN(100)
	for {
		_, err := conn.Try(fmt.Sprintf(`BEGIN;
			UPDATE accounts SET balance = balance - %[3]d WHERE id = %[1]d; INSERT INTO withdrawals VALUES (%[1]d, %[3]d);
			UPDATE accounts SET balance = balance + %[3]d WHERE id = %[2]d; INSERT INTO deposits VALUES (%[2]d, %[3]d);
			COMMIT`, from, to, amount))
		if !hasCode(err, "40001") {
			return err
		}
	}
}

func TestCreditsLessDebitsIsAlwaysZero(t *testing.T) {
	const accounts, writers, rounds = 10, 3, 12
	server := harness.Start(t, engine.Options{})
	admin := server.Connect()
	admin.Exec(fmt.Sprintf(`
		CREATE TABLE accounts (id int PRIMARY KEY, balance int);
		INSERT INTO accounts SELECT i, 0 FROM generate_series(0, %d) i;
		CREATE TABLE deposits (id int, amount int);
		CREATE STREAM withdrawals (id int, amount int);
		CREATE MATERIALIZED VIEW credits AS SELECT id, sum(amount) AS total FROM deposits GROUP BY id;
		CREATE MATERIALIZED VIEW debits AS SELECT id, sum(amount) AS total FROM withdrawals GROUP BY id`, accounts-1))

	ctx, stop := context.WithCancel(t.Context())
	var (
		clients          sync.WaitGroup
		transfers, reads atomic.Int64
	)
	loop := func(work func(*harness.Conn) error) {
		conn := server.Connect()
		clients.Go(func() {
			for ctx.Err() == nil {
				if err := work(conn); err != nil {
					t.Error(harness.Explain(err))
					stop()
				}
			}
		})
	}
	defer clients.Wait()
	defer stop()
	for seed := range uint64(writers) {
		random := rand.New(rand.NewPCG(seed, 0))
		loop(func(conn *harness.Conn) error {
			defer transfers.Add(1)
			return transfer(conn, random, accounts)
		})
	}
	for _, query := range []string{"SELECT coalesce(sum(net), 0) FROM net", "SELECT wrong FROM audit"} {
		loop(func(conn *harness.Conn) error {
			switch result, err := conn.Try(query); {
			case hasCode(err, "42P01", "55000"): // The view is being dropped or created.
				return nil
			case err != nil:
				return err
			case len(result.Rows) != 1 || result.Rows[0][0] != "0":
				return fmt.Errorf("%s gave %v", query, result.Rows)
			}
			reads.Add(1)
			return nil
		})
	}
	progress := func() {
		for moved, read := transfers.Load()+5, reads.Load()+5; ctx.Err() == nil && (transfers.Load() < moved || reads.Load() < read); {
			admin.Exec("SELECT 1")
		}
	}
	for round := 0; round < rounds && ctx.Err() == nil; round++ {
		admin.Exec(`CREATE MATERIALIZED VIEW net AS
			SELECT id, coalesce(c.total, 0) - coalesce(d.total, 0) AS net FROM credits c FULL JOIN debits d USING (id)`)
		admin.Exec(`CREATE MATERIALIZED VIEW audit AS
			SELECT count(*) AS wrong FROM accounts LEFT JOIN net USING (id) WHERE balance <> coalesce(net, 0)`)
		// Its history shows that not even a batch that no reader saw was wrong.
		admin.Exec("CREATE MATERIALIZED VIEW watched AS SELECT max(wrong) AS wrong FROM audit")
		for _, action := range []string{"PAUSE", "RESUME"} {
			for _, view := range [][]string{{"debits"}, {"credits", "net"}, {"net", "debits", "credits"}}[round%3] {
				progress()
				admin.Exec("ALTER MATERIALIZED VIEW " + view + " " + action)
			}
		}
		admin.Exec("FLUSH")
		if worst := admin.Query("SELECT max(wrong) FROM state_changes('watched')"); worst[0] != "0" {
			t.Fatalf("some batch had %s wrong accounts", worst[0])
		}
		admin.Exec("DROP MATERIALIZED VIEW net CASCADE")
	}
}

func TestALoneStatementRetriesByItself(t *testing.T) {
	const clients, each = 6, 40
	server := harness.Start(t, engine.Options{})
	admin := server.Connect()
	admin.Exec("CREATE TABLE counter (id int PRIMARY KEY, n int)")
	const increment = "INSERT INTO counter VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = counter.n + 1 RETURNING n"
	var (
		running sync.WaitGroup
		seen    sync.Map
	)
	for client := range clients {
		conn := server.Connect()
		running.Go(func() {
			for range each {
				var n string
				var err error
				if client%2 == 0 {
					err = conn.PGX.QueryRow(t.Context(), increment+"::text").Scan(&n)
				} else if result, failure := conn.Try(increment); failure == nil {
					n = result.Rows[0][0]
				} else {
					err = failure
				}
				if _, twice := seen.LoadOrStore(n, true); err != nil || twice {
					t.Errorf("got %q, %v; returned before: %v", n, err, twice)
					return
				}
			}
		})
	}
	running.Wait()
	if got := admin.Query("SELECT n FROM counter")[0]; got != fmt.Sprint(clients*each) {
		t.Fatalf("the counter is %s after %d increments", got, clients*each)
	}
}
