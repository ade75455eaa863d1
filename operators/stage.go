package operators

import (
	"slices"

	"github.com/streamdb/streamdb/sql/vector"
)

// passage is a batch on its way through the transforms of a stage.
type passage struct {
	batch   *vector.Batch
	dropped []drop
	// ahead are the transforms that it has not passed. If width is not 0, it is too wide for the first.
	ahead []transform
	width int
}

func (p *passage) advance(step *Step) {
	for ; len(p.ahead) > 0 && p.batch.Len > 0; p.ahead = p.ahead[1:] {
		var out *vector.Batch
		if out, p.width = p.ahead[0].apply(p.batch, step, &p.dropped); p.width > 0 {
			return
		}
		p.batch = out
	}
}

// stage runs each batch of a round through all the transforms on one core. A batch that is too wide
// for one goes on from there in slices, which are handed on in its place, a few at a time.
func (g *Graph) stage(transforms []transform, next Sink) Sink {
	return func(round []*vector.Batch) error {
		step := g.step
		if err := step.Context.Err(); err != nil {
			return err
		}
		passages := make([]passage, len(round))
		for i, batch := range round {
			passages[i] = passage{batch: batch, ahead: transforms}
		}
		if len(transforms) > 0 {
			err := forEach(len(round), fewRows(round), func(i int) error {
				passages[i].advance(step)
				return nil
			})
			if err != nil {
				return err
			}
		}
		return g.handOn(passages, next)
	}
}

func (g *Graph) handOn(passages []passage, next Sink) error {
	ready := make([]*vector.Batch, 0, len(passages))
	flush := func() error {
		round := slices.Clip(ready)
		if ready = nil; len(round) == 0 {
			return nil
		}
		return next(round)
	}
	for _, p := range passages {
		err := g.step.record(p.dropped)
		switch {
		case err != nil:
		case p.width > 0:
			if err = flush(); err == nil {
				err = inNarrowSlices(p.batch, p.width, g.stage(p.ahead, next))
			}
		case p.batch.Len > 0:
			ready = append(ready, p.batch)
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

// inNarrowSlices hands on a batch in slices and rounds that suit rows of the width that expr.TryEval gave.
func inNarrowSlices(batch *vector.Batch, width int, next Sink) error {
	pieces, size := NewRounds(next), rowsThatFit(width)
	for from := 0; from < batch.Len; from += size {
		if err := pieces.addSized(batch.Slice(from, min(from+size, batch.Len)), size*width); err != nil {
			return err
		}
	}
	return pieces.Flush()
}
