package engine

import (
	"math"

	"github.com/streamdb/streamdb/internal/inspect"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

const seriesFunction = "generate_series"

// generateSeries is generate_series(start, stop [, step]) over integers.
func generateSeries(env *scalar.Env, args []planner.Argument) (*planner.Relation, error) {
	if len(args) < 2 || len(args) > 3 || args[len(args)-1].Name != "" {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function generate_series takes a start, a stop and optionally a step")
	}
	t := types.Int4
	for _, arg := range args {
		switch given := arg.Value.Type(); {
		case given == types.Int8:
			t = given
		case !given.IsInteger() && given != types.Unknown:
			return nil, sqlerr.Unsupported("generate_series over %s", given).WithHint("Compute the values from a series of integers.").At(arg.Location)
		}
	}
	values, empty := [3]int64{2: 1}, false
	for i, arg := range args {
		value, err := scalar.Value(env, arg.Value, t)
		if err != nil {
			return nil, err
		}
		values[i], empty = value.Ints[0], empty || value.IsNull(0)
	}
	start, stop, step := values[0], values[1], values[2]
	if step == 0 && !empty {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	}
	return inspect.Table(func(scan inspect.Scan) error {
		for next, ended := start, empty; !ended; {
			column := vector.New(t, vector.BatchRows)
			for !ended && len(column.Ints) < vector.BatchRows {
				if ended = step > 0 && next > stop || step < 0 && next < stop; !ended {
					column.AppendInt(next)
					ended = step > 0 && next > math.MaxInt64-step || step < 0 && next < math.MinInt64-step
					next += step
				}
			}
			if err := scan.Emit(&vector.Batch{Len: column.Len(), Columns: []*vector.Vector{column}}); err != nil {
				return err
			}
		}
		return nil
	}).Relation(seriesFunction, []types.Column{{Name: seriesFunction, Type: t}}), nil
}
