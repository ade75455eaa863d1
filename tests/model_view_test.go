package tests

import (
	"fmt"
	"slices"
	"strings"
)

// modelBatch is what a relation has become. Rows are only ever added to PostgreSQL's table, so a
// query that is bounded by their ids stands for the same rows for good.
type modelBatch struct {
	// rows is a query for PostgreSQL.
	rows      string
	lastID    int
	watermark int64
	// advances is set for the stream's ADVANCE WATERMARK.
	advances bool
}

// modelView follows the rules of event time for one view, and leaves its results to PostgreSQL.
// The stream is one too, with no query.
type modelView struct {
	name     string
	query    *modelQuery
	columns  []modelColumn
	parent   *modelView
	children []*modelView

	input, output modelBatch
	// judged has a WHEN clause for each batch, which gives the watermark before it.
	judged  []string
	paused  bool
	backlog []modelBatch
}

// offer gives the view a batch. A paused view later takes all that it has missed as one batch,
// except that the rows after an ADVANCE WATERMARK start another.
func (v *modelView) offer(batch modelBatch) {
	if !v.paused {
		v.take(batch)
		return
	}
	if last := len(v.backlog) - 1; last >= 0 && !v.backlog[last].advances {
		batch.watermark, v.backlog = max(batch.watermark, v.backlog[last].watermark), v.backlog[:last]
	}
	v.backlog = append(v.backlog, batch)
}

func (v *modelView) resume() {
	for _, batch := range v.backlog {
		v.take(batch)
	}
	v.paused, v.backlog = false, nil
}

func (v *modelView) take(batch modelBatch) {
	v.judged = append(v.judged, fmt.Sprintf("WHEN %s <= %d THEN '%s'::timestamp", idColumn, batch.lastID, timeLiteral(v.input.watermark)))
	batch.watermark, batch.advances = max(batch.watermark, v.input.watermark), false
	v.input, v.output = batch, batch
	if window := v.query.window; window != nil {
		batch.rows = fmt.Sprintf("SELECT * FROM (%s) AS windows WHERE NOT %s", window.inPostgres(batch.rows), v.isLate())
		v.output.watermark = window.firstOpenTime(batch.watermark)
	}
	if v.query.onClose {
		batch.rows += fmt.Sprintf(" AND window_end <= '%s'", timeLiteral(batch.watermark))
	}
	v.output.rows = v.query.over("(" + batch.rows + ") AS input")
	for _, child := range v.children {
		child.offer(v.output)
	}
}

// windowsEventTime reports whether the view cuts the stream's own event time into windows.
// Only then can a row be late: no window finds the output of another late.
func (v *modelView) windowsEventTime() bool {
	return v.query.window != nil && v.query.window.column.has(watermarked) &&
		slices.ContainsFunc(v.parent.columns, func(c modelColumn) bool { return c.name == idColumn })
}

// isLate is the condition that a row is late for one of its windows.
func (v *modelView) isLate() string {
	if !v.windowsEventTime() {
		return "false"
	}
	return "window_end <= CASE " + strings.Join(v.judged, " ") + " END"
}

// status returns a query for the view's late_rows, rejected_rows and watermark, if it windowsEventTime.
func (v *modelView) status() string {
	return fmt.Sprintf(`SELECT (SELECT count(DISTINCT %s) FROM (%s) AS windows WHERE %s),
		(SELECT count(*) FROM (%s) AS input WHERE %s IS NULL), '%s'::timestamptz`,
		idColumn, v.query.window.inPostgres(v.input.rows), v.isLate(), v.input.rows, timeColumn, timeLiteral(v.input.watermark))
}

func (v *modelView) depth() int {
	if v.parent == nil {
		return 0
	}
	return 1 + v.parent.depth()
}
