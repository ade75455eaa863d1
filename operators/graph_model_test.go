package operators

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// tuple is a row of the model. Whatever a column's type, its value is a number, and NaN is NULL.
type tuple []float64

var (
	nullCell   = math.NaN()
	errFormula = errors.New("the formula fails")
)

// tupleColumns are those of every table. The floats have two spellings of zero.
var tupleColumns = []types.Column{{Name: "k", Type: types.Int8}, {Name: "f", Type: types.Float8}, {Name: "s", Type: types.Text}}

func tupleBatch(columns []types.Column, rows []tuple) *vector.Batch {
	batch := vector.NewBatch(types.Of(columns), len(rows))
	for _, row := range rows {
		for i, cell := range row {
			appendCell(batch.Columns[i], cell)
		}
	}
	batch.Len = len(rows)
	return batch
}

func appendCell(v *vector.Vector, cell float64) {
	switch {
	case math.IsNaN(cell):
		v.AppendNull()
	case v.Type.Form() == types.FormInt:
		v.AppendInt(int64(cell))
	case v.Type.Form() == types.FormFloat:
		v.AppendFloat(cell)
	default:
		v.AppendString(strconv.Itoa(int(cell)) + strings.Repeat(" ", 30))
	}
}

func tupleAt(columns []*vector.Vector, row int) tuple {
	cells := make(tuple, len(columns))
	for i, v := range columns {
		switch {
		case v.IsNull(row):
			cells[i] = nullCell
		case v.Type.Form() == types.FormInt:
			cells[i] = float64(v.Ints[row])
		case v.Type.Form() == types.FormFloat:
			cells[i] = v.Floats[row]
		default:
			cells[i], _ = strconv.ParseFloat(strings.TrimSpace(string(v.Bytes(row))), 64)
		}
	}
	return cells
}

func (t tuple) String() string {
	var text []byte
	for _, cell := range t {
		text = append(strconv.AppendFloat(text, cell, 'f', -1, 64), ' ')
	}
	return string(text)
}

// formula is an expression over some columns that the model can compute too. It fails where compute gives an infinity.
type formula struct {
	result  types.Type
	args    []expr.Expr
	compute func(args tuple) float64
}

func columnRefs(columns []types.Column, indexes ...int) (refs []expr.Expr) {
	for _, index := range indexes {
		refs = append(refs, &expr.Column{Index: index, ColumnType: columns[index].Type})
	}
	return refs
}

func (f *formula) Type() types.Type                    { return f.result }
func (f *formula) Args() []expr.Expr                   { return f.args }
func (f *formula) WithArgs(args []expr.Expr) expr.Expr { return &formula{f.result, args, f.compute} }

func (f *formula) Eval(batch *vector.Batch) (out *vector.Vector, failures []vector.RowError) {
	args := make([]*vector.Vector, len(f.args))
	for i, arg := range f.args {
		args[i], _ = arg.Eval(batch)
	}
	out = vector.New(f.result, batch.Len)
	for row := range batch.Len {
		cell := f.compute(tupleAt(args, row))
		if math.IsInf(cell, 0) {
			cell, failures = nullCell, append(failures, vector.RowError{Row: row, Err: errFormula})
		}
		appendCell(out, cell)
	}
	return out, failures
}

func computeCell(e expr.Expr, row tuple) float64 {
	if column, ok := e.(*expr.Column); ok {
		return row[column.Index]
	}
	f, _ := e.(*formula)
	args := make(tuple, len(f.args))
	for i, arg := range f.args {
		args[i] = computeCell(arg, row)
	}
	return f.compute(args)
}

// atMost is "a <= b".
func atMost(args tuple) float64 {
	switch {
	case math.IsNaN(args[0] + args[1]):
		return nullCell
	case args[0] <= args[1]:
		return 1
	default:
		return 0
	}
}

// countTo is a set-returning call that gives 1 to its argument, and fails if that is negative.
type countTo struct{ arg expr.Expr }

func (countTo) Name() string                           { return "count_to" }
func (countTo) Columns() []types.Column                { return []types.Column{{Name: "n", Type: types.Int8}} }
func (c countTo) Args() []expr.Expr                    { return []expr.Expr{c.arg} }
func (countTo) WithArgs(args []expr.Expr) expr.SetCall { return countTo{args[0]} }

func (countTo) Start(args []*vector.Vector, row int) (expr.SetCursor, error) {
	last, next := tupleAt(args, row)[0], 1.0
	if last < 0 {
		return nil, errFormula
	}
	return func(columns []*vector.Vector, limit int) (n int) {
		for ; n < limit && next <= last; n, next = n+1, next+1 {
			appendCell(columns[0], next)
		}
		return n
	}, nil
}

// evaluatePlan computes a plan by nested loops.
func evaluatePlan(node Node, tables [][]tuple) (out []tuple) {
	switch node := node.(type) {
	case *Scan:
		return tables[node.Input]
	case *Values:
		for row := range node.Rows.Len {
			out = append(out, tupleAt(node.Rows.Columns, row))
		}
	case *Filter:
		return slices.DeleteFunc(slices.Clone(evaluatePlan(node.Input, tables)), func(row tuple) bool { return computeCell(node.Predicate, row) != 1 })
	case *Project:
		for _, row := range evaluatePlan(node.Input, tables) {
			cells := make(tuple, len(node.Exprs))
			for i, e := range node.Exprs {
				cells[i] = computeCell(e, row)
			}
			out = append(out, cells)
		}
	case *Union:
		for _, part := range node.Parts {
			out = append(out, evaluatePlan(part, tables)...)
		}
	case *Expand:
		for _, row := range evaluatePlan(node.Input, tables) {
			out = append(out, evaluateExpand(node, row)...)
		}
	case *Join:
		return evaluateJoin(node, evaluatePlan(node.Left, tables), evaluatePlan(node.Right, tables))
	default:
		panic(fmt.Sprintf("the model has no %T", node))
	}
	return out
}

func evaluateExpand(node *Expand, row tuple) (out []tuple) {
	for n := 1.0; ; n++ {
		cells, ordinality := slices.Clone(row), nullCell
		for _, call := range node.Calls {
			if cells = append(cells, nullCell); n <= computeCell(call.Args()[0], row) {
				cells[len(cells)-1], ordinality = n, n
			}
		}
		if node.Ordinality {
			cells = append(cells, ordinality)
		}
		if ordinality == n || n == 1 && node.Outer {
			out = append(out, cells)
		}
		if ordinality != n {
			return out
		}
	}
}

func tuplesMatch(node *Join, left, right tuple) bool {
	for _, key := range node.Keys {
		if a, b := left[key.Left], right[key.Right]; a != b && (!key.NullsEqual || !math.IsNaN(a) || !math.IsNaN(b)) {
			return false
		}
	}
	return node.Condition == nil || computeCell(node.Condition, slices.Concat(left, right)) == 1
}

func evaluateJoin(node *Join, lefts, rights []tuple) (out []tuple) {
	padding := func(side Node) tuple { return slices.Repeat(tuple{nullCell}, len(side.Columns())) }
	rightMatched := make([]bool, len(rights))
	for _, left := range lefts {
		matched := false
		for i, right := range rights {
			if !tuplesMatch(node, left, right) {
				continue
			}
			if matched, rightMatched[i] = true, true; node.Kind <= FullJoin {
				out = append(out, slices.Concat(left, right))
			}
		}
		switch {
		case node.Kind == SemiJoin && matched, node.Kind == AntiJoin && !matched:
			out = append(out, left)
		case !matched && (node.Kind == LeftJoin || node.Kind == FullJoin):
			out = append(out, slices.Concat(left, padding(node.Right)))
		}
	}
	for i, right := range rights {
		if !rightMatched[i] && (node.Kind == RightJoin || node.Kind == FullJoin) {
			out = append(out, slices.Concat(padding(node.Left), right))
		}
	}
	return out
}

// randomTuple returns a row whose values are below spread.
func randomTuple(random *rand.Rand, spread int) tuple {
	row := make(tuple, len(tupleColumns))
	for i := range row {
		if row[i] = float64(random.IntN(spread)); random.IntN(6) == 0 {
			row[i] = nullCell
		}
	}
	if row[1] == 0 && random.IntN(2) == 0 {
		row[1] = math.Copysign(0, -1)
	}
	return row
}

func randomJoin(random *rand.Rand, left, right Node) *Join {
	join := &Join{Left: left, Right: right, Kind: JoinKind(random.IntN(6))}
	for range random.IntN(3) {
		column := random.IntN(len(tupleColumns))
		join.Keys = append(join.Keys, JoinKey{Left: column, Right: column, NullsEqual: random.IntN(3) == 0})
	}
	if random.IntN(2) == 0 {
		join.Condition = &formula{types.Bool, columnRefs(slices.Concat(tupleColumns, tupleColumns), random.IntN(3), 3+random.IntN(3)), atMost}
	}
	return join
}

// randomDAG returns a plan over three scans, whose nodes may be read several times.
func randomDAG(random *rand.Rand) Node {
	nodes := []Node{&Values{Output: tupleColumns, Rows: tupleBatch(tupleColumns, []tuple{randomTuple(random, 3), randomTuple(random, 3)})}}
	for input := range 3 {
		nodes = append(nodes, &Scan{Input: input, Output: tupleColumns})
	}
	var root Node
	for range 1 + random.IntN(4) {
		inputs := []Node{nodes[len(nodes)-1], nodes[random.IntN(len(nodes))]}
		random.Shuffle(2, func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
		switch random.IntN(8) {
		case 0:
			root = &Union{Parts: inputs}
		case 1:
			root = &Filter{Input: inputs[0], Predicate: &formula{types.Bool, columnRefs(tupleColumns, 0, 2), atMost}}
		case 2:
			args := columnRefs(tupleColumns, 0, 2)
			root = &Expand{
				Input: inputs[0], Calls: []expr.SetCall{countTo{args[0]}, countTo{args[1]}}[:1+random.IntN(2)],
				Names: []string{"a", "b", "c"}, Ordinality: random.IntN(2) == 0, Outer: random.IntN(2) == 0,
			}
		default:
			root = randomJoin(random, inputs[0], inputs[1])
		}
		columns, narrowed := root.Columns(), &Project{Input: root, Names: types.Names(tupleColumns)}
		for _, wanted := range tupleColumns {
			order := random.Perm(len(columns))
			chosen := order[slices.IndexFunc(order, func(i int) bool { return columns[i].Type == wanted.Type })]
			narrowed.Exprs = append(narrowed.Exprs, columnRefs(columns, chosen)...)
		}
		nodes = append(nodes, narrowed)
	}
	return root
}
