package decimal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamdb/streamdb/sql/types"
)

func TestKeysSortAsValues(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var values [][]byte
	for _, value := range slices.Concat(edgeValues, extremeValues) {
		values = append(values, []byte(value))
	}
	for range 3000 {
		values = append(values, []byte(randomValue(r)))
		// These lie on both sides of where the exponent outgrows a byte.
		if far, err := Parse(nil, fmt.Appendf(nil, "%se%d", randomValue(r), pick(r, -1, 1)*(120+r.IntN(200))), types.Numeric); err == nil {
			values = append(values, far)
		}
	}
	slices.SortFunc(values, Compare)
	for i := 1; i < len(values); i++ {
		a, b := AppendKey(nil, values[i-1]), AppendKey(nil, values[i])
		if order := Compare(values[i-1], values[i]); bytes.Compare(a, b) != order || order != 0 && bytes.HasPrefix(b, a) {
			t.Errorf("%.60s and %.60s have the keys %.30x and %.30x", values[i-1], values[i], a, b)
		}
	}
}

// With e = 10^-38, (1-e)^0.5 is 1 - 0.5e - e^2/8 and (1-e)^2.5 is 1 - 2.5e + 15e^2/8, to that order.
// PostgreSQL keeps too few digits to round the second correctly.
func TestNearTiesRoundCorrectly(t *testing.T) {
	for exponent, lastDigit := range map[string]string{"0.5": "9", "2.5": "8"} {
		got, err := Power(nil, []byte(nearlyOne), []byte(exponent))
		if want := nearlyOne[:len(nearlyOne)-1] + lastDigit; err != nil || string(got) != want {
			t.Errorf("to the power %s: got %s and %v, want %s", exponent, got, err, want)
		}
	}
}

// commonOperations work on values of the sizes that most data has.
func commonOperations() map[string]func() {
	dst, a, b, money := make([]byte, 0, 128), []byte("-123456789012.3456"), []byte("789.01"), types.NumericOf(16, 2)
	return map[string]func(){
		"Parse":       func() { _, _ = Parse(dst, a, money) },
		"ParseScaled": func() { _, _ = ParseScaled(b, money) },
		"Add":         func() { _, _ = Add(dst, a, b) },
		"Mul":         func() { _, _ = Mul(dst, a, a) },
		"Div":         func() { _, _ = Div(dst, b, a) },
		"Mod":         func() { _, _ = Mod(dst, a, b) },
		"Round":       func() { _, _ = Round(dst, a, 1) },
		"Compare":     func() { Compare(a, a) },
		"AppendKey":   func() { AppendKey(dst, a) },
	}
}

func TestCommonOperationsDoNotAllocate(t *testing.T) {
	for name, operation := range commonOperations() {
		if allocations := testing.AllocsPerRun(10, operation); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}

func BenchmarkCommonOperations(b *testing.B) {
	for name, operation := range commonOperations() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				operation()
			}
		})
	}
}
