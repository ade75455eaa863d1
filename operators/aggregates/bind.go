package aggregates

import (
	"slices"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// binders holds each aggregate by name. A binder returns nil for a type that it does not take.
var binders = map[string]func(arg types.Type) Function{
	"avg":   bindAverage,
	"count": func(types.Type) Function { return count{} },
	"max":   func(arg types.Type) Function { return bindExtreme(arg, true) },
	"min":   func(arg types.Type) Function { return bindExtreme(arg, false) },
	"sum":   bindSum,
}

// Is reports whether name is an aggregate function.
func Is(name string) bool { return binders[name] != nil }

// CountRows returns count(*).
func CountRows() Function { return count{} }

// Bind resolves a call. It takes the types that PostgreSQL takes without converting the value.
// A nil arg stands for the * of count(*).
func Bind(name string, arg *types.Type) (Function, error) {
	argName := ""
	switch {
	case arg == nil && name == "count":
		return CountRows(), nil
	case arg != nil:
		argName = arg.Base().String()
		if Is(name) {
			if function := binders[name](*arg); function != nil {
				return function, nil
			}
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, argName).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

// grow extends values with zeros to at least n elements. It doubles, as groups arrive a few at a time.
func grow[T any](values []T, n int) []T {
	if n <= len(values) {
		return values
	}
	if n > cap(values) {
		values = slices.Grow(values, max(n, 2*cap(values))-len(values))
	}
	return values[:n]
}

// weightOf returns a row's weight, where nil weights are all +1.
func weightOf(weights []int8, row int32) int64 {
	if weights == nil {
		return 1
	}
	return int64(weights[row])
}
