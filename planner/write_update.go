package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// Update plans an UPDATE of a table.
func Update(env *scalar.Env, catalog Catalog, stmt *pg.UpdateStmt, target Target) (*Write, error) {
	w, err := newWriter(env, catalog, stmt.WithClause, stmt.Relation, target)
	if err != nil {
		return nil, err
	}
	rows, err := w.matches("update", stmt.FromClause, stmt.WhereClause)
	if err != nil {
		return nil, err
	}
	row, err := w.assignments(rows.tables, stmt.TargetList, "UPDATE")
	if err != nil {
		return nil, err
	}
	return w.replace(rows, row, stmt.ReturningClause)
}

// Delete plans a DELETE from a table.
func Delete(env *scalar.Env, catalog Catalog, stmt *pg.DeleteStmt, target Target) (*Write, error) {
	w, err := newWriter(env, catalog, stmt.WithClause, stmt.Relation, target)
	if err != nil {
		return nil, err
	}
	rows, err := w.matches("delete from", stmt.UsingClause, stmt.WhereClause)
	if err != nil {
		return nil, err
	}
	return w.replace(rows, nil, stmt.ReturningClause)
}

// matches returns the rows of the target, each joined to those of the other items for which where holds.
func (w *writer) matches(verb string, items []*pg.Node, where *pg.Node) (source, error) {
	switch {
	case !w.definition.isTable:
		return source{}, sqlerr.New(sqlerr.WrongObjectType, `cannot %s stream "%s"`, verb, w.written.Relname).
			WithDetail("A stream is append-only.").WithHint("Keep rows that change in a table.").At(w.written.Location)
	case where.GetCurrentOfExpr() != nil:
		return source{}, sqlerr.Unsupported("WHERE CURRENT OF").At(w.written.Location)
	}
	scan, err := w.scan(w.relation, w.written.Location)
	if err != nil {
		return source{}, err
	}
	rows, err := w.fromAfter(source{scan, namespaceOf(w.binder, w.table())}, items)
	if err != nil {
		return source{}, err
	}
	if where != nil {
		condition, err := scalar.Condition(w.env, rowScope{rows.tables, "WHERE"}, where, "WHERE")
		if err != nil {
			return source{}, err
		}
		rows.node = w.filter(rows.node, expr.Conjuncts(condition))
	}
	return rows, nil
}

// replace plans to put a new row, or none, in the place of each match.
func (w *writer) replace(matches source, row []expr.Expr, returning *pg.ReturningClause) (*Write, error) {
	write := &Write{Old: len(w.relation.Columns), New: len(row)}
	extra, err := w.returning(write, returning, matches.tables)
	if err != nil {
		return nil, err
	}
	read := append(sequence(write.Old), extra...)
	root := pick(matches.node, read, types.Names(elements(matches.node.Columns(), read)))
	root.Exprs = slices.Insert(root.Exprs, write.Old, row...)
	root.Names = slices.Insert(root.Names, write.Old, types.Names(w.definition.Columns[:write.New])...)
	return w.plan(write, root)
}

// assignments binds SET over tables, of which the target comes first, and returns the whole new row.
func (w *writer) assignments(tables namespace, list []*pg.Node, clause string) ([]expr.Expr, error) {
	row := make([]expr.Expr, len(w.definition.Columns))
	var fields []assigned
	for _, node := range list {
		target := node.GetResTarget()
		column, err := w.assignedColumn(target, row)
		if err == nil && len(fields) == 0 {
			fields, err = w.fields(rowScope{tables, clause}, target.Val)
		}
		if err == nil {
			row[column], err = w.assigned(column, fields[0])
			fields = fields[1:]
		}
		if err != nil {
			return nil, sqlerr.From(err).At(target.Location)
		}
	}
	for i, column := range w.definition.Columns {
		switch {
		case w.definition.Generated[i] != nil:
			row[i] = expr.Null(column.Type)
		case row[i] == nil:
			row[i] = &expr.Column{Index: i, ColumnType: column.Type}
		}
	}
	return row, nil
}

// assignedColumn finds the column on the left of an assignment, which row must lack as yet.
func (w *writer) assignedColumn(target *pg.ResTarget, row []expr.Expr) (int, error) {
	column, err := w.definition.target(w.written, target.Name, nil)
	switch {
	case err != nil && len(target.Indirection) > 0 && target.Name == w.table().name:
		return 0, err.WithHint("SET target columns cannot be qualified with the relation name.")
	case err != nil:
		return 0, err
	case len(target.Indirection) > 0:
		return 0, sqlerr.Unsupported("assigning to a part of a column").WithHint("Assign the whole value.")
	case row[column] != nil:
		return 0, sqlerr.New(sqlerr.SyntaxError, `multiple assignments to same column "%s"`, target.Name)
	default:
		return column, nil
	}
}

// assigned is what SET gives one column. Its value is nil for DEFAULT.
type assigned struct {
	value    expr.Expr
	location int32
}

func (w *writer) assigned(column int, field assigned) (expr.Expr, error) {
	target := w.definition.Columns[column]
	switch {
	case field.value == nil:
		return w.definition.Default(w.env, column)
	case w.definition.Generated[column] != nil:
		return nil, sqlerr.New(sqlerr.GeneratedAlways, `column "%s" can only be updated to DEFAULT`, target.Name).
			WithDetail(`Column "%s" is a generated column.`, target.Name)
	default:
		return scalar.Assign(w.env, field.value, target, field.location)
	}
}

// fields binds the right side of an assignment, which for "(a, b) = ..." gives several columns.
func (w *writer) fields(scope rowScope, node *pg.Node) (fields []assigned, err error) {
	several := node.GetMultiAssignRef()
	switch link := several.GetSource().GetSubLink(); {
	case several == nil:
		return w.rowFields(scope, []*pg.Node{node})
	case several.Source.GetRowExpr() != nil:
		fields, err = w.rowFields(scope, several.Source.GetRowExpr().Args)
	case link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK:
		fields, err = w.subqueryFields(scope, link)
	default:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if err == nil && len(fields) != int(several.Ncolumns) {
		err = sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values")
	}
	if err != nil {
		return nil, sqlerr.From(err).At(scalar.Location(several.Source))
	}
	return fields, nil
}

func (w *writer) rowFields(scope rowScope, nodes []*pg.Node) (fields []assigned, _ error) {
	for _, node := range nodes {
		field := assigned{location: scalar.Location(node)}
		if node.GetSetToDefault() == nil {
			var err error
			if field.value, err = scalar.Bind(w.env, scope, node); err != nil {
				return nil, err
			}
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (w *writer) subqueryFields(scope rowScope, link *pg.SubLink) (fields []assigned, _ error) {
	values, err := scope.tables.rowSubquery(scope, link)
	for _, value := range values {
		fields = append(fields, assigned{value, link.Location})
	}
	return fields, err
}
