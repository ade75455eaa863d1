package planner

import (
	"cmp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// parameter is a value that a subquery, at any depth, reads from the row of a query around it.
type parameter struct{ valueType types.Type }

func (p *parameter) Type() types.Type               { return p.valueType }
func (p *parameter) Args() []expr.Expr              { return nil }
func (p *parameter) WithArgs([]expr.Expr) expr.Expr { return p }

func (p *parameter) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	return refused(p, batch, "a column of an outer query")
}

// refused fails each row of an expression that only lowering can give a value, in a place that needs a constant.
func refused(e expr.Expr, batch *vector.Batch, what string) (*vector.Vector, []vector.RowError) {
	failures := make([]vector.RowError, batch.Len)
	for row := range failures {
		failures[row] = vector.RowError{Row: row, Err: sqlerr.Unsupported("%s in place of a constant", what)}
	}
	return vector.OfNulls(e.Type(), batch.Len), failures
}

// binding gives each of a subquery's parameters a value, which reads the outer row.
type binding struct {
	parameters []*parameter
	args       []expr.Expr
}

// parameterFor returns the parameter that stands for a value of the outer row.
func (b *binding) parameterFor(arg expr.Expr) *parameter {
	if i := indexOf(b.args, arg); i != absent && !isVolatile(arg) {
		return b.parameters[i]
	}
	p := &parameter{arg.Type()}
	b.parameters, b.args = append(slices.Clip(b.parameters), p), append(slices.Clip(b.args), arg)
	return p
}

// position returns the index of e among the parameters, or absent.
func (b binding) position(e expr.Expr) int {
	if p, ok := e.(*parameter); ok {
		return slices.Index(b.parameters, p)
	}
	return absent
}

func (b binding) readBy(e expr.Expr) bool {
	return expr.Contains(e, func(part expr.Expr) bool { return b.position(part) != absent })
}

// correlation is a query as its subquery sees it, while that is bound.
type correlation struct {
	scope  scalar.Scope
	tables namespace
	binding
}

// capture makes a parameter of what the scope has bound.
func (c *correlation) capture(e expr.Expr, err error) (expr.Expr, error) {
	if err != nil {
		return nil, err
	}
	return c.parameterFor(e), nil
}

// inside returns the binder of a query within another, which is nil if there is none.
func (b *binder) inside(outer *correlation) *binder {
	inner := *b
	inner.outer = outer
	return &inner
}

type subqueryKind uint8

const (
	existsSubquery subqueryKind = iota
	// scalarSubquery is the first column of the only row, or NULL without a row.
	scalarSubquery
	// anySubquery is the OR of test over all the rows.
	anySubquery
)

// subquery is an expression that lowering replaces with joins. Its Args are what it reads of the
// outer row, so the binder can rewrite it like any other.
type subquery struct {
	*subqueryBody
	args []expr.Expr
}

type subqueryBody struct {
	kind       subqueryKind
	node       operators.Node
	parameters []*parameter
	result     types.Type
	volatile   bool
	// link is the text, or nil if that does not tell this subquery from others.
	link *pg.SubLink

	// test compares operands, which are parameters or constants, with a row of node by symbol.
	// The symbol is empty if test is not just that operator.
	test     expr.Expr
	operands []expr.Expr
	symbol   string
}

func (s *subquery) Type() types.Type                    { return s.result }
func (s *subquery) Args() []expr.Expr                   { return s.args }
func (s *subquery) WithArgs(args []expr.Expr) expr.Expr { return &subquery{s.subqueryBody, args} }

func (s *subquery) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	return refused(s, batch, "a subquery")
}

// SameOperation implements expr.Comparable.
func (s *subquery) SameOperation(other expr.Expr) bool {
	o, ok := other.(*subquery)
	return ok && (s.subqueryBody == o.subqueryBody || s.link != nil && o.link != nil && !s.volatile && sameTree(s.link, o.link))
}

func hasSubquery(e expr.Expr) bool {
	return expr.Contains(e, func(part expr.Expr) bool {
		_, ok := part.(*subquery)
		return ok
	})
}

// linking is one subquery while it is bound.
type linking struct {
	*correlation
	env   *scalar.Env
	link  *pg.SubLink
	query result
}

func (n namespace) bindLink(scope scalar.Scope, link *pg.SubLink) (*linking, error) {
	if n.binder == nil {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use a subquery here").At(link.Location)
	}
	l := &linking{correlation: &correlation{scope: scope, tables: n}, env: n.binder.env, link: link}
	var err error
	l.query, err = n.binder.inside(l.correlation).orderedQuery(link.Subselect.GetSelectStmt(), nil)
	return l, err
}

func (l *linking) expression(kind subqueryKind, node operators.Node) *subquery {
	body := &subqueryBody{kind: kind, node: node, parameters: l.parameters, result: types.Bool, volatile: holds(node, isVolatile), link: l.link}
	if kind == scalarSubquery {
		body.result = node.Columns()[0].Type
	}
	return &subquery{body, l.args}
}

// subquery binds a subquery in an expression, whose scope has these tables.
func (n namespace) subquery(scope scalar.Scope, link *pg.SubLink) (expr.Expr, error) {
	l, err := n.bindLink(scope, link)
	if err != nil {
		return nil, err
	}
	switch kind := link.SubLinkType; {
	case kind == pg.SubLinkType_EXISTS_SUBLINK:
		return l.expression(existsSubquery, l.query.node), nil
	case link.Testexpr != nil:
		return l.comparison()
	case len(l.query.locations) != 1:
		return nil, sqlerr.New(sqlerr.SyntaxError, "subquery must return only one column").At(link.Location)
	case kind == pg.SubLinkType_ARRAY_SUBLINK:
		return l.array()
	default:
		return l.expression(scalarSubquery, l.query.visible()), nil
	}
}

// rowSubquery binds a subquery of one row, and returns an expression for each of its columns.
func (n namespace) rowSubquery(scope scalar.Scope, link *pg.SubLink) ([]expr.Expr, error) {
	l, err := n.bindLink(scope, link)
	if err != nil {
		return nil, err
	}
	node := l.query.visible()
	if len(l.parameters) > 0 && widthOf(node) > 1 && holds(node, isVolatile) {
		return nil, sqlerr.Unsupported("assigning several columns from a correlated subquery with a volatile function").At(link.Location)
	}
	if len(l.parameters) == 0 {
		node = &fence{node}
	}
	l.link = nil
	values := make([]expr.Expr, len(l.query.locations))
	for i, column := range node.Columns() {
		values[i] = l.expression(scalarSubquery, pick(node, []int{i}, []string{column.Name}))
	}
	return values, nil
}

// array binds ARRAY(subquery) as array_agg, but that no rows give an empty array.
func (l *linking) array() (expr.Expr, error) {
	function, args, err := aggregates.BindCall(l.env.Functions(), "array_agg", referencesTo(l.query.node)[:1])
	if err != nil {
		return nil, err
	}
	call := operators.AggregateCall{
		Func: function, Arg: widthOf(l.query.node), Name: "array",
		Order: l.query.order, InputOrder: len(l.query.order) == 0 && !l.env.Stored,
	}
	all := &operators.Aggregate{Input: widened(l.query.node, args, []string{"element"}), Calls: []operators.AggregateCall{call}}
	return expr.Coalesce(l.expression(scalarSubquery, all), expr.NewConst(vector.OfStrings(function.ResultType(), ""))), nil
}

// negations maps each comparison to the one that is true where it is false.
var negations = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// comparison binds IN, ANY, ALL, or a row compared with the one row of a subquery.
func (l *linking) comparison() (expr.Expr, error) {
	operands, err := scalar.Row(l.env, l.scope, l.link.Testexpr)
	if err != nil {
		return nil, err
	}
	node := l.query.visible()
	if order := cmp.Compare(widthOf(node), len(operands)); order != 0 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "subquery has too %s columns", [...]string{"few", "", "many"}[order+1]).At(l.link.Location)
	}
	for i, operand := range operands {
		if expr.ValueOf(operand) == nil {
			operands[i] = l.parameterFor(operand)
		}
	}
	symbol := "="
	if len(l.link.OperName) > 0 {
		if symbol, err = scalar.OperatorName(l.link.OperName); err != nil {
			return nil, err
		}
	}
	test, err := scalar.Compare(l.env, symbol, operands, referencesTo(node))
	switch {
	case err != nil:
		return nil, sqlerr.From(err).At(l.link.Location)
	case l.link.SubLinkType == pg.SubLinkType_ROWCOMPARE_SUBLINK:
		return l.expression(scalarSubquery, &operators.Project{Input: node, Exprs: []expr.Expr{test}, Names: []string{unnamed}}), nil
	}
	s := l.expression(anySubquery, node)
	s.test, s.operands, s.symbol = test, operands, symbol
	if l.link.SubLinkType == pg.SubLinkType_ANY_SUBLINK {
		return s, nil
	}
	// ALL holds unless the opposite holds for any row.
	if s.symbol = negations[symbol]; s.symbol == "" {
		s.test = functions.Not(test)
	} else if s.test, err = scalar.Compare(l.env, s.symbol, operands, referencesTo(node)); err != nil {
		return nil, err
	}
	return functions.Not(s), nil
}
