package scalar

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// SubqueryScope is a Scope in which an expression may hold a subquery.
type SubqueryScope interface {
	// Subquery binds the whole link, its test expression included: see Row and Compare.
	// "(a, b) < (SELECT ...)" arrives as a ROWCOMPARE_SUBLINK.
	Subquery(link *pg.SubLink) (expr.Expr, error)
}

// SpecialScope is a Scope that binds the calls that have OVER, and those of set-returning functions.
type SpecialScope interface {
	// Special sees a call before its arguments are bound: see FunctionName and SetCall.
	Special(call *pg.FuncCall) (expr.Expr, error)
}

// GroupingScope is a Scope in which GROUPING(...) has a meaning.
type GroupingScope interface {
	Grouping(call *pg.GroupingFunc) (expr.Expr, error)
}

// FunctionName returns the name of a call, with pg_catalog taken off it.
func FunctionName(call *pg.FuncCall) (string, error) { return builtinName(call.Funcname) }

// OperatorName returns the symbol of an operator, with pg_catalog taken off it.
func OperatorName(parts []*pg.Node) (string, error) { return builtinName(parts) }

// SetCall binds a call of a set-returning function, and its arguments.
func SetCall(env *Env, scope Scope, call *pg.FuncCall) (expr.SetCall, error) {
	bound, err := newBinder(env, scope).setCall(call)
	if err != nil {
		return nil, sqlerr.From(err).At(call.Location)
	}
	for _, arg := range bound.Args() {
		if _, err := env.checked(arg); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (b *binder) setCall(call *pg.FuncCall) (expr.SetCall, error) {
	name, err := builtinName(call.Funcname)
	if err != nil {
		return nil, err
	}
	if call.FuncVariadic {
		return nil, errVariadic
	}
	args, names, err := b.arguments(call.Args)
	if err != nil {
		return nil, err
	}
	bound, err := b.functions.SetCall(name, args, names...)
	if err != nil {
		return nil, err
	}
	return bound, checkPlainCall(name, call)
}

func (b *binder) subquery(link *pg.SubLink) (expr.Expr, error) {
	if scope, ok := b.scope.(SubqueryScope); ok {
		return scope.Subquery(link)
	}
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use a subquery here")
}

func (b *binder) special(call *pg.FuncCall) (expr.Expr, error) {
	scope, ok := b.scope.(SpecialScope)
	switch {
	case !ok && call.Over != nil:
		return nil, sqlerr.New(sqlerr.WindowingError, "window functions are not allowed here")
	case !ok:
		return nil, functions.ErrMisplacedSet
	case call.Over == nil:
		b.sets = append(b.sets, call)
	}
	return scope.Special(call)
}

// withoutSets fails if a set-returning call is bound in a construct, such as CASE, that evaluates
// only some of its parts.
func (b *binder) withoutSets(construct string, bind func() (expr.Expr, error)) (expr.Expr, error) {
	before := len(b.sets)
	e, err := bind()
	if err == nil && len(b.sets) > before {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).
			WithHint("You might be able to move the set-returning function into a LATERAL FROM item.").At(b.sets[len(b.sets)-1].Location)
	}
	return e, err
}

func (b *binder) grouping(call *pg.GroupingFunc) (expr.Expr, error) {
	if scope, ok := b.scope.(GroupingScope); ok {
		return scope.Grouping(call)
	}
	return nil, sqlerr.New(sqlerr.GroupingError, "grouping operations are not allowed here")
}
