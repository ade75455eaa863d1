package planner

import (
	"cmp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// conflict binds ON CONFLICT. It returns nil if there is no clause, or no key to conflict on.
func (w *writer) conflict(clause *pg.OnConflictClause) (*Conflict, error) {
	if clause == nil {
		return nil, nil
	}
	updates := clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE
	switch {
	case !w.definition.isTable:
		return nil, sqlerr.Unsupported("ON CONFLICT on a stream").WithDetail("A stream has no key, so its rows never conflict.").
			WithHint("Use a table with a primary key.").At(clause.Location)
	case clause.Infer != nil:
		if err := w.checkArbiter(clause.Infer); err != nil {
			return nil, sqlerr.From(err).At(clause.Infer.Location)
		}
	case updates:
		return nil, sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name).").At(clause.Location)
	case w.definition.Key == nil:
		return nil, nil
	}
	if !updates {
		return &Conflict{}, nil
	}
	return w.conflictUpdate(clause)
}

func (w *writer) conflictUpdate(clause *pg.OnConflictClause) (_ *Conflict, err error) {
	excluded := newTable("", "excluded", w.definition.Columns)
	for i := range excluded.columns {
		excluded.columns[i].index += len(excluded.columns)
	}
	tables, conflict := namespaceOf(nil, w.table(), excluded), &Conflict{}
	if conflict.Set, err = w.assignments(tables, clause.TargetList, "ON CONFLICT DO UPDATE"); err != nil {
		return nil, err
	}
	if clause.WhereClause != nil {
		if conflict.Where, err = scalar.Condition(w.env, rowScope{tables, "ON CONFLICT DO UPDATE"}, clause.WhereClause, "WHERE"); err != nil {
			return nil, err
		}
	}
	return conflict, nil
}

// checkArbiter checks that what follows ON CONFLICT stands for the primary key.
func (w *writer) checkArbiter(infer *pg.InferClause) error {
	if infer.Conname != "" {
		if infer.Conname != w.definition.KeyName {
			return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, infer.Conname, w.written.Relname).
				Suggesting(infer.Conname, []string{w.definition.KeyName})
		}
		return nil
	}
	tables := namespaceOf(nil, w.table())
	var columns []int
	for _, node := range infer.IndexElems {
		column, err := w.arbiterColumn(tables, node.GetIndexElem(), infer.Location)
		if err != nil {
			return err
		}
		columns = append(columns, column)
	}
	// The primary key covers every row, so it suits any predicate.
	if infer.WhereClause != nil {
		if _, err := scalar.Bind(w.env, rowScope{tables, "index predicates"}, infer.WhereClause); err != nil {
			return err
		}
	}
	slices.Sort(columns)
	if !slices.Equal(slices.Compact(columns), slices.Sorted(slices.Values(w.definition.Key))) {
		return sqlerr.New(sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification").
			WithHint("Name exactly the columns of the table's primary key.")
	}
	return nil
}

// arbiterColumn returns the column that an element of ON CONFLICT (...) is, or absent for an expression.
func (w *writer) arbiterColumn(tables namespace, element *pg.IndexElem, location int32) (int, error) {
	switch {
	case element.Ordering != pg.SortByDir_SORTBY_DEFAULT:
		return 0, sqlerr.New(sqlerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause")
	case element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_DEFAULT:
		return 0, sqlerr.New(sqlerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause")
	case len(element.Collation) > 0, len(element.Opclass) > 0:
		return 0, sqlerr.Unsupported("a collation or operator class in ON CONFLICT")
	}
	node := cmp.Or(element.Expr, pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, location))
	e, err := scalar.Bind(w.env, rowScope{tables, "index expressions"}, node)
	if column, ok := e.(*expr.Column); ok {
		return column.Index, nil
	}
	return absent, err
}
