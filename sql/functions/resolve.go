package functions

import (
	"slices"

	"github.com/streamdb/streamdb/sql/types"
)

// candidate is an overload laid out for one call.
type candidate struct {
	*overload
	// wants holds the parameter's type for each argument, and slots its place among the parameters.
	wants []types.Type
	slots []int
}

// layOut matches n arguments, of which the last have the given names, with o's parameters.
func (o *overload) layOut(n int, names []string) (candidate, bool) {
	c := candidate{o, make([]types.Type, n), make([]int, n)}
	if n > len(o.params) && !o.variadic {
		return c, false
	}
	for i := range n {
		slot := i
		if named := i - (n - len(names)); named >= 0 {
			if slot = slices.Index(o.names, names[named]); slot < n-len(names) {
				return c, false
			}
		}
		c.slots[i], c.wants[i] = slot, o.params[min(slot, len(o.params)-1)]
	}
	for slot := range len(o.params) - len(o.defaults) {
		if !slices.Contains(c.slots, slot) {
			return c, false
		}
	}
	return c, true
}

func (c candidate) accepts(given []types.Type) bool {
	for i, want := range c.wants {
		if !isPseudoType(want) && !CanCast(given[i], want, Implicit) {
			return false
		}
	}
	_, consistent := deduce(c.wants, given)
	return consistent
}

// resolve returns the best overloads for the given types, which have no modifiers. A call needs
// exactly one. The steps are those of the chapter "Type Conversion" in PostgreSQL's manual.
func resolve(name string, given []types.Type, names []string, operator bool) []candidate {
	exact := given
	if known, ok := soleKnownType(given); ok && operator {
		exact = slices.Repeat([]types.Type{known}, len(given))
	}
	var viable []candidate
	for _, o := range overloads[name] {
		if c, ok := o.layOut(len(given), names); ok && c.accepts(given) {
			if slices.Equal(c.wants, exact) && !slices.Contains(exact, types.Unknown) {
				return []candidate{c}
			}
			viable = append(viable, c)
		}
	}
	viable = keepBest(viable, given, func(have, want types.Type) bool { return have == want })
	viable = keepBest(viable, given, func(have, want types.Type) bool {
		return have == want || traits[want.Kind].preferred && traits[want.Kind].category == traits[have.Kind].category
	})
	if len(viable) < 2 || !slices.Contains(given, types.Unknown) {
		return viable
	}
	if fitting := fitUnknowns(viable, given); len(fitting) > 0 {
		viable = fitting
	}
	if known, ok := soleKnownType(given); ok && len(viable) > 1 {
		assumed := slices.Repeat([]types.Type{known}, len(given))
		if fitting := keep(viable, func(c candidate) bool { return c.accepts(assumed) }); len(fitting) == 1 {
			return fitting
		}
	}
	return viable
}

func keep(candidates []candidate, wanted func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !wanted(c) })
}

// keepBest keeps the candidates for which most of the arguments with a known type score.
func keepBest(candidates []candidate, given []types.Type, scores func(have, want types.Type) bool) []candidate {
	var best []candidate
	top := 0
	for _, c := range candidates {
		score := 0
		for i, have := range given {
			if have != types.Unknown && scores(have, c.wants[i]) {
				score++
			}
		}
		if score > top {
			best, top = nil, score
		}
		if score == top {
			best = append(best, c)
		}
	}
	return best
}

// fitUnknowns picks a category for each unknown argument: text if a candidate takes that, or else the
// one that all take. It keeps the candidates that take it, and its preferred type if any does.
func fitUnknowns(candidates []candidate, given []types.Type) []candidate {
	fitting := candidates
	for i, have := range given {
		if have != types.Unknown {
			continue
		}
		chosen := traits[candidates[0].wants[i].Kind].category
		if slices.ContainsFunc(candidates, func(c candidate) bool { return c.wants[i].IsText() }) {
			chosen = categoryText
		}
		within := func(c candidate) bool { return traits[c.wants[i].Kind].category == chosen }
		if chosen != categoryText && len(keep(candidates, within)) < len(candidates) {
			return nil
		}
		preferred := func(c candidate) bool { return within(c) && traits[c.wants[i].Kind].preferred }
		if slices.ContainsFunc(candidates, preferred) {
			fitting = keep(fitting, preferred)
		} else {
			fitting = keep(fitting, within)
		}
	}
	return fitting
}

// soleKnownType returns the type of the arguments that have one, if that is the same for all.
func soleKnownType(given []types.Type) (known types.Type, ok bool) {
	for _, t := range given {
		if t == types.Unknown {
			continue
		}
		if ok && t != known {
			return known, false
		}
		known, ok = t, true
	}
	return known, ok
}
