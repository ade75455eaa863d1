package functions_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func TestFloatMathMatchesPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	values := sampleOf("float8", "0|-0|1|-1|2|-3|0.5|-2.5|0.1|0.99999999|10|27|1000|1e15|1e-5|709|710|-746|1e308|-1e308|5e-324|Infinity|-Infinity|NaN").Values
	one := o.Table(t, exprtest.Col("a", "float8", values...))
	two := o.Table(t, exprtest.Col("a", "float8", values...), exprtest.Col("b", "float8", values...))
	one.Check(t, forEachWord("ceil ceiling floor round trunc sign sqrt |/ exp ln log log10 degrees radians", "¤(a)")...)
	one.Check(t, "a * pi()", "width_bucket(a, 0, 10, 5)", "width_bucket(a, 27, -3, 7)", "width_bucket(a, -5, 10, 2147483647)", "width_bucket(1, a, 2, 1)", "width_bucket(a, 0, 1, 0)")
	two.Check(t, "a ^ b")
	o.Check(t, "power(8, 1 / 3::float8)", "pow(1.1::float8, 100)", "10 ^ 308", "2 ^ 53", "log(1000)", "round(5)", "sqrt(4)", "random() < 1")

	// These come from Go's library, whose last digits may differ from the C library's.
	o.Tolerance = 1e-14
	one.Check(t, forEachWord("cbrt ||/ sin cos tan cot asin acos atan sinh cosh tanh asinh acosh atanh", "¤(a)")...)
	two.Check(t, "atan2(a, b)", "atan2d(a, b)")
	normal := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "5e-324" })
	o.Table(t, exprtest.Col("a", "float8", normal...)).Check(t, forEachWord("sind cosd tand cotd asind acosd atand", "¤(a)")...)

	o.Tolerance = 0
	o.Table(t, exprtest.Col("n", "int", "-5", "-2", "-1", "0", "1", "2", "3", "8")).Check(t, "sind(90 * n)", "sind(180 * n + 30)", "cosd(90 * n)",
		"cosd(180 * n - 60)", "tand(45 * n)", "cotd(45 * n)", "asind(n / 2.0)", "acosd(n / 2.0)", "atand(sign(n))", "atan2d(sign(n), sign(n - 1))")
}

// The C library rounds to the nearest float in all but a few cases in a thousand.
func TestExponentialsAreNearlyAlwaysExact(t *testing.T) {
	const rows = 2000
	random, a, b := rand.New(rand.NewPCG(3, 4)), exprtest.Col("a", "float8"), exprtest.Col("b", "float8")
	for range rows {
		a.Values = append(a.Values, strconv.FormatFloat(math.Exp(random.NormFloat64()*3), 'g', -1, 64))
		b.Values = append(b.Values, strconv.FormatFloat(random.NormFloat64()*8, 'g', -1, 64))
	}
	o := exprtest.Start(t)
	o.Tolerance = 0x1p-52
	table := o.Rows(t, a, b)
	for _, expression := range []string{"a ^ b", "exp(b * 10)", "ln(a)"} {
		table.Check(t, expression)
		got, want, inexact := table.Ours(t, expression), table.Theirs(t, expression), 0
		for row := range rows {
			if got.Rows[row] != want.Rows[row] {
				inexact++
			}
		}
		if inexact > rows/200 {
			t.Errorf("%s differs on %d of %d rows", expression, inexact, rows)
		}
	}
	if got := table.Ours(t, "random()").Rows; got[0] == got[1] && got[1] == got[2] {
		t.Errorf("random() repeats %s", got[0])
	}
}
