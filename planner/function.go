package planner

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// functionScope is the scope of a table function's constant arguments.
var functionScope = rowScope{clause: "functions in FROM"}

// callArgument is an argument as it was written. The name of a positional one is empty.
type callArgument struct {
	name     string
	value    *pg.Node
	location int32
}

func (b *binder) rangeFunction(item *pg.RangeFunction) (source, error) {
	call := item.Functions[0].GetList().GetItems()[0].GetFuncCall()
	if feature := unsupportedInFunction(item, call); feature != "" {
		return source{}, sqlerr.Unsupported("%s", feature)
	}
	args, err := callArguments(call)
	if err != nil {
		return source{}, err
	}
	switch name := strings.TrimPrefix(strings.Join(words(call.Funcname), "."), "pg_catalog."); name {
	case "tumble":
		return b.window(tumble, args)
	case "hop":
		return b.window(hop, args)
	case "session", "dedup", "transform_with_state":
		return source{}, sqlerr.Unsupported("%s", strings.ToUpper(name))
	default:
		return b.catalogFunction(name, args, call.Location)
	}
}

func unsupportedInFunction(item *pg.RangeFunction, call *pg.FuncCall) string {
	switch {
	case item.Lateral:
		return "LATERAL"
	case item.Ordinality:
		return "WITH ORDINALITY"
	case item.IsRowsfrom:
		return "ROWS FROM"
	case len(item.Coldeflist) > 0:
		return "a column definition list"
	case call == nil:
		return "an expression in FROM"
	case call.AggStar, call.AggDistinct, len(call.AggOrder) > 0, call.FuncVariadic:
		return "*, DISTINCT, ORDER BY or VARIADIC in the arguments of a table function"
	default:
		return ""
	}
}

func callArguments(call *pg.FuncCall) ([]callArgument, error) {
	args := make([]callArgument, len(call.Args))
	for i, node := range call.Args {
		arg := callArgument{value: node, location: scalar.Location(node)}
		if named := node.GetNamedArgExpr(); named != nil {
			arg.name, arg.value = named.Name, named.Arg
		}
		switch {
		case arg.name == "" && i > 0 && args[i-1].name != "":
			return nil, sqlerr.New(sqlerr.SyntaxError, "positional argument cannot follow named argument").At(arg.location)
		case arg.name != "" && slices.ContainsFunc(args[:i], func(earlier callArgument) bool { return earlier.name == arg.name }):
			return nil, repeatedArgument(arg)
		}
		args[i] = arg
	}
	return args, nil
}

func repeatedArgument(arg callArgument) error {
	return sqlerr.New(sqlerr.SyntaxError, `argument name "%s" used more than once`, arg.name).At(arg.location)
}

func (b *binder) catalogFunction(name string, written []callArgument, location int32) (source, error) {
	args := make([]Argument, len(written))
	for i, arg := range written {
		value, err := b.constantArgument(arg.value)
		if err != nil {
			return source{}, err
		}
		args[i] = Argument{Name: arg.name, Value: value, Location: arg.location}
	}
	relation, err := b.catalog.Function(b.env, name, args)
	if err != nil {
		return source{}, err
	}
	scan, err := b.scan(relation, location)
	if err != nil {
		return source{}, err
	}
	return sourceOf(scan, "", name), nil
}

func (b *binder) constantArgument(node *pg.Node) (expr.Expr, error) {
	e, err := scalar.Bind(b.env, functionScope, node)
	switch {
	case err != nil && node.GetColumnRef() != nil:
		return nil, sqlerr.From(err).WithHint("To pass a name, put it in single quotes.")
	case err != nil, expr.ValueOf(e) != nil:
		return e, err
	}
	value, err := scalar.Value(b.env, e, e.Type())
	if err != nil {
		return nil, placed(err, node)
	}
	return expr.NewConst(value), nil
}
