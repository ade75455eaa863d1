// Package rate is a source that counts. Row n has the value n, and falls due n/rows_per_second
// seconds after the stream was declared, so every reader sees the same rows, also after a restart.
package rate

import (
	"context"
	"math"
	"math/bits"
	"sync"
	"time"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/internal/clock"
	"github.com/streamdb/streamdb/sql/options"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

const (
	microsPerSecond  = 1_000_000
	maxRowsPerSecond = 1_000_000_000
	// notifyGap is the least time between two notices, so that a high rate makes no tiny batches.
	notifyGap = 100 * time.Millisecond
)

var (
	timeColumn  = types.Column{Name: "ts", Type: types.TimestampTZ}
	valueColumn = types.Column{Name: "value", Type: types.Int8}
)

type source struct {
	clock     clock.Clock
	columns   []types.Column
	created   int64
	perSecond int64
	maxRows   int64
}

// mark is a count of rows.
type mark int64

// New returns the source that def and opts describe.
func New(env connectors.Environment, def connectors.Definition, opts *options.Reader) (connectors.Source, error) {
	s := &source{
		clock:     env.Clock,
		columns:   def.Columns,
		created:   def.Created,
		perSecond: opts.Int("rows_per_second", 1, 1, maxRowsPerSecond),
		maxRows:   opts.Int("max_rows", math.MaxInt64, 0, math.MaxInt64),
	}
	for _, column := range def.Columns {
		if column != timeColumn && column != valueColumn {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition,
				"the rate connector cannot fill column %q of type %s", column.Name, column.Type).
				WithHint("It fills ts timestamptz and value bigint. Make other columns with GENERATED ALWAYS AS (...) STORED.")
		}
	}
	return s, nil
}

func (s *source) Check() error { return nil }

func (s *source) Mark(context.Context) (connectors.Mark, error) { return s.Readable(), nil }

func (s *source) Readable() connectors.Mark { return mark(s.dueAt(s.clock.Now())) }

func (s *source) Remarks() []*sqlerr.Error { return nil }

func (s *source) NewCursor() connectors.Cursor { return &cursor{source: s} }

// timeOf returns when a row falls due, in microseconds since 1970, rounded down.
func (s *source) timeOf(row int64) int64 {
	return s.created + row/s.perSecond*microsPerSecond + row%s.perSecond*microsPerSecond/s.perSecond
}

// dueAt counts the rows whose time is not after now.
func (s *source) dueAt(now time.Time) int64 {
	elapsed := now.UnixMicro() - s.created
	if elapsed < 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(elapsed)+1, uint64(s.perSecond))
	if high >= microsPerSecond/4 {
		return s.maxRows
	}
	rows, rest := bits.Div64(high, low, microsPerSecond)
	return min(int64(rows+min(rest, 1)), s.maxRows)
}

func (s *source) Watch(notify func()) func() {
	t := &ticker{source: s, notify: notify}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel = s.clock.AfterFunc(0, t.tick)
	return t.stop
}

// ticker notifies as rows fall due, and ends with the last row.
type ticker struct {
	source *source
	notify func()

	mu      sync.Mutex
	cancel  func()
	stopped bool
}

func (t *ticker) tick() {
	if t.rearm() {
		t.notify()
	}
}

func (t *ticker) rearm() (running bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, now := t.source, t.source.clock.Now()
	if due := s.dueAt(now); !t.stopped && due < s.maxRows {
		t.cancel = s.clock.AfterFunc(max(time.UnixMicro(s.timeOf(due)).Sub(now), notifyGap), t.tick)
	}
	return !t.stopped
}

func (t *ticker) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.cancel()
}
