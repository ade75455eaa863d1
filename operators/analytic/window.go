package analytic

import (
	"cmp"
	"strings"

	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Window is some calls that share an order.
type Window struct {
	// Columns are the types of the rows.
	Columns []types.Type
	Order   []Key
	Calls   []Call
}

// Key is one column of an order.
type Key struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Call is a window function with its columns and its frame.
type Call struct {
	Func Function
	// Args are input columns: the arguments that Bind returned, or those of an aggregate.
	Args []int
	// Filter is the boolean input column of an aggregate's FILTER, or NoFilter.
	Filter int
	// Frame comes from NewFrame or DefaultFrame.
	Frame Frame
	Name  string
}

// Describe spells the call, given the names of the input's columns.
func (c Call) Describe(names []string) string {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = names[arg]
	}
	switch c.Func.(type) {
	case numbering, distribution, ntile, neighbour:
		return c.Func.Name() + "(" + strings.Join(args, ", ") + ")"
	}
	text := c.Func.Name() + "(" + cmp.Or(strings.Join(args, ", "), "*") + ") "
	if c.Filter != NoFilter {
		text += "FILTER (WHERE " + names[c.Filter] + ") "
	}
	return text + c.Frame.String()
}

// NoFilter is the Filter of a Call that takes every row.
const NoFilter = -1

// Carry declares what the running calls keep of all the rows up to one row. With that row's carry,
// the results after it can be computed without the rows before it.
func (w *Window) Carry() (columns []types.Column) {
	for _, call := range w.Calls {
		columns = append(columns, call.Func.carry(call)...)
	}
	return columns
}

// peers reports whether the order ties two rows.
func (w *Window) peers(a []*vector.Vector, i int, b []*vector.Vector, j int) bool {
	for _, key := range w.Order {
		if !rowcodec.Same(a[key.Column], i, b[key.Column], j) {
			return false
		}
	}
	return true
}

// direction is 1 if the values of the first key rise along the rows, and else -1.
func (w *Window) direction() int {
	if w.Order[0].Descending {
		return -1
	}
	return 1
}

// Place is a row, and where it is in a run of one partition's rows.
type Place struct {
	Columns []*vector.Vector
	Row     int
	// position and group count rows and peer groups from any origin.
	position, group int64
}

// Step returns the place of the row just after one if sign is 1, or just before it if sign is -1.
func (w *Window) Step(from Place, sign int64, columns []*vector.Vector, row int) Place {
	to := Place{columns, row, from.position + sign, from.group}
	if from.Columns != nil && !w.peers(from.Columns, from.Row, columns, row) {
		to.group += sign
	}
	return to
}
