package operators

import "github.com/streamdb/streamdb/state"

// DefaultStore names an operator's main store.
const DefaultStore = "default"

// StoreDeclaration is one store of a plan.
type StoreDeclaration struct {
	// OperatorID counts the stateful operators from 0, from the sources on.
	OperatorID   int
	OperatorName string
	Schema       state.Schema

	node Node
}

// Stores lists the stores that a plan's operators keep.
func Stores(root Node) []StoreDeclaration {
	var (
		declared  []StoreDeclaration
		operators int
		visit     func(Node)
	)
	visit = func(node Node) {
		for _, input := range node.Inputs() {
			visit(input)
		}
		if aggregate, ok := node.(*Aggregate); ok {
			for _, schema := range aggregate.schemas() {
				declared = append(declared, StoreDeclaration{operators, aggregate.operatorName(), schema, node})
			}
			operators++
		}
	}
	visit(root)
	return declared
}

// storesOf returns a node's open stores, in the order in which it declared them.
func (g *Graph) storesOf(node Node) (stores []*state.Store) {
	for i, declaration := range g.declared {
		if declaration.node == node {
			stores = append(stores, g.resources.Stores[i])
		}
	}
	return stores
}
