package pipeline

import (
	"context"
	"slices"

	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// watch is a statement's interest in some views, each listed after its input.
type watch struct {
	*Scheduler
	views   []*node
	changes []change
}

// watchViews starts to note what happens to the chosen views. The caller holds the mutex.
func (s *Scheduler) watchViews(chosen func(*node) bool) *watch {
	w := &watch{Scheduler: s}
	for _, n := range s.nodes {
		if n.View != nil && chosen(n) {
			w.views, w.changes = append(w.views, n), append(w.changes, change{n.Object, n.progress, n.progress})
		}
	}
	return w
}

// watchReaders watches the views that are free to run and depend on the streams.
func (s *Scheduler) watchReaders(streams []*catalog.Object) *watch {
	return s.watchViews(func(n *node) bool { return slices.Contains(streams, n.root().Object) && n.stoppedBy() == nil })
}

func (n *node) root() *node {
	if n.parent == nil {
		return n
	}
	return n.parent.root()
}

// stoppedBy returns the nearest of a view and those that it depends on that is paused or has failed.
func (n *node) stoppedBy() *node {
	for ; n != nil && n.progress.active(); n = n.parent {
	}
	return n
}

func (n *node) errStopped() error {
	if failure := n.progress.Failure; failure != nil {
		return failure.Of(n.Name)
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "materialized view %q is paused", n.Name).
		WithHint("ALTER MATERIALIZED VIEW %s RESUME sets it going again.", n.Name)
}

// catchUp waits until each view has taken all that is available now, or has stopped. It returns
// warnings about the rows that were set aside, and the failure of the first view that has failed.
func (w *watch) catchUp(ctx context.Context) ([]*sqlerr.Error, error) {
	marks := map[*node]connectors.Mark{}
	for _, n := range w.views {
		if source := n.parent.Connector(); source != nil && marks[n.parent] == nil {
			mark, err := source.Mark(ctx)
			if err != nil {
				return nil, err
			}
			marks[n.parent] = mark
			w.poke()
		}
	}
	var failure error
	for i, n := range w.views {
		target := int64(-1)
		err := w.await(ctx, func() (bool, error) {
			if target < 0 {
				target = n.parent.progress.LogEnd.Entry
			}
			if w.changes[i].after = n.progress; n.progress.Failure != nil && failure == nil {
				failure = n.errStopped()
			}
			return n.dropped || !n.progress.active() || n.progress.Started && n.input().Read.Entry >= target &&
				(!n.readsConnector() || n.cursor.Reached(marks[n.parent])), nil
		})
		if err != nil {
			return nil, err
		}
	}
	return w.warnings(w.changes), failure
}

// Flush waits until every view that is free to run has taken all that is available now.
// It returns warnings about rows that were set aside, and about views that had failed before.
func (s *Scheduler) Flush(ctx context.Context) (warnings []*sqlerr.Error, err error) {
	s.mu.Lock()
	w := s.watchViews(func(n *node) bool { return n.stoppedBy() == nil })
	s.mu.Unlock()
	warnings = s.Failures()
	more, err := w.catchUp(ctx)
	return append(warnings, more...), err
}

// watchLineage watches a view, and those that it depends on and that are free to run.
func (s *Scheduler) watchLineage(view *node) *watch {
	return s.watchViews(func(n *node) bool {
		ancestor := view
		for ; ancestor != nil && ancestor != n; ancestor = ancestor.parent {
		}
		return n == view || n == ancestor && n.stoppedBy() == nil
	})
}

// Refresh is Flush for one view and those that it depends on. It is an error if any has stopped.
func (s *Scheduler) Refresh(ctx context.Context, view *catalog.Object) ([]*sqlerr.Error, error) {
	var w *watch
	err := s.await(ctx, func() (bool, error) {
		n := s.find(view)
		if n == nil {
			return false, errDropped(view)
		}
		if stopped := n.stoppedBy(); stopped != nil {
			return false, stopped.errStopped()
		}
		w = s.watchLineage(n)
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	return w.catchUp(ctx)
}

// Wait waits until a view that has been created or resumed has caught up as far as its input lets
// it. It returns what Refresh does.
type Wait func(ctx context.Context) ([]*sqlerr.Error, error)
