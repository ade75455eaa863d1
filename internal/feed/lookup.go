package feed

import (
	"slices"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/state"
)

// maxCombinations is the most rows to look up for lists on several columns of a key.
const maxCombinations = 10_000

// ChooseLookup is ChooseAccess for a scan to which joins have given keys, and reports whether those
// help. The members of each list among the keys are distinct.
func ChooseLookup(object *catalog.Object, bounds, keys []planner.Bound, exists func(checkpoint.ID) bool) (Access, bool) {
	plain := ChooseAccess(object, bounds, exists)
	if len(keys) == 0 {
		return plain, false
	}
	keyed := ChooseAccess(object, slices.Concat(bounds, keys), exists)
	if lists, ok := listsOfKey(object, keyed.Conditions, len(bounds)); ok {
		return Access{Conditions: keyed.Conditions, Narrows: true, combined: lists}, len(lists) > 0 || !settled(object, plain)
	}
	// Keys that are not unique may match most of the rows, so they displace no store that serves the bounds.
	if plain.Narrows {
		keyed.Index = plain.Index
	}
	if keyed.fitness(object) > plain.fitness(object) {
		return keyed, true
	}
	return plain, false
}

// settled reports whether an access reads one row at most.
func settled(object *catalog.Object, access Access) bool {
	_, ok := listsOfKey(object, access.Conditions, len(access.Conditions))
	return ok
}

// listsOfKey returns the lists, from the condition first on, that with the equalities give a few
// values of a relation's whole unique key, if they do.
func listsOfKey(object *catalog.Object, conditions []state.Condition, first int) (lists []int, ok bool) {
	key, combinations := object.Shape().Key, 1
	if object.AppendOnly || key == nil {
		return nil, false
	}
	for _, column := range key {
		if slices.ContainsFunc(conditions, func(c state.Condition) bool { return c.Key == column && c.Op == "=" }) {
			continue
		}
		list := slices.IndexFunc(conditions[first:], func(c state.Condition) bool { return c.Key == column && c.Op == state.OneOf })
		if list < 0 {
			return nil, false
		}
		if combinations *= conditions[first+list].Value.Len(); combinations > maxCombinations {
			return nil, false
		}
		lists = append(lists, first+list)
	}
	return lists, true
}

// eachCombination visits the conditions with every choice of one member from each of some lists among them.
func eachCombination(conditions []state.Condition, lists []int, visit func([]state.Condition) error) error {
	if len(lists) == 0 {
		return visit(conditions)
	}
	list, chosen := conditions[lists[0]], slices.Clone(conditions)
	for member := range list.Value.Len() {
		chosen[lists[0]] = state.Condition{Key: list.Key, Op: "=", Value: list.Value.Slice(member, member+1)}
		if err := eachCombination(chosen, lists[1:], visit); err != nil {
			return err
		}
	}
	return nil
}
