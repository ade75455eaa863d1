package pipeline

import (
	"context"
	"slices"
)

// job is a step or a statement that has some nodes to itself.
type job struct {
	nodes []*node
	// cancel abandons a step, which is then tried again. It is nil for a statement.
	cancel context.CancelFunc
}

func (j *job) take() {
	for _, n := range j.nodes {
		n.holder = j
	}
}

func (j *job) release() {
	for _, n := range j.nodes {
		n.holder = nil
	}
}

// pass is one look at the work that is waiting, most urgent first. Work that cannot start reserves
// its nodes against what comes after it, so nothing starves.
type pass struct {
	*Scheduler
	reserved map[*node]bool
	now      int64
	// shedder is the view that must shed excess bytes of history.
	shedder *node
	excess  int64
}

// dispatch starts all the work that can start. The caller holds the mutex.
func (s *Scheduler) dispatch() {
	if s.running.Err() != nil || s.options.ReadOnly {
		return
	}
	p := &pass{Scheduler: s, reserved: map[*node]bool{}, now: s.now()}
	p.shedder, p.excess = s.historyExcess()
	p.grantClaims()
	for _, n := range s.nodes {
		if n.View != nil && !n.readsConnector() {
			p.catchUp(n)
		}
	}
	p.startWrites()
	for _, n := range s.nodes {
		if n.Connector() != nil && len(n.children) > 0 {
			p.readSource(n)
		}
	}
	for _, n := range s.nodes {
		p.trim(n)
	}
}

// free reports whether a job could take the nodes. If not, it reserves them.
func (p *pass) free(nodes []*node) bool {
	if !slices.ContainsFunc(nodes, func(n *node) bool { return n.holder != nil || p.reserved[n] }) {
		return true
	}
	for _, n := range nodes {
		p.reserved[n] = true
	}
	return false
}

func (p *pass) excessOf(n *node) int64 {
	if n == p.shedder {
		return p.excess
	}
	return 0
}

// catchUp starts a step for a view that is behind its input's log. Once the view is past what was
// there when it set out, it holds its input still, or a busy one would never be caught.
func (p *pass) catchUp(view *node) {
	if view.holder != nil || !view.progress.active() || !view.behind() {
		return
	}
	nodes := withFollowers(view)
	if view.progress.Started && view.input().Read.Entry >= view.unhurriedUntil {
		nodes = append(nodes, view.parent)
	}
	if p.free(nodes) {
		st := p.newStep(nodes)
		st.reads = append(st.reads, &logRead{view: st.newRun(p, view)})
		p.launch(st)
	}
}

// startWrites gives each write a step, which it shares with the later ones to the same streams.
func (p *pass) startWrites() {
	for i := 0; i < len(p.writes); i++ {
		first := p.writes[i]
		nodes := withFollowers(first.streams...)
		if !p.free(nodes) {
			continue
		}
		st := p.newStep(nodes)
		p.writes = slices.DeleteFunc(p.writes, func(w *write) bool {
			if w.within(first.streams) {
				w.step, st.writes = st, append(st.writes, w)
			}
			return w.step == st
		})
		for _, stream := range first.streams {
			st.reads = append(st.reads, st.newWriteRead(p, stream))
		}
		p.launch(st)
		i = -1
	}
}

// trim starts a step for an idle view with history to remove. A busy view trims in its own steps.
func (p *pass) trim(n *node) {
	if n.View == nil || p.now < n.trimAfter || !n.progress.History.expired(n.View, p.now, p.excessOf(n)) || !p.free([]*node{n}) {
		return
	}
	n.trimAfter = p.now + trimInterval.Microseconds()
	st := p.newStep([]*node{n})
	st.reads = append(st.reads, &trimOnly{view: n, progress: n.progress, excess: p.excessOf(n)})
	p.launch(st)
}
