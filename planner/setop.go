package planner

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// setOperation binds UNION, INTERSECT or EXCEPT, without the clauses that apply to its result.
func (b *binder) setOperation(stmt *pg.SelectStmt, wanted []types.Column) (source, error) {
	sides, err := b.operands(stmt)
	if err != nil {
		return source{}, err
	}
	columns := sides[0].Columns()
	labels := types.Names(columns)
	for i := range min(len(wanted), len(labels)) {
		if wanted[i].Name != "" {
			labels[i] = wanted[i].Name
		}
	}
	var node operators.Node
	if stmt.Op == pg.SetOperation_SETOP_UNION {
		node = &operators.Union{Parts: slices.Concat(unionParts(stmt, stmt.Larg, sides[0]), unionParts(stmt, stmt.Rarg, sides[1]))}
		if !stmt.All {
			node = grouped(node, sequence(len(labels)), labels)
		}
	} else if node, err = b.compareCounts(stmt, sides, labels); err != nil {
		return source{}, err
	}
	return b.sourceOf(pick(node, sequence(len(columns)), types.Names(columns)), "", ""), nil
}

// operands binds both sides of a set operation, and converts each column to their common type.
func (b *binder) operands(stmt *pg.SelectStmt) (sides [2]*operators.Project, err error) {
	operation, written := strings.TrimPrefix(stmt.Op.String(), "SETOP_"), [2]*pg.SelectStmt{stmt.Larg, stmt.Rarg}
	// A parameter takes its type from the side that is bound before it.
	order := []int{0, 1}
	if slices.ContainsFunc(stmt.Larg.TargetList, func(target *pg.Node) bool { return target.GetResTarget().Val.GetParamRef() != nil }) {
		order = []int{1, 0}
	}
	var bound [2]result
	var wanted []types.Column
	for _, side := range order {
		if bound[side], err = b.query(written[side], wanted); err != nil {
			return sides, err
		}
		sides[side] = identity(bound[side].node)
		if err := b.unsettle(sides[side], written[side]); err != nil {
			return sides, err
		}
		wanted = literalTypes(sides[side].Columns())
	}
	if len(sides[0].Exprs) != len(sides[1].Exprs) {
		return sides, unequalColumns(operation, bound[1])
	}
	for i, location := range bound[1].locations {
		pair := []expr.Expr{sides[0].Exprs[i], sides[1].Exprs[i]}
		if err := scalar.Unify(b.env, operation, pair, nil); err != nil {
			return sides, sqlerr.From(err).At(location)
		}
		sides[0].Exprs[i], sides[1].Exprs[i] = pair[0], pair[1]
	}
	return sides, nil
}

// unsettle gives back the unknown type to each column that is written as a quoted literal or NULL.
func (b *binder) unsettle(side *operators.Project, stmt *pg.SelectStmt) (err error) {
	if len(stmt.DistinctClause) > 0 || len(stmt.GroupClause) > 0 {
		return nil
	}
	last := absent
	for i, target := range stmt.TargetList {
		if _, isStar := starOf(target.GetResTarget().Val); isStar {
			last = i
		}
	}
	starred := false
	for i, target := range stmt.TargetList {
		node, column := target.GetResTarget().Val, i
		if _, isStar := starOf(node); isStar {
			starred = true
		}
		if i > last {
			column += len(side.Exprs) - len(stmt.TargetList)
		} else if starred {
			continue
		}
		if literal := node.GetAConst(); err == nil && (literal.GetIsnull() || literal.GetSval() != nil) {
			side.Exprs[column], err = scalar.Bind(b.env, nil, node)
		}
	}
	return err
}

// literalTypes returns what a query that is to match some columns wants of its own.
func literalTypes(columns []types.Column) []types.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Type = columns[i].Type.Base()
	}
	return columns
}

// untyped returns what a query that is to get some names wants of its columns.
func untyped(names []string) []types.Column {
	columns := make([]types.Column, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	return columns
}

func unequalColumns(operation string, right result) error {
	err := sqlerr.New(sqlerr.SyntaxError, "each %s query must have the same number of columns", operation)
	if len(right.locations) == 0 {
		return err
	}
	return err.At(right.locations[0])
}

// unionParts returns the parts that an operand adds to a union, so that a chain of them becomes one.
func unionParts(union, operand *pg.SelectStmt, side *operators.Project) []operators.Node {
	node := unwrapped(side)
	if operand.Op != pg.SetOperation_SETOP_UNION {
		return []operators.Node{side}
	}
	if distinct, ok := node.(*operators.Aggregate); ok && !union.All {
		node = distinct.Input
	}
	if inner, ok := node.(*operators.Union); ok && widthOf(inner) == len(side.Exprs) {
		return inner.Parts
	}
	return []operators.Node{side}
}

// compareCounts computes INTERSECT or EXCEPT from the number of times that each side has a row.
func (b *binder) compareCounts(stmt *pg.SelectStmt, sides [2]*operators.Project, labels []string) (operators.Node, error) {
	x, width, names := &builder{env: b.env}, len(labels), []string{"_left", "_right"}
	count, err := aggregates.Bind("count", new(types.Bool))
	if err != nil {
		return nil, err
	}
	in, out := expr.Bool(true), expr.Null(types.Bool)
	both := &operators.Union{Parts: []operators.Node{
		widened(sides[0], []expr.Expr{in, out}, names), widened(sides[1], []expr.Expr{out, in}, names),
	}}
	counts := grouped(both, sequence(width), labels,
		operators.AggregateCall{Func: count, Arg: width, Name: names[0]}, operators.AggregateCall{Func: count, Arg: width + 1, Name: names[1]})
	left, right := referencesTo(counts)[len(counts.Keys)], referencesTo(counts)[len(counts.Keys)+1]
	var copies, keeps expr.Expr
	switch {
	case stmt.Op == pg.SetOperation_SETOP_INTERSECT:
		copies = functions.Extreme(false, []expr.Expr{left, right})
		keeps = x.operator(">", copies, bigint(0))
	case stmt.All:
		copies = x.operator("-", left, right)
	default:
		keeps = x.operator("=", right, bigint(0))
	}
	if !stmt.All {
		return &operators.Filter{Input: counts, Predicate: keeps}, x.err
	}
	series, err := b.env.Functions().SetCall("generate_series", []expr.Expr{bigint(1), copies})
	if err != nil {
		return nil, err
	}
	return &operators.Expand{Input: counts, Calls: []expr.SetCall{series}, Names: []string{"_copy"}}, x.err
}

func bigint(value int64) expr.Expr { return expr.NewConst(vector.OfInts(types.Int8, value)) }
