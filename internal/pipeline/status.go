package pipeline

import (
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// ViewStatus is where a view stands.
type ViewStatus struct {
	*catalog.Object
	*Progress
	// Status is running, catching_up, paused or failed.
	Status string
	// BlockedBy names the nearest view that this one depends on and that is not running, if any.
	BlockedBy string
	// LagRows is the rows of its input that the view has yet to read. For a connector it is an estimate.
	LagRows int64
}

func (n *node) status() string {
	switch {
	case n.progress.Failure != nil:
		return "failed"
	case n.progress.Paused:
		return "paused"
	case n.catchingUp():
		return "catching_up"
	default:
		return statusRunning
	}
}

const statusRunning = "running"

// Views returns the status of every view, each after those that it depends on.
func (s *Scheduler) Views() (views []ViewStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.nodes {
		if n.View == nil {
			continue
		}
		view := ViewStatus{Object: n.Object, Progress: n.progress, Status: n.status(), LagRows: n.parent.progress.LogEnd.Rows - n.input().Read.Rows}
		if n.readsConnector() {
			view.LagRows = n.cursor.Lag()
		}
		for above := n.parent; above.View != nil && view.BlockedBy == ""; above = above.parent {
			if above.status() != statusRunning {
				view.BlockedBy = above.Name
			}
		}
		views = append(views, view)
	}
	return views
}

// Failures returns an error for each view that has failed.
func (s *Scheduler) Failures() (failures []*sqlerr.Error) {
	for _, view := range s.Views() {
		if view.Failure != nil {
			failures = append(failures, view.Failure.Of(view.Name))
		}
	}
	return failures
}

// Dropped counts the rows that views have set aside since the start.
func (s *Scheduler) Dropped() (late, rejected int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.late, s.rejected
}
