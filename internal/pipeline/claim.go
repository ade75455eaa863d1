package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
)

// claim is a statement's request to have some nodes to itself.
type claim struct {
	job
	granted bool
}

func (p *pass) grantClaims() {
	p.claims = slices.DeleteFunc(p.claims, func(c *claim) bool {
		if c.granted = p.free(c.nodes); c.granted {
			c.take()
		}
		return c.granted
	})
}

// exclusively commits a change while no step has the objects, and then applies it under the mutex.
// With interrupt it does not wait for the steps that have them, but has them start again.
func (s *Scheduler) exclusively(ctx context.Context, objects []*catalog.Object, interrupt bool,
	write func(txn *checkpoint.Txn, nodes []*node) error, apply func(nodes []*node),
) (err error) {
	c := &claim{}
	s.update(func() {
		for _, object := range objects {
			n := s.find(object)
			if n == nil {
				err = errDropped(object)
				return
			}
			if c.nodes = append(c.nodes, n); interrupt && n.holder != nil && n.holder.cancel != nil {
				n.holder.cancel()
			}
		}
		s.claims = append(s.claims, c)
	})
	if err == nil {
		err = s.await(ctx, func() (bool, error) { return c.granted, nil })
	}
	if err == nil {
		err = s.store(func(txn *checkpoint.Txn) error { return write(txn, c.nodes) })
	}
	s.update(func() {
		if err == nil {
			apply(c.nodes)
		}
		if s.claims = slices.DeleteFunc(s.claims, func(other *claim) bool { return other == c }); c.granted {
			c.release()
		}
	})
	return err
}

// Add stores a new object, and sets it going. Add, Remove and SetPaused are not called concurrently.
func (s *Scheduler) Add(ctx context.Context, object *catalog.Object) (wait Wait, err error) {
	var inputs []*catalog.Object
	if object.View != nil {
		inputs = append(inputs, object.View.Input)
	}
	progress := &Progress{}
	err = s.exclusively(ctx, inputs, false, func(txn *checkpoint.Txn, nodes []*node) error {
		if object.View != nil {
			progress = newViewProgress(object, nodes[0].progress)
		}
		return errors.Join(object.Store(txn), progress.store(txn, object))
	}, func([]*node) { wait = s.watchLineage(s.register(object, progress)).catchUp })
	return wait, err
}

// Remove erases objects on which no others depend.
func (s *Scheduler) Remove(ctx context.Context, objects []*catalog.Object) error {
	var stops []func()
	err := s.exclusively(ctx, objects, true, func(txn *checkpoint.Txn, _ []*node) error {
		for _, object := range objects {
			object.Erase(txn)
		}
		return nil
	}, func(nodes []*node) { stops = s.unregister(nodes) })
	for _, stop := range stops {
		stop()
	}
	return err
}

// unregister forgets nodes, and returns the watches that have lost their last view.
func (s *Scheduler) unregister(nodes []*node) (stops []func()) {
	for _, n := range nodes {
		n.dropped = true
		n.closeRuntime()
	}
	isDropped := func(n *node) bool { return n.dropped }
	for _, n := range s.nodes {
		if n.children = slices.DeleteFunc(n.children, isDropped); len(n.children) == 0 && n.stopWatching != nil {
			stops, n.stopWatching = append(stops, n.stopWatching), nil
		}
	}
	s.nodes = slices.DeleteFunc(s.nodes, isDropped)
	s.writes = slices.DeleteFunc(s.writes, func(w *write) bool {
		i := slices.IndexFunc(w.streams, isDropped)
		if i >= 0 {
			w.finish(errDropped(w.streams[i].Object))
		}
		return i >= 0
	})
	return stops
}

// SetPaused pauses a view, or resumes one that is paused or has failed.
func (s *Scheduler) SetPaused(ctx context.Context, view *catalog.Object, paused bool) (wait Wait, err error) {
	var progress *Progress
	err = s.exclusively(ctx, []*catalog.Object{view}, false, func(txn *checkpoint.Txn, nodes []*node) error {
		progress = nodes[0].progress.clone()
		if progress.Paused = paused; !paused {
			progress.Failure = nil
		}
		return progress.store(txn, view)
	}, func(nodes []*node) {
		n := nodes[0]
		if paused {
			n.closeRuntime()
		} else if !n.progress.active() {
			n.activate()
		}
		n.progress = progress
		wait = s.watchLineage(n).catchUp
	})
	return wait, err
}
