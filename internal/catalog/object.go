// Package catalog knows the streams and views: their definitions, bound and as they are stored.
package catalog

import (
	"time"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/state"
)

// Object is a stream or a materialized view. It is immutable once it is in a Catalog.
// An object's ID is greater than those of the objects that it reads.
type Object struct {
	ID checkpoint.ID
	// Relation is how queries see the object. Its Source is the Object.
	*planner.Relation
	// Exactly one of Stream and View is set.
	Stream *Stream
	View   *View

	sql     string
	zone    string
	created int64
}

// Stream is a bound CREATE STREAM.
type Stream struct {
	*planner.StreamPlan
	// Source is nil for a stream that stores its own rows.
	Source      connectors.Source
	StopOnError bool
	// MaxFutureSkew is how far ahead of the clock a row may be and still move the watermark.
	MaxFutureSkew time.Duration
}

// View is a bound CREATE MATERIALIZED VIEW.
type View struct {
	Plan  *planner.Plan
	Input *Object
	// Stores are the operators' stores. The view's own ID holds its result.
	Stores     []Store
	Partitions int
	// StopOnError is the view's on_error, or else that of the stream that it reads.
	StopOnError bool
	// A batch is kept while it is among the last HistoryBatches, or younger than HistoryTime.
	HistoryBatches int64
	HistoryTime    time.Duration
}

// Store is an operator's store.
type Store struct {
	ID checkpoint.ID
	operators.StoreDeclaration
}

// Kind names the sort of object, for messages.
func (o *Object) Kind() string { return KindName(o.View != nil) }

// KindName returns "materialized view" or "stream".
func KindName(view bool) string {
	if view {
		return "materialized view"
	}
	return "stream"
}

// Connector returns the source of a stream that has one, and else nil.
func (o *Object) Connector() connectors.Source {
	if o.Stream == nil {
		return nil
	}
	return o.Stream.Source
}

// ResultShape says how a view that is not append-only keeps its rows.
func (o *Object) ResultShape() state.ResultShape {
	return state.ResultShape{Columns: o.Columns, Key: o.Key}
}

// ScannedColumns returns the columns of its input that a view reads.
func (v *View) ScannedColumns() []int { return v.Plan.Inputs[0].Columns }
