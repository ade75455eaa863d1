package planner

import (
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/expr"
)

// absent stands for a column that is not there.
const absent = -1

// walk visits a node and then the nodes below it.
func walk(node operators.Node, visit func(operators.Node)) {
	visit(node)
	for _, input := range node.Inputs() {
		walk(input, visit)
	}
}

// pick returns a projection of the given columns, under the given names.
func pick(input operators.Node, columns []int, names []string) *operators.Project {
	from := input.Columns()
	exprs := make([]expr.Expr, len(columns))
	for i, column := range columns {
		exprs[i] = &expr.Column{Index: column, ColumnType: from[column].Type}
	}
	return &operators.Project{Input: input, Exprs: exprs, Names: names}
}

// sequence returns the numbers from 0 to n-1.
func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// sources returns the column that each expression copies, or absent for one that computes.
func sources(exprs []expr.Expr) []int {
	columns := make([]int, len(exprs))
	for i, e := range exprs {
		columns[i] = absent
		if column, ok := e.(*expr.Column); ok {
			columns[i] = column.Index
		}
	}
	return columns
}

// columnsRead returns the columns that e reads, with repeats.
func columnsRead(e expr.Expr) []int {
	var columns []int
	expr.Walk(e, func(part expr.Expr) {
		if column, ok := part.(*expr.Column); ok {
			columns = append(columns, column.Index)
		}
	})
	return columns
}

// renumber returns e for an input whose column i is now at moved[i].
func renumber(e expr.Expr, moved []int) expr.Expr {
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if column, ok := part.(*expr.Column); ok {
			return &expr.Column{Index: moved[column.Index], ColumnType: column.ColumnType}
		}
		return part
	})
}

func isVolatile(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Volatile || slices.ContainsFunc(e.Args(), isVolatile)
}

// indexOf finds the same computation in a list, or returns absent.
func indexOf(exprs []expr.Expr, e expr.Expr) int {
	return slices.IndexFunc(exprs, func(other expr.Expr) bool { return expr.Equal(other, e) })
}
