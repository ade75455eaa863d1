package planner

import (
	"errors"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// insertion is one INSERT while it is bound.
type insertion struct {
	*writer
	// listed is the statement's column list, and targets the columns that it stands for.
	listed  []*pg.Node
	targets []int
	// defaults has those that have been bound.
	defaults []expr.Expr
}

// Insert plans an INSERT into a stream or table.
func Insert(env *scalar.Env, catalog Catalog, stmt *pg.InsertStmt, target Target) (*Write, error) {
	if stmt.Override == pg.OverridingKind_OVERRIDING_USER_VALUE || stmt.Override == pg.OverridingKind_OVERRIDING_SYSTEM_VALUE {
		return nil, sqlerr.Unsupported("OVERRIDING").At(stmt.Relation.Location)
	}
	w, err := newWriter(env, catalog, stmt.WithClause, stmt.Relation, target)
	if err != nil {
		return nil, err
	}
	in := &insertion{writer: w, listed: stmt.Cols, defaults: make([]expr.Expr, len(w.definition.Columns))}
	if err := in.findTargets(); err != nil {
		return nil, err
	}
	root, err := in.rows(stmt.SelectStmt.GetSelectStmt())
	if err != nil {
		return nil, sqlerr.From(err).At(stmt.Relation.Location)
	}
	write := &Write{New: len(w.definition.Columns)}
	if write.Conflict, err = w.conflict(stmt.OnConflictClause); err != nil {
		return nil, err
	}
	if _, err := w.returning(write, stmt.ReturningClause, namespaceOf(nil, w.table())); err != nil {
		return nil, err
	}
	return w.plan(write, root)
}

func (in *insertion) findTargets() error {
	if len(in.listed) == 0 {
		in.targets = sequence(len(in.definition.Columns))
	}
	for _, node := range in.listed {
		target := node.GetResTarget()
		if len(target.Indirection) > 0 {
			return sqlerr.Unsupported("inserting into a part of a column").At(target.Location)
		}
		column, err := in.definition.target(in.written, target.Name, in.targets)
		if err != nil {
			return err.At(target.Location)
		}
		in.targets = append(in.targets, column)
	}
	return nil
}

// rows binds the query of an INSERT, which is nil for DEFAULT VALUES.
func (in *insertion) rows(query *pg.SelectStmt) (operators.Node, error) {
	switch {
	case query == nil:
		return in.listedRows([][]*pg.Node{nil})
	case len(query.ValuesLists) == 0, len(query.SortClause) > 0, query.LimitCount != nil, query.LimitOffset != nil,
		query.WithClause != nil, len(query.LockingClause) > 0:
		return in.queryRows(query)
	}
	rows, err := valueRows(query.ValuesLists)
	if err != nil {
		return nil, err
	}
	node, err := in.listedRows(rows)
	if len(rows) > 1 || !errors.Is(err, errSetInValues) {
		return node, err
	}
	// PostgreSQL takes a single row for a select list, where a function may return a set.
	list := &pg.SelectStmt{}
	for _, value := range rows[0] {
		list.TargetList = append(list.TargetList, pg.MakeResTargetNodeWithVal(value, scalar.Location(value)))
	}
	return in.queryRows(list)
}

// match returns, for each column of the target, which of n values fills it, or absent.
func (in *insertion) match(n int, locate func(value int) int32) ([]int, error) {
	switch {
	case n > len(in.targets):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(locate(len(in.targets)))
	case n < len(in.listed):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(scalar.Location(in.listed[n]))
	}
	filledBy := slices.Repeat([]int{absent}, len(in.definition.Columns))
	for i, column := range in.targets[:n] {
		filledBy[column] = i
	}
	return filledBy, nil
}

// listedRows binds VALUES. Unlike those of a query, each goes straight to its column's type.
// The rows are computed here, but for those with a subquery.
func (in *insertion) listedRows(rows [][]*pg.Node) (operators.Node, error) {
	filledBy, err := in.match(len(rows[0]), func(value int) int32 { return scalar.Location(rows[0][value]) })
	if err != nil {
		return nil, err
	}
	columns := in.definition.Columns
	var scope scalar.Scope = listScope{rowScope{namespaceOf(in.binder), "VALUES"}}
	var parts []operators.Node
	var computed *vector.Batch
	exprs := make([]expr.Expr, len(columns))
	for _, row := range rows {
		for column, value := range filledBy {
			if value == absent || row[value].GetSetToDefault() != nil {
				exprs[column], err = in.defaultOf(column)
			} else {
				exprs[column], err = in.listedValue(scope, row[value], column)
			}
			if err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(exprs, hasSubquery) {
			oneRow := &operators.Values{Rows: &vector.Batch{Len: 1}}
			parts, computed = append(parts, &operators.Project{Input: oneRow, Exprs: slices.Clone(exprs), Names: types.Names(columns)}), nil
			continue
		}
		if computed == nil {
			computed = vector.NewBatch(types.Of(columns), len(rows)/(len(parts)+1))
			parts = append(parts, &operators.Values{Output: columns, Rows: computed})
		}
		for column, e := range exprs {
			if err := appendValue(computed.Columns[column], e); err != nil {
				return nil, err
			}
		}
		computed.Len++
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return &operators.Union{Parts: parts}, nil
}

func (in *insertion) listedValue(scope scalar.Scope, node *pg.Node, column int) (expr.Expr, error) {
	e, err := scalar.Bind(in.env, scope, node)
	if err == nil {
		// Placing only an error spares finding the location of every value.
		e, err = in.assign(e, column, -1)
	}
	if err != nil {
		return nil, placed(err, node)
	}
	return e, nil
}

var errSetInValues = errors.New("set-returning functions are not allowed in VALUES")

// listScope is the scope of an INSERT's VALUES.
type listScope struct{ rowScope }

func (s listScope) Special(call *pg.FuncCall) (expr.Expr, error) {
	if call.Over == nil {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%w", errSetInValues)
	}
	return s.rowScope.Special(call)
}

func (in *insertion) defaultOf(column int) (_ expr.Expr, err error) {
	if in.defaults[column] == nil {
		in.defaults[column], err = in.definition.Default(in.env, column)
	}
	return in.defaults[column], err
}

func (in *insertion) queryRows(stmt *pg.SelectStmt) (operators.Node, error) {
	query, err := in.query(stmt, elements(in.definition.Columns, in.targets))
	if err != nil {
		return nil, err
	}
	columns := query.node.Columns()
	filledBy, err := in.match(len(columns), func(value int) int32 { return query.locations[value] })
	if err != nil {
		return nil, err
	}
	exprs := make([]expr.Expr, len(filledBy))
	for column, value := range filledBy {
		if value == absent {
			exprs[column], err = in.defaultOf(column)
		} else {
			exprs[column], err = in.assign(&expr.Column{Index: value, ColumnType: columns[value].Type}, column, query.locations[value])
		}
		if err != nil {
			return nil, err
		}
	}
	return &operators.Project{Input: query.node, Exprs: exprs, Names: types.Names(in.definition.Columns)}, nil
}

func (in *insertion) assign(e expr.Expr, column int, location int32) (expr.Expr, error) {
	target := in.definition.Columns[column]
	if in.definition.Generated[column] != nil {
		return nil, sqlerr.New(sqlerr.GeneratedAlways, `cannot insert a non-DEFAULT value into column "%s"`, target.Name).
			WithDetail(`Column "%s" is a generated column.`, target.Name).At(location)
	}
	return scalar.Assign(in.env, e, target, location)
}

// CopyColumns returns the columns that each line of a COPY FROM fills, in the line's order.
func CopyColumns(stmt *pg.CopyStmt, stream *StreamPlan) ([]int, error) {
	if stmt.WhereClause != nil {
		return nil, sqlerr.Unsupported("COPY FROM with WHERE").At(scalar.Location(stmt.WhereClause))
	}
	if len(stmt.Attlist) == 0 {
		return slices.DeleteFunc(sequence(len(stream.Columns)), func(column int) bool { return stream.Generated[column] != nil }), nil
	}
	var columns []int
	for _, name := range words(stmt.Attlist) {
		column, err := stream.target(stmt.Relation, name, columns)
		if err == nil && stream.Generated[column] != nil {
			err = sqlerr.New(sqlerr.InvalidColumnReference, `column "%s" is a generated column`, name).
				WithDetail("Generated columns cannot be used in COPY.")
		}
		if err != nil {
			return nil, err.At(stmt.Relation.Location)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// target finds a column that a write lists after the earlier ones.
func (s *StreamPlan) target(relation *pg.RangeVar, name string, earlier []int) (int, *sqlerr.Error) {
	names := types.Names(s.Columns)
	switch column := slices.Index(names, name); {
	case column == absent:
		return 0, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, relation.Relname).Suggesting(name, names)
	case slices.Contains(earlier, column):
		return 0, duplicateColumn(name)
	default:
		return column, nil
	}
}
