package inspect

import (
	"slices"
	"strings"

	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// arguments are a call's values by parameter name. A NULL is the same as none.
type arguments map[string]argument

type argument struct {
	value    *vector.Vector
	location int32
}

func bindArguments(env *scalar.Env, function string, parameters []types.Column, given []planner.Argument) (arguments, error) {
	names, bound := types.Names(parameters), arguments{}
	signature := function + "(" + strings.Join(names, ", ") + ")"
	seen := make([]bool, len(names))
	for i, arg := range given {
		if arg.Name != "" {
			i = slices.Index(names, arg.Name)
		}
		switch {
		case i < 0:
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s has no argument named %q", function, arg.Name).
				WithHint("It is %s.", signature).Suggesting(arg.Name, names).At(arg.Location)
		case i >= len(names):
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s takes at most %d arguments", function, len(names)).
				WithHint("It is %s.", signature).At(arg.Location)
		case seen[i]:
			return nil, sqlerr.New(sqlerr.SyntaxError, "argument %q is given twice", names[i]).At(arg.Location)
		}
		value, err := scalar.Value(env, arg.Value, parameters[i].Type)
		if err != nil {
			return nil, sqlerr.From(err).At(arg.Location)
		}
		if seen[i] = true; !value.IsNull(0) {
			bound[names[i]] = argument{value, arg.Location}
		}
	}
	return bound, nil
}

func (a arguments) integer(name string) (value int64, given bool) {
	if arg, given := a[name]; given {
		return arg.value.Ints[0], true
	}
	return 0, false
}

func (a arguments) text(name string) (value string, given bool) {
	if arg, given := a[name]; given {
		return string(arg.value.Bytes(0)), true
	}
	return "", false
}

// at points an error at an argument, if it was given.
func (a arguments) at(name string, err error) error {
	if arg, given := a[name]; given && err != nil {
		return sqlerr.From(err).At(arg.location)
	}
	return err
}
