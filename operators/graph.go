package operators

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// RoundBatches is how many batches a producer hands on at once: enough to keep every core busy,
// and few enough to stay in the processor's cache.
var RoundBatches = 8 * runtime.GOMAXPROCS(0)

// Sink takes a round: batches that are worked on in parallel, with the effect of taking them in order.
type Sink func(round []*vector.Batch) error

// ErrEnough is what Push returns once a LIMIT wants no more input. Finish still follows.
var ErrEnough = errors.New("the query needs no more input")

// Watermarks has a time for each column, which is types.MinusInfinity for one without a watermark.
type Watermarks []int64

// NoWatermarks returns the watermarks of n columns that have none.
func NoWatermarks(n int) Watermarks { return slices.Repeat(Watermarks{types.MinusInfinity}, n) }

// transform is an operator without state. It is safe for concurrent use.
type transform interface {
	// apply returns the output for a batch, and notes the rows that it sets aside.
	apply(batch *vector.Batch, step *Step, dropped *[]drop) *vector.Batch
}

// operator is an operator that works on whole rounds, and hands its output to a Sink.
type operator interface {
	push(round []*vector.Batch) error
	// finish is called once a step, after all its input.
	finish() error
	close()
}

// Step is one batch's run through a graph.
type Step struct {
	Context context.Context
	// First says that the graph has had no step before.
	First bool
	// StopOnError makes a row on which an expression fails an error, rather than a rejected row.
	StopOnError bool
	// Before has, for each Scan, the watermarks that the step's rows are judged by. Nil means none.
	Before []Watermarks
	Output Sink
	// Dropped receives the rows that are set aside.
	Dropped *Dropped

	after []Watermarks
}

// Resources is what a graph's operators work with.
type Resources struct {
	// Stores has an open store for each of Stores(root). The caller begins and ends their batches.
	Stores []*state.Store
	Budget *state.Budget
	// NewSorter is needed only by plans that sort.
	NewSorter func(columns []types.Type, keep int64) *state.Sorter
}

// Graph runs a plan, one step at a time. After an error it is only closed.
type Graph struct {
	root      Node
	resources Resources
	declared  []StoreDeclaration
	inputs    map[int]Sink
	// operators are in the order of the flow of rows.
	operators []operator
	step      *Step
}

// NewGraph prepares a plan to run. The caller closes it.
func NewGraph(root Node, resources Resources) *Graph {
	g := &Graph{root: root, resources: resources, declared: Stores(root), inputs: map[int]Sink{}}
	g.build(root, nil, func(round []*vector.Batch) error { return g.step.Output(round) })
	slices.Reverse(g.operators)
	return g
}

// build makes node's output pass through the transforms and then into next.
func (g *Graph) build(node Node, transforms []transform, next Sink) {
	before := func(t transform) []transform { return append([]transform{t}, transforms...) }
	out := g.stage(transforms, next)
	var op operator
	switch node := node.(type) {
	case *Scan:
		g.inputs[node.Input] = out
		return
	case *Filter:
		g.build(node.Input, before(filter{node}), next)
		return
	case *Project:
		g.build(node.Input, before(project{node}), next)
		return
	case *Window:
		if node.Spec.PerRow() == 1 {
			g.build(node.Input, before(window{node}), next)
		} else {
			g.build(node.Input, nil, inSlices(node.Spec.PerRow(), g.stage(before(window{node}), next)))
		}
		return
	case *Values:
		op = &values{rows: node.Rows, out: out}
	case *Aggregate:
		op = newAggregate(node, g, out)
	case *Sort:
		op = newSorter(node, g.resources, out)
	case *Limit:
		op = &limit{skip: node.Offset, left: node.Count, out: out}
	default:
		panic(fmt.Sprintf("no operator runs a %T", node))
	}
	g.operators = append(g.operators, op)
	for _, input := range node.Inputs() {
		g.build(input, nil, op.push)
	}
}

// stage runs each batch of a round through all the transforms on one core.
func (g *Graph) stage(transforms []transform, next Sink) Sink {
	return func(round []*vector.Batch) error {
		step := g.step
		if err := step.Context.Err(); err != nil {
			return err
		}
		round = slices.Clone(round)
		if len(transforms) > 0 {
			dropped := make([][]drop, len(round))
			err := parallel.For(len(round), func(i int) error {
				for t := 0; t < len(transforms) && round[i].Len > 0; t++ {
					round[i] = transforms[t].apply(round[i], step, &dropped[i])
				}
				return nil
			})
			if err == nil {
				err = step.record(slices.Concat(dropped...))
			}
			if err != nil {
				return err
			}
		}
		if round = slices.DeleteFunc(round, func(b *vector.Batch) bool { return b.Len == 0 }); len(round) == 0 {
			return nil
		}
		return next(round)
	}
}

// Begin starts a step.
func (g *Graph) Begin(step *Step) { g.step = step }

// Push takes rows for a Scan.
func (g *Graph) Push(input int, round []*vector.Batch) error { return g.inputs[input](round) }

// Finish ends the step: it moves each Scan's watermarks to after, emits the rest of the output,
// and returns the output's watermarks. Nil stands for no watermarks.
func (g *Graph) Finish(after []Watermarks) (Watermarks, error) {
	g.step.after = after
	for _, op := range g.operators {
		if err := op.finish(); err != nil && !errors.Is(err, ErrEnough) {
			return nil, err
		}
	}
	g.step = nil
	return watermarksOf(g.root, after), nil
}

// Close gives the operators' memory back. It leaves the stores open.
func (g *Graph) Close() {
	for _, op := range g.operators {
		op.close()
	}
}

// watermarksOf returns the watermarks of a node's output, given those of the scans.
func watermarksOf(node Node, scans []Watermarks) Watermarks {
	out := NoWatermarks(len(node.Columns()))
	if scans == nil {
		return out
	}
	switch node := node.(type) {
	case *Scan:
		return scans[node.Input]
	case *Filter:
		return watermarksOf(node.Input, scans)
	case *Project:
		in := watermarksOf(node.Input, scans)
		for i, e := range node.Exprs {
			if column, ok := e.(*expr.Column); ok {
				out[i] = in[column.Index]
			}
		}
	case *Window:
		return slices.Concat(watermarksOf(node.Input, scans), windowWatermarks(node.Spec, node.watermark(scans)))
	case *Aggregate:
		in := watermarksOf(node.Input, scans)
		for i, key := range node.Keys {
			out[i] = in[key]
		}
	}
	return out
}
