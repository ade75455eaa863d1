package functions

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Not negates a boolean.
func Not(e expr.Expr) expr.Expr {
	return newCall("NOT", types.Bool, func(f *expr.Frame) {
		value, out := operandOf[int64](f, 0), results[int64](f)
		for row := range out {
			out[row] = value.at(row) ^ 1
		}
	}, e)
}

// Test is a postfix predicate, which is never NULL.
type Test struct {
	name string
	// results holds the result for FALSE, TRUE and NULL. Values of other types count as FALSE.
	results [3]int64
}

// The tests. Those for TRUE and FALSE take a boolean, and IS UNKNOWN is IS NULL.
var (
	IsNull     = Test{"IS NULL", [3]int64{0, 0, 1}}
	IsNotNull  = Test{"IS NOT NULL", [3]int64{1, 1, 0}}
	IsTrue     = Test{"IS TRUE", [3]int64{0, 1, 0}}
	IsNotTrue  = Test{"IS NOT TRUE", [3]int64{1, 0, 1}}
	IsFalse    = Test{"IS FALSE", [3]int64{1, 0, 0}}
	IsNotFalse = Test{"IS NOT FALSE", [3]int64{0, 1, 1}}
)

// Of applies the test.
func (t Test) Of(e expr.Expr) expr.Expr {
	return expr.Fold(&expr.Call{
		Name: t.name, Syntax: expr.SyntaxPostfix, Result: types.Bool, Arguments: []expr.Expr{e}, Kernel: t.kernel, ReadsNulls: true,
	})
}

func (t Test) kernel(f *expr.Frame) {
	v, out := f.Args[0], results[int64](f)
	mask, isBool := expr.Mask(v.Len()), v.Type == types.Bool
	for row := range out {
		switch {
		case v.IsNull(row & mask):
			out[row] = t.results[2]
		case isBool:
			out[row] = t.results[v.Ints[row&mask]]
		default:
			out[row] = t.results[0]
		}
	}
}

// Distinct binds a IS DISTINCT FROM b.
func (c *Context) Distinct(a, b expr.Expr) (expr.Expr, error) {
	equal, err := c.Operator("=", a, b)
	if err != nil {
		return nil, err
	}
	call, ok := equal.(*expr.Call)
	switch {
	case expr.IsNull(a):
		return IsNotNull.Of(b), nil
	case expr.IsNull(b):
		return IsNotNull.Of(a), nil
	case !ok:
		return Not(equal), nil
	}
	distinct := *call
	distinct.Name, distinct.ReadsNulls = "IS DISTINCT FROM", true
	distinct.Kernel = func(f *expr.Frame) {
		f.PropagateNulls()
		call.Kernel(f)
		for row := range f.Out.Ints {
			if f.Out.IsNull(row) {
				f.Out.Ints[row] = expr.Bit(isNullAt(f.Args[0], row) != isNullAt(f.Args[1], row))
			} else {
				f.Out.Ints[row] ^= 1
			}
		}
		f.Out.Nulls = nil
	}
	return &distinct, nil
}

// NullIf binds NULLIF(a, b). The result has the type in which = takes a.
func (c *Context) NullIf(a, b expr.Expr) (expr.Expr, error) {
	chosen, err := chooseOperator("=", []expr.Expr{a, b})
	if err != nil {
		return nil, err
	}
	if a.Type().Base() != chosen.wants[0] {
		if a, err = c.Cast(a, chosen.wants[0], Implicit); err != nil {
			return nil, err
		}
	}
	return expr.Let(a, func(a expr.Expr) (expr.Expr, error) {
		equal, err := c.apply(chosen, []expr.Expr{a, b})
		if err != nil {
			return nil, err
		}
		return expr.Case(equal, expr.Null(a.Type()), a), nil
	})
}

// Extreme returns GREATEST or LEAST of arguments that have one type. It ignores NULLs.
func Extreme(greatest bool, args []expr.Expr) expr.Expr {
	name, direction := "least", -1
	if greatest {
		name, direction = "greatest", 1
	}
	kernel := func(f *expr.Frame) {
		out, order := vector.New(f.Out.Type, f.Len), orderOf(f.Out.Type)
		for row := range f.Len {
			best, bestRow := f.Args[0], row&expr.Mask(f.Args[0].Len())
			for _, arg := range f.Args[1:] {
				i := row & expr.Mask(arg.Len())
				if !arg.IsNull(i) && (best.IsNull(bestRow) || order(arg, i, best, bestRow)*direction > 0) {
					best, bestRow = arg, i
				}
			}
			expr.CheckWidth(out)
			out.AppendFrom(best, bestRow)
		}
		*f.Out = *out
	}
	return expr.Fold(&expr.Call{Name: name, Result: args[0].Type(), Arguments: args, Kernel: kernel, ReadsNulls: true})
}
