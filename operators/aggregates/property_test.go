package aggregates

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

var functionNames = []string{"count", "sum", "avg", "min", "max"}

func eachFunction(t *testing.T, test func(t *testing.T, f Function, arg types.Type)) {
	for _, name := range append([]string{"var_pop", "bool_and", "bit_and", "bit_xor"}, functionNames...) {
		for _, arg := range slices.Concat(summableTypes, otherTypes) {
			if f, err := Bind(name, &arg); err == nil {
				t.Run(fmt.Sprintf("%s(%s)", name, arg), func(t *testing.T) { test(t, f, arg) })
			}
		}
	}
}

// TestStateHasNoHistory runs random batches as an operator does: each goes into a new accumulator,
// retractions in any order, and only then is the stored state merged in, whole or in two parts.
// After each batch a group's state must be that of its live rows, added once in row order.
func TestStateHasNoHistory(t *testing.T) {
	const groupCount, rowCount = 3, 24
	all := vector.Sequence(0, groupCount)
	eachFunction(t, func(t *testing.T, f Function, arg types.Type) {
		_, isExtreme := f.(Extreme)
		for seed := range uint64(150) {
			r := rand.New(rand.NewPCG(seed, 1))
			values := randomValues(r, arg, rowCount, pick(r, 0, 0.2, 0.9))
			live := make([]bool, rowCount)
			var stored [][]*vector.Vector
			for range 8 {
				acc := f.NewAccumulator()
				acc.Grow(groupCount)
				var groups, rows []int32
				weights := make([]int8, rowCount)
				for _, row := range r.Perm(rowCount)[:r.IntN(rowCount)] {
					if live[row] && isExtreme {
						continue
					}
					weights[row] = 1
					if live[row] {
						weights[row] = -1
					}
					live[row] = !live[row]
					groups, rows = append(groups, int32(row%groupCount)), append(rows, int32(row))
				}
				isPartial := !slices.Contains(weights, -1) && r.IntN(2) == 0
				if isPartial {
					weights = nil
				}
				split := r.IntN(len(rows) + 1)
				acc.Add(groups[:split], rows[:split], values, weights)
				acc.Add(groups[split:], rows[split:], values, weights)
				if isPartial {
					stored = append(stored, acc.State(all))
					continue
				}
				for _, state := range stored {
					acc.Merge(all, state)
				}
				state := acc.State(all)
				stored = [][]*vector.Vector{state}

				for group := range groupCount {
					var members []int32
					for row := group; row < rowCount; row += groupCount {
						if live[row] {
							members = append(members, int32(row))
						}
					}
					if got, want := showRow(state, group), showRow(stateOf(f, values, members), 0); got != want {
						t.Fatalf("seed %d, group %d:\n got %s\nwant %s", seed, group, got, want)
					}
				}
			}
		}
	})
}

func TestSumIsTheExactSum(t *testing.T) {
	for _, arg := range summableTypes {
		f := mustBind(t, "sum", arg)
		for seed := range uint64(1500) {
			r := rand.New(rand.NewPCG(seed, 2))
			values := randomValues(r, arg, r.IntN(9), pick(r, 0, 0.3, 1))
			result, failures := f.Result(stateOf(f, values, vector.Sequence(0, values.Len())))
			got := show(result, 0)
			if len(failures) > 0 {
				got += " and an error"
			}
			if want := modelSum(values); got != want {
				t.Fatalf("sum(%s), seed %d: got %s, want %s", arg, seed, got, want)
			}
		}
	}
}

const modelOverflow = "NULL and an error"

// modelSum adds up values as rationals, and prints the result as show does.
func modelSum(values *vector.Vector) string {
	var rows []int
	for row := range values.Len() {
		if !values.IsNull(row) {
			rows = append(rows, row)
		}
	}
	switch t := values.Type; {
	case len(rows) == 0:
		return "NULL"
	case t == types.Interval:
		return modelIntervalSum(values, rows)
	case t.IsFloat():
		return modelFloatSum(values, rows)
	default:
		return modelDecimalSum(values, rows)
	}
}

func modelDecimalSum(values *vector.Vector, rows []int) string {
	sum, scale, special := new(big.Rat), int(values.Type.Scale), 0.0
	for _, row := range rows {
		switch text := show(values, row); {
		case text == "NaN" || values.Type.Scaled() && values.Ints[row] == types.ScaledNaN:
			special = math.NaN()
		case text == "Infinity":
			special += math.Inf(1)
		case text == "-Infinity":
			special += math.Inf(-1)
		default:
			value, _ := new(big.Rat).SetString(fmt.Sprintf("%se-%d", text, values.Type.Scale))
			_, fraction, _ := strings.Cut(text, ".")
			sum, scale = sum.Add(sum, value), max(scale, len(fraction))
		}
	}
	if special != 0 {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(special))
	}
	return sum.FloatString(scale)
}

func modelFloatSum(values *vector.Vector, rows []int) string {
	sum, special, zero := new(big.Rat), 0.0, math.Copysign(0, -1)
	for _, row := range rows {
		x := values.Floats[row]
		if value := new(big.Rat).SetFloat64(x); value != nil {
			sum.Add(sum, value)
		} else {
			special += x
		}
		if x != 0 || !math.Signbit(x) {
			zero = 0
		}
	}
	total, _ := sum.Float64()
	if values.Type == types.Float4 {
		narrow, _ := sum.Float32()
		total = float64(narrow)
	}
	switch {
	case math.IsNaN(special):
		total = math.NaN()
	case special != 0:
		total = special
	case math.IsInf(total, 0):
		return modelOverflow
	case total == 0:
		total = zero
	}
	return show(vector.OfFloats(values.Type, total), 0)
}

func modelIntervalSum(values *vector.Vector, rows []int) string {
	var months, days int64
	micros := new(big.Int)
	for _, row := range rows {
		value := datetime.IntervalOf(values.Bytes(row))
		months, days = months+int64(value.Months), days+int64(value.Days)
		micros.Add(micros, big.NewInt(value.Micros))
	}
	if months != int64(int32(months)) || days != int64(int32(days)) || !micros.IsInt64() {
		return modelOverflow
	}
	return fmt.Sprintf("%d,%d,%d", months, days, micros)
}
