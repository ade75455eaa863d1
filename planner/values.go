package planner

import (
	"fmt"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// valueRows returns the expressions of each row of VALUES, which all have as many.
func valueRows(lists []*pg.Node) ([][]*pg.Node, error) {
	rows := make([][]*pg.Node, len(lists))
	for i, list := range lists {
		if rows[i] = list.GetList().GetItems(); len(rows[i]) != len(rows[0]) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "VALUES lists must all be the same length").At(scalar.Location(rows[i][0]))
		}
	}
	return rows, checkWidth(len(rows[0]), scalar.Location(rows[0][0]))
}

// values binds VALUES as a query, in which each column takes the common type of its values.
func (b *binder) values(lists []*pg.Node) (source, error) {
	rows, err := valueRows(lists)
	if err != nil {
		return source{}, err
	}
	columns, names, constant := make([][]expr.Expr, len(rows[0])), make([]string, len(rows[0])), true
	for column := range columns {
		nodes, exprs := make([]*pg.Node, len(rows)), make([]expr.Expr, len(rows))
		for i, row := range rows {
			nodes[i] = row[column]
			if exprs[i], err = scalar.Bind(b.env, rowScope{namespaceOf(b), "VALUES"}, nodes[i]); err != nil {
				return source{}, err
			}
		}
		if err := scalar.Unify(b.env, "VALUES", exprs, nodes); err != nil {
			return source{}, err
		}
		columns[column], names[column] = exprs, fmt.Sprintf("column%d", column+1)
		constant = constant && !slices.ContainsFunc(exprs, expr.ReadsRow)
	}
	if !constant {
		return b.sourceOf(&operators.Union{Parts: mapped(sequence(len(rows)), func(row int) operators.Node {
			return &operators.Project{Input: unit(), Exprs: mapped(columns, func(column []expr.Expr) expr.Expr { return column[row] }), Names: names}
		})}, "", "*VALUES*"), nil
	}
	node := &operators.Values{Rows: &vector.Batch{Len: len(rows)}}
	for column, exprs := range columns {
		values := vector.New(exprs[0].Type(), len(rows))
		for i, e := range exprs {
			if err := appendValue(values, e); err != nil {
				return source{}, placed(err, rows[i][column])
			}
		}
		node.Output = append(node.Output, types.Column{Name: names[column], Type: values.Type})
		node.Rows.Columns = append(node.Rows.Columns, values)
	}
	return b.sourceOf(node, "", "*VALUES*"), nil
}

// appendValue evaluates an expression of the vector's type that reads no column.
func appendValue(to *vector.Vector, e expr.Expr) error {
	value := expr.ValueOf(e)
	if value == nil {
		var failures []vector.RowError
		if value, failures = e.Eval(&vector.Batch{Len: 1}); len(failures) > 0 {
			return failures[0].Err
		}
	}
	to.AppendFrom(value, 0)
	return nil
}
