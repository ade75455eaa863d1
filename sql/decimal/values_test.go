package decimal

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/streamdb/streamdb/sql/types"
)

const nearlyOne = "0.99999999999999999999999999999999999999"

var edgeValues = strings.Fields(`NaN Infinity -Infinity 0 0.000 1 -1 1.00 2 -2 3 10 100 0.1 0.5 -0.5 0.9 1.1 2.5 -2.5
	9999 10000 0.0001 0.00001 0.99999 9223372036854775807 -9223372036854775808 18446744073709551616
	99999999999999999999999999999999999999 ` + nearlyOne)

// extremeValues are at the limits of the format.
var extremeValues = []string{
	strings.Repeat("9", MaxWholeDigits), "-5" + strings.Repeat("0", MaxWholeDigits-1),
	"0." + strings.Repeat("0", maxScale-1) + "5", "0." + strings.Repeat("0", maxScale),
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomDigits favours the runs that make carries and ties.
func randomDigits(r *rand.Rand, n int) string {
	alphabet, digits := pick(r, "0123456789", "0123456789", "09", "9", "0", "0005"), make([]byte, n)
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(digits)
}

// randomValue has a length that is often near the limits of 64 and 128 bits.
func randomValue(r *rand.Rand) string {
	if r.IntN(10) == 0 {
		return pick(r, edgeValues...)
	}
	length := func() int { return pick(r, 0, r.IntN(4), r.IntN(8), r.IntN(22), r.IntN(45)) }
	text := strings.TrimLeft(randomDigits(r, length()), "0")
	if text == "" {
		text = "0"
	}
	if scale := length(); scale > 0 {
		zeros := pick(r, 0, 0, r.IntN(scale))
		text += "." + strings.Repeat("0", zeros) + randomDigits(r, scale-zeros)
	}
	if strings.Trim(text, "0.") != "" && r.IntN(3) == 0 {
		return "-" + text
	}
	return text
}

// randomInput is text for Parse, which may be wrong.
func randomInput(r *rand.Rand) string {
	text := randomValue(r)
	switch r.IntN(6) {
	case 0:
		return text + fmt.Sprintf(pick(r, "e%d", "E%+d"), r.IntN(80)-40)
	case 1:
		at := r.IntN(len(text) + 1)
		return text[:at] + pick(r, " ", "\t", ".", "-", "+", "e", "0", "_", "x") + text[at:]
	default:
		return text
	}
}

func randomType(r *rand.Rand) types.Type {
	precision := 1 + r.IntN(pick(r, 4, 18, 50))
	return pick(r, types.Numeric, types.NumericOf(precision, r.IntN(precision+1)), types.NumericOf(precision, r.IntN(30)-8))
}
