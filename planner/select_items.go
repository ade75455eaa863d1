package planner

import (
	"fmt"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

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

func namesOf(items []item) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.name
	}
	return names
}

// findItem returns the item of the select list that a clause such as ORDER BY names or numbers, or absent.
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

// unlisted binds an expression of such a clause as an item.
func (s *selection) unlisted(node *pg.Node, scope scalar.Scope) (item, error) {
	value, err := scalar.Output(s.env, scope, node)
	return item{value: value, name: scalar.ColumnName(node), label: unnamed, location: scalar.Location(node)}, err
}

// rewriteItems applies expr.Rewrite to each item.
func (s *selection) rewriteItems(replace func(expr.Expr) expr.Expr) {
	for i, item := range s.items {
		s.items[i].value = expr.Rewrite(item.value, replace)
	}
}

// labelOf returns the label of an item that is just e, or else the fallback.
func (s *selection) labelOf(e expr.Expr, fallback string) string {
	for _, item := range s.items {
		if item.label != unnamed && expr.Equal(item.value, e) {
			return item.label
		}
	}
	return fallback
}

// project computes the items, which become its first columns. An item that returns a set is left for
// later, and the columns that it reads are passed on. Stored names the columns for an operator's state.
func (s *selection) project(stored bool) {
	project, input := &operators.Project{Input: s.node}, s.node.Columns()
	add := func(e expr.Expr, name string) expr.Expr {
		project.Exprs, project.Names = append(project.Exprs, e), append(project.Names, name)
		return &expr.Column{Index: len(project.Exprs) - 1, ColumnType: e.Type()}
	}
	for i, item := range s.items {
		name := item.name
		if stored && item.label != unnamed {
			name = item.label
		}
		if !hasNode[*setCall](item.value) {
			s.items[i].value = add(item.value, name)
		}
	}
	for i, item := range s.items {
		if !hasNode[*setCall](item.value) {
			continue
		}
		s.items[i].value = expr.Rewrite(item.value, func(part expr.Expr) expr.Expr {
			if column, ok := part.(*expr.Column); ok {
				return add(column, input[column.Index].Name)
			}
			return part
		})
	}
	if stored {
		makeDistinct(project.Names)
	}
	s.node = project
}

// makeDistinct gives a suffix to each name that an earlier one has, and a name to each that lacks one.
func makeDistinct(names []string) {
	taken, tried := map[string]bool{}, map[string]int{}
	for i, base := range names {
		if base == unnamed {
			base = "value"
		}
		for names[i] = base; taken[names[i]]; names[i] = fmt.Sprintf("%s_%d", base, tried[base]) {
			tried[base]++
		}
		taken[names[i]] = true
	}
}
