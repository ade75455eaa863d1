package file

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/connectors/record/recordtest"
	"github.com/streamdb/streamdb/internal/clock"
	"github.com/streamdb/streamdb/sql/options"
	"github.com/streamdb/streamdb/sql/types"
)

var (
	col = recordtest.Column
	// placed makes rows such as "in/a.csv|2|text".
	placed = []types.Column{col("_file", types.Text), col("_line", types.Int8), col("v", types.Text)}
)

// fixture plays the engine: it has one stream, one cursor and the cursor's stored entries.
type fixture struct {
	testing.TB
	dir     string
	clock   *clock.Manual
	columns []types.Column
	options []string
	limits  limits

	source *source
	cursor connectors.Cursor
	stored map[string][]byte
}

// newFixture takes options as names and values in turn.
func newFixture(t testing.TB, columns []types.Column, opts ...string) *fixture {
	f := &fixture{
		TB: t, dir: t.TempDir(), clock: clock.NewManual(time.Now().Add(time.Hour).Truncate(time.Second)),
		columns: columns, options: opts, limits: defaultLimits, stored: map[string][]byte{},
	}
	f.restart()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) declare() (connectors.Source, error) {
	root, err := os.OpenRoot(f.dir)
	f.must(err)
	f.Cleanup(func() { root.Close() })
	var list []options.Option
	for pair := range slices.Chunk(f.options, 2) {
		list = append(list, options.Option{Name: pair[0], Value: pair[1]})
	}
	opts := options.NewReader(list)
	s, err := New(connectors.Environment{Files: root, Clock: f.clock}, connectors.Definition{Columns: f.columns}, opts)
	if err != nil {
		return nil, err
	}
	return s, opts.Finish()
}

func (f *fixture) restart() {
	s, err := f.declare()
	f.must(err)
	f.source = s.(*source)
	f.source.limits, f.cursor = f.limits, s.NewCursor()
	var entries []connectors.Entry
	for _, key := range slices.Sorted(maps.Keys(f.stored)) {
		entries = append(entries, connectors.Entry{Key: key, Value: f.stored[key]})
	}
	f.must(f.cursor.Apply(entries))
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

// write and add leave a file that has settled, since the clock is an hour ahead.
func (f *fixture) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f *fixture) add(name, text string) {
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	f.must(err)
	_, err = file.WriteString(text)
	f.must(err)
	f.must(file.Close())
}

// touch makes a file look as if it had been written just now.
func (f *fixture) touch(name string) { f.must(os.Chtimes(f.path(name), time.Time{}, f.clock.Now())) }

// scan does what the watcher would, and does not wait.
func (f *fixture) scan() connectors.Mark {
	f.must(f.source.scanner.list(f.Context(), nil))
	f.source.scanner.advance()
	return f.source.Readable()
}

func (f *fixture) plan(until connectors.Mark) connectors.Extent {
	extent, err := f.cursor.Plan(until)
	f.must(err)
	if reached := f.cursor.Reached(until); reached != (extent == nil) {
		f.Fatalf("Reached is %t, and the plan is %v", reached, extent)
	}
	return extent
}

func (f *fixture) read(extent connectors.Extent, into *recordtest.Result) ([]connectors.Entry, error) {
	reader, err := extent.Open(f.Context(), nil)
	f.must(err)
	defer reader.Close()
	for {
		chunk, err := reader.Next()
		if chunk == nil {
			return reader.Progress(), err
		}
		into.Add(chunk.Decode())
		chunk.Release()
	}
}

// step reads an extent and commits its progress.
func (f *fixture) step(extent connectors.Extent, into *recordtest.Result) error {
	entries, err := f.read(extent, into)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if f.stored[entry.Key] = entry.Value; entry.Value == nil {
			delete(f.stored, entry.Key)
		}
	}
	return f.cursor.Apply(entries)
}

func (f *fixture) drain(until connectors.Mark) (result recordtest.Result, err error) {
	for extent := f.plan(until); extent != nil && err == nil; extent = f.plan(until) {
		err = f.step(extent, &result)
	}
	return result, err
}

// expect reads all that is readable, and compares the rows and then the rejected rows with want.
func (f *fixture) expect(want ...string) {
	f.Helper()
	f.expectUntil(f.scan(), want...)
}

func (f *fixture) expectUntil(until connectors.Mark, want ...string) {
	f.Helper()
	result, err := f.drain(until)
	f.must(err)
	if got := slices.Concat(result.Rows, result.Causes()); !slices.Equal(got, want) {
		f.Fatalf("got  %q\nwant %q", got, want)
	}
}

func (f *fixture) expectError(want string) {
	f.Helper()
	if _, err := f.drain(f.scan()); err == nil || err.Error() != want {
		f.Fatalf("got  %v\nwant %s", err, want)
	}
}
