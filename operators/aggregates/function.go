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
	// NewAccumulator returns an accumulator with no groups, or nil for an Ordered function.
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

// Ordered is a Function that needs a group's rows in order, so its caller keeps them and folds them
// again when they change. Its state columns are those of NewOrderedState.
type Ordered interface {
	Function
	// ReadsNulls says that a row whose first argument is NULL counts. Otherwise a Fold skips it.
	ReadsNulls() bool
	// NewFold returns a Fold whose result fails with SQLSTATE 53200 rather than pass limit bytes.
	NewFold(limit int) Fold
}

// OrderedSet is an Ordered function that is called with WITHIN GROUP.
type OrderedSet interface {
	Ordered
	// DirectArguments spells the constants that come before WITHIN GROUP.
	DirectArguments() string
}

// Fold computes an Ordered function, a group at a time. One goroutine uses it at a time.
type Fold interface {
	// Reset starts a group. Only an OrderedSet needs count, the number of rows that it will not skip.
	Reset(count int64)
	// Add takes the group's next rows, each copies[row] times. Nil copies are all 1.
	Add(args []*vector.Vector, rows []int32, copies []int64)
	// AppendResult appends the result of the rows so far to out, or nothing if it fails. More may follow.
	AppendResult(out *vector.Vector) error
}
