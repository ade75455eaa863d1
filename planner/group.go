package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// group applies GROUP BY, the aggregate calls and HAVING, if there are any.
// GROUP BY DISTINCT needs nothing, since it only drops repeated grouping sets.
func (s *selection) group(clause []*pg.Node, havingClause *pg.Node) error {
	var having expr.Expr = expr.Bool(true)
	var err error
	if havingClause != nil {
		if having, err = scalar.Condition(s.env, s, havingClause, "HAVING"); err != nil {
			return err
		}
	}
	keys, err := s.addKeys(nil, clause)
	if err != nil || len(keys) == 0 && len(s.calls) == 0 && havingClause == nil {
		return err
	}
	keyValues := valuesOf(keys)
	for i, item := range s.items {
		if key := indexOf(keyValues, item.value); key != absent {
			// Unlike a constant inside an expression, one that is output is read from its key, which keeps the result's key.
			s.items[i].value = &expr.Column{Index: key, ColumnType: item.value.Type()}
		} else if s.items[i].value, err = s.overGroups(item.value, keyValues); err != nil {
			return sqlerr.From(err).At(item.location)
		}
	}
	if having, err = s.overGroups(having, keyValues); err != nil {
		return placed(err, havingClause)
	}
	s.node = s.filter(s.aggregate(keys, s.calls), expr.Conjuncts(having))
	return nil
}

// distinct groups by the whole select list.
func (s *selection) distinct() {
	var keys []item
	for i, item := range s.items {
		key := indexOf(valuesOf(keys), item.value)
		if key == absent || isVolatile(item.value) {
			key, keys = len(keys), append(keys, item)
		}
		s.items[i].value = &expr.Column{Index: key, ColumnType: item.value.Type()}
	}
	s.node = s.aggregate(keys, nil)
}

// addKeys appends the expressions of GROUP BY that are not among keys yet.
func (s *selection) addKeys(keys []item, clause []*pg.Node) ([]item, error) {
	for _, node := range clause {
		var key item
		var err error
		switch {
		case node.GetGroupingSet() != nil:
			err = sqlerr.Unsupported("GROUP BY with GROUPING SETS, ROLLUP, CUBE or ()").At(scalar.Location(node))
		case node.GetRowExpr().GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST:
			keys, err = s.addKeys(keys, node.GetRowExpr().Args)
		default:
			if key, err = s.groupKey(node); err == nil && indexOf(valuesOf(keys), key.value) == absent {
				keys = append(keys, key)
				err = checkWidth(len(keys), key.location)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// groupKey binds an expression of GROUP BY, where a column of FROM wins over an output of the same name.
func (s *selection) groupKey(node *pg.Node) (item, error) {
	i := absent
	if len(s.tables.named(bareName(node))) == 0 {
		var err error
		if i, err = s.findItem(node, "GROUP BY"); err != nil {
			return item{}, err
		}
	}
	if i == absent {
		return s.unlisted(node, rowScope{s.tables, "GROUP BY"})
	}
	var err error
	expr.Walk(s.items[i].value, func(part expr.Expr) {
		if column, ok := part.(*expr.Column); ok && column.Index >= s.width && err == nil {
			err = misplacedAggregate("GROUP BY").At(s.references[column])
		}
	})
	return s.items[i], err
}

// overGroups rewrites an expression to read the output of the Aggregate.
func (s *selection) overGroups(e expr.Expr, keys []expr.Expr) (expr.Expr, error) {
	if expr.ValueOf(e) != nil {
		return e, nil
	}
	if key := indexOf(keys, e); key != absent {
		return &expr.Column{Index: key, ColumnType: e.Type()}, nil
	}
	if column, ok := e.(*expr.Column); ok {
		if column.Index >= s.width {
			return &expr.Column{Index: len(keys) + column.Index - s.width, ColumnType: e.Type()}, nil
		}
		err := sqlerr.New(sqlerr.GroupingError,
			`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, s.tables.describe(column.Index))
		if location, ok := s.references[column]; ok {
			err = err.At(location)
		}
		return nil, err
	}
	args := slices.Clone(e.Args())
	for i, arg := range args {
		var err error
		if args[i], err = s.overGroups(arg, keys); err != nil {
			return nil, err
		}
	}
	return e.WithArgs(args), nil
}

// aggregate returns an Aggregate of the rows so far, whose output the items already read.
// The analysis settles how it treats retractions and windows.
func (s *selection) aggregate(keys []item, calls []aggregateCall) *operators.Aggregate {
	names := stateNames(keys, calls, s.items)
	inputs, columns := &operators.Project{Input: s.node}, s.node.Columns()
	input := func(e expr.Expr, name string) int {
		if i := indexOf(inputs.Exprs, e); i != absent && !isVolatile(e) {
			return i
		}
		if column, ok := e.(*expr.Column); ok {
			name = columns[column.Index].Name
		}
		inputs.Exprs, inputs.Names = append(inputs.Exprs, e), append(inputs.Names, name)
		return len(inputs.Exprs) - 1
	}
	node := &operators.Aggregate{Input: inputs, KeyNames: names[:len(keys):len(keys)]}
	for i, key := range keys {
		node.Keys = append(node.Keys, input(key.value, names[i]))
	}
	for i, call := range calls {
		name, arg := names[len(keys)+i], operators.NoArg
		if call.arg != nil {
			arg = input(call.arg, name+"_arg")
		}
		node.Calls = append(node.Calls, operators.AggregateCall{Func: call.function, Arg: arg, Name: name})
	}
	return node
}
