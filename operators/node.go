package operators

import "github.com/streamdb/streamdb/state"

// A Node that this file's interfaces describe needs no case anywhere in the graph.

// statelessNode is a node with one input whose output for a batch depends on that batch alone.
type statelessNode interface {
	Node
	newTransform() transform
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
