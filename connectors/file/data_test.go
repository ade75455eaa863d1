package file

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/connectors/record/recordtest"
	"github.com/streamdb/streamdb/sql/types"
)

// readShared returns a real file's bytes, and its rows as they are read in several extents.
func readShared(t *testing.T, name string, columns []types.Column, opts ...string) ([]byte, []string) {
	const dir = "../../../shared/data"
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Skip(err)
	}
	f := newFixture(t, columns, append(opts, "path", name)...)
	f.dir, f.limits.extent = dir, 200_000
	f.clock.Advance(365 * 24 * time.Hour)
	f.restart()
	result, err := f.drain(f.scan())
	if err != nil || len(result.Rejected) > 0 {
		t.Fatal(err, result.Causes())
	}
	return data, result.Rows
}

func TestRealCSV(t *testing.T) {
	for _, c := range []struct {
		name, null string
		columns    []types.Column
		fields     []int
	}{
		{"nyc_flights_2013_01.csv", "", []types.Column{col("origin", types.Text), col("dep_delay", types.Int4), col("sched_dep", types.Timestamp), col("distance", types.Int2)}, []int{12, 6, 0, 15}},
		{"fish_passage_battle_creek.csv", "NA", []types.Column{col("date", types.Date), col("time", types.Time), col("count", types.Int8), col("run", types.Text)}, []int{0, 1, 2, 3}},
	} {
		data, rows := readShared(t, c.name, c.columns, "null", c.null)
		records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
		if err != nil || len(rows) != len(records)-1 {
			t.Fatalf("%s: %d rows, %d records, %v", c.name, len(rows), len(records), err)
		}
		for i, record := range records[1:] {
			var want []string
			for _, field := range c.fields {
				if record[field] == c.null {
					record[field] = recordtest.Null
				}
				want = append(want, record[field])
			}
			if rows[i] != strings.Join(want, "|") {
				t.Fatalf("%s: got %s, want %q", c.name, rows[i], want)
			}
		}
	}
}

func TestRealJSON(t *testing.T) {
	data, rows := readShared(t, "usgs_earthquakes_2018_week.jsonl",
		[]types.Column{col("id", types.Text), col("geometry", types.Text), col("properties", types.JSONB)})
	lines := bytes.Split(bytes.TrimSpace(data), []byte{'\n'})
	if len(rows) != len(lines) {
		t.Fatalf("%d rows of %d", len(rows), len(lines))
	}
	for i, line := range lines {
		var want, got struct {
			ID         string
			Geometry   json.RawMessage
			Properties map[string]any
		}
		values := strings.SplitN(rows[i], "|", 3)
		got.ID, got.Geometry = values[0], json.RawMessage(values[1])
		if json.Unmarshal(line, &want) != nil || json.Unmarshal([]byte(values[2]), &got.Properties) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("line %d: got %s", i+1, rows[i])
		}
	}
}
