package pipeline

import (
	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/connectors"
	"github.com/streamdb/streamdb/internal/catalog"
)

// node is a stream or view in the scheduler. Its fields are guarded by the scheduler's mutex,
// but for runtime, which belongs to the holder.
type node struct {
	*catalog.Object
	parent   *node
	children []*node
	progress *Progress
	// holder is the job that has claimed the node, or nil.
	holder  *job
	dropped bool

	// For a stream with a connector: stopWatching is set while a view reads it, and advanceMark is
	// the input after which the latest ADVANCE WATERMARK acts.
	stopWatching func()
	advanceMark  connectors.Mark

	// For a view on a connector: its cursor, and what it must read before it steps with its siblings.
	// A nil joinMark says that it has joined them.
	cursor   connectors.Cursor
	joinMark connectors.Mark
	// backlog says that more input was waiting behind what the view last set out to read.
	backlog bool
	// For a view on a log: the entry up to which it catches up without holding its input back.
	unhurriedUntil int64
	// trimAfter keeps a trim that failed from being tried again at once.
	trimAfter int64

	runtime *runtime
}

func (n *node) input() *InputProgress { return &n.progress.Inputs[0] }

// readsConnector reports whether n is a view on a stream with a connector.
func (n *node) readsConnector() bool { return n.cursor != nil }

// behind reports whether a view has yet to start, or to read some of its input's log.
func (n *node) behind() bool {
	return !n.progress.Started || n.input().Read.Entry < n.parent.progress.LogEnd.Entry
}

// catchingUp reports whether a view has more than one step to go.
func (n *node) catchingUp() bool {
	if n.readsConnector() {
		return n.joinMark != nil || n.backlog
	}
	return n.behind()
}

// followers returns the views that take n's output in the step that makes it.
func (n *node) followers() (views []*node) {
	for _, child := range n.children {
		if child.progress.active() && !child.readsConnector() && !child.behind() {
			views = append(views, child)
		}
	}
	return views
}

// withFollowers returns the nodes and all that step with them.
func withFollowers(nodes ...*node) (all []*node) {
	for _, n := range nodes {
		all = append(append(all, n), withFollowers(n.followers()...)...)
	}
	return all
}

// activate sets what a view that was created or resumed must read to have caught up.
func (n *node) activate() {
	n.unhurriedUntil = n.parent.progress.LogEnd.Entry
	if n.readsConnector() {
		n.joinMark = n.parent.Connector().Readable()
	}
}

// offsetsPrefix starts the keys of the cursor of a view's first input.
func offsetsPrefix(view *catalog.Object) []byte {
	return append(view.ID.Key(checkpoint.SpaceOffsets), 0)
}

func storeOffsets(txn *checkpoint.Txn, view *catalog.Object, entries []connectors.Entry) error {
	var writes checkpoint.Writes
	for _, entry := range entries {
		if key := append(offsetsPrefix(view), entry.Key...); entry.Value == nil {
			writes.Delete(key)
		} else {
			writes.Set(key, entry.Value)
		}
	}
	return txn.Write(&writes)
}

func loadOffsets(snapshot *checkpoint.Snapshot, view *catalog.Object) (entries []connectors.Entry, err error) {
	prefix := offsetsPrefix(view)
	err = checkpoint.Each(snapshot, prefix, checkpoint.PrefixEnd(prefix), func(key, value []byte) (bool, error) {
		entries = append(entries, connectors.Entry{Key: string(key[len(prefix):]), Value: append([]byte{}, value...)})
		return true, nil
	})
	return entries, err
}
