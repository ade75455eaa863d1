package pipeline

import (
	"slices"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/state"
)

// Progress is how far a stream or view has come. Every step that touches the object commits it.
// A published Progress is never changed.
type Progress struct {
	// Epoch is the last commit whose effect the object holds.
	Epoch int64 `json:"epoch"`
	// The log's entries from LogStart to LogEnd are stored. A view that is not append-only keeps
	// only those that a dependant has yet to read.
	LogStart int64          `json:"log_start"`
	LogEnd   state.Position `json:"log_end"`

	// The rest is for views.
	Started bool `json:"started,omitempty"`
	Paused  bool `json:"paused,omitempty"`
	// Failure is what stopped the view, if anything has.
	Failure *Failure `json:"failure,omitempty"`
	// Inputs has an element for each Scan.
	Inputs []InputProgress `json:"inputs,omitempty"`
	// Watermarks are those of the view's own columns.
	Watermarks operators.Watermarks `json:"watermarks,omitempty"`
	Stores     []state.Stats        `json:"stores,omitempty"`
	Result     state.Stats          `json:"result,omitzero"`
	History    History              `json:"history,omitzero"`
	Late       Tally                `json:"late,omitzero"`
	Rejected   Tally                `json:"rejected,omitzero"`
}

// InputProgress is a view's place in one input. A connector's cursor is stored apart.
type InputProgress struct {
	Read state.Position `json:"read"`
	// Backfill is how many entries the input's log had when the view was created. They count as one batch.
	Backfill int64 `json:"backfill"`
	// Rows counts the rows taken from the input.
	Rows int64 `json:"rows"`
	// Watermarks are those of the input's columns. Pending are what they become once the rows that
	// count as one batch are all in.
	Watermarks operators.Watermarks `json:"watermarks"`
	Pending    operators.Watermarks `json:"pending"`
}

// Failure is a stored error.
type Failure struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Detail  string      `json:"detail,omitempty"`
	Hint    string      `json:"hint,omitempty"`
	Where   string      `json:"where,omitempty"`
}

// FailureOf keeps what an error says.
func FailureOf(err error) *Failure {
	report := sqlerr.From(err)
	return &Failure{report.Code, report.Message, report.Detail, report.Hint, report.Where}
}

// String gives the cause and the place.
func (f *Failure) String() string {
	if f.Where == "" {
		return f.Message
	}
	return f.Message + " (" + f.Where + ")"
}

// Of returns the failure as the error of the named view.
func (f *Failure) Of(view string) *sqlerr.Error {
	err := sqlerr.New(f.Code, "materialized view %q has failed: %s", view, f)
	err.Detail, err.Hint = f.Detail, f.Hint
	return err
}

// ReadProgress returns an object's progress as of a snapshot.
func ReadProgress(snapshot *checkpoint.Snapshot, object *catalog.Object) (*Progress, error) {
	progress, err := checkpoint.GetRecord[Progress](snapshot, object.ID.Key(checkpoint.SpaceProgress))
	if err == nil && progress == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", object.Name).
			WithDetail("It was created after this transaction began to read, or has just been dropped.")
	}
	return progress, err
}

func (p *Progress) store(txn *checkpoint.Txn, object *catalog.Object) error {
	return txn.SetRecord(object.ID.Key(checkpoint.SpaceProgress), p)
}

// clone returns a copy to change. The slices within its elements are replaced, never changed.
func (p *Progress) clone() *Progress {
	next := *p
	next.Inputs, next.Stores = slices.Clone(p.Inputs), slices.Clone(p.Stores)
	return &next
}

func (p *Progress) active() bool { return !p.Paused && p.Failure == nil }

// newViewProgress returns where a view starts, given how far its input has come.
func newViewProgress(object *catalog.Object, upstream *Progress) *Progress {
	view, none := object.View, operators.NoWatermarks(len(object.View.Input.Columns))
	input := InputProgress{Backfill: upstream.LogEnd.Entry, Watermarks: none, Pending: none}
	if !view.Input.AppendOnly || view.Input.Connector() != nil {
		input.Read = upstream.LogEnd // The earlier rows are in the result or the source, not in the log.
	}
	p := &Progress{Inputs: []InputProgress{input}, Watermarks: operators.NoWatermarks(len(object.Columns)), Result: state.EmptyStats(view.Partitions)}
	for range view.Stores {
		p.Stores = append(p.Stores, state.EmptyStats(view.Partitions))
	}
	return p
}

// Watermark returns the least watermark of the view's input, and false if the input has none.
func (p *Progress) Watermark(view *catalog.View) (watermark int64, ok bool) {
	for column, role := range view.Input.Times {
		if mark := p.Inputs[0].Watermarks[column]; role != planner.NoTime && (!ok || mark < watermark) {
			watermark, ok = mark, true
		}
	}
	return watermark, ok
}
