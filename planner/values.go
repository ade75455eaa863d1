package planner

import (
	"fmt"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

var valuesScope = rowScope{clause: "VALUES"}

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

// values evaluates VALUES as a query, in which each column takes the common type of its values.
func (b *binder) values(lists []*pg.Node) (source, error) {
	rows, err := valueRows(lists)
	if err != nil {
		return source{}, err
	}
	node := &operators.Values{Rows: &vector.Batch{Len: len(rows)}}
	nodes, exprs := make([]*pg.Node, len(rows)), make([]expr.Expr, len(rows))
	for column := range rows[0] {
		for i, row := range rows {
			nodes[i] = row[column]
			if exprs[i], err = scalar.Bind(b.env, valuesScope, nodes[i]); err != nil {
				return source{}, err
			}
		}
		if err := scalar.Unify(b.env, "VALUES", exprs, nodes); err != nil {
			return source{}, err
		}
		values := vector.New(exprs[0].Type(), len(rows))
		for i, e := range exprs {
			if err := appendValue(values, e); err != nil {
				return source{}, placed(err, nodes[i])
			}
		}
		node.Output = append(node.Output, types.Column{Name: fmt.Sprintf("column%d", column+1), Type: values.Type})
		node.Rows.Columns = append(node.Rows.Columns, values)
	}
	return sourceOf(node, "", "*VALUES*"), nil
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
