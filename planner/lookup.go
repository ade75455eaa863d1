package planner

import (
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/state"
)

// KeyBounds returns the bounds that stand for the keys that joins have given to the input's Scan.
func (input Input) KeyBounds(lists []operators.KeyList) []Bound {
	return mapped(lists, func(list operators.KeyList) Bound {
		bound := Bound{Column: input.Columns[list.Column], Op: state.OneOf, Value: list.Values}
		if list.Values.Len() == 1 {
			bound.Op = "="
		}
		return bound
	})
}
