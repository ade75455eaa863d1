package analytic

import (
	"slices"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

const (
	// resultBytes ends a batch of wide results before it has vector.BatchRows.
	resultBytes = 1 << 20
	// rowWork and callWork are about the bytes that evaluation needs for a row, and for each call on it.
	rowWork, callWork = 32, 48
	// weighEvery is how many rows are added between looks at their size.
	weighEvery = 16
)

// Results are some rows with what the calls give for them.
type Results struct {
	Rows *vector.Batch
	// Tags are those that the rows were added with.
	Tags *vector.Vector
	// Values has a column for each call, and Carry the columns of Window.Carry.
	Values, Carry []*vector.Vector
	// Failures lists the rows on which a call failed.
	Failures vector.Failures
}

// Evaluator computes a window over runs of rows. A run is Start, Add for each row in order, and
// End. Results come in that order, some time later. One goroutine uses it at a time.
type Evaluator struct {
	window *Window
	reach  *Reach
	carry  []types.Type
	hold   func(bytes int) error
	emit   func(*Results) error

	rows  *vector.Batch
	tags  []int64
	runs  []run
	seeds *vector.Batch
	// open says that the last run has not ended.
	open bool
	// due is the size at which to compute next.
	least, due int
}

// NewEvaluator returns an evaluator that gathers at least so many bytes before it computes.
// It tells hold how much memory it needs, and stops if hold fails.
func (w *Window) NewEvaluator(least int, hold func(bytes int) error, emit func(*Results) error) *Evaluator {
	e := &Evaluator{window: w, reach: w.NewReach(), carry: types.Of(w.Carry()), hold: hold, emit: emit, least: least, due: least}
	e.clear()
	return e
}

func (e *Evaluator) clear() {
	e.rows, e.seeds = vector.NewBatch(e.window.Columns, 0), vector.NewBatch(e.carry, 0)
	e.tags, e.runs = nil, nil
}

// Start begins a run whose first context rows get no results. They are all the rows that the next
// row has Behind it. If the reach is Running and the partition starts earlier, they are one row
// more, and carry is the one-row carry of the first.
func (e *Evaluator) Start(context int, carry []*vector.Vector) {
	r := run{start: int32(e.rows.Len), end: int32(e.rows.Len), wanted: int32(e.rows.Len + context), seed: noSeed}
	if len(carry) > 0 {
		r.seed = int32(e.seeds.Len)
		appendRow(e.seeds, carry, 0)
	}
	e.runs, e.open = append(e.runs, r), true
}

func appendRow(to *vector.Batch, columns []*vector.Vector, row int) {
	for i, column := range to.Columns {
		column.AppendFrom(columns[i], row)
	}
	to.Len++
}

// Add takes the run's next row, with a number of the caller's own.
func (e *Evaluator) Add(columns []*vector.Vector, row int, tag int64) error {
	appendRow(e.rows, columns, row)
	e.tags = append(e.tags, tag)
	e.runs[len(e.runs)-1].end++
	if e.rows.Len%weighEvery != 0 {
		return nil
	}
	size := e.size()
	if size < e.due {
		return nil
	}
	if err := e.hold(size); err != nil {
		return err
	}
	if len(e.runs) == 1 && e.reach.ahead.rows == unbounded {
		e.due = size + e.least
		return nil
	}
	return e.Flush()
}

func (e *Evaluator) size() int {
	return e.rows.MemorySize() + e.seeds.MemorySize() + e.rows.Len*(rowWork+callWork*len(e.window.Calls))
}

// End ends a run. If it is cut short of the partition's end, the rows that have its last row
// Ahead of them get no results.
func (e *Evaluator) End(cut bool) {
	last := len(e.runs) - 1
	if e.runs[last].cut, e.open = cut, false; e.runs[last].start == e.runs[last].end {
		e.runs = e.runs[:last]
	}
}

// Flush emits every result that is known, and keeps only the rows that the others need.
func (e *Evaluator) Flush() error {
	if e.rows.Len == 0 {
		return nil
	}
	s, seeds, tags, held := newSheet(e.window, e.rows, e.runs), e.seeds.Columns, vector.OfInts(types.Int8, e.tags...), e.size()
	var values, carry []column
	for _, call := range e.window.Calls {
		value, carried := call.Func.evaluate(s, call, seeds[len(carry):][:len(call.Func.carry(call))])
		values, carry = append(values, value), append(carry, carried...)
	}
	e.clear()
	var ready []int32
	for i, r := range s.runs {
		end, open := r.end, e.open && i == len(s.runs)-1
		if r.cut || open {
			for end > r.start && e.reach.Ahead(s.place(end-1), s.place(r.end-1)) {
				end--
			}
		}
		for row := r.wanted; row < end; row++ {
			ready = append(ready, row)
		}
		if open {
			e.retain(s, tags.Ints, r, end, carry)
		}
	}
	for len(ready) > 0 {
		n, size := 0, 0
		for ; n < min(len(ready), vector.BatchRows) && size < resultBytes; n++ {
			size += s.widths[ready[n]]
		}
		if err := e.hold(held + size); err != nil {
			return err
		}
		results := &Results{Rows: s.rows.Gather(ready[:n]), Tags: tags.Gather(ready[:n])}
		results.Values, results.Carry = readAll(values, ready[:n], &results.Failures), readAll(carry, ready[:n], &results.Failures)
		if err := e.emit(results); err != nil {
			return err
		}
		ready = ready[n:]
	}
	// Waiting for twice what is kept bounds how often one row is computed.
	size := e.size()
	e.due = max(e.least, 2*size)
	return e.hold(size)
}

// retain starts the next sheet with what an open run needs to go on from the row next.
func (e *Evaluator) retain(s *sheet, tags []int64, r run, next int32, carry []column) {
	first := next
	for first > r.start && e.reach.Behind(s.place(next), s.place(first)) {
		first--
	}
	e.Start(int(max(next, r.wanted)-first), readAll(carry, []int32{first}, new(vector.Failures)))
	e.rows = s.rows.Gather(vector.Sequence(int(first), int(r.end)))
	e.tags, e.runs[0].end = slices.Clone(tags[first:r.end]), r.end-first
}

func readAll(columns []column, rows []int32, failures *vector.Failures) []*vector.Vector {
	values := make([]*vector.Vector, len(columns))
	for i, read := range columns {
		var failed []vector.RowError
		values[i], failed = read(rows)
		failures.Add(failed)
	}
	return values
}
