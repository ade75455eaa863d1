package planner

import (
	"fmt"
	"slices"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/types"
)

// prune rebuilds a tree so that it reads and computes only what its needed columns call for.
// It returns where each needed column has moved to. The new node may have others as well.
func (b *binder) prune(node operators.Node, needed []bool) (_ operators.Node, moved []int) {
	switch n := node.(type) {
	case *operators.Scan:
		kept, moved := keep(needed)
		b.inputs[n.Input].Columns = kept
		return &operators.Scan{Input: n.Input, Output: elements(n.Output, kept)}, moved
	case *operators.Values:
		kept, moved := keep(needed)
		return &operators.Values{Output: elements(n.Output, kept), Rows: n.Rows.Pick(kept)}, moved
	case *operators.Filter:
		input, moved := b.prune(n.Input, with(needed, columnsRead(n.Predicate)...))
		return &operators.Filter{Input: input, Predicate: renumber(n.Predicate, moved)}, moved
	case *operators.Project:
		return b.pruneProject(n, needed)
	case *operators.Window:
		return b.pruneWindow(n, needed)
	case *operators.Aggregate:
		return b.pruneAggregate(n, needed)
	case *operators.Sort:
		return b.pruneSort(n, needed)
	case *operators.Limit:
		input, moved := b.prune(n.Input, needed)
		return &operators.Limit{Input: input, Offset: n.Offset, Count: n.Count}, moved
	default:
		panic(fmt.Sprintf("planner: cannot prune %T", node))
	}
}

// pruneTightly is prune for the input of a node that copies every column, so none may be spare.
func (b *binder) pruneTightly(node operators.Node, needed []bool) (_ operators.Node, moved []int) {
	node, moved = b.prune(node, needed)
	wanted, _ := keep(needed)
	columns := node.Columns()
	kept, narrowed := keep(with(make([]bool, len(columns)), elements(moved, wanted)...))
	if len(kept) == len(columns) {
		return node, moved
	}
	for _, i := range wanted {
		moved[i] = narrowed[moved[i]]
	}
	return pick(node, kept, types.Names(elements(columns, kept))), moved
}

// pruneProject drops a projection that only copies columns, since the node above can read them in place.
func (b *binder) pruneProject(n *operators.Project, needed []bool) (operators.Node, []int) {
	kept, moved := keep(needed)
	exprs := elements(n.Exprs, kept)
	var read []int
	for _, e := range exprs {
		read = append(read, columnsRead(e)...)
	}
	input, inputMoved := b.prune(n.Input, with(make([]bool, len(n.Input.Columns())), read...))
	for i, e := range exprs {
		exprs[i] = renumber(e, inputMoved)
	}
	copied := sources(exprs)
	if slices.Contains(copied, absent) {
		return &operators.Project{Input: input, Exprs: exprs, Names: elements(n.Names, kept)}, moved
	}
	for i, column := range kept {
		moved[column] = copied[i]
	}
	return input, moved
}

func (b *binder) pruneWindow(n *operators.Window, needed []bool) (operators.Node, []int) {
	prune := b.prune
	if n.Spec.PerRow() > 1 {
		prune = b.pruneTightly
	}
	input, moved := prune(n.Input, with(needed[:len(n.Input.Columns())], n.Time))
	first := len(input.Columns())
	return &operators.Window{Input: input, Time: moved[n.Time], Spec: n.Spec}, append(moved, first, first+1, first+2)
}

func (b *binder) pruneAggregate(n *operators.Aggregate, needed []bool) (operators.Node, []int) {
	_, moved := keep(with(needed, sequence(len(n.Keys))...))
	keptCalls, _ := keep(needed[len(n.Keys):])
	pruned := *n
	pruned.Calls = elements(n.Calls, keptCalls)
	read := slices.Clone(n.Keys)
	for _, call := range pruned.Calls {
		if call.Arg != operators.NoArg {
			read = append(read, call.Arg)
		}
	}
	input, inputMoved := b.prune(n.Input, with(make([]bool, len(n.Input.Columns())), read...))
	pruned.Input, pruned.Keys = input, elements(inputMoved, n.Keys)
	for i, call := range pruned.Calls {
		if call.Arg != operators.NoArg {
			pruned.Calls[i].Arg = inputMoved[call.Arg]
		}
	}
	return &pruned, moved
}

func (b *binder) pruneSort(n *operators.Sort, needed []bool) (operators.Node, []int) {
	needed, keys := slices.Clone(needed), slices.Clone(n.Keys)
	for _, key := range keys {
		needed[key.Column] = true
	}
	input, moved := b.pruneTightly(n.Input, needed)
	for i, key := range keys {
		keys[i].Column = moved[key.Column]
	}
	return &operators.Sort{Input: input, Keys: keys, Keep: n.Keep}, moved
}

// keep lists the needed columns, and gives each column's place in that list, or absent.
func keep(needed []bool) (kept, moved []int) {
	kept, moved = make([]int, 0, len(needed)), make([]int, len(needed))
	for i, isNeeded := range needed {
		moved[i] = absent
		if isNeeded {
			moved[i], kept = len(kept), append(kept, i)
		}
	}
	return kept, moved
}

// with returns a copy of needed in which some more columns are.
func with(needed []bool, columns ...int) []bool {
	needed = slices.Clone(needed)
	for _, column := range columns {
		needed[column] = true
	}
	return needed
}

func elements[T any](values []T, indexes []int) []T {
	chosen := make([]T, len(indexes))
	for i, index := range indexes {
		chosen[i] = values[index]
	}
	return chosen
}
