package operators

import (
	"context"
	"errors"

	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// query is one run of a one-shot plan. The recursive parts of the plan run as graphs of their own, and share it.
type query struct {
	step    Step
	scratch *state.Scratch
	read    func(input int, sink Sink) error
	// work has the rows of each WorkTable whose Recursive is running.
	work map[*WorkTable]*state.Tape
	// tables has, while one is, the hash tables that are the same in every run.
	tables map[*Join]*joinBlock
}

// RunQuery runs a one-shot plan, and gives its rows to output, which may return ErrEnough.
//
// It calls read for a Scan when it wants its rows: perhaps never, and under a Recursive many times,
// but never while another call is under way. If the sink returns an error, ErrEnough included, read
// stops and returns it. A row on which an expression fails is the query's error.
func RunQuery(ctx context.Context, root Node, scratch *state.Scratch, read func(input int, sink Sink) error, output Sink, dropped *Dropped) error {
	q := &query{step: Step{Context: ctx, First: true, StopOnError: true, Dropped: dropped}, scratch: scratch, read: read}
	return q.run(root, output)
}

func (q *query) run(root Node, output Sink) error {
	g := &Graph{resources: Resources{Budget: q.scratch.Budget()}, query: q, step: &q.step}
	defer g.Close()
	g.build(root, output)
	return g.pull(g.root())
}

// pull runs a vertex to its end, unless it has run or nothing wants it.
func (g *Graph) pull(v *vertex) error {
	if v.ran || v.wanting == 0 {
		return nil
	}
	v.ran = true
	err := g.pullInputs(v)
	if v.operator != nil {
		if err == nil && v.wanting > 0 {
			err = v.operator.finish()
		}
		// Its memory is free for the operators that are still to run.
		for _, input := range v.inputs {
			input.close()
		}
		v.release()
	}
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

func (g *Graph) pullInputs(v *vertex) error {
	switch node := v.node.(type) {
	case *Scan:
		return g.query.read(node.Input, v.out)
	case *WorkTable:
		return replay(g.query.work[node], v.out)
	}
	if choosy, ok := v.operator.(choosyOperator); ok {
		return choosy.pull(func(input int) error { return g.pullEdge(v.inputs[input]) })
	}
	for _, input := range v.inputs {
		if err := g.pullEdge(input); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) pullEdge(e *edge) error {
	if e.closed {
		return nil
	}
	return g.pull(e.from)
}

// replay hands the rows of a tape to a sink.
func replay(tape *state.Tape, sink Sink) error {
	rounds := NewRounds(sink)
	if err := tape.Each(rounds.Add); err != nil {
		return err
	}
	return rounds.Flush()
}

// addRound appends a round to a tape.
func addRound(tape *state.Tape, round []*vector.Batch) error {
	for _, batch := range round {
		if err := tape.Add(batch); err != nil {
			return err
		}
	}
	return nil
}
