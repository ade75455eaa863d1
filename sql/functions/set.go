package functions

import (
	"slices"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// starter begins the results of a set-returning function for one row of its arguments. Unless the
// overload readsNulls, none of them is NULL. It is safe for concurrent use.
type starter func(c *Context, args []*vector.Vector, row int) (expr.SetCursor, error)

// defineSet registers a set-returning function of one column, which has the function's name.
func defineSet(name string, params []types.Type, result types.Type, start starter) {
	register(overload{name: name, params: params, result: result, start: start})
}

// IsSetFunction reports whether name is that of a set-returning function.
func IsSetFunction(name string) bool {
	return slices.ContainsFunc(overloads[name], func(o *overload) bool { return o.start != nil })
}

// ErrMisplacedSet is the error for a set-returning function where one value is called for.
var ErrMisplacedSet = sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed here").
	WithHint("Call the function in FROM, or in the select list.")

// SetCall binds a call of a set-returning function. The last arguments have the given names.
func (c *Context) SetCall(name string, args []expr.Expr, names ...string) (expr.SetCall, error) {
	chosen, found, err := chooseFunction(name, args, names)
	if err != nil {
		return nil, err
	}
	if !found || chosen.start == nil {
		return nil, Undefined(name, args, names)
	}
	if args, err = c.arrange(chosen, args); err != nil {
		return nil, err
	}
	if err := c.convertAll(chosen, args); err != nil {
		return nil, err
	}
	if chosen.prepare != nil {
		if _, err := chosen.prepare(c, args); err != nil {
			return nil, err
		}
	}
	return &setCall{chosen.overload, c, args}, nil
}

type setCall struct {
	function *overload
	context  *Context
	args     []expr.Expr
}

func (s *setCall) Name() string      { return s.function.name }
func (s *setCall) Args() []expr.Expr { return s.args }

func (s *setCall) WithArgs(args []expr.Expr) expr.SetCall {
	return &setCall{s.function, s.context, args}
}

func (s *setCall) Columns() []types.Column {
	if s.function.columns != nil {
		return slices.Clone(s.function.columns)
	}
	return []types.Column{{Name: s.function.name, Type: s.function.result}}
}

func (s *setCall) Start(args []*vector.Vector, row int) (expr.SetCursor, error) {
	for _, arg := range args {
		if arg.IsNull(row) && !s.function.readsNulls {
			return noRows, nil
		}
	}
	return s.function.start(s.context, args, row)
}

func noRows([]*vector.Vector, int) int { return 0 }

// cursorOf makes a cursor of a function that appends one result, or reports that there are no more.
func cursorOf(next func(columns []*vector.Vector) bool) expr.SetCursor {
	return func(columns []*vector.Vector, limit int) int {
		count := 0
		for count < limit && next(columns) {
			count++
		}
		return count
	}
}
