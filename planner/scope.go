package planner

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// defaultSchema holds the relations that a user creates.
const defaultSchema = "public"

// table is an item of FROM, as the rest of the query may name it.
type table struct {
	// schema is empty unless the name is that of a relation.
	schema, name string
	columns      []tableColumn
}

// tableColumn is a column of a table, with its index in the rows that FROM produces.
type tableColumn struct {
	types.Column
	index int
}

func newTable(schema, name string, columns []types.Column) table {
	t := table{schema: schema, name: name, columns: make([]tableColumn, len(columns))}
	for i, column := range columns {
		t.columns[i] = tableColumn{column, i}
	}
	return t
}

func (c tableColumn) reference() *expr.Column {
	return &expr.Column{Index: c.index, ColumnType: c.Type}
}

// namespace is the tables that an expression can read.
type namespace []table

// qualified returns the tables that a qualifier such as "t" or "public.t" stands for. None means all.
func (n namespace) qualified(qualifier []string) (namespace, error) {
	switch len(qualifier) {
	case 0:
		return n, nil
	case 1, 2:
	default:
		return nil, sqlerr.Unsupported("a database name before the name of a column")
	}
	name := qualifier[len(qualifier)-1]
	var names []string
	for _, t := range n {
		if t.name == name && (len(qualifier) == 1 || t.schema == qualifier[0]) {
			return namespace{t}, nil
		}
		if t.name != name && t.name != "" {
			names = append(names, t.name)
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name).Suggesting(name, names)
}

// named returns the columns that have a name.
func (n namespace) named(name string) []tableColumn {
	var found []tableColumn
	for _, t := range n {
		for _, column := range t.columns {
			if column.Name == name {
				found = append(found, column)
			}
		}
	}
	return found
}

func (n namespace) columns() []tableColumn {
	var all []tableColumn
	for _, t := range n {
		all = append(all, t.columns...)
	}
	return all
}

// resolve finds the one column that a reference names.
func (n namespace) resolve(ref *pg.ColumnRef) (tableColumn, error) {
	parts := words(ref.Fields)
	name := parts[len(parts)-1]
	tables, err := n.qualified(parts[:len(parts)-1])
	if err != nil {
		return tableColumn{}, sqlerr.From(err).At(ref.Location)
	}
	var problem *sqlerr.Error
	switch found := tables.named(name); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		problem = sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
	case name == "", len(parts) == 1 && slices.ContainsFunc(n, func(t table) bool { return t.name == name }):
		problem = sqlerr.Unsupported("a whole row as a value").WithHint("Name the columns one by one.")
	default:
		spelled := `"` + name + `"`
		if len(parts) > 1 {
			spelled = strings.Join(parts[len(parts)-2:], ".")
		}
		var names []string
		for _, column := range tables.columns() {
			names = append(names, column.Name)
		}
		problem = sqlerr.New(sqlerr.UndefinedColumn, "column %s does not exist", spelled).Suggesting(name, names)
	}
	return tableColumn{}, problem.At(ref.Location)
}

// describe returns the qualified name of a column.
func (n namespace) describe(index int) string {
	for _, t := range n {
		for _, column := range t.columns {
			if column.index == index {
				return strings.TrimPrefix(t.name+"."+column.Name, ".")
			}
		}
	}
	return ""
}

// rowScope is the scalar.Scope of a clause that sees one row at a time.
type rowScope struct {
	tables namespace
	// clause is what an error calls the place, such as "WHERE".
	clause string
}

func (s rowScope) Column(ref *pg.ColumnRef) (expr.Expr, error) {
	column, err := s.tables.resolve(ref)
	if err != nil {
		return nil, err
	}
	return column.reference(), nil
}

func (s rowScope) Aggregate(name string, call *pg.FuncCall) (expr.Expr, error) {
	if !aggregates.Is(name) {
		return nil, nil
	}
	return nil, misplacedAggregate(s.clause).At(call.Location)
}

func misplacedAggregate(clause string) *sqlerr.Error {
	return sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in %s", clause)
}
