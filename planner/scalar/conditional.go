package scalar

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func (b *binder) boolean(node *pg.Node, construct string) (expr.Expr, error) {
	e, err := b.bind(node)
	if err != nil {
		return nil, err
	}
	return Argument(b.env, e, types.Bool, construct, Location(node))
}

func (b *binder) logic(e *pg.BoolExpr) (_ expr.Expr, err error) {
	args := make([]expr.Expr, len(e.Args))
	for i, node := range e.Args {
		if args[i], err = b.boolean(node, strings.TrimSuffix(e.Boolop.String(), "_EXPR")); err != nil {
			return nil, err
		}
	}
	switch e.Boolop {
	case pg.BoolExprType_AND_EXPR:
		return expr.And(args...), nil
	case pg.BoolExprType_OR_EXPR:
		return expr.Or(args...), nil
	default:
		return functions.Not(args[0]), nil
	}
}

// nullTest tests every field of a row, so a row may be neither NULL nor NOT NULL.
func (b *binder) nullTest(e *pg.NullTest) (expr.Expr, error) {
	fields, err := b.row(e.Arg)
	if err != nil {
		return nil, err
	}
	test := functions.IsNotNull
	if e.Nulltesttype == pg.NullTestType_IS_NULL {
		test = functions.IsNull
	}
	for i, field := range fields {
		fields[i] = test.Of(field)
	}
	return expr.And(fields...), nil
}

var booleanTests = map[pg.BoolTestType]functions.Test{
	pg.BoolTestType_IS_TRUE:        functions.IsTrue,
	pg.BoolTestType_IS_NOT_TRUE:    functions.IsNotTrue,
	pg.BoolTestType_IS_FALSE:       functions.IsFalse,
	pg.BoolTestType_IS_NOT_FALSE:   functions.IsNotFalse,
	pg.BoolTestType_IS_UNKNOWN:     functions.IsNull,
	pg.BoolTestType_IS_NOT_UNKNOWN: functions.IsNotNull,
}

func (b *binder) booleanTest(test *pg.BooleanTest) (expr.Expr, error) {
	arg, err := b.boolean(test.Arg, strings.ReplaceAll(test.Booltesttype.String(), "_", " "))
	if err != nil {
		return nil, err
	}
	return booleanTests[test.Booltesttype].Of(arg), nil
}

func (b *binder) caseWhen(e *pg.CaseExpr) (expr.Expr, error) {
	if e.Arg == nil {
		return b.branches(e, func(when *pg.CaseWhen) (expr.Expr, error) { return b.boolean(when.Expr, "CASE/WHEN") })
	}
	subject, err := b.bind(e.Arg)
	if err != nil {
		return nil, err
	}
	if subject, err = Settle(b.env, subject); err != nil {
		return nil, err
	}
	return expr.Let(subject, func(subject expr.Expr) (expr.Expr, error) {
		return b.branches(e, func(when *pg.CaseWhen) (expr.Expr, error) {
			value, err := b.bind(when.Expr)
			if err != nil {
				return nil, err
			}
			equal, err := b.functions.Operator("=", subject, value)
			if err != nil {
				return nil, sqlerr.From(err).At(when.Location)
			}
			return equal, nil
		})
	})
}

func (b *binder) branches(e *pg.CaseExpr, bindCondition func(*pg.CaseWhen) (expr.Expr, error)) (_ expr.Expr, err error) {
	// The ELSE comes first among the results, as it does when PostgreSQL chooses their type.
	results, nodes := []expr.Expr{expr.Null(types.Unknown)}, []*pg.Node{e.Defresult}
	conditions := make([]expr.Expr, len(e.Args))
	for i, node := range e.Args {
		when := node.GetCaseWhen()
		if conditions[i], err = bindCondition(when); err != nil {
			return nil, err
		}
		result, err := b.bind(when.Result)
		if err != nil {
			return nil, err
		}
		results, nodes = append(results, result), append(nodes, when.Result)
	}
	if e.Defresult != nil {
		if results[0], err = b.bind(e.Defresult); err != nil {
			return nil, err
		}
	}
	if err := Unify(b.env, "CASE", results, nodes); err != nil {
		return nil, err
	}
	var args []expr.Expr
	for i, condition := range conditions {
		args = append(args, condition, results[i+1])
	}
	return expr.Case(append(args, results[0])...), nil
}

// unified binds the values of a construct and converts them to their common type.
func (b *binder) unified(construct string, nodes []*pg.Node) ([]expr.Expr, error) {
	values, err := b.bindAll(nodes...)
	if err != nil {
		return nil, err
	}
	return values, Unify(b.env, construct, values, nodes)
}

func (b *binder) coalesce(e *pg.CoalesceExpr) (expr.Expr, error) {
	args, err := b.unified("COALESCE", e.Args)
	if err != nil {
		return nil, err
	}
	return expr.Coalesce(args...), nil
}

func (b *binder) extreme(e *pg.MinMaxExpr) (expr.Expr, error) {
	args, err := b.unified(strings.TrimPrefix(e.Op.String(), "IS_"), e.Args)
	if err != nil {
		return nil, err
	}
	return functions.Extreme(e.Op == pg.MinMaxOp_IS_GREATEST, args), nil
}
