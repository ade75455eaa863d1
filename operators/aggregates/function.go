// Package aggregates holds the aggregate functions.
//
// An accumulator's state is exact, so it does not depend on the order of the rows or on how they
// were split into batches, and a retracted row leaves no trace in it.
package aggregates

import (
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Function is an aggregate bound to its argument's type. It is immutable.
type Function interface {
	// Name is the SQL name, such as "sum".
	Name() string
	// ResultType is the type of the result.
	ResultType() types.Type
	// StateColumns declares what a group stores, for a call that the query names alias.
	StateColumns(alias string) []types.Column
	// NewAccumulator returns an accumulator with no groups.
	NewAccumulator() Accumulator
	// Result computes each row's result from its state columns. A row that fails is NULL and listed.
	Result(state []*vector.Vector) (*vector.Vector, []vector.RowError)
}

// Accumulator holds the state of many groups, numbered from 0. One goroutine uses it at a time.
type Accumulator interface {
	// Grow adds empty groups until there are n.
	Grow(n int)
	// Add puts row rows[i] of arg into group groups[i], with weight weights[rows[i]].
	// Nil weights are all +1, and arg is nil for count(*). A group may go negative for a while.
	Add(groups, rows []int32, arg *vector.Vector, weights []int8)
	// Merge adds row i of state, as State returned it, into group groups[i].
	Merge(groups []int32, state []*vector.Vector)
	// State returns the state columns of the given groups. Equal states give equal bytes.
	State(groups []int32) []*vector.Vector
	// MemorySize returns the bytes held, at a cost that does not grow with the groups.
	MemorySize() int
}

// Extreme is a Function whose result is its least or greatest argument. Its one state column is
// that value. Its accumulator cannot retract, so over an input that does, the operator keeps the values.
type Extreme interface {
	Function
	// Greatest tells max from min.
	Greatest() bool
}
