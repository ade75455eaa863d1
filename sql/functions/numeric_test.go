package functions_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

// numberSamples holds values at the edges of each way that a number is held.
var numberSamples = []struct{ typeName, values string }{
	{"numeric", "NaN Infinity -Infinity 0.00 -2.5 1.005 32767.5 -2147483648.49 -9223372036854775808.4 9223372036854775807.5 " +
		"16777217.0000000001 1e39 1e-46 1e-320 1e309 1e-400"},
	{"numeric(10,2)", "NaN 0 0.01 -0.5 12.34 -99.95 99999999.99 -32768.5"},
	{"numeric(18,0)", "NaN 0 -7 2147483648 9007199254740993 -999999999999999999"},
	{"numeric(18,18)", "0 1e-18 -0.5 0.499999999999999999 0.999999999999999999 0.009007199254740993"},
	{"numeric(3,5)", "NaN 0.00999 -0.00001"},
	{"numeric(30,4)", "NaN -1.00005 1e25"},
	{"numeric(4,-2)", "0 150 -999949"},
	{"smallint", "0 3 -32768"},
	{"integer", "0 -2 2147483647"},
	{"bigint", "0 5 -100000000 2305843009213693951 -4611686018427387904 9223372036854775807 -9223372036854775808"},
	{"real", "NaN Infinity -0 0.1 1234567 -2.5 1e-45 3e38"},
	{"float8", "NaN -Infinity -0 0.30000000000000004 1.005 1e15 123456789012345678 5e-324 1e308"},
}

// The arithmetic itself is compared on many more values in package decimal.
func TestNumeric(t *testing.T) {
	o := exprtest.Start(t)
	o.Messages = true
	column := func(name string, sample int) exprtest.Column {
		return exprtest.Col(name, numberSamples[sample].typeName, append(strings.Fields(numberSamples[sample].values), exprtest.Null)...)
	}
	// Floats would put these in a neighbouring bucket.
	o.Check(t, "width_bucket(0.29, 0, 1, 100)", "width_bucket(0.99999999999999999999, 0, 1, 1)")
	const numerics, exacts = 7, 10
	for i := range numberSamples {
		one := o.Table(t, column("a", i))
		for j, to := range numberSamples {
			if min(i, j) < numerics {
				one.Check(t, "a::"+to.typeName)
			}
		}
		if i < exacts {
			one.Check(t, "a * 0.908", "1.50 - a", "a + 1e-19", "a * 'NaN'::numeric", "a + 1e18", "a * 1.0 * (1.0 - a)", "a + NULL::numeric")
		}
		if i >= numerics {
			continue
		}
		one.Check(t, "+a", "-a", "@a", "round(a, 1)", "round(a, -2)", "trunc(a, 30)", "a ^ 2", "power(a, 0.5)", "pow(a, -1)", "log(2, a)")
		one.Check(t, "width_bucket(a, -3, 13, 1600)", "width_bucket(a, 13, -3, 7)", "width_bucket(a, 1, a, 2147483647)", "width_bucket(a, a, 0, 2)",
			"width_bucket(a, 0, 1, 0)")
		for name := range strings.FieldsSeq("abs sign ceil ceiling floor round trunc scale min_scale trim_scale sqrt exp ln log log10") {
			one.Check(t, name+"(a)")
		}
		for j := i; j < exacts; j++ {
			two := o.Table(t, column("a", i), column("b", j))
			two.Check(t, "a + b", "a - b", "b - a", "a * b")
			if slices.Contains([]int{i, exacts - 1}, j) {
				two.Check(t, "a / b", "a % b", "mod(b, a)", "div(a, b)")
			}
		}
	}
	o.Check(t, "gcd(1.5, 3)", "lcm(1.5, 3)")
}
