package pipeline

import (
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/state"
)

// runtime is a view's operators and caches. It mirrors what is committed, so it can be thrown away
// between steps, and must be after one that is abandoned.
type runtime struct {
	graph  *operators.Graph
	stores []*state.Store
	// result is nil for an append-only view, whose log is its result.
	result *state.Result
}

func newRuntime(object *catalog.Object, progress *Progress, budget *state.Budget) *runtime {
	r := &runtime{}
	for i, store := range object.View.Stores {
		r.stores = append(r.stores, state.Open(store.ID, store.Schema, progress.Stores[i], budget))
	}
	if !object.AppendOnly {
		r.result = state.OpenResult(object.ID, object.ResultShape(), progress.Result, budget)
	}
	r.graph = operators.NewGraph(object.View.Plan.Root, operators.Resources{Stores: r.stores, Budget: budget})
	return r
}

func (n *node) closeRuntime() {
	r := n.runtime
	if n.runtime = nil; r == nil {
		return
	}
	r.graph.Close()
	for _, store := range r.stores {
		store.Close()
	}
	if r.result != nil {
		r.result.Close()
	}
}
