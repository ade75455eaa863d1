// Package analytic computes window functions, such as rank, lag and sum(x) OVER (...).
//
// An Evaluator takes rows in order and holds only those that some result still needs. A Reach says
// which rows those are, and so which results a change can alter.
package analytic

import (
	"github.com/streamdb/streamdb/operators/aggregates"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/functions"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Function is a window function bound to its arguments' types. It is immutable.
type Function interface {
	// Name is the SQL name, such as "lag".
	Name() string
	ResultType() types.Type

	// carry declares the call's part of Window.Carry.
	carry(call Call) []types.Column
	// extend adds the rows that the call looks at.
	extend(r *Reach, call Call)
	// evaluate returns each row's result and carry, given the carry that runs are seeded with.
	evaluate(s *sheet, call Call, seeds []*vector.Vector) (result column, carry []column)
}

// arities has the fewest and the most arguments of each function.
var arities = map[string][2]int{
	"row_number": {}, "rank": {}, "dense_rank": {}, "percent_rank": {}, "cume_dist": {}, "ntile": {1, 1},
	"lag": {1, 3}, "lead": {1, 3}, "first_value": {1, 1}, "last_value": {1, 1}, "nth_value": {2, 2},
}

// Is reports whether name is a window function that is not an aggregate.
func Is(name string) bool {
	_, known := arities[name]
	return known
}

// Bind resolves a call of a function that Is. It returns the arguments that the function reads,
// cast to their types, which the caller makes columns of. They may be fewer than it was given.
func Bind(ctx *functions.Context, name string, args []expr.Expr) (Function, []expr.Expr, error) {
	wanted, ok := parameters(name, functions.TypesOf(args))
	if !ok {
		return nil, nil, functions.Undefined(name, args, nil)
	}
	cast := make([]expr.Expr, len(args))
	for i, arg := range args {
		if !functions.CanCast(arg.Type(), wanted[i], functions.Implicit) {
			return nil, nil, functions.Undefined(name, args, nil)
		}
		var err error
		if cast[i], err = ctx.Cast(arg, wanted[i], functions.Implicit); err != nil {
			return nil, nil, err
		}
	}
	switch name {
	case "row_number", "rank", "dense_rank":
		return numbering{signature{name, types.Int8}}, nil, nil
	case "percent_rank", "cume_dist":
		return distribution{wholePartition{signature{name, types.Float8}}}, nil, nil
	case "ntile":
		return ntile{wholePartition{signature{name, types.Int4}}}, cast, nil
	case "lag", "lead":
		return neighbour{signature{name, wanted[0]}, countOf(cast)}, cast, nil
	default:
		return frameValue{signature{name, wanted[0]}, countOf(cast)}, cast, nil
	}
}

// parameters returns the types that a function takes the given ones as.
func parameters(name string, given []types.Type) (wanted []types.Type, ok bool) {
	if arity, known := arities[name]; !known || len(given) < arity[0] || len(given) > arity[1] {
		return nil, false
	}
	if len(given) == 0 || name == "ntile" {
		return []types.Type{types.Int4}, true
	}
	values := []types.Type{given[0]}
	if len(given) == 3 {
		values = append(values, given[2])
	}
	value, _, err := functions.CommonType(name, values)
	return []types.Type{value, types.Int4, value}, err == nil
}

// count is the second argument of lag, lead or nth_value, if it is the same on every row.
type count struct {
	n        int64
	constant bool
}

func countOf(args []expr.Expr) count {
	if len(args) < 2 || expr.IsNull(args[1]) {
		return count{1, true}
	}
	if value := expr.ValueOf(args[1]); value != nil {
		return count{value.Ints[0], true}
	}
	return count{}
}

// Aggregate returns an aggregate as a window function, or refuses it by name. The call has no
// DISTINCT or ORDER BY of its own, which PostgreSQL refuses too.
func Aggregate(function aggregates.Function) (Function, error) {
	if _, set := function.(aggregates.OrderedSet); set || aggregates.ImpliesDistinct(function) {
		return nil, sqlerr.Unsupported("%s with OVER", function.Name())
	}
	switch f := function.(type) {
	case aggregates.Ordered:
		return folded{f}, nil
	case aggregates.Extreme:
		return extreme{aggregate{f}, f.Greatest()}, nil
	}
	return aggregate{function}, nil
}

type signature struct {
	name   string
	result types.Type
}

func (s signature) Name() string           { return s.name }
func (s signature) ResultType() types.Type { return s.result }
