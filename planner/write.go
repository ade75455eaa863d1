package planner

import (
	"cmp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// Target is the stream or table that a statement writes to.
type Target struct {
	// Relation has the Definition's columns and then, for a table, Hidden ones.
	Relation   *Relation
	Definition *StreamPlan
}

// Write is a planned INSERT, UPDATE or DELETE. The caller computes generated columns, checks
// constraints, and skips a second match of one row.
type Write struct {
	// Plan outputs Old columns, then New ones, and then any extra ones that Returning needs.
	Plan *Plan
	// Old counts the columns of the row that goes: all those of the Relation, or none for INSERT.
	// New counts those of the row that comes: all those of the Definition, or none for DELETE.
	// They have exactly its types, and the generated ones are NULL.
	Old, New int
	// Conflict is nil if a duplicate key is an error.
	Conflict *Conflict
	// Returning is nil without RETURNING. It reads the Definition's columns of the final row, or of
	// the deleted one, and then the extra columns.
	Returning      []expr.Expr
	ReturningNames []string
}

// Conflict is ON CONFLICT on the primary key. Its expressions read the Definition's columns of the
// existing row, and then those of the excluded row.
type Conflict struct {
	// Set is nil for DO NOTHING. Else it gives every column of the new row, with NULL for a generated one.
	Set []expr.Expr
	// Where may be nil.
	Where expr.Expr
}

// writer binds what INSERT, UPDATE and DELETE have in common.
type writer struct {
	*binder
	relation   *Relation
	definition *StreamPlan
	// written is the target as the statement names it.
	written *pg.RangeVar
}

func newWriter(env *scalar.Env, catalog Catalog, with *pg.WithClause, written *pg.RangeVar, target Target) (*writer, error) {
	b, err := (&binder{env: env, catalog: catalog}).with(with)
	return &writer{b, target.Relation, target.Definition, written}, err
}

// table returns the target as the first columns of a row.
func (w *writer) table() table {
	if alias := w.written.Alias; alias != nil {
		return newTable("", alias.Aliasname, w.definition.Columns)
	}
	return newTable(cmp.Or(w.relation.Schema, w.written.Schemaname, defaultSchema), w.written.Relname, w.definition.Columns)
}

// plan completes a write whose rows are those of root.
func (w *writer) plan(write *Write, root operators.Node) (_ *Write, err error) {
	if write.Plan, err = w.finish(root, types.Names(root.Columns()), false); err != nil {
		return nil, err
	}
	return write, nil
}

// returning binds RETURNING over tables, of which the target comes first. It returns the columns
// that it reads of the others, which become the extra ones.
func (w *writer) returning(write *Write, clause *pg.ReturningClause, tables namespace) (extra []int, _ error) {
	if len(clause.GetOptions()) > 0 {
		return nil, sqlerr.Unsupported("RETURNING WITH").At(firstLocation(clause))
	}
	tables.binder = nil
	for _, node := range clause.GetExprs() {
		target := node.GetResTarget()
		if err := w.addReturned(write, target, tables); err != nil {
			return nil, sqlerr.From(err).At(target.Location)
		}
	}
	own := len(w.definition.Columns)
	for i, e := range write.Returning {
		write.Returning[i] = expr.Rewrite(e, func(part expr.Expr) expr.Expr {
			column, ok := part.(*expr.Column)
			if !ok || column.Index < own {
				return part
			}
			if !slices.Contains(extra, column.Index) {
				extra = append(extra, column.Index)
			}
			return &expr.Column{Index: own + slices.Index(extra, column.Index), ColumnType: column.ColumnType}
		})
	}
	return extra, nil
}

func (w *writer) addReturned(write *Write, target *pg.ResTarget, tables namespace) error {
	if qualifier, ok := starOf(target.Val); ok {
		starred, err := tables.qualified(qualifier)
		if err != nil {
			return err
		}
		for _, column := range starred.columns {
			write.Returning, write.ReturningNames = append(write.Returning, column.reference()), append(write.ReturningNames, column.Name)
		}
	} else {
		value, err := scalar.Output(w.env, rowScope{tables, "RETURNING"}, target.Val)
		if err != nil {
			return err
		}
		write.Returning = append(write.Returning, value)
		write.ReturningNames = append(write.ReturningNames, cmp.Or(target.Name, scalar.ColumnName(target.Val)))
	}
	return checkWidth(len(write.Returning), target.Location)
}
