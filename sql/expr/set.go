package expr

import (
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// SetCall is a bound call of a set-returning function. It is immutable and safe for concurrent use.
type SetCall interface {
	Name() string
	// Columns are the result's, under the names that PostgreSQL gives them.
	Columns() []types.Column
	Args() []Expr
	// WithArgs returns the same call over other arguments of the same types.
	WithArgs(args []Expr) SetCall
	// Start begins the results for one row of the evaluated Args. If that row can fail, it does so here.
	Start(args []*vector.Vector, row int) (SetCursor, error)
}

// SetCursor appends up to limit of its remaining results to columns, and returns how many.
// Fewer than limit means that there are no more.
type SetCursor func(columns []*vector.Vector, limit int) int
