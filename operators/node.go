package operators

import (
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// A Node joins a graph by the interfaces of this file, and needs no case anywhere else.

// statelessNode is a node with one input whose output for a batch depends on that batch alone.
type statelessNode interface {
	Node
	newTransform() transform
}

// repeatingNode is a statelessNode that may make several rows of each, and so is given smaller batches.
type repeatingNode interface {
	rowsPerRow() int64
}

// operatorNode is a node that an operator runs.
type operatorNode interface {
	Node
	// newOperator returns the operator, which gets its stores from g.storesOf, and a sink for each input.
	newOperator(g *Graph, out Sink) (operator, []Sink)
}

// statefulNode is an operatorNode with stores.
type statefulNode interface {
	operatorNode
	operatorName() string
	schemas() []state.Schema
}

// timedNode is a node whose output may have watermarks.
type timedNode interface {
	// watermarks returns those of the output, given those of each input.
	watermarks(inputs []Watermarks) Watermarks
}

// transform is an operator without state. It is safe for concurrent use.
type transform interface {
	// apply returns the output for a batch, and notes the rows that it sets aside. If the batch
	// is too wide it does neither, and returns a width as expr.TryEval does.
	apply(batch *vector.Batch, step *Step, dropped *[]drop) (out *vector.Batch, width int)
}

// operator works on whole rounds, and hands its output to a Sink. Its own sinks are called one at a
// time, and never with an empty batch.
type operator interface {
	// finish is called once a step, after all its input. A one-shot query leaves it out if nothing
	// wants the output any more.
	finish() error
	close()
}

// choosyOperator is an operator that has a one-shot query run its inputs in its own order. An input
// that shares a node with an earlier one may still bring rows before its turn.
type choosyOperator interface {
	// pull calls run for each input that it needs. When run returns, that input has ended.
	pull(run func(input int) error) error
}

// streaming is embedded by an operator that holds nothing between rounds.
type streaming struct{}

func (streaming) finish() error { return nil }
func (streaming) close()        {}
