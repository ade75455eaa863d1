package planner

import (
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
	*binder
	stream *StreamPlan
	// listed is the statement's column list, and targets the columns that it stands for.
	listed  []*pg.Node
	targets []int
}

// Insert plans the rows of an INSERT. They have every column of the stream, in order and in exactly
// its type. Generated columns are NULL: the caller computes them, and checks NOT NULL.
func Insert(env *scalar.Env, catalog Catalog, stmt *pg.InsertStmt, stream *StreamPlan) (*Plan, error) {
	if err := checkInsertSupported(stmt); err != nil {
		return nil, err
	}
	in := &insertion{binder: &binder{env: env, catalog: catalog}, stream: stream, listed: stmt.Cols}
	for _, node := range stmt.Cols {
		target := node.GetResTarget()
		if len(target.Indirection) > 0 {
			return nil, sqlerr.Unsupported("inserting into a part of a column").At(target.Location)
		}
		column, err := stream.target(stmt.Relation, target.Name, in.targets)
		if err != nil {
			return nil, err.At(target.Location)
		}
		in.targets = append(in.targets, column)
	}
	if len(stmt.Cols) == 0 {
		in.targets = sequence(len(stream.Columns))
	}
	root, err := in.rows(stmt.SelectStmt.GetSelectStmt())
	if err != nil {
		return nil, sqlerr.From(err).At(stmt.Relation.Location)
	}
	return in.finish(root, types.Names(stream.Columns), false), nil
}

// checkInsertSupported lets an alias pass, since only the clauses that it refuses could use one.
func checkInsertSupported(stmt *pg.InsertStmt) error {
	switch {
	case stmt.WithClause != nil:
		return sqlerr.Unsupported("WITH").At(stmt.WithClause.Location)
	case stmt.OnConflictClause != nil:
		return sqlerr.Unsupported("ON CONFLICT").WithDetail("A stream has no key, so its rows never conflict.").At(stmt.OnConflictClause.Location)
	case stmt.ReturningClause != nil:
		return sqlerr.Unsupported("RETURNING").At(firstLocation(stmt.ReturningClause))
	case stmt.Override == pg.OverridingKind_OVERRIDING_USER_VALUE, stmt.Override == pg.OverridingKind_OVERRIDING_SYSTEM_VALUE:
		return sqlerr.Unsupported("OVERRIDING").At(stmt.Relation.Location)
	default:
		return nil
	}
}

// rows binds the query of an INSERT, which is nil for DEFAULT VALUES.
func (in *insertion) rows(query *pg.SelectStmt) (operators.Node, error) {
	switch {
	case query == nil:
		return in.literalRows([][]*pg.Node{nil})
	case len(query.ValuesLists) == 0, len(query.SortClause) > 0, query.LimitCount != nil, query.LimitOffset != nil:
		return in.queryRows(query)
	}
	if err := in.checkSupported(query); err != nil {
		return nil, err
	}
	rows, err := valueRows(query.ValuesLists)
	if err != nil {
		return nil, err
	}
	return in.literalRows(rows)
}

// match returns, for each column of the stream, which of n values fills it, or absent.
func (in *insertion) match(n int, locate func(value int) int32) ([]int, error) {
	switch {
	case n > len(in.targets):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(locate(len(in.targets)))
	case n < len(in.listed):
		return nil, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(scalar.Location(in.listed[n]))
	}
	filledBy := slices.Repeat([]int{absent}, len(in.stream.Columns))
	for i, column := range in.targets[:n] {
		filledBy[column] = i
	}
	return filledBy, nil
}

// literalRows evaluates VALUES. Unlike those of a query, each goes straight to its column's type.
func (in *insertion) literalRows(rows [][]*pg.Node) (operators.Node, error) {
	filledBy, err := in.match(len(rows[0]), func(value int) int32 { return scalar.Location(rows[0][value]) })
	if err != nil {
		return nil, err
	}
	batch := vector.NewBatch(types.Of(in.stream.Columns), len(rows))
	batch.Len = len(rows)
	defaults := in.stream.defaultRow()
	for _, row := range rows {
		for column, value := range filledBy {
			if value == absent || row[value].GetSetToDefault() != nil {
				err = appendValue(batch.Columns[column], defaults[column])
			} else if err = in.appendLiteral(batch.Columns[column], column, row[value]); err != nil {
				err = placed(err, row[value])
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return &operators.Values{Output: in.stream.Columns, Rows: batch}, nil
}

func (in *insertion) appendLiteral(to *vector.Vector, column int, node *pg.Node) error {
	e, err := scalar.Bind(in.env, valuesScope, node)
	if err != nil {
		return err
	}
	// The caller places an error, which spares finding the location of every value.
	if e, err = in.assign(e, column, -1); err != nil {
		return err
	}
	return appendValue(to, e)
}

func (in *insertion) queryRows(stmt *pg.SelectStmt) (operators.Node, error) {
	query, err := in.query(stmt, elements(in.stream.Columns, in.targets))
	if err != nil {
		return nil, err
	}
	columns := query.node.Columns()
	filledBy, err := in.match(len(columns), func(value int) int32 { return query.locations[value] })
	if err != nil {
		return nil, err
	}
	exprs := in.stream.defaultRow()
	for column, value := range filledBy {
		if value == absent {
			continue
		}
		reference := &expr.Column{Index: value, ColumnType: columns[value].Type}
		if exprs[column], err = in.assign(reference, column, query.locations[value]); err != nil {
			return nil, err
		}
	}
	return &operators.Project{Input: query.node, Exprs: exprs, Names: types.Names(in.stream.Columns)}, nil
}

func (in *insertion) assign(e expr.Expr, column int, location int32) (expr.Expr, error) {
	target := in.stream.Columns[column]
	if in.stream.Generated[column] != nil {
		return nil, sqlerr.New(sqlerr.GeneratedAlways, `cannot insert a non-DEFAULT value into column "%s"`, target.Name).
			WithDetail(`Column "%s" is a generated column.`, target.Name).At(location)
	}
	return scalar.Assign(in.env, e, target, location)
}

// CopyColumns returns the columns of the stream that each line of a COPY FROM fills, in the line's order.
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

// defaultRow returns what each column holds when a write gives it nothing.
func (s *StreamPlan) defaultRow() []expr.Expr {
	row := slices.Clone(s.Defaults)
	for i, column := range s.Columns {
		if row[i] == nil {
			row[i] = expr.Null(column.Type)
		}
	}
	return row
}
