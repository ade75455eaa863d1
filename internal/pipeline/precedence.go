package pipeline

import (
	"context"
	"slices"

	"github.com/streamdb/streamdb/internal/catalog"
)

// Precedence makes other writers to some tables wait, so that a statement that keeps losing to them
// can commit. Its holder does not wait for its client.
type Precedence struct {
	scheduler *Scheduler
	tables    []*node
}

// Precede returns once no other write to the tables can commit. The caller calls Release, even after an error.
func (s *Scheduler) Precede(ctx context.Context, tables []*catalog.Object) (*Precedence, error) {
	p := &Precedence{scheduler: s}
	return p, s.await(ctx, func() (bool, error) {
		if p.tables == nil {
			var nodes []*node
			for _, table := range tables {
				n := s.find(table.ID)
				if n == nil {
					return false, errDropped(table)
				}
				if nodes = append(nodes, n); n.precedence != nil {
					return false, nil
				}
			}
			for _, n := range nodes {
				n.precedence = p
			}
			p.tables = nodes
		}
		return !slices.ContainsFunc(p.tables, func(n *node) bool { return n.holder != nil && n.holder.writing }), nil
	})
}

// Release lets the other writers go on.
func (p *Precedence) Release() {
	p.scheduler.update(func() {
		for _, n := range p.tables {
			n.precedence = nil
		}
	})
}

func (w *write) yields() bool {
	return slices.ContainsFunc(w.targets, func(n *node) bool { return n.precedence != nil && n.precedence != w.precedence })
}
