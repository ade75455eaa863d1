package planner

import (
	"cmp"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/vector"
)

// source is a bound FROM clause, or a part of one.
type source struct {
	node   operators.Node
	tables namespace
}

// sourceOf returns a source that is one table of all the node's columns.
func sourceOf(node operators.Node, schema, name string) source {
	return source{node, namespace{newTable(schema, name, node.Columns())}}
}

func (b *binder) from(items []*pg.Node) (source, error) {
	switch len(items) {
	case 0:
		return source{node: &operators.Values{Rows: &vector.Batch{Len: 1}}}, nil
	case 1:
		return b.fromItem(items[0])
	default:
		return source{}, sqlerr.Unsupported("a join of several items in FROM").At(firstLocation(items[1]))
	}
}

func (b *binder) fromItem(item *pg.Node) (source, error) {
	var from source
	var alias *pg.Alias
	var err error
	switch n := item.Node.(type) {
	case *pg.Node_RangeVar:
		// ONLY changes nothing, since no relation inherits from another.
		var name parser.Name
		if name, err = parser.NameOf(n.RangeVar); err == nil {
			from, err = b.relation(name)
		}
		alias = n.RangeVar.Alias
	case *pg.Node_RangeSubselect:
		if n.RangeSubselect.Lateral {
			return from, sqlerr.Unsupported("LATERAL").At(firstLocation(item))
		}
		from, err = b.subquery(n.RangeSubselect.Subquery)
		alias = n.RangeSubselect.Alias
	case *pg.Node_RangeFunction:
		from, err = b.rangeFunction(n.RangeFunction)
		alias = n.RangeFunction.Alias
	case *pg.Node_JoinExpr:
		err = sqlerr.Unsupported("JOIN").At(firstLocation(n.JoinExpr.Rarg))
	case *pg.Node_RangeTableSample:
		err = sqlerr.Unsupported("TABLESAMPLE").At(n.RangeTableSample.Location)
	case *pg.Node_RangeTableFunc:
		err = sqlerr.Unsupported("XMLTABLE")
	case *pg.Node_JsonTable:
		err = sqlerr.Unsupported("JSON_TABLE")
	default:
		err = sqlerr.Unsupported("this kind of item in FROM")
	}
	if err == nil && alias != nil {
		from.tables, err = aliased(from.tables, alias)
	}
	if err != nil {
		return from, placed(err, item)
	}
	return from, nil
}

// placed points an error that has no position at the start of a node.
func placed(err error, node *pg.Node) error {
	report := sqlerr.From(err)
	if report.Position != 0 {
		return report
	}
	return report.At(firstLocation(node))
}

// aliased returns the one table that an alias makes of some.
func aliased(tables namespace, alias *pg.Alias) (namespace, error) {
	columns := tables.columns()
	if len(alias.Colnames) > len(columns) {
		return nil, sqlerr.New(sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
			alias.Aliasname, len(columns), len(alias.Colnames))
	}
	for i, name := range words(alias.Colnames) {
		columns[i].Name = name
	}
	return namespace{{name: alias.Aliasname, columns: columns}}, nil
}

func (b *binder) relation(name parser.Name) (source, error) {
	relation, err := b.catalog.Relation(name.Schema, name.Name)
	if err != nil {
		return source{}, sqlerr.From(err).At(name.Location)
	}
	scan, err := b.scan(relation, name.Location)
	if err != nil {
		return source{}, err
	}
	return sourceOf(scan, cmp.Or(name.Schema, defaultSchema), name.Name), nil
}

func (b *binder) scan(relation *Relation, location int32) (*operators.Scan, error) {
	if b.env.Stored && !relation.Incremental {
		return nil, sqlerr.Unsupported(`reading "%s" in a materialized view`, relation.Name).
			WithHint("A materialized view reads a stream or another materialized view.").At(location)
	}
	b.inputs = append(b.inputs, Input{Relation: relation})
	return &operators.Scan{Input: len(b.inputs) - 1, Output: relation.Columns}, nil
}

func (b *binder) subquery(node *pg.Node) (source, error) {
	query, err := b.query(node.GetSelectStmt(), nil)
	if err != nil {
		return source{}, err
	}
	return sourceOf(query.node, "", ""), nil
}
