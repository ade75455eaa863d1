package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

// sparkOracle is what Spark emitted at each step of some small cases. Times are epoch seconds.
type sparkOracle struct {
	Delay string `json:"watermark_delay"`
	Cases map[string]struct {
		Query string
		Steps []struct {
			// Insert has rows of k, v and ts, and Emitted rows that start with the window's bounds.
			Insert  map[string][][3]any
			Emitted [][]any
		}
	}
}

func TestSparkOracle(t *testing.T) {
	var oracle sparkOracle
	decoder := json.NewDecoder(strings.NewReader(harness.Shared(t, "oracle/spark_event_time.json")))
	decoder.UseNumber()
	if err := decoder.Decode(&oracle); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"tumble", "hop", "chained"} {
		t.Run(name, func(t *testing.T) { replaySpark(t, &oracle, name, false) })
		t.Run(name+" with restarts", func(t *testing.T) { replaySpark(t, &oracle, name, true) })
	}
}

func replaySpark(t *testing.T, oracle *sparkOracle, name string, restart bool) {
	timestamp := func(value any) string {
		seconds, err := value.(json.Number).Int64()
		if err != nil {
			t.Fatal(err)
		}
		return time.Unix(seconds, 0).UTC().Format(time.DateTime)
	}
	server := harness.Start(t, engine.Options{})
	c := server.Connect()
	c.Exec("CREATE STREAM s (k text, v int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '" + oracle.Delay + "')")
	c.Exec("CREATE MATERIALIZED VIEW result AS " + oracle.Cases[name].Query)
	var want []string
	for i, step := range oracle.Cases[name].Steps {
		var values []string
		for _, row := range step.Insert["s"] {
			values = append(values, fmt.Sprintf("('%s', %s, '%s')", row[0], row[1], timestamp(row[2])))
		}
		c.Exec("INSERT INTO s VALUES " + strings.Join(values, ", "))
		if restart {
			server.Restart()
			c = server.Connect()
		}
		for _, row := range step.Emitted {
			line := timestamp(row[0]) + " | " + timestamp(row[1])
			for _, value := range row[2:] {
				line += fmt.Sprint(" | ", value)
			}
			want = append(want, line)
		}
		harness.SameRows(t, fmt.Sprintf("the view after step %d", i), c.Query("SELECT * FROM result"), want)
	}
	if len(want) == 0 {
		t.Fatal("the oracle emits nothing for this case")
	}
	c.CheckLaw("result")
}
