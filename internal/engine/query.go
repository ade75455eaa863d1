package engine

import (
	"errors"
	"fmt"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/feed"
	"github.com/streamdb/streamdb/internal/inspect"
	"github.com/streamdb/streamdb/internal/pipeline"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

func (c *call) prepareSelect(statement *pg.SelectStmt) (*prepared, error) {
	plan, err := planner.Query(c.env, relations{c.engine}, statement)
	if err != nil {
		return nil, err
	}
	columns := plan.Root.Columns()
	return &prepared{returnsRows: true, columns: columns, run: func() (string, error) {
		if err := c.client.Columns(columns); err != nil {
			return "", err
		}
		rows, err := c.query(plan, c.client.Rows)
		return fmt.Sprint("SELECT ", rows), err
	}}, nil
}

// query is one run of a one-shot plan. Its operators' state lives in a transaction that is never committed.
type query struct {
	*call
	snapshot *checkpoint.Snapshot
	writes   *writeSet
	scratch  *checkpoint.Txn
	lastID   checkpoint.ID
	graph    *operators.Graph
	dropped  operators.Dropped
}

// query runs a plan, gives its rows to emit, and returns how many there were.
func (c *call) query(plan *planner.Plan, emit func(*vector.Batch) error) (rows int64, err error) {
	q := &query{call: c, snapshot: c.snapshot(), writes: c.txn.writes.retain(), scratch: c.engine.db.Begin(nil)}
	defer q.snapshot.Close()
	defer q.writes.release()
	defer q.scratch.Close()
	resources := operators.Resources{Budget: c.engine.budget, NewSorter: func(columns []types.Type, keep int64) *state.Sorter {
		return state.NewSorter(q.scratch, q.nextID(), columns, keep, c.engine.budget)
	}}
	for _, declared := range operators.Stores(plan.Root) {
		store := state.Open(q.nextID(), declared.Schema, state.EmptyStats(state.DefaultPartitions()), c.engine.budget)
		defer store.Close()
		store.Begin(q.scratch, state.NoHistory)
		resources.Stores = append(resources.Stores, store)
	}
	q.graph = operators.NewGraph(plan.Root, resources)
	defer q.graph.Close()
	q.graph.Begin(&operators.Step{Context: c.ctx, First: true, StopOnError: true, Dropped: &q.dropped, Output: func(round []*vector.Batch) error {
		for _, batch := range round {
			rows += int64(batch.Len)
			if err := emit(batch); err != nil {
				return err
			}
		}
		return nil
	}})
	for i, input := range plan.Inputs {
		if err := q.read(i, input); err != nil && !errors.Is(err, operators.ErrEnough) {
			return 0, err
		}
	}
	if _, err := q.graph.Finish(nil); err != nil {
		return 0, err
	}
	q.warnOfRejected()
	return rows, nil
}

func (q *query) nextID() checkpoint.ID {
	q.lastID++
	return q.lastID
}

func (q *query) read(scan int, input planner.Input) error {
	if object, stored := input.Relation.Source.(*catalog.Object); stored {
		return q.readObject(scan, input, object)
	}
	table, _ := input.Relation.Source.(inspect.Table)
	rounds := operators.NewRounds(func(round []*vector.Batch) error { return q.graph.Push(scan, round) })
	err := table(inspect.Scan{Context: q.ctx, Snapshot: q.snapshot, Bounds: input.Bounds, Emit: func(batch *vector.Batch) error {
		return rounds.Add(batch.Pick(input.Columns))
	}})
	if err != nil {
		return err
	}
	return rounds.Flush()
}

func (q *query) readObject(scan int, input planner.Input, object *catalog.Object) error {
	progress, err := pipeline.ReadProgress(q.snapshot, object)
	if err != nil {
		return err
	}
	q.noteStaleness(object, progress)
	reader := feed.NewReader(object, input.Columns, func(round *feed.Round) error {
		for _, row := range round.Rejected {
			if object.Stream.StopOnError {
				return row.Err()
			}
			q.dropped.Rejected.Add(func() operators.DroppedRow { return row })
		}
		return q.graph.Push(scan, round.Pick(input.Columns))
	})
	switch {
	case object.Connector() != nil:
		return reader.Source(q.ctx)
	case !object.AppendOnly:
		var conditions []state.Condition
		for _, bound := range input.Bounds {
			conditions = append(conditions, state.Condition{Key: bound.Column, Op: bound.Op, Value: bound.Value})
		}
		return reader.Result(q.snapshot, conditions)
	}
	segments := []state.Segments{state.LogSegments(q.snapshot, object.ID, 0, progress.LogEnd.Entry)}
	if own := q.writes.find(object); own != nil {
		segments = append(segments, own.Rows.Segments())
	}
	return reader.Segments(state.Chain(segments...), 0)
}

// noteStaleness tells the reader of a view why it may lack rows that they expect.
func (q *query) noteStaleness(object *catalog.Object, progress *pipeline.Progress) {
	if progress.Failure != nil {
		q.notice(sqlerr.SeverityWarning, progress.Failure.Of(object.Name))
	}
	stream := object
	for stream.View != nil {
		stream = stream.View.Input
	}
	if stream != object && q.writes.find(stream) != nil {
		q.notice(sqlerr.SeverityNotice, sqlerr.New(sqlerr.SuccessfulCompletion,
			"materialized view %q does not show this transaction's writes until it commits", object.Name).
			WithHint("Statements that are sent together are one transaction, unless COMMIT or FLUSH comes between them."))
	}
}

func (q *query) warnOfRejected() {
	if rejected := q.dropped.Rejected; rejected.Count > 0 {
		q.engine.skipped.Add(rejected.Count)
		q.notice(sqlerr.SeverityWarning, pipeline.Rejected.Warning("in this query", rejected.Count, pipeline.FailureOf(rejected.Rows[0].Err())))
	}
}
