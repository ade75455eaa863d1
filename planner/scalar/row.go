package scalar

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// maxRowDepth bounds the nesting of row comparisons, each level of which repeats its fields.
const maxRowDepth = 3

var errUnequalRows = sqlerr.New(sqlerr.SyntaxError, "unequal number of entries in row expressions")

// Row binds the fields of a row constructor, or any other expression as a row of one field.
func Row(env *Env, scope Scope, node *pg.Node) ([]expr.Expr, error) {
	fields, err := newBinder(env, scope).row(node)
	if err != nil {
		return nil, err
	}
	for _, field := range fields {
		if _, err := env.checked(field); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (b *binder) row(node *pg.Node) ([]expr.Expr, error) {
	if row := node.GetRowExpr(); row != nil {
		return b.bindAll(row.Args...)
	}
	return b.bindAll(node)
}

// Compare applies an operator to two rows of bound fields. For = the result is the And of the
// fields' equalities, and for rows of one field it is the operator's own call.
func Compare(env *Env, symbol string, left, right []expr.Expr) (expr.Expr, error) {
	switch {
	case len(left) != len(right):
		return nil, errUnequalRows
	case len(left) == 0:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot compare rows of zero length")
	}
	c := env.Functions()
	terms, err := pairwise(left, right, func(a, b expr.Expr) (expr.Expr, error) {
		term, err := c.Operator(symbol, a, b)
		if err == nil && term.Type() != types.Bool {
			err = sqlerr.New(sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", term.Type())
		}
		return term, err
	})
	switch {
	case err != nil:
		return nil, err
	case symbol == "=" || len(terms) == 1:
		return expr.And(terms...), nil
	case symbol == "<>":
		return expr.Or(terms...), nil
	case !slices.Contains([]string{"<", "<=", ">", ">="}, symbol):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", symbol).
			WithHint("Row comparison operators must be associated with btree operator families.")
	}
	// The first pair that is not known to be equal decides.
	last := len(terms) - 1
	var branches []expr.Expr
	for i := range last {
		equal, err := c.Operator("=", left[i], right[i])
		if err != nil {
			return nil, err
		}
		branches = append(branches, functions.IsNotTrue.Of(equal), terms[i])
	}
	// The bound on the first field changes no result, but a scan can use it.
	bound, err := c.Operator(symbol[:1]+"=", left[0], right[0])
	if err != nil {
		return nil, err
	}
	if expr.IsVolatile(bound) {
		bound = expr.Bool(true)
	}
	return expr.And(bound, expr.Case(append(branches, terms[last])...)), nil
}

func pairwise(left, right []expr.Expr, apply func(a, b expr.Expr) (expr.Expr, error)) (terms []expr.Expr, err error) {
	terms = make([]expr.Expr, len(left))
	for i := range left {
		if terms[i], err = apply(left[i], right[i]); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// rowOperation binds an operation whose left operand is a row constructor.
func (b *binder) rowOperation(e *pg.A_Expr, symbol string) (expr.Expr, error) {
	if link := e.Rexpr.GetSubLink(); e.Kind == pg.A_Expr_Kind_AEXPR_OP && link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		return b.subquery(&pg.SubLink{
			SubLinkType: pg.SubLinkType_ROWCOMPARE_SUBLINK, Testexpr: e.Lexpr, OperName: e.Name, Subselect: link.Subselect, Location: e.Location,
		})
	}
	defer func() { b.rows-- }()
	if b.rows++; b.rows > maxRowDepth {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "row comparisons are nested too deeply")
	}
	left, err := b.row(e.Lexpr)
	if err != nil {
		return nil, err
	}
	others := e.Rexpr.GetList().GetItems()
	if others == nil {
		others = []*pg.Node{e.Rexpr}
	}
	symbols, join := []string{symbol}, expr.Or
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
	case pg.A_Expr_Kind_AEXPR_IN:
		if symbol == "<>" {
			join = expr.And
		}
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		symbols, join = []string{">=", "<="}, expr.And
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		symbols = []string{"<", ">"}
	default:
		return nil, errRowValue
	}
	terms := make([]expr.Expr, len(others))
	for i, other := range others {
		if other.GetRowExpr() == nil {
			return nil, errRowValue
		}
		right, err := b.row(other)
		if err != nil {
			return nil, err
		}
		if e.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT || e.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT {
			return b.distinct(left, right, e.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT)
		}
		if terms[i], err = Compare(b.env, symbols[i%len(symbols)], left, right); err != nil {
			return nil, err
		}
	}
	return join(terms...), nil
}

// distinct binds IS [NOT] DISTINCT FROM. The negation is a conjunction, so that a join finds its keys in it.
func (b *binder) distinct(left, right []expr.Expr, negated bool) (expr.Expr, error) {
	if len(left) != len(right) {
		return nil, errUnequalRows
	}
	terms, err := pairwise(left, right, b.functions.Distinct)
	if err != nil {
		return nil, err
	}
	if !negated {
		return expr.Or(terms...), nil
	}
	for i, term := range terms {
		terms[i] = functions.Not(term)
	}
	return expr.And(terms...), nil
}
