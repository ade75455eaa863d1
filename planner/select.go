package planner

import (
	"cmp"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// unnamed is the name of an output column that nothing suggests one for.
const unnamed = "?column?"

// selection is one SELECT while it is bound. It is the scalar.Scope of the clauses that may hold aggregates.
//
// Those clauses are first bound over the columns of FROM, followed by one for each aggregate call.
// If the query proves to be grouped, they are then rewritten over the output of the Aggregate.
type selection struct {
	*binder
	source
	// width is the number of columns that FROM produces.
	width int
	// items are the select list, of which there are visible, and then what only ORDER BY needs.
	items   []item
	visible int
	calls   []aggregateCall
	// references has the place of each column reference, to blame one that is not grouped.
	references map[*expr.Column]int32
}

// item is an expression that a SELECT outputs, sorts by or groups by.
type item struct {
	value expr.Expr
	// name is what the query knows it by, and label what its user will, which a view may change.
	name, label string
	location    int32
}

func valuesOf(items []item) []expr.Expr {
	values := make([]expr.Expr, len(items))
	for i, item := range items {
		values[i] = item.value
	}
	return values
}

func (s *selection) Column(ref *pg.ColumnRef) (expr.Expr, error) {
	column, err := s.tables.resolve(ref)
	if err != nil {
		return nil, err
	}
	return s.refer(column, ref.Location), nil
}

func (s *selection) refer(column tableColumn, location int32) expr.Expr {
	reference := column.reference()
	s.references[reference] = location
	return reference
}

// query binds a SELECT or VALUES. Wanted says what will become of its first columns: the name that
// each gets, and the type, unless that is Unknown, that a literal with none is to take.
func (b *binder) query(stmt *pg.SelectStmt, wanted []types.Column) (result, error) {
	if err := b.checkSupported(stmt); err != nil {
		return result{}, err
	}
	s := &selection{binder: b, references: map[*expr.Column]int32{}}
	if err := s.bindRows(stmt, wanted); err != nil {
		return result{}, err
	}
	order, err := s.orderBy(stmt.SortClause, len(stmt.DistinctClause) > 0)
	if err != nil {
		return result{}, err
	}
	if err := s.group(stmt.GroupClause, stmt.HavingClause); err != nil {
		return result{}, err
	}
	if len(stmt.DistinctClause) > 0 {
		s.distinct()
	}
	names, locations := make([]string, len(s.items)), make([]int32, len(s.items))
	for i, item := range s.items {
		names[i], locations[i] = item.name, item.location
	}
	node, err := s.sortAndLimit(&operators.Project{Input: s.node, Exprs: valuesOf(s.items), Names: names}, order, stmt)
	if err != nil {
		return result{}, err
	}
	if s.visible < len(s.items) {
		node = pick(node, sequence(s.visible), names[:s.visible])
	}
	return result{node, locations[:s.visible]}, nil
}

// checkSupported refuses each part of a SELECT that query does not bind.
func (b *binder) checkSupported(stmt *pg.SelectStmt) error {
	const orderHint = "A view is a set of rows. Sort and limit them in the query that reads it."
	switch {
	case stmt.WithClause != nil:
		return sqlerr.Unsupported("WITH").WithHint("Write the query as a subquery in FROM.").At(stmt.WithClause.Location)
	case stmt.Larg != nil:
		return sqlerr.Unsupported("%s", strings.TrimPrefix(stmt.Op.String(), "SETOP_")).At(firstLocation(stmt.Rarg))
	case stmt.IntoClause != nil:
		return sqlerr.Unsupported("SELECT INTO").At(firstLocation(stmt.IntoClause))
	case len(stmt.DistinctClause) > 0 && stmt.DistinctClause[0].GetNode() != nil:
		return sqlerr.Unsupported("DISTINCT ON").At(firstLocation(stmt.DistinctClause[0]))
	case len(stmt.WindowClause) > 0:
		return sqlerr.Unsupported("the WINDOW clause").At(firstLocation(stmt.WindowClause[0]))
	case len(stmt.LockingClause) > 0:
		return sqlerr.Unsupported("%s", lockNames[stmt.LockingClause[0].GetLockingClause().Strength]).At(firstLocation(stmt))
	case stmt.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES:
		return sqlerr.Unsupported("FETCH ... WITH TIES").At(limitLocation(stmt))
	case b.env.Stored && len(stmt.SortClause) > 0:
		return sqlerr.Unsupported("ORDER BY in a materialized view").WithHint(orderHint).At(firstLocation(stmt.SortClause[0]))
	case b.env.Stored && cmp.Or(stmt.LimitCount, stmt.LimitOffset) != nil:
		return sqlerr.Unsupported("LIMIT or OFFSET in a materialized view").WithHint(orderHint).At(limitLocation(stmt))
	default:
		return nil
	}
}

var lockNames = map[pg.LockClauseStrength]string{
	pg.LockClauseStrength_LCS_FORKEYSHARE:    "FOR KEY SHARE",
	pg.LockClauseStrength_LCS_FORSHARE:       "FOR SHARE",
	pg.LockClauseStrength_LCS_FORNOKEYUPDATE: "FOR NO KEY UPDATE",
	pg.LockClauseStrength_LCS_FORUPDATE:      "FOR UPDATE",
}

// bindRows binds FROM, the select list and WHERE, or else VALUES.
func (s *selection) bindRows(stmt *pg.SelectStmt, wanted []types.Column) (err error) {
	if len(stmt.ValuesLists) > 0 {
		s.source, err = s.values(stmt.ValuesLists)
	} else {
		s.source, err = s.from(stmt.FromClause)
	}
	if err != nil {
		return err
	}
	s.width = len(s.node.Columns())
	if len(stmt.ValuesLists) > 0 {
		s.addColumns(s.tables, firstLocation(stmt.ValuesLists[0]))
	}
	for _, target := range stmt.TargetList {
		if err := s.addTarget(target.GetResTarget(), wanted); err != nil {
			return err
		}
	}
	s.visible = len(s.items)
	for i := range min(len(wanted), s.visible) {
		s.items[i].label = wanted[i].Name
	}
	if stmt.WhereClause == nil {
		return nil
	}
	where, err := scalar.Condition(s.env, rowScope{s.tables, "WHERE"}, stmt.WhereClause, "WHERE")
	if err != nil {
		return err
	}
	s.node = s.filter(s.node, expr.Conjuncts(where))
	return nil
}

func (s *selection) addTarget(target *pg.ResTarget, wanted []types.Column) error {
	var err error
	if parts := words(target.Val.GetColumnRef().GetFields()); len(parts) > 0 && parts[len(parts)-1] == "" {
		err = s.addStar(parts[:len(parts)-1], target.Location)
	} else {
		err = s.addExpression(target, wanted[min(len(s.items), len(wanted)):])
	}
	if err != nil {
		return sqlerr.From(err).At(target.Location)
	}
	return checkWidth(len(s.items), target.Location)
}

// checkWidth limits a list of expressions, whose last is at location.
func checkWidth(items int, location int32) error {
	if items > maxSelectItems {
		return sqlerr.New(sqlerr.TooManyColumns, "target lists can have at most %d entries", maxSelectItems).At(location)
	}
	return nil
}

func (s *selection) addStar(qualifier []string, location int32) error {
	tables, err := s.tables.qualified(qualifier)
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		return sqlerr.New(sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	s.addColumns(tables, location)
	return nil
}

func (s *selection) addColumns(tables namespace, location int32) {
	for _, column := range tables.columns() {
		s.items = append(s.items, item{s.refer(column, location), column.Name, column.Name, location})
	}
}

// addExpression adds the item that becomes wanted[0], if there is one.
func (s *selection) addExpression(target *pg.ResTarget, wanted []types.Column) error {
	value, err := scalar.Bind(s.env, s, target.Val)
	switch {
	case err != nil:
	case value.Type() == types.Unknown && len(wanted) > 0 && wanted[0].Type != types.Unknown:
		value, err = scalar.Assign(s.env, value, wanted[0], target.Location)
	default:
		value, err = scalar.Settle(s.env, value)
	}
	if err != nil {
		return err
	}
	name := cmp.Or(target.Name, scalar.ColumnName(target.Val))
	s.items = append(s.items, item{value, name, name, target.Location})
	return nil
}

// findItem returns the item of the select list that an ORDER BY or GROUP BY names or numbers, or absent.
func (s *selection) findItem(node *pg.Node, clause string) (int, error) {
	if constant := node.GetAConst(); constant != nil {
		if constant.GetIval() == nil {
			return 0, sqlerr.New(sqlerr.SyntaxError, "non-integer constant in %s", clause).At(constant.Location)
		}
		position := int(constant.GetIval().Ival)
		if position < 1 || position > s.visible {
			return 0, sqlerr.New(sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position).At(constant.Location)
		}
		return position - 1, nil
	}
	found, name := absent, bareName(node)
	for i, item := range s.items[:s.visible] {
		switch {
		case item.name != name:
		case found == absent:
			found = i
		case !expr.Equal(item.value, s.items[found].value):
			return 0, sqlerr.New(sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, name).At(scalar.Location(node))
		}
	}
	return found, nil
}

// bareName returns the name of a column reference without a qualifier, and "" for any other node.
func bareName(node *pg.Node) string {
	if parts := words(node.GetColumnRef().GetFields()); len(parts) == 1 {
		return parts[0]
	}
	return ""
}

// unlisted binds an expression of ORDER BY or GROUP BY as an item.
func (s *selection) unlisted(node *pg.Node, scope scalar.Scope) (item, error) {
	value, err := scalar.Output(s.env, scope, node)
	return item{value: value, name: scalar.ColumnName(node), label: unnamed, location: scalar.Location(node)}, err
}
