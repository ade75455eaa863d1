package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

// The checker must accept a real history, and refuse it once any one thing in it is wrong.
func TestLawCheckerNoticesFaults(t *testing.T) {
	c := harness.Start(t, engine.Options{}).Connect()
	c.Exec("CREATE STREAM s (v int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second')")
	c.Exec("CREATE MATERIALIZED VIEW w AS SELECT window_end, sum(v) FROM TUMBLE(s, ts, INTERVAL '1 hour') GROUP BY window_end")
	for _, row := range []string{"1, '2020-01-01 00:10'", "2, '2020-01-01 00:20'", "4, '2020-01-01 01:30'"} {
		c.Exec("INSERT INTO s VALUES (" + row + ")")
	}
	c.CheckLaw("w")

	first := func(h *harness.History, changeType string) int {
		return slices.IndexFunc(h.Changes, func(change harness.Change) bool { return change.Type == changeType })
	}
	faults := []struct {
		name, report string
		introduce    func(h *harness.History)
	}{
		{"lost update", "not what the changes give", func(h *harness.History) {
			h.Changes = slices.Delete(h.Changes, first(h, "update"), first(h, "update")+1)
		}},
		{"lost eviction", "not what the changes give", func(h *harness.History) {
			h.Changes = slices.Delete(h.Changes, first(h, "delete"), first(h, "delete")+1)
		}},
		{"repeated change", "one net change", func(h *harness.History) {
			again := h.Changes[first(h, "update")]
			again.Seq++
			h.Changes = slices.Insert(h.Changes, first(h, "update")+1, again)
		}},
		{"repeated seq", "seq", func(h *harness.History) { h.Changes[3].Seq = h.Changes[2].Seq }},
		{"wrong value", "not what the changes give", func(h *harness.History) { h.Changes[first(h, "update")].Value = "9" }},
		{"wrong old value", "old values", func(h *harness.History) { h.Changes[first(h, "update")].Old = "9" }},
		{"insert with old values", "old values", func(h *harness.History) { h.Changes[first(h, "insert")].Old = "9" }},
		{"delete with values", "has values", func(h *harness.History) { h.Changes[first(h, "delete")].Value = "9" }},
		{"update as insert", "type is wrong", func(h *harness.History) { h.Changes[first(h, "update")].Type = "insert" }},
		{"change from the future", "outside", func(h *harness.History) { h.Changes = append(h.Changes, harness.Change{Batch: 99}) }},
		{"present shown as past", "not what the changes give", func(h *harness.History) { h.States[0] = h.Latest }},
		{"key twice", "not what the changes give", func(h *harness.History) { h.States[1] = slices.Repeat(h.States[1], 2) }},
		{"stale latest state", "latest", func(h *harness.History) { h.Latest = h.States[0] }},
		{"wrong row count", "state_metadata", func(h *harness.History) { h.NumRows++ }},
	}
	for _, fault := range faults {
		h := c.Histories("w")[0]
		fault.introduce(h)
		if err := h.Check(); err == nil || !strings.Contains(err.Error(), fault.report) {
			t.Errorf("%s: the checker says %v, want %q", fault.name, err, fault.report)
		}
	}
}
