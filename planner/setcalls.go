package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// setCall stands for a call of a set-returning function of one column.
type setCall struct {
	pending
	call expr.SetCall
}

func (c *setCall) Type() types.Type  { return c.call.Columns()[0].Type }
func (c *setCall) Args() []expr.Expr { return c.call.Args() }

func (c *setCall) WithArgs(args []expr.Expr) expr.Expr { return &setCall{call: c.call.WithArgs(args)} }

func (c *setCall) SameOperation(e expr.Expr) bool {
	other, ok := e.(*setCall)
	return ok && c.call.Name() == other.call.Name()
}

func bindSetCall(env *scalar.Env, scope scalar.Scope, written *pg.FuncCall) (expr.Expr, error) {
	call, err := scalar.SetCall(env, scope, written)
	if err != nil {
		return nil, err
	}
	if len(call.Columns()) != 1 {
		return nil, sqlerr.Unsupported("%s outside FROM", call.Name()).
			WithDetail("It returns rows of several columns.").WithHint("Call it in FROM, after the table that it reads.").At(written.Location)
	}
	return &setCall{call: call}, nil
}

// anySet reports whether any of some items returns a set.
func (s *selection) anySet(items []int) bool {
	return slices.ContainsFunc(items, func(i int) bool { return hasNode[*setCall](s.items[i].value) })
}

// expandItems expands the sets that the items return, and reports whether there were any.
func (s *selection) expandItems() bool { return s.expandSets(s.items) }

// expandSets adds an Expand for each depth at which calls nest in some items, from the innermost on.
// The calls of one depth run in step.
func (s *selection) expandSets(items []item) (expanded bool) {
	for slices.ContainsFunc(valuesOf(items), hasNode[*setCall]) {
		expand, width := &operators.Expand{Input: s.node}, len(s.node.Columns())
		var calls []expr.Expr
		var replace func(e expr.Expr, label string) expr.Expr
		replace = func(e expr.Expr, label string) expr.Expr {
			if slices.ContainsFunc(e.Args(), hasNode[*setCall]) {
				args := slices.Clone(e.Args())
				for i, arg := range args {
					args[i] = replace(arg, unnamed)
				}
				return e.WithArgs(args)
			}
			set, ok := e.(*setCall)
			if !ok {
				return e
			}
			i := indexOf(calls, e)
			if i == absent || expr.IsVolatile(e) {
				if label == unnamed {
					label = set.call.Name()
				}
				i, calls = len(calls), append(calls, e)
				expand.Calls, expand.Names = append(expand.Calls, set.call), append(expand.Names, label)
			}
			return &expr.Column{Index: width + i, ColumnType: e.Type()}
		}
		for i, item := range items {
			items[i].value = replace(item.value, item.label)
		}
		s.node, expanded = expand, true
	}
	return expanded
}
