package operators

import (
	"slices"
	"strconv"

	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/state"
)

// rowCountColumn counts a group's rows, so that the group can go with the last of them.
const rowCountColumn = "_rows"

func (n *Aggregate) operatorName() string {
	if n.WindowKey != NoWindowKey {
		return "window_aggregate"
	}
	return "aggregate"
}

// needsValues reports whether a call must remember every value, to survive a retraction.
func (n *Aggregate) needsValues(call AggregateCall) bool {
	_, extreme := call.Func.(aggregates.Extreme)
	return extreme && n.Retracts
}

// storedCalls returns the calls whose state a group holds.
func (n *Aggregate) storedCalls() []AggregateCall {
	if !n.Retracts {
		return n.Calls
	}
	return append(slices.Clip(n.Calls), AggregateCall{Func: aggregates.CountRows(), Arg: NoArg, Name: rowCountColumn})
}

// schemas declares the store of groups, and then a store for each call that needsValues.
func (n *Aggregate) schemas() []state.Schema {
	input, keys := n.Input.Columns(), slices.Clip(n.Columns()[:len(n.Keys)])
	groups := state.Schema{Name: DefaultStore, Keys: keys, Hashed: len(keys), TimeKey: state.NoTimeKey, Properties: map[string]string{}}
	if n.WindowKey != NoWindowKey {
		groups.TimeKey = n.WindowKey
		groups.Properties["evicted_by"] = n.KeyNames[n.WindowKey]
		groups.Properties["emit_on_window_close"] = strconv.FormatBool(n.EmitOnClose)
	}
	var others []state.Schema
	for _, call := range n.storedCalls() {
		argument := "*"
		if call.Arg != NoArg {
			argument = input[call.Arg].Type.String()
		}
		groups.Values = append(groups.Values, call.Func.StateColumns(call.Name)...)
		groups.Properties["aggregate."+call.Name] = call.Func.Name() + "(" + argument + ")"
		if n.needsValues(call) {
			others = append(others, state.Schema{
				Name: call.Name + "_values", Hashed: len(keys), TimeKey: groups.TimeKey,
				Keys:   append(keys, types.Column{Name: "value", Type: input[call.Arg].Type}),
				Values: []types.Column{{Name: "copies", Type: types.Int8}},
			})
		}
	}
	return append([]state.Schema{groups}, others...)
}
