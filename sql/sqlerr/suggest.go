package sqlerr

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggesting adds a hint with the candidate nearest to a misspelled name, if one is near.
func (e *Error) Suggesting(name string, candidates []string) *Error {
	nearest, limit := "", len(name)/2+1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < limit {
			nearest, limit = candidate, distance
		}
	}
	if nearest == "" {
		return e
	}
	return e.WithHint("Perhaps you meant %q.", nearest)
}
