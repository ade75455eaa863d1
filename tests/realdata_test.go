package tests

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/tests/harness"
)

const (
	flightsFile   = "data/nyc_flights_2013_01.csv"
	flightColumns = `sched_dep timestamp, actual_dep timestamp, year int, month int, day int, dep_time int, dep_delay int,
		arr_time int, arr_delay int, carrier text, tailnum text, flight int, origin text, dest text, air_time int, distance int`
	flightsByHour = `SELECT window_start, origin, count(*) AS n, avg(dep_delay) AS delay
		FROM TUMBLE(flights, sched_dep, INTERVAL '1 hour') GROUP BY window_start, origin`
	flightsByHourInPostgres = `SELECT date_trunc('hour', sched_dep), origin, count(*), avg(dep_delay)
		FROM flights WHERE sched_dep IS NOT NULL GROUP BY 1, 2`
	// cancelledFlights have no event time.
	cancelledFlights = 521
)

// psql runs statements in the real client, and returns the rows that it prints and its warnings.
func psql(t *testing.T, url string, statements ...string) (rows []string, warnings string) {
	t.Helper()
	args := []string{"-XAtq", "-F", " | ", "-P", "null=" + harness.Null, "-v", "ON_ERROR_STOP=1", "-d", url}
	for _, statement := range statements {
		args = append(args, "-c", statement)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), pgtest.Require(t, "psql"), args...)
	cmd.Env, cmd.Stderr = []string{"LC_ALL=C", "PGCLIENTENCODING=UTF8"}, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("psql %q: %v\n%s", statements, err, &stderr)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), stderr.String()
}

// sameInPsql compares what psql prints from streamdb with PostgreSQL's answer, which is not empty.
func sameInPsql(t *testing.T, url, query string, postgres *harness.Conn, postgresQuery string) {
	t.Helper()
	got, _ := psql(t, url, query)
	want := postgres.Query(postgresQuery)
	if len(want) == 0 {
		t.Fatalf("PostgreSQL has no rows for %s", postgresQuery)
	}
	harness.SameRows(t, query, got, want)
}

// serveFile starts the real binary with one input file.
func serveFile(t *testing.T, name, data string) (url string) {
	root := t.TempDir()
	harness.WriteFile(t, filepath.Join(root, name), data)
	return harness.Serve(t, t.TempDir(), root).URL
}

func flightsInPostgres(t *testing.T, data string) *harness.Conn {
	postgres := harness.Connect(t, pgtest.Start(t))
	postgres.Exec("CREATE TABLE flights (" + flightColumns + ", line int GENERATED ALWAYS AS IDENTITY (START WITH 2))")
	header, _, _ := strings.Cut(data, "\n")
	postgres.Copy("COPY flights ("+header+") FROM STDIN (FORMAT csv, HEADER)", data)
	return postgres
}

func TestFlightsFromPsql(t *testing.T) {
	t.Parallel()
	data := harness.Shared(t, flightsFile)
	postgres, url := flightsInPostgres(t, data), serveFile(t, "flights.csv", data)
	_, warnings := psql(t, url,
		"CREATE STREAM flights ("+flightColumns+`, WATERMARK FOR sched_dep AS sched_dep - INTERVAL '10 minutes')
			WITH (connector = 'file', path = 'flights.csv', settle_time = '0')`,
		"CREATE MATERIALIZED VIEW hourly AS "+flightsByHour)
	if !strings.Contains(warnings, fmt.Sprintf("%d rows were rejected", cancelledFlights)) {
		t.Errorf("psql shows no warning of the rejected rows: %q", warnings)
	}
	sameInPsql(t, url, "SELECT * FROM hourly", postgres, flightsByHourInPostgres)
	sameInPsql(t, url, flightsByHour, postgres, flightsByHourInPostgres)
	sameInPsql(t, url, "SELECT position FROM sys.rejected_rows WHERE view_name = 'hourly' AND reason LIKE '%sched_dep%NULL%'",
		postgres, "SELECT 'flights.csv:' || line FROM flights WHERE sched_dep IS NULL")
	// The file is far more out of order than the watermark allows, but it is one batch.
	counts, _ := psql(t, url, "SELECT late_rows, rejected_rows FROM sys.views")
	harness.SameRows(t, "late and rejected rows", counts, []string{fmt.Sprintf("0 | %d", cancelledFlights)})
}

func TestEarthquakesFromPsql(t *testing.T) {
	t.Parallel()
	const columns = `id text, properties jsonb, geometry jsonb,
		at timestamptz GENERATED ALWAYS AS (to_timestamp((properties->>'time')::bigint / 1000.0)) STORED,
		net text GENERATED ALWAYS AS (properties->>'net') STORED,
		mag numeric GENERATED ALWAYS AS ((properties->>'mag')::numeric) STORED,
		felt int GENERATED ALWAYS AS ((properties->>'felt')::int) STORED,
		depth double precision GENERATED ALWAYS AS ((geometry->'coordinates'->>2)::double precision) STORED`
	const measures = "net, count(*) AS n, avg(mag) AS mag, sum(felt) AS felt, max(depth) AS deepest, min(at) AS first"
	data := harness.Shared(t, "data/usgs_earthquakes_2018_week.jsonl")

	postgres := harness.Connect(t, pgtest.Start(t))
	postgres.Exec("CREATE TABLE lines (doc jsonb); CREATE TABLE quakes (" + columns + ")")
	postgres.Copy("COPY lines FROM STDIN", strings.ReplaceAll(data, `\`, `\\`))
	postgres.Exec("INSERT INTO quakes SELECT doc->>'id', doc->'properties', doc->'geometry' FROM lines")

	url := serveFile(t, "quakes.jsonl", data)
	_, warnings := psql(t, url,
		"CREATE STREAM quakes ("+columns+`, WATERMARK FOR at AS at - INTERVAL '1 minute')
			WITH (connector = 'file', path = 'quakes.jsonl', settle_time = '0')`,
		"CREATE MATERIALIZED VIEW hourly AS SELECT window_start, "+measures+" FROM TUMBLE(quakes, at, INTERVAL '1 hour') GROUP BY window_start, net")
	if warnings != "" {
		t.Errorf("a clean file gave warnings: %s", warnings)
	}
	sameInPsql(t, url, "SELECT * FROM quakes", postgres, "SELECT * FROM quakes")
	sameInPsql(t, url, "SELECT * FROM hourly", postgres, "SELECT date_trunc('hour', at), "+measures+" FROM quakes GROUP BY 1, 2")
}

// flightsByDay splits the file by the day on which each flight left, or was cancelled. A flight that
// is delayed past midnight so arrives a batch after the others of its window.
func flightsByDay(t *testing.T, postgres *harness.Conn) (files []string) {
	postgres.Exec(`ALTER TABLE flights ADD batch int;
		UPDATE flights SET batch = coalesce(actual_dep::date, make_date(year, month, day)) - '2013-01-01'`)
	for batch := range postgres.Int("SELECT max(batch) + 1 FROM flights") {
		file, err := postgres.CopyOut(fmt.Sprintf("COPY (SELECT * FROM flights WHERE batch = %d ORDER BY line) TO STDOUT (FORMAT csv, HEADER)", batch))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

// flightChanges derives the whole changelog from the rows: a window's group is inserted by its
// first batch, updated by each later one, and evicted by the first whose watermark reaches its end.
const flightChanges = `
	WITH marks AS (
		SELECT batch, max(max(sched_dep)) OVER (ORDER BY batch) - INTERVAL '1 day' AS watermark FROM flights GROUP BY batch
	), inputs AS (
		SELECT batch, date_trunc('hour', sched_dep) AS hour, origin, count(*) AS n, sum(dep_delay) AS delay
		FROM flights WHERE sched_dep IS NOT NULL GROUP BY 1, 2, 3
	)
	SELECT batch, CASE WHEN row_number() OVER w = 1 THEN 'insert' ELSE 'update' END, 'input', hour, origin,
		sum(n) OVER w, sum(delay) OVER w, nullif(sum(n) OVER w - n, 0)
	FROM inputs WINDOW w AS (PARTITION BY hour, origin ORDER BY batch)
	UNION ALL
	SELECT (SELECT min(batch) FROM marks WHERE watermark >= hour + INTERVAL '1 hour'), 'delete', 'eviction', hour, origin, NULL, NULL, sum(n)
	FROM inputs WHERE hour + INTERVAL '1 hour' <= (SELECT max(watermark) FROM marks) GROUP BY hour, origin`

func TestFlightsADayAtATime(t *testing.T) {
	t.Parallel()
	postgres := flightsInPostgres(t, harness.Shared(t, flightsFile))
	server := harness.Start(t, engine.Options{})
	c := server.Connect()
	c.Exec("CREATE STREAM flights (" + flightColumns + `, WATERMARK FOR sched_dep AS sched_dep - INTERVAL '1 day')
		WITH (connector = 'file', path = 'days/*.csv', settle_time = '0')`)
	c.Exec("CREATE MATERIALIZED VIEW hourly AS " + flightsByHour)
	c.Exec("CREATE MATERIALIZED VIEW peaks AS SELECT origin, max(n) AS most, min(delay) AS least FROM hourly GROUP BY origin")
	for day, file := range flightsByDay(t, postgres) {
		server.WriteFile(fmt.Sprintf("days/%02d.csv", day), file)
		c.Exec("FLUSH")
	}
	harness.SameRows(t, "hourly", c.Query("SELECT * FROM hourly"), postgres.Query(flightsByHourInPostgres))
	harness.SameRows(t, "peaks", c.Query("SELECT * FROM peaks"),
		postgres.Query("SELECT origin, max(count), min(avg) FROM ("+flightsByHourInPostgres+") AS hourly GROUP BY origin"))
	harness.SameRows(t, "late and rejected rows", c.Query("SELECT late_rows, rejected_rows FROM sys.views WHERE view_name = 'hourly'"),
		[]string{fmt.Sprintf("0 | %d", cancelledFlights)})
	harness.SameRows(t, "the changes",
		c.Query("SELECT batch_id, change_type, cause, window_start, origin, n, delay_sum, old_n FROM state_changes('hourly')"),
		postgres.Query(flightChanges))
	harness.SameRows(t, "the kinds of change", c.Query("SELECT change_type, cause FROM state_changes('hourly') GROUP BY 1, 2"),
		[]string{"insert | input", "update | input", "delete | eviction"})

	c.Exec("ALTER STREAM flights ADVANCE WATERMARK TO '2013-02-02'")
	harness.SameRows(t, "the state once every window has closed", c.Query("SELECT * FROM state_store('hourly')"), nil)
	harness.SameRows(t, "the evictions",
		c.Query("SELECT window_start, origin, old_n, old_delay_sum::numeric / old_delay_count FROM state_changes('hourly') WHERE cause = 'eviction'"),
		postgres.Query(flightsByHourInPostgres))
	harness.SameRows(t, "hourly, once every window has closed", c.Query("SELECT * FROM hourly"), postgres.Query(flightsByHourInPostgres))
	c.CheckLaw("hourly")
	c.CheckLaw("peaks")
}
