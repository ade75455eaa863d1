package planner

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/vector"
)

// pending is embedded in the nodes that stand for a call until a step of the selection computes it.
type pending struct{}

func (pending) Eval(*vector.Batch) (*vector.Vector, []vector.RowError) {
	panic("planner: a call was left out of the plan")
}

// hasNode reports whether e or any of its parts is a T.
func hasNode[T expr.Expr](e expr.Expr) bool {
	return expr.Contains(e, func(part expr.Expr) bool {
		_, ok := part.(T)
		return ok
	})
}

// Special implements scalar.SpecialScope.
func (s *selection) Special(call *pg.FuncCall) (expr.Expr, error) {
	if call.Over != nil {
		return s.bindWindowCall(call)
	}
	return bindSetCall(s.env, s, call)
}

// plainScope is a selection where aggregates may stand, but no window or set-returning function.
type plainScope struct {
	*selection
	refuse func(call *pg.FuncCall) error
}

// plain returns the plainScope of a clause such as HAVING.
func (s *selection) plain(clause string) plainScope {
	return plainScope{s, func(call *pg.FuncCall) error { return misplacedSpecial(call, clause) }}
}

func (s plainScope) Special(call *pg.FuncCall) (expr.Expr, error) { return nil, s.refuse(call) }

// keyScope is the scope of GROUP BY, where a function may return a set.
type keyScope struct {
	rowScope
	env *scalar.Env
}

func (s keyScope) Special(call *pg.FuncCall) (expr.Expr, error) {
	if call.Over != nil {
		return s.rowScope.Special(call)
	}
	return bindSetCall(s.env, s, call)
}

func (s rowScope) Special(call *pg.FuncCall) (expr.Expr, error) {
	return nil, misplacedSpecial(call, s.clause)
}

func (s rowScope) Grouping(*pg.GroupingFunc) (expr.Expr, error) {
	return nil, sqlerr.New(sqlerr.GroupingError, "grouping operations are not allowed in %s", s.clause)
}

func (argumentScope) Special(call *pg.FuncCall) (expr.Expr, error) {
	if call.Over != nil {
		return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	return nil, nestedSet("aggregate")
}

func (argumentScope) Grouping(*pg.GroupingFunc) (expr.Expr, error) {
	return nil, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested")
}

func misplacedSpecial(call *pg.FuncCall, clause string) error {
	if call.Over != nil {
		return misplacedWindow(clause).At(call.Location)
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", clause).At(call.Location)
}

func misplacedWindow(clause string) *sqlerr.Error {
	return sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in %s", clause)
}

// nestedSet is the error for a set-returning function inside the calls of some kind.
func nestedSet(kind string) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s function calls cannot contain set-returning function calls", kind).
		WithHint("You might be able to move the set-returning function into a LATERAL FROM item.")
}
