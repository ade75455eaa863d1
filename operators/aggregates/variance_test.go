package aggregates

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// TestVarianceOfFloatsIsExact compares with the mean of the squared deviations, as rationals.
func TestVarianceOfFloatsIsExact(t *testing.T) {
	f := mustBind(t, "var_pop", types.Float8)
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 5))
		values := randomValues(r, types.Float8, r.IntN(7), pick(r, 0, 0.3, 1))
		result, failures := f.Result(stateOf(f, values, vector.Sequence(0, values.Len())))
		got := show(result, 0)
		if len(failures) > 0 {
			got += " and an error"
		}
		if want := modelVariance(values); got != want {
			t.Fatalf("seed %d, %v: got %s, want %s", seed, values.Floats, got, want)
		}
	}
}

func modelVariance(values *vector.Vector) string {
	var all []*big.Rat
	mean, variance := new(big.Rat), new(big.Rat)
	for row, x := range values.Floats {
		if values.IsNull(row) {
			continue
		}
		if !isFinite(x) {
			return show(vector.OfFloats(types.Float8, math.NaN()), 0)
		}
		all = append(all, new(big.Rat).SetFloat64(x))
		mean.Add(mean, all[len(all)-1])
	}
	if len(all) == 0 {
		return "NULL"
	}
	n := big.NewRat(int64(len(all)), 1)
	mean.Quo(mean, n)
	for _, x := range all {
		x.Sub(x, mean)
		variance.Add(variance, x.Mul(x, x))
	}
	rounded, _ := variance.Quo(variance, n).Float64()
	if !isFinite(rounded) {
		return modelOverflow
	}
	return show(vector.OfFloats(types.Float8, rounded), 0)
}

func TestAnyValueIsTheLeastInSQLOrder(t *testing.T) {
	for want, values := range map[string]*vector.Vector{
		"9":   vector.OfStrings(types.JSONB, "10", "true", "9.0", "9", "[1]"),
		"0":   vector.OfInts(types.Bool, 1, 0, 1),
		"a\t": vector.OfStrings(types.Bytea, "b", "a\t", "a\t\x00"),
		"ab":  vector.OfStrings(types.Varchar.WithPrecision(3), "b", "ab"),
	} {
		f := AnyValue(values.Type)
		values.AppendNull()
		result, _ := f.Result(stateOf(f, values, vector.Sequence(0, values.Len())))
		if got := show(result, 0); got != want || result.Type != values.Type {
			t.Errorf("got %q of type %s, want %q of type %s", got, result.Type, want, values.Type)
		}
	}
}
