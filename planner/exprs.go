package planner

import (
	"cmp"
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// sources returns the column that each expression copies, or absent for one that computes.
func sources(exprs []expr.Expr) []int {
	return mapped(exprs, func(e expr.Expr) int {
		if column, ok := e.(*expr.Column); ok {
			return column.Index
		}
		return absent
	})
}

// columnsRead returns the columns that e reads, with repeats.
func columnsRead(e expr.Expr) []int {
	var columns []int
	expr.Walk(e, func(part expr.Expr) {
		if column, ok := part.(*expr.Column); ok {
			columns = append(columns, column.Index)
		}
	})
	return columns
}

func isColumn(e expr.Expr) bool {
	_, ok := e.(*expr.Column)
	return ok
}

func readsColumns(e expr.Expr) bool { return expr.Contains(e, isColumn) }

// readsOnly reports whether every column that e reads has a place in moved.
func readsOnly(e expr.Expr, moved []int) bool {
	return !expr.Contains(e, func(part expr.Expr) bool {
		column, ok := part.(*expr.Column)
		return ok && (column.Index >= len(moved) || moved[column.Index] == absent)
	})
}

func replaceColumns(e expr.Expr, replace func(*expr.Column) expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if column, ok := part.(*expr.Column); ok {
			return replace(column)
		}
		return part
	})
}

// renumber returns e for an input whose column i is now at moved[i].
func renumber(e expr.Expr, moved []int) expr.Expr {
	return replaceColumns(e, func(c *expr.Column) expr.Expr { return &expr.Column{Index: moved[c.Index], ColumnType: c.ColumnType} })
}

// shift returns e for an input with some more columns in front.
func shift(e expr.Expr, by int) expr.Expr {
	return replaceColumns(e, func(c *expr.Column) expr.Expr { return &expr.Column{Index: c.Index + by, ColumnType: c.ColumnType} })
}

// inlined returns e with a value in place of each column.
func inlined(e expr.Expr, values []expr.Expr) expr.Expr {
	return replaceColumns(e, func(c *expr.Column) expr.Expr { return values[c.Index] })
}

func isTrue(e expr.Expr) bool {
	value := expr.ValueOf(e)
	return value != nil && !value.IsNull(0) && value.Ints[0] != 0
}

// indexOf finds the same computation in a list, or returns absent.
func indexOf(exprs []expr.Expr, e expr.Expr) int {
	return slices.IndexFunc(exprs, func(other expr.Expr) bool { return expr.Equal(other, e) })
}

func isVolatile(e expr.Expr) bool {
	return expr.IsVolatile(e) || expr.Contains(e, func(part expr.Expr) bool {
		s, ok := part.(*subquery)
		return ok && s.volatile
	})
}

// totalCalls are the functions and operators that have a result for all arguments.
var totalCalls = []string{
	"=", "<>", "<", "<=", ">", ">=", "NOT", "IN", "IS DISTINCT FROM", "greatest", "least", "lower", "upper", "length", "->", "->>", "@>", "<@",
}

// failsItself reports whether a node of an expression may fail on some values of its arguments.
func failsItself(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	switch {
	case !ok:
		return false
	case call.Syntax == expr.SyntaxPostfix, slices.Contains(totalCalls, call.Name):
		return false
	case call.Syntax == expr.SyntaxCast:
		from, to := call.Arguments[0].Type(), call.Result
		widens := from.IsInteger() && (to == types.Int8 || to == types.Numeric || to.IsFloat()) || from.Base() == to
		return !widens && to != types.Text
	default:
		return call.Result.Base() != types.Numeric || !slices.Contains([]string{"+", "-", "*"}, call.Name)
	}
}

// mayFail reports whether it matters which rows e is evaluated on.
func mayFail(e expr.Expr) bool { return expr.Contains(e, failsItself) }

// pinned is a conjunct that the optimiser leaves where it is, since it may fail on rows that never get there.
type pinned struct{ conjunct expr.Expr }

func (p *pinned) Type() types.Type                    { return types.Bool }
func (p *pinned) Args() []expr.Expr                   { return []expr.Expr{p.conjunct} }
func (p *pinned) WithArgs(args []expr.Expr) expr.Expr { return &pinned{args[0]} }

func (p *pinned) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	return p.conjunct.Eval(batch)
}

func pin(conjunct expr.Expr) expr.Expr { return &pinned{conjunct} }

func unpin(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if p, ok := part.(*pinned); ok {
			return p.conjunct
		}
		return part
	})
}

// isFixed reports whether a conjunct must stay where it is.
func isFixed(conjunct expr.Expr) bool {
	_, ok := conjunct.(*pinned)
	return ok || isVolatile(conjunct)
}

// negated returns x for NOT x, and otherwise nil.
func negated(e expr.Expr) expr.Expr {
	if call, ok := e.(*expr.Call); ok && call.Name == "NOT" {
		return call.Arguments[0]
	}
	return nil
}

// equality is = or IS NOT DISTINCT FROM. No two values of one side equal the same value of the other.
type equality struct {
	left, right expr.Expr
	nullsEqual  bool
}

// equalityOf recognises an equality, and turns it so that its sides pass two tests.
func equalityOf(e expr.Expr, left, right func(expr.Expr) bool) (equality, bool) {
	name, nullsEqual := "=", false
	if inner := negated(e); inner != nil {
		e, name, nullsEqual = inner, "IS DISTINCT FROM", true
	}
	call, ok := e.(*expr.Call)
	if !ok || call.Name != name || call.Syntax != expr.SyntaxOperator || isVolatile(e) {
		return equality{}, false
	}
	a, b := call.Arguments[0], call.Arguments[1]
	if !left(a) || !right(b) {
		a, b = b, a
	}
	return equality{a, b, nullsEqual}, left(a) && right(b)
}

// builder binds the calls that the planner adds, whose types it has checked. It keeps the first error.
type builder struct {
	env *scalar.Env
	err error
	// smallLeft has the semi and anti joins, whose sides cannot be exchanged, with the smaller input on the left.
	smallLeft []*operators.Join
}

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *builder) checked(e expr.Expr, err error) expr.Expr {
	if err != nil {
		b.fail(err)
		return expr.Null(types.Bool)
	}
	return e
}

func (b *builder) operator(symbol string, left, right expr.Expr) expr.Expr {
	return b.checked(b.env.Functions().Operator(symbol, left, right))
}

func (b *builder) cast(e expr.Expr, to types.Type) expr.Expr {
	return b.checked(b.env.Functions().Cast(e, to, functions.Explicit))
}

func (b *builder) equal(e equality) expr.Expr {
	if e.nullsEqual {
		return functions.Not(b.checked(b.env.Functions().Distinct(e.left, e.right)))
	}
	return b.operator("=", e.left, e.right)
}

// only returns value where a condition holds, and NULL elsewhere.
func only(condition, value expr.Expr) expr.Expr {
	return expr.Case(condition, value, expr.Null(value.Type()))
}

// inTurn returns the AND of conjuncts, in which one that may fail is not evaluated after a NULL.
func inTurn(conjuncts []expr.Expr) expr.Expr {
	var terms []expr.Expr
	for _, conjunct := range conjuncts {
		if len(terms) > 0 && mayFail(conjunct) {
			terms = []expr.Expr{functions.IsTrue.Of(expr.And(terms...))}
		}
		terms = append(terms, unpin(conjunct))
	}
	return expr.And(terms...)
}
