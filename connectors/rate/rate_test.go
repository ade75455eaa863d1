package rate

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/connectors/record/recordtest"
	"github.com/streamdb/streamdb/internal/clock"
	"github.com/streamdb/streamdb/sql/options"
	"github.com/streamdb/streamdb/sql/types"
)

var created = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func declare(t *testing.T, c clock.Clock, perSecond, maxRows string) connectors.Source {
	t.Helper()
	opts := options.NewReader([]options.Option{{Name: "rows_per_second", Value: perSecond}, {Name: "max_rows", Value: maxRows}})
	s, err := New(connectors.Environment{Clock: c},
		connectors.Definition{Columns: []types.Column{valueColumn, timeColumn}, Created: created.UnixMicro()}, opts)
	if err != nil || opts.Finish() != nil {
		t.Fatal(err, opts.Finish())
	}
	return s
}

func step(t *testing.T, cursor connectors.Cursor, until connectors.Mark) ([]string, []connectors.Entry) {
	t.Helper()
	extent, _ := cursor.Plan(until)
	reader, _ := extent.Open(t.Context(), nil)
	var result recordtest.Result
	for chunk, _ := reader.Next(); chunk != nil; chunk, _ = reader.Next() {
		result.Add(chunk.Decode())
	}
	if err := cursor.Apply(reader.Progress()); err != nil {
		t.Fatal(err)
	}
	return result.Rows, reader.Progress()
}

func TestRowsFallDueAndSurviveARestart(t *testing.T) {
	now := clock.NewManual(created.Add(700 * time.Millisecond))
	s := declare(t, now, "3", "5")
	cursor, early := s.NewCursor(), s.Readable()
	now.Advance(time.Hour)
	rows, stored := step(t, cursor, early)
	want := []string{"0|2024-01-01 00:00:00+00", "1|2024-01-01 00:00:00.333333+00", "2|2024-01-01 00:00:00.666666+00"}
	if !slices.Equal(rows, want) || !cursor.Reached(early) || cursor.Reached(s.Readable()) || cursor.Lag() != 2 {
		t.Fatalf("got %q with lag %d", rows, cursor.Lag())
	}

	s = declare(t, now, "3", "5")
	cursor = s.NewCursor()
	if err := cursor.Apply(stored); err != nil {
		t.Fatal(err)
	}
	rows, _ = step(t, cursor, s.Readable())
	if extent, _ := cursor.Plan(s.Readable()); extent != nil || !slices.Equal(rows, []string{"3|2024-01-01 00:00:01+00", "4|2024-01-01 00:00:01.333333+00"}) {
		t.Errorf("got %q, then %v", rows, extent)
	}
}

func TestARowIsDueJustWhenItsTimeHasCome(t *testing.T) {
	for _, perSecond := range []int64{1, 3, 7, 1000, 999_999, 1_000_001, maxRowsPerSecond} {
		s := &source{created: created.UnixMicro(), perSecond: perSecond, maxRows: math.MaxInt64}
		for _, elapsed := range []time.Duration{0, time.Microsecond, 333333 * time.Microsecond, time.Second, 20 * 365 * 24 * time.Hour} {
			now := created.Add(elapsed)
			if due := s.dueAt(now); s.timeOf(due-1) > now.UnixMicro() || s.timeOf(due) <= now.UnixMicro() {
				t.Errorf("%d a second: %d rows are due after %v", perSecond, due, elapsed)
			}
		}
		if due := s.dueAt(created.Add(-time.Second)); due != 0 {
			t.Errorf("%d rows are due before the start", due)
		}
	}
}

func TestExtentsAreBounded(t *testing.T) {
	s := declare(t, clock.NewManual(created.Add(time.Hour)), "1000000", "5000000")
	if extent, _ := s.NewCursor().Plan(s.Readable()); extent.ID() != "0-1048576" || !extent.LeavesBacklog() {
		t.Errorf("got %s", extent.ID())
	}
}

// steppedClock jumps to each timer when the test fires it.
type steppedClock struct {
	now   time.Time
	delay time.Duration
	timer func()
}

func (c *steppedClock) Now() time.Time { return c.now }

func (c *steppedClock) AfterFunc(d time.Duration, f func()) func() {
	c.delay, c.timer = d, f
	return func() { c.timer = nil }
}

func TestWatchNotifiesAsRowsFallDue(t *testing.T) {
	for _, c := range []struct {
		perSecond, maxRows string
		want               []int64
	}{{"2", "3", []int64{0, 500, 1000}}, {"1000", "250", []int64{0, 100, 200, 300}}} {
		now := &steppedClock{now: created}
		var got []int64
		declare(t, now, c.perSecond, c.maxRows).Watch(func() { got = append(got, now.now.Sub(created).Milliseconds()) })
		for fire := now.timer; fire != nil && len(got) < 10; fire = now.timer {
			now.now, now.timer = now.now.Add(now.delay), nil
			fire()
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s a second: notices at %v ms", c.perSecond, got)
		}
	}
	now := &steppedClock{now: created}
	declare(t, now, "1", "9").Watch(func() {})()
	if now.timer != nil {
		t.Error("a timer outlives stop")
	}
}

func TestOtherColumnsAreRefused(t *testing.T) {
	for _, column := range []types.Column{{Name: "k", Type: types.Int8}, {Name: "ts", Type: types.Timestamp}} {
		_, err := New(connectors.Environment{}, connectors.Definition{Columns: []types.Column{column}}, options.NewReader(nil))
		if err == nil || !strings.Contains(err.Error(), `"`+column.Name+`"`) {
			t.Errorf("%v: got %v", column, err)
		}
	}
}
