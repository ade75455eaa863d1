package inspect

import (
	"slices"

	"github.com/streamdb/streamdb/internal/pipeline"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// SystemSchema holds the system views.
const SystemSchema = "sys"

var (
	viewColumns = []types.Column{
		column("view_name", types.Text), column("status", types.Text), column("error", types.Text), column("blocked_by", types.Text),
		column("trigger", types.Text), column("last_batch_id", types.Int8), column("epoch", types.Int8),
		column("watermark", types.TimestampTZ), column("watermark_held_by", types.Text),
		column("lag_rows", types.Int8), column("late_rows", types.Int8), column("rejected_rows", types.Int8),
	}
	droppedColumns = []types.Column{
		column("view_name", types.Text), column("batch_id", types.Int8), column("source", types.Text),
		column("position", types.Text), column("data", types.Text), column("reason", types.Text),
	}
)

// laterViews belong to the language, but not to this version.
var laterViews = []string{"batches", "metrics", "nodes", "partitions", "sinks", "sources", "storage"}

// SystemView returns a relation of SystemSchema.
func (in *Inspector) SystemView(name string) (*planner.Relation, error) {
	switch {
	case name == "views":
		return listing(name, viewColumns, in.listViews), nil
	case name == "late_rows":
		return listing(name, droppedColumns, in.droppedLister(pipeline.Late)), nil
	case name == "rejected_rows":
		return listing(name, droppedColumns, in.droppedLister(pipeline.Rejected)), nil
	case slices.Contains(laterViews, name):
		return nil, sqlerr.Unsupported("%s.%s", SystemSchema, name)
	default:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", SystemSchema+"."+name).
			WithHint("The system views are sys.views, sys.late_rows and sys.rejected_rows.")
	}
}

func (in *Inspector) listViews(_ Scan, add func(...any) error) error {
	for _, view := range in.Scheduler.Views() {
		var failure any
		if view.Failure != nil {
			failure = view.Failure.String()
		}
		watermark, hasWatermark := view.Watermark(view.View)
		err := add(view.Name, view.Status, failure, when(view.BlockedBy != "", view.BlockedBy), "continuous",
			when(view.History.Next > 0, view.History.Next-1), view.Epoch,
			when(hasWatermark, watermark), when(hasWatermark, view.View.Input.Name), view.LagRows, view.Late.Count, view.Rejected.Count)
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *Inspector) droppedLister(kind pipeline.DropKind) func(Scan, func(...any) error) error {
	return func(scan Scan, add func(...any) error) error {
		for _, view := range in.Catalog.Objects() {
			if view.View == nil || scan.excludes(0, view.Name) {
				continue
			}
			err := kind.Each(scan.Snapshot, view, 0, func(row *pipeline.DroppedRow) (bool, error) {
				return true, add(view.Name, row.Batch, row.Source, when(row.Position != "", row.Position), row.Data, row.Reason.Message)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}
