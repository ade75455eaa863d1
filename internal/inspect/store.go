package inspect

import (
	"slices"

	"github.com/streamdb/streamdb/internal/pipeline"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// stateStore is state_store(): a store's rows after a batch.
func (in *Inspector) stateStore(env *scalar.Env, args arguments) (*planner.Relation, error) {
	if _, given := args["snapshot_batch_id"]; given {
		return nil, args.at("snapshot_batch_id", sqlerr.Unsupported("snapshot_batch_id"))
	}
	c, err := in.chooseStore(env, args)
	if err != nil {
		return nil, err
	}
	columns := c.stateColumns(nil, false, []types.Column{partitionColumn})
	return Table(func(scan Scan) error {
		progress, err := pipeline.ReadProgress(scan.Snapshot, c.view)
		if err != nil {
			return err
		}
		history := progress.History
		batch, given := args.integer("batch_id")
		switch {
		case given && (batch < history.First || batch >= history.Next):
			return c.errNotKept("batch_id", history)
		case history.Next == 0:
			return nil
		case !given:
			batch = history.Next - 1
		}
		record, err := pipeline.ReadBatch(scan.Snapshot, c.view, batch)
		if err != nil {
			return err
		}
		emit := func(rows *state.Rows) error {
			return scan.Emit(&vector.Batch{Len: rows.Len, Columns: slices.Concat(
				c.show(c.Schema.Keys, rows.Keys, rows.Len, env.Zone, always),
				c.show(c.Schema.Values, rows.Values, rows.Len, env.Zone, always),
				[]*vector.Vector{partitionIDs(rows.Groups, record.Partitions)},
			)})
		}
		reader, selection := state.NewReader(scan.Snapshot, c.ID, c.Schema), c.selection(scan, 0, len(columns)-1, record.Partitions)
		if batch == history.Next-1 {
			return reader.Rows(selection, emit)
		}
		return reader.RowsAt(scan.Context, in.DB, batch, selection, emit)
	}).Relation("state_store", columns), nil
}
