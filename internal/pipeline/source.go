package pipeline

import "github.com/streamdb/streamdb/connectors"

// readSource starts the steps of the views on a connector: one for all that have joined, and one
// for each that is catching up.
func (p *pass) readSource(stream *node) {
	var joined []*node
	for _, view := range stream.children {
		if view.joinMark != nil && view.holder == nil && view.progress.Started && view.cursor.Reached(view.joinMark) {
			view.joinMark = nil
		}
		switch {
		case !view.progress.active():
		case view.joinMark == nil:
			joined = append(joined, view)
		default:
			p.readExtents(stream, []*node{view})
		}
	}
	p.readExtents(stream, joined)
}

// readExtents starts one step in which the views take what is new. Those at the same place share a read.
func (p *pass) readExtents(stream *node, views []*node) {
	nodes := withFollowers(views...)
	if len(views) == 0 || !p.free(nodes) {
		return
	}
	st, readable, shared := p.newStep(nodes), stream.Connector().Readable(), map[string]*extentRead{}
	for _, view := range views {
		until, advancing := readable, view.input().Read.Entry < stream.progress.LogEnd.Entry
		if advancing {
			until = stream.advanceMark
		}
		var extent connectors.Extent
		var err error
		if !advancing || until != nil && !view.cursor.Reached(until) {
			extent, err = view.cursor.Plan(until)
		}
		switch view.backlog = extent != nil && extent.LeavesBacklog(); {
		case err != nil:
			st.reads = append(st.reads, &extentRead{views: []*run{st.newRun(p, view)}, err: err})
		case extent != nil && shared[extent.ID()] != nil:
			shared[extent.ID()].views = append(shared[extent.ID()].views, st.newRun(p, view))
		case extent != nil:
			shared[extent.ID()] = &extentRead{extent: extent, views: []*run{st.newRun(p, view)}}
			st.reads = append(st.reads, shared[extent.ID()])
		case advancing && until == nil:
			st.reads = append(st.reads, &markRead{view: st.newRun(p, view)})
		case advancing || !view.progress.Started:
			st.reads = append(st.reads, &advanceRead{view: st.newRun(p, view), limit: stream.progress.LogEnd.Entry})
		}
	}
	if len(st.reads) > 0 {
		p.launch(st)
	}
}

// extentRead gives an extent of a connector to the views that are at its start.
type extentRead struct {
	extent connectors.Extent
	views  []*run
	// err, if set, is why no extent could be planned.
	err error
}

func (e *extentRead) execute(st *step) error {
	if e.err != nil {
		return blame(e.err, e.views...)
	}
	progress, err := st.newReader(e.views[0].View.Input, e.views).Extent(st.ctx, e.extent)
	if err != nil {
		return blame(err, e.views...)
	}
	for _, view := range e.views {
		if err := view.finish(arrival{read: view.before.Inputs[0].Read, epoch: st.epoch, held: e.extent.HoldsWatermark()}); err != nil {
			return err
		}
		if err := storeOffsets(st.txn, view.Object, progress); err != nil {
			return err
		}
		st.updates = append(st.updates, func() {
			if err := view.node.cursor.Apply(progress); err != nil {
				view.after.Failure = FailureOf(err)
			}
		})
	}
	return nil
}

// advanceRead starts a view on a connector, or gives it an ADVANCE WATERMARK, which is all that
// the log of such a stream holds.
type advanceRead struct {
	view *run
	// limit is the end of the log as it was when the view had read what comes before it.
	limit int64
}

func (a *advanceRead) execute(st *step) error {
	end := arrival{read: a.view.before.Inputs[0].Read, epoch: st.epoch}
	if err := end.takeEntries(st, a.view, a.limit); err != nil {
		return err
	}
	end.epoch = st.epoch
	return a.view.finish(end)
}

// markRead replaces the mark of an ADVANCE WATERMARK that a restart has lost. The new one is no
// earlier, so no row that came before the statement can be late for it.
type markRead struct{ view *run }

func (m *markRead) execute(st *step) error {
	mark, err := m.view.View.Input.Connector().Mark(st.ctx)
	st.updates = append(st.updates, func() {
		if stream := m.view.node.parent; stream.advanceMark == nil {
			stream.advanceMark = mark
		}
	})
	return blame(err, m.view)
}
