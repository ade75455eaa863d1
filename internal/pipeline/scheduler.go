// Package pipeline keeps the views current.
//
// Work is done in steps. A step takes some input once, passes it through every view that is level
// with that input, and commits offsets, state, history and results together. Before it starts it
// claims its streams and views, so steps that share none run side by side. A view that is not
// level with its input reads on from its own place, in steps of its own, until it is.
package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/clock"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/state"
)

// trimInterval is how often the history of idle views is looked at.
const trimInterval = time.Minute

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

// Options are a scheduler's resources.
type Options struct {
	Budget *state.Budget
	// HistorySize bounds the bytes of history that only history_time asks for.
	HistorySize int64
	// ReadOnly keeps every view where it stands.
	ReadOnly bool
	Clock    clock.Clock
	Logger   *slog.Logger
}

// Scheduler runs the steps. It is safe for concurrent use.
type Scheduler struct {
	db      *checkpoint.DB
	options Options

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	// wake asks for a dispatch, from places that must not take the mutex.
	wake chan struct{}

	mu sync.Mutex
	// nodes are in the order of their IDs, so each comes after its input.
	nodes  []*node
	epoch  int64
	claims []*claim
	writes []*write
	// changed is closed and replaced whenever a job has ended.
	changed chan struct{}
	// late and rejected count the rows set aside since the start.
	late, rejected int64
}

// Start loads the progress of the catalog's objects, and sets the views going.
func Start(db *checkpoint.DB, objects []*catalog.Object, options Options) (*Scheduler, error) {
	s := &Scheduler{db: db, options: options, wake: make(chan struct{}, 1), changed: make(chan struct{})}
	s.running, s.stop = context.WithCancel(context.Background())
	snapshot := db.Snapshot()
	defer snapshot.Close()
	for _, object := range objects {
		if err := s.restore(snapshot, object); err != nil {
			s.Close()
			return nil, err
		}
	}
	s.workers.Go(s.listen)
	s.poke()
	return s, nil
}

func (s *Scheduler) restore(snapshot *checkpoint.Snapshot, object *catalog.Object) error {
	progress, err := ReadProgress(snapshot, object)
	if err != nil {
		return err
	}
	s.epoch = max(s.epoch, progress.Epoch)
	n := s.register(object, progress)
	if !n.readsConnector() {
		return nil
	}
	entries, err := loadOffsets(snapshot, object)
	if err != nil {
		return err
	}
	// Siblings that stepped together before the start go on doing so.
	n.joinMark = nil
	return n.cursor.Apply(entries)
}

// register adds a node. The caller holds the mutex, or is alone.
func (s *Scheduler) register(object *catalog.Object, progress *Progress) *node {
	n := &node{Object: object, progress: progress}
	s.nodes = append(s.nodes, n)
	if object.View == nil {
		return n
	}
	n.parent = s.find(object.View.Input)
	n.parent.children = append(n.parent.children, n)
	if source := n.parent.Connector(); source != nil {
		n.cursor = source.NewCursor()
		if n.parent.stopWatching == nil && !s.options.ReadOnly {
			n.parent.stopWatching = source.Watch(s.poke)
		}
	}
	n.activate()
	return n
}

// find returns an object's node, or nil if it has been dropped.
func (s *Scheduler) find(object *catalog.Object) *node {
	i, found := slices.BinarySearchFunc(s.nodes, object.ID, func(n *node, id checkpoint.ID) int { return cmp.Compare(n.ID, id) })
	if !found {
		return nil
	}
	return s.nodes[i]
}

func errDropped(object *catalog.Object) error {
	return sqlerr.New(sqlerr.UndefinedTable, "%s %q has been dropped", object.Kind(), object.Name)
}

func (s *Scheduler) now() int64 { return s.options.Clock.Now().UnixMicro() }

func (s *Scheduler) poke() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// listen dispatches when a source has news, and at intervals for the sake of history.
func (s *Scheduler) listen() {
	for s.running.Err() == nil {
		stopTimer := s.options.Clock.AfterFunc(trimInterval, s.poke)
		s.update(func() {})
		select {
		case <-s.wake:
		case <-s.running.Done():
		}
		stopTimer()
	}
}

// update applies a change under the mutex, starts the work that it allows, and wakes the waiters.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.dispatch()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await calls done under the mutex after every change, until it says true or gives an error.
func (s *Scheduler) await(ctx context.Context, done func() (bool, error)) error {
	for {
		s.mu.Lock()
		finished, err := done()
		changed := s.changed
		s.mu.Unlock()
		if finished || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.running.Done():
			return errClosed
		}
	}
}

// Close abandons the running steps, none of which leaves a trace, and waits for them.
// No other method is in progress.
func (s *Scheduler) Close() {
	s.update(s.stop)
	s.workers.Wait()
	for _, n := range s.nodes {
		if n.stopWatching != nil {
			n.stopWatching()
		}
		n.closeRuntime()
	}
}
