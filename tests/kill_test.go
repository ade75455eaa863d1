package tests

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/tests/harness"
)

// bidViews defines a file stream that is read a file a batch, and views on views of it.
var bidViews = []string{
	`CREATE STREAM bids (auction int, price int, at timestamp, WATERMARK FOR at AS at - INTERVAL '2 seconds')
		WITH (connector = 'file', path = 'bids/*.csv', max_files_per_batch = 1, settle_time = '0')`,
	`CREATE MATERIALIZED VIEW running WITH (partitions = 3) AS
		SELECT window_time AS t, auction, count(*) AS n, sum(price) AS total
		FROM TUMBLE(bids, at, INTERVAL '10 seconds') GROUP BY window_time, auction`,
	"CREATE MATERIALIZED VIEW extremes AS SELECT auction, min(total) AS least, max(total) AS most FROM running GROUP BY auction",
	"CREATE MATERIALIZED VIEW dear AS SELECT * FROM bids WHERE price > 900",
	`CREATE MATERIALIZED VIEW closed AS SELECT window_end, count(*) AS n, avg(price) AS price
		FROM HOP(dear, at, INTERVAL '5 seconds', INTERVAL '10 seconds') GROUP BY window_end EMIT ON WINDOW CLOSE`,
}

// bidFile returns the bids of the nth four seconds. A few are late, and a few are rejected.
func bidFile(random *rand.Rand, n, rows int) string {
	var file strings.Builder
	file.WriteString("auction,price,at\n")
	for row := range rows {
		price := strconv.Itoa(random.IntN(1000))
		at := time.Unix(1_700_000_000+4*int64(n), 0).UTC().Add(time.Duration(random.IntN(6000)) * time.Millisecond)
		switch row % 500 {
		case 1:
			price = "free"
		case 2:
			price, at = "999", at.Add(-time.Minute)
		}
		fmt.Fprintf(&file, "%d,%s,%s\n", random.IntN(1+rows/10), price, at.Format("2006-01-02 15:04:05.000"))
	}
	return file.String()
}

func bidPath(root string, n int) string { return filepath.Join(root, fmt.Sprintf("bids/%04d.csv", n)) }

// killedLoad is a data folder whose server is killed again and again.
type killedLoad struct {
	t          *testing.T
	random     *rand.Rand
	data, root string
	// files have been written, and batches and tickets were stored when the server last died.
	files, batches, tickets int
}

const countBatches = "SELECT coalesce(last_batch_id + 1, 0) FROM sys.views WHERE view_name = 'running'"

// Kills go on until enough have come while files were waiting, so a fast machine cannot weaken the test.
func TestKillDuringLoad(t *testing.T) {
	t.Parallel()
	const wantedKills, maxKills = 8, 100
	harness.EachSeed(t, 2, func(t *testing.T, random *rand.Rand) {
		load := &killedLoad{t: t, random: random, data: t.TempDir(), root: t.TempDir()}
		defineBids(t, load.data, load.root)
		for kills, duringLoad := 0, 0; duringLoad < wantedKills; kills++ {
			if kills == maxKills {
				t.Fatalf("only %d of %d kills came during the load", duringLoad, kills)
			}
			if load.runAndKill(); load.batches < load.files {
				duringLoad++
			}
		}
		got := finishBids(t, load.data, load.root)
		got.CheckLaw("running")
		got.CheckLaw("extremes")
		got.CheckLaw("closed")
		harness.SameRows(t, "the views that set rows aside",
			got.Query("SELECT view_name, last_batch_id + 1 FROM sys.views WHERE late_rows > 0 AND rejected_rows > 0"),
			[]string{fmt.Sprint("running | ", load.files)})
		if n := got.Int("SELECT count(*) FROM tickets"); n != load.tickets {
			t.Errorf("%d tickets are stored, and %d were before the restart", n, load.tickets)
		}

		uninterrupted := t.TempDir()
		defineBids(t, uninterrupted, t.TempDir())
		harness.SameRows(t, "the killed run against an uninterrupted one", got.Dump(), finishBids(t, uninterrupted, load.root).Dump())
	})
}

// defineBids creates the views before there is a file, so that each has a batch for each file.
func defineBids(t *testing.T, data, emptyRoot string) {
	server := harness.Serve(t, data, emptyRoot)
	c := harness.Connect(t, server.URL)
	c.Exec("CREATE STREAM tickets (n int)")
	for _, statement := range bidViews {
		c.Exec(statement)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
}

func finishBids(t *testing.T, data, root string) *harness.Conn {
	c := harness.Connect(t, harness.Serve(t, data, root).URL)
	c.Exec("FLUSH")
	return c
}

// runAndKill starts the server on a backlog, and kills it soon after a random number of batches.
// Meanwhile a client inserts numbered tickets, which unlike files cannot be read a second time.
func (l *killedLoad) runAndKill() {
	const backlog, rowsPerFile = 6, 4000
	for ; l.files < l.batches+backlog; l.files++ {
		harness.WriteFile(l.t, bidPath(l.root, l.files), bidFile(l.random, l.files, rowsPerFile))
	}
	target, delay := l.batches+l.random.IntN(4), time.Duration(l.random.IntN(10_000))*time.Microsecond
	server := harness.Serve(l.t, l.data, l.root, "--memory", harness.Pick(l.random, "16MB", "256MB"))
	writer, watcher, acknowledged := harness.Connect(l.t, server.URL), harness.Connect(l.t, server.URL), make(chan int, 1)
	go func(n int) {
		for ; ; n++ {
			if _, err := writer.Try(fmt.Sprintf("INSERT INTO tickets VALUES (%d)", n+1)); err != nil {
				acknowledged <- n
				return
			}
		}
	}(l.tickets)
	seen := watcher.Int(countBatches)
	for deadline := time.Now().Add(time.Minute); seen < target && time.Now().Before(deadline); seen = watcher.Int(countBatches) {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(delay)
	server.Kill()
	if tickets := <-acknowledged; seen < target {
		l.t.Fatalf("the load has stalled at %d of %d files", seen, l.files)
	} else {
		l.inspect(seen, tickets)
	}
}

// inspect reads what the dead server has left, without running a batch.
func (l *killedLoad) inspect(seenBatches, acknowledgedTickets int) {
	out, err := harness.Command(harness.Binary(l.t), "run", "--read-only", "--data", l.data, "--files-root", l.root, "--format", "csv", "-c",
		`SELECT coalesce(min(last_batch_id + 1), 0) AS least, coalesce(max(last_batch_id + 1), 0) AS most FROM sys.views;
		SELECT count(*) AS tickets, coalesce(sum(n), 0) AS total FROM tickets`).CombinedOutput()
	var least, total int
	if err == nil {
		_, err = fmt.Sscanf(strings.Join(strings.Fields(string(out)), " "), "least,most %d,%d tickets,total %d,%d", &least, &l.batches, &l.tickets, &total)
	}
	switch {
	case err != nil:
		l.t.Fatalf("reading the data folder: %v\n%s", err, out)
	case least != l.batches:
		l.t.Fatalf("one view has had %d batches, and another %d", least, l.batches)
	case l.batches < seenBatches:
		l.t.Fatalf("a client saw %d batches, and %d are stored", seenBatches, l.batches)
	case l.tickets < acknowledgedTickets || l.tickets > acknowledgedTickets+1 || total != l.tickets*(l.tickets+1)/2:
		l.t.Fatalf("tickets 1 to %d were acknowledged, and %d with a sum of %d are stored", acknowledgedTickets, l.tickets, total)
	}
}
