package planner

import (
	"fmt"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// PostgreSQL's limits.
const (
	maxGroupingSets = 4096
	maxCubeElements = 12
	maxGroupingArgs = 31
)

var errTooManySets = sqlerr.New(sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)

// groupBy binds GROUP BY, whose sets are the cross product of those of its elements.
func (s *selection) groupBy(clause []*pg.Node, distinct bool) (*grouping, error) {
	g := &grouping{sets: [][]int{nil}}
	for _, node := range clause {
		factor, err := s.setsOf(g, node)
		if err != nil {
			return nil, err
		}
		if len(g.sets)*len(factor) > maxGroupingSets {
			return nil, errTooManySets.At(scalar.Location(clause[0]))
		}
		g.sets = product(g.sets, factor)
	}
	if distinct {
		slices.SortFunc(g.sets, slices.Compare)
		g.sets = slices.CompactFunc(g.sets, slices.Equal)
	}
	return g, nil
}

func product(left, right [][]int) [][]int {
	var sets [][]int
	for _, a := range left {
		for _, b := range right {
			set := slices.Concat(a, b)
			slices.Sort(set)
			sets = append(sets, slices.Compact(set))
		}
	}
	return sets
}

// setsOf returns the grouping sets that an element of GROUP BY stands for.
func (s *selection) setsOf(g *grouping, node *pg.Node) ([][]int, error) {
	written := node.GetGroupingSet()
	if written == nil {
		keys, err := s.keysOf(g, node)
		return [][]int{keys}, err
	}
	if written.Kind == pg.GroupingSetKind_GROUPING_SET_CUBE && len(written.Content) > maxCubeElements {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements).At(written.Location)
	}
	var sets [][]int
	if written.Kind != pg.GroupingSetKind_GROUPING_SET_SETS {
		sets = [][]int{nil}
	}
	for _, element := range written.Content {
		inner, err := s.setsOf(g, element)
		if err != nil {
			return nil, err
		}
		// The longest set comes first.
		switch written.Kind {
		case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
			sets = append(product(sets[:1], inner), sets...)
		case pg.GroupingSetKind_GROUPING_SET_CUBE:
			sets = product(sets, append(inner, nil))
		default:
			sets = append(sets, inner...)
		}
		if len(sets) > maxGroupingSets {
			return nil, errTooManySets.At(written.Location)
		}
	}
	return sets, nil
}

// keysOf binds an expression, or a list of them in parentheses.
func (s *selection) keysOf(g *grouping, node *pg.Node) ([]int, error) {
	if node.GetRowExpr().GetRowFormat() != pg.CoercionForm_COERCE_IMPLICIT_CAST {
		key, err := s.key(g, node)
		return []int{key}, err
	}
	var keys []int
	for _, field := range node.GetRowExpr().Args {
		inner, err := s.keysOf(g, field)
		if err != nil {
			return nil, err
		}
		keys = append(keys, inner...)
	}
	return keys, nil
}

// groupingCall stands for GROUPING(...). Its arguments are not evaluated, so they are not its Args.
type groupingCall struct {
	pending
	args     []item
	location int32
}

func (*groupingCall) Type() types.Type                 { return types.Int4 }
func (*groupingCall) Args() []expr.Expr                { return nil }
func (c *groupingCall) WithArgs([]expr.Expr) expr.Expr { return c }

func (c *groupingCall) SameOperation(e expr.Expr) bool {
	other, ok := e.(*groupingCall)
	return ok && slices.EqualFunc(valuesOf(c.args), valuesOf(other.args), expr.Equal)
}

// over returns the call with each argument as the column of its key.
func (c *groupingCall) over(keys []expr.Expr) *groupingCall {
	args := slices.Clone(c.args)
	for i, arg := range args {
		args[i].value = &expr.Column{Index: indexOf(keys, arg.value), ColumnType: arg.value.Type()}
	}
	return &groupingCall{args: args, location: c.location}
}

// in returns the call's value in a set: a bit for each argument, which is 1 if the set lacks it.
func (c *groupingCall) in(set []int) expr.Expr {
	var bits int64
	for _, key := range sources(valuesOf(c.args)) {
		if bits <<= 1; !slices.Contains(set, key) {
			bits |= 1
		}
	}
	value := vector.New(types.Int4, 1)
	value.AppendInt(bits)
	return expr.NewConst(value)
}

// Grouping implements scalar.GroupingScope.
func (s *selection) Grouping(written *pg.GroupingFunc) (expr.Expr, error) {
	if len(written.Args) > maxGroupingArgs {
		return nil, sqlerr.New(sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	if s.tables.outerLevel(within[*pg.ColumnRef](written)...) != nil {
		return nil, sqlerr.Unsupported("GROUPING of an outer query's columns")
	}
	call := &groupingCall{location: written.Location}
	for _, node := range written.Args {
		arg, err := s.unlisted(node, s)
		if err != nil {
			return nil, err
		}
		call.args = append(call.args, arg)
	}
	s.groupings = append(s.groupings, call)
	return call, nil
}

func (s *selection) checkGroupings(g *grouping) error {
	keys := valuesOf(g.keys)
	for _, call := range s.groupings {
		for _, arg := range call.args {
			if indexOf(keys, arg.value) == absent {
				return sqlerr.New(sqlerr.GroupingError,
					"arguments to GROUPING must be grouping expressions of the associated query level").At(arg.location)
			}
		}
	}
	return nil
}

// aggregateSets makes the rows so far those of an Aggregate by all keys, done for each set in turn.
// It resolves GROUPING in the items and in having, which it returns.
func (s *selection) aggregateSets(all *operators.Aggregate, sets [][]int, having expr.Expr) expr.Expr {
	columns := all.Columns()
	var groupings []expr.Expr
	resolve := func(e expr.Expr) expr.Expr {
		call, ok := e.(*groupingCall)
		switch {
		case !ok:
			return e
		case len(sets) == 1:
			return call.in(sets[0])
		case indexOf(groupings, call) == absent:
			groupings = append(groupings, call)
		}
		return &expr.Column{Index: len(columns) + indexOf(groupings, call), ColumnType: e.Type()}
	}
	s.rewriteItems(resolve)
	having = expr.Rewrite(having, resolve)
	if s.node = all; len(sets) == 1 {
		return having
	}
	union := &operators.Union{}
	for _, set := range sets {
		part := aggregateBy(all, columns, set)
		for i, call := range groupings {
			part.Exprs, part.Names = append(part.Exprs, call.(*groupingCall).in(set)), append(part.Names, fmt.Sprint("grouping_", i+1))
		}
		union.Parts = append(union.Parts, part)
	}
	s.node = union
	return having
}

// aggregateBy returns an Aggregate's columns, computed for only some of its keys. The others are NULL.
func aggregateBy(all *operators.Aggregate, columns []types.Column, set []int) *operators.Project {
	narrow := *all
	narrow.Keys, narrow.KeyNames, narrow.Calls = elements(all.Keys, set), elements(all.KeyNames, set), slices.Clone(all.Calls)
	project := &operators.Project{Input: &narrow, Names: types.Names(columns)}
	for i, column := range columns {
		at := slices.Index(set, i)
		if i >= len(all.Keys) {
			at = i - len(all.Keys) + len(set)
		}
		if at == absent {
			project.Exprs = append(project.Exprs, expr.Null(column.Type))
		} else {
			project.Exprs = append(project.Exprs, &expr.Column{Index: at, ColumnType: column.Type})
		}
	}
	return project
}
