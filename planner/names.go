package planner

import (
	"fmt"
	"slices"

	"github.com/streamdb/streamdb/sql/types"
)

// rowCountName is the state column that the operator adds when its input retracts.
const rowCountName = "_rows"

// stateNames names an Aggregate's keys and then its calls, as state_store() will show them.
// Items read the Aggregate's output, and one that only copies a column lends it its label.
// The names differ from each other, and so do those of the calls' state columns.
func stateNames(keys []item, calls []aggregateCall, items []item) []string {
	names, taken := make([]string, len(keys)+len(calls)), map[string]bool{rowCountName: true}
	// tried is the last suffix that each name has had.
	tried := map[string]int{}
	claim := func(column int, base string) {
		for name := base; names[column] == ""; name = fmt.Sprintf("%s_%d", base, tried[base]) {
			claimed := []string{name}
			if column >= len(keys) {
				claimed = append(claimed, types.Names(calls[column-len(keys)].function.StateColumns(name))...)
			}
			if slices.ContainsFunc(claimed, func(name string) bool { return taken[name] }) {
				tried[base]++
				continue
			}
			names[column] = name
			for _, name := range claimed {
				taken[name] = true
			}
		}
	}
	for i, column := range sources(valuesOf(items)) {
		if column != absent && items[i].label != unnamed {
			claim(column, items[i].label)
		}
	}
	for i, key := range keys {
		if key.name == unnamed {
			key.name = "key"
		}
		claim(i, key.name)
	}
	for i, call := range calls {
		claim(len(keys)+i, call.function.Name())
	}
	return names
}
