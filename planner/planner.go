package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// PostgreSQL's limits on the columns of a relation and of a select list.
const (
	maxColumns     = 1600
	maxSelectItems = 1664
)

// binder builds the tree of one statement. Its env is Stored when that is a view.
type binder struct {
	env     *scalar.Env
	catalog Catalog
	inputs  []Input
}

// result is a bound query.
type result struct {
	node operators.Node
	// locations has the place in the text of each column, or -1.
	locations []int32
}

// Query plans a one-shot query.
func Query(env *scalar.Env, catalog Catalog, stmt *pg.SelectStmt) (*Plan, error) {
	b := &binder{env: env, catalog: catalog}
	query, err := b.query(stmt, nil)
	if err != nil {
		return nil, err
	}
	return b.finish(query.node, types.Names(query.node.Columns()), false), nil
}

// View plans the query of a materialized view. The plan has exactly one Input.
func View(env *scalar.Env, catalog Catalog, view *parser.CreateView) (*Plan, error) {
	b := &binder{env: stored(env), catalog: catalog}
	wanted := make([]types.Column, len(view.Columns))
	for i, column := range view.Columns {
		wanted[i].Name = column.Name
	}
	query, err := b.query(view.Query, wanted)
	if err != nil {
		return nil, err
	}
	if len(b.inputs) == 0 {
		return nil, sqlerr.Unsupported("a materialized view that reads no stream or view").At(firstLocation(view.Query))
	}
	names, err := viewColumnNames(view, query)
	if err != nil {
		return nil, err
	}
	plan := b.finish(query.node, names, view.EmitOnClose)
	if view.EmitOnClose {
		if err := checkEmitOnClose(plan); err != nil {
			return nil, err.At(view.EmitLocation)
		}
	}
	return plan, nil
}

// stored returns env as it is for expressions that outlive their statement.
func stored(env *scalar.Env) *scalar.Env {
	changed := *env
	changed.Stored = true
	return &changed
}

// finish rewrites a bound tree into a plan whose columns have the given names.
func (b *binder) finish(bound operators.Node, names []string, emitOnClose bool) *Plan {
	root, moved := b.prune(bound, slices.Repeat([]bool{true}, len(names)))
	root = exactly(root, moved, names)
	known := (&analysis{inputs: b.inputs, emitOnClose: emitOnClose}).derive(root)
	return &Plan{Root: root, Inputs: b.inputs, AppendOnly: known.appendOnly, Key: known.key, Times: known.roles()}
}

// exactly returns a node that outputs the given columns of another and no more, under the given names.
func exactly(node operators.Node, columns []int, names []string) operators.Node {
	all := sequence(len(node.Columns()))
	if slices.Equal(columns, all) && slices.Equal(types.Names(node.Columns()), names) {
		return node
	}
	if project, ok := node.(*operators.Project); ok && slices.Equal(slices.Sorted(slices.Values(columns)), all) {
		return &operators.Project{Input: project.Input, Exprs: elements(project.Exprs, columns), Names: names}
	}
	return pick(node, columns, names)
}

func viewColumnNames(view *parser.CreateView, query result) ([]string, error) {
	names, locations := types.Names(query.node.Columns()), slices.Clone(query.locations)
	switch {
	case len(view.Columns) > len(names):
		return nil, sqlerr.New(sqlerr.SyntaxError, "too many column names were specified").At(view.Columns[len(names)].Location)
	case len(names) == 0:
		return nil, sqlerr.Unsupported("a materialized view without columns").At(view.Name.Location)
	case len(names) > maxColumns:
		return nil, tooManyColumns("views").At(locations[maxColumns])
	}
	for i, column := range view.Columns {
		names[i], locations[i] = column.Name, column.Location
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, duplicateColumn(name).WithHint("Give each column of the view its own name with AS.").At(locations[i])
		}
	}
	return names, nil
}

func duplicateColumn(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, name)
}

func tooManyColumns(kind string) *sqlerr.Error {
	return sqlerr.New(sqlerr.TooManyColumns, "%s can have at most %d columns", kind, maxColumns)
}
