package scalar

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// maxSymmetricDepth bounds the nesting of BETWEEN SYMMETRIC, each level of which doubles its bounds.
const maxSymmetricDepth = 4

func (b *binder) operation(e *pg.A_Expr) (expr.Expr, error) {
	symbol, err := builtinName(e.Name)
	if err != nil {
		return nil, err
	}
	if e.Lexpr.GetRowExpr() != nil {
		return b.rowOperation(e, symbol)
	}
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_IN:
		return b.in(e, symbol)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return b.quantified(e, symbol)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		return b.between(e, e.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, false)
	case pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.between(e, e.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM, true)
	}
	nodes := []*pg.Node{e.Lexpr, e.Rexpr}
	if e.Lexpr == nil {
		nodes = nodes[1:]
	}
	args, err := b.bindAll(nodes...)
	if err != nil {
		return nil, err
	}
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return b.functions.NullIf(args[0], args[1])
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return b.distinct(args[:1], args[1:], e.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT)
	default:
		return b.functions.Operator(symbol, args...)
	}
}

func (b *binder) between(e *pg.A_Expr, negated, symmetric bool) (expr.Expr, error) {
	subject, err := b.bind(e.Lexpr)
	if err != nil {
		return nil, err
	}
	if symmetric {
		defer func() { b.symmetric-- }()
		if b.symmetric++; b.symmetric > maxSymmetricDepth {
			return nil, sqlerr.New(sqlerr.StatementTooComplex, "BETWEEN SYMMETRIC is nested too deeply")
		}
	}
	bounds, err := b.bindAll(e.Rexpr.GetList().GetItems()...)
	if err != nil {
		return nil, err
	}
	symbols, within, either := [2]string{">=", "<="}, expr.And, expr.Or
	if negated {
		symbols, within, either = [2]string{"<", ">"}, expr.Or, expr.And
	}
	if symmetric {
		bounds = append(bounds, bounds[1], bounds[0])
	}
	return expr.Let(subject, func(subject expr.Expr) (_ expr.Expr, err error) {
		terms := make([]expr.Expr, len(bounds))
		for i, bound := range bounds {
			if terms[i], err = b.functions.Operator(symbols[i%2], subject, bound); err != nil {
				return nil, err
			}
			if subject, err = b.reuse(subject, e.Lexpr); err != nil {
				return nil, err
			}
		}
		if symmetric {
			return either(within(terms[:2]...), within(terms[2:]...)), nil
		}
		return within(terms...), nil
	})
}

// reuse returns a subject for one more comparison. A parameter keeps the type that the last gave it.
func (b *binder) reuse(subject expr.Expr, node *pg.Node) (expr.Expr, error) {
	if node.GetParamRef() != nil {
		return b.bind(node)
	}
	return subject, nil
}

// in binds IN as =, and NOT IN as <>. As in PostgreSQL, the items that read no column are converted
// to one type if they have one, and any others are compared one by one.
func (b *binder) in(e *pg.A_Expr, symbol string) (expr.Expr, error) {
	bound, err := b.bindAll(append([]*pg.Node{e.Lexpr}, e.Rexpr.GetList().GetItems()...)...)
	if err != nil {
		return nil, err
	}
	var constants, others []expr.Expr
	for _, item := range bound[1:] {
		if ReadsColumns(item) {
			others = append(others, item)
		} else {
			constants = append(constants, item)
		}
	}
	common, _, err := functions.CommonType("IN", append([]types.Type{bound[0].Type()}, functions.TypesOf(constants)...))
	if err != nil || len(constants) < 2 || common.IsArray() {
		constants, others = nil, bound[1:]
	}
	if err := b.castAll(constants, common.Base(), functions.Implicit); err != nil {
		return nil, err
	}
	all, join := symbol == "<>", expr.Or
	if all {
		join = expr.And
	}
	return expr.Let(bound[0], func(subject expr.Expr) (expr.Expr, error) {
		var terms []expr.Expr
		if constants != nil {
			term, err := b.functions.Quantified(symbol, all, subject, common.Base(), constants)
			if err != nil {
				return nil, err
			}
			if subject, err = b.reuse(subject, e.Lexpr); err != nil {
				return nil, err
			}
			terms = append(terms, term)
		}
		for _, item := range others {
			term, err := b.functions.Operator(symbol, subject, item)
			if err != nil {
				return nil, err
			}
			terms = append(terms, term)
		}
		return join(terms...), nil
	})
}

func (b *binder) castAll(values []expr.Expr, to types.Type, level functions.Level) (err error) {
	for i, value := range values {
		if values[i], err = b.functions.Cast(value, to, level); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) quantified(e *pg.A_Expr, symbol string) (expr.Expr, error) {
	args, err := b.bindAll(e.Lexpr, e.Rexpr)
	if err != nil {
		return nil, err
	}
	return b.functions.OverArray(symbol, e.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL, args[0], args[1])
}
