package differential

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/tests/harness"
)

const (
	defaultQueries = 800
	// maxShrunk is how many failures are shrunk. Later ones only give their seeds.
	maxShrunk = 6
)

func setting(t *testing.T, variable string, otherwise int) int {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		t.Fatalf("%s is %q, which is not a positive number", variable, text)
	}
	return n
}

func connectPostgres(t *testing.T, url string) *harness.Conn {
	conn := harness.Connect(t, url)
	conn.Exec("SET jit = off; SET geqo_effort = 1; SET statement_timeout = '10s'; SET client_min_messages = error")
	return conn
}

func TestAgainstPostgreSQL(t *testing.T) {
	queries, first := setting(t, "STREAMDB_TEST_QUERIES", defaultQueries), setting(t, "STREAMDB_TEST_FIRST_SEED", 1)
	url := pgtest.Start(t)
	var mutex sync.Mutex
	total, failures := counts{}, 0
	t.Run("seed", func(t *testing.T) {
		for done := 0; done < queries; done += queriesPerSeed {
			seed, count := uint64(first+done/queriesPerSeed), min(queriesPerSeed, queries-done)
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				postgres := connectPostgres(t, url)
				p := play(t, postgres, generate(seed, count))
				p.close(t)
				p.countQueries()
				mutex.Lock()
				for name, n := range p.counts {
					total[name] += n
				}
				earlier := failures
				failures += len(p.failures)
				mutex.Unlock()
				for i, f := range p.failures {
					script := ""
					if earlier+i < maxShrunk {
						f = shrink(t, postgres, generate(seed, count), f)
						script = fmt.Sprintf("\n\n# With --memory %dMB.\n%s", p.memory>>20, f.script)
					}
					t.Errorf("STREAMDB_TEST_FIRST_SEED=%d STREAMDB_TEST_QUERIES=%d: %s, step %d: %s\n%s%s", seed, count, f.subject, f.step, f.class, f.detail, script)
				}
			})
		}
	})
	t.Logf("%d failures%s", failures, total)
	if t.Failed() || total[generated] < defaultQueries {
		return
	}
	if total[completed] < total[generated]*9/10 || total[withRows] < total[generated]*2/3 {
		t.Error("too many queries were skipped, or never had a row")
	}
	for _, feature := range features {
		if total[featureName(feature)] == 0 {
			t.Errorf("no query %s was compared", featureName(feature))
		}
	}
}

// TestFindsAndShrinks plants a documented difference and two refusals in a generated scenario.
func TestFindsAndShrinks(t *testing.T) {
	postgres := connectPostgres(t, pgtest.Start(t))
	for _, planted := range []struct{ query, class string }{
		{"SELECT sum(x) AS c1 FROM unnest('{1e16,1,1,-1e16}'::float8[]) x", "one-shot: wrong answer"},
		{"SELECT count(*) AS c1 FROM t1 TABLESAMPLE SYSTEM (100)", "one-shot: error 0A000 from streamdb"},
		{"SELECT count(*) AS c1 FROM t1 WHERE now() IS NULL", "CREATE: error 0A000 from streamdb"},
	} {
		sc := generate(1, 0)
		query := sql(planted.query, optional(" LIMIT 77")).returning([]kind{kindFloat})
		sc.subjects = []*subject{{name: "v1", sql: query, form: materializedView, partitions: 1, created: 3}}
		p := play(t, postgres, sc)
		p.close(t)
		if len(p.failures) != 1 || p.failures[0].class != planted.class {
			t.Fatalf("%s: want %s, got %v", planted.query, planted.class, p.failures)
		}
		script := shrink(t, postgres, sc, p.failures[0]).script
		if !strings.Contains(script, planted.query) || strings.Contains(script, "LIMIT 77") || strings.Contains(script, "INSERT") {
			t.Errorf("want the query alone, got\n%s", script)
		}
	}
}
