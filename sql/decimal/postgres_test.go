package decimal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// oracle checks results, or else errors, against PostgreSQL's.
type oracle struct {
	*testing.T
	conn *pgconn.PgConn
	rand *rand.Rand
}

func TestAgainstPostgres(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	for name, test := range map[string]func(oracle){
		"input": testInput, "binary": testBinary, "arithmetic": testArithmetic, "rounding": testRounding,
		"transcendental": testTranscendental,
	} {
		t.Run(name, func(t *testing.T) { test(oracle{t, conn, rand.New(rand.NewPCG(1, 2))}) })
	}
}

// prefix stands for earlier rows, which a function must leave alone.
const prefix = "-1.5"

func (o oracle) check(expression string, compute func(dst []byte) ([]byte, error)) {
	o.Helper()
	o.compare(expression, o.conn.ExecParams(o.Context(), "SELECT "+expression, nil, nil, nil, nil).Read(), compute)
}

func (o oracle) compare(label string, answer *pgconn.Result, compute func(dst []byte) ([]byte, error)) {
	o.Helper()
	want := prefix
	if failure, ok := errors.AsType[*pgconn.PgError](answer.Err); ok {
		want += fmt.Sprintln(failure.Code, failure.Message, failure.Detail)
	} else if answer.Err != nil {
		o.Fatal(answer.Err)
	} else {
		want += string(answer.Rows[0][0])
	}
	got, err := compute([]byte(prefix))
	if err != nil {
		got = fmt.Appendln(got, sqlerr.From(err).Code, err, sqlerr.From(err).Detail)
	}
	if string(got) != want {
		o.Errorf("%.200s:\n got %.200q\nwant %.200q", label, got[len(prefix):], want[len(prefix):])
	}
}

func testInput(o oracle) {
	check := func(text string, t types.Type) {
		expression := fmt.Sprintf("numeric_in('%s', 0, %d)", text, t.Modifier())
		o.check(expression, func(dst []byte) ([]byte, error) { return Parse(dst, []byte(text), t) })
		if t.Scaled() {
			o.check(expression, func(dst []byte) ([]byte, error) {
				value, err := ParseScaled([]byte(text), t)
				if err != nil {
					return dst, err
				}
				return AppendScaled(dst, value, int(t.Scale)), nil
			})
		}
	}
	for _, text := range slices.Concat(extremeValues, strings.Split(`| |.|-|-.|1.|.5|+.5e1|-0|-0.00|007|1..|1e|1e+|1e 2|1e+ 2|1e2.5| 1 |1 1|`+
		`nan|-nan| +INF |-inf|infin|infinityx|0x10|99.995|99.994|0.995|1e131071|1e131072|1e-16383|1e-16384|0e999999|0e-99999|`+
		`1e999999999|1e-999999999|0e1073741822|0e1073741823|1e99999999999999999999|1e9999999999x|999999999999999999`, "|")) {
		for _, t := range []types.Type{
			types.Numeric, types.NumericOf(4, 2), types.NumericOf(2, 2), types.NumericOf(18, 0), types.NumericOf(2, 5), types.NumericOf(3, -1),
		} {
			check(text, t)
		}
	}
	for range 2500 {
		check(randomInput(o.rand), randomType(o.rand))
	}
}

func testBinary(o oracle) {
	values := slices.Concat(edgeValues, extremeValues)
	for range 500 {
		values = append(values, randomValue(o.rand))
	}
	for _, value := range values {
		data := AppendBinary(nil, []byte(value))
		o.check(fmt.Sprintf("encode(numeric_send('%s'), 'hex')", value), func(dst []byte) ([]byte, error) {
			return fmt.Appendf(dst, "%x", data), nil
		})
		for range 2 {
			answer := o.conn.ExecParams(o.Context(), "SELECT $1::numeric", [][]byte{data}, nil, []int16{1}, nil).Read()
			o.compare(fmt.Sprintf("%x", data), answer, func(dst []byte) ([]byte, error) { return ParseBinary(dst, data) })
			data[2+o.rand.IntN(len(data)-2)] ^= 1 << o.rand.IntN(8)
		}
		if _, err := ParseBinary(nil, data[:len(data)-1]); err == nil {
			o.Errorf("%.40s was read without its last byte", value)
		}
	}
}

type (
	unaryFunction  func(dst, a []byte) ([]byte, error)
	binaryFunction func(dst, a, b []byte) ([]byte, error)
)

func (o oracle) checkUnary(functions map[string]unaryFunction, a string) {
	o.Helper()
	for name, f := range functions {
		o.check(fmt.Sprintf("%s('%s'::numeric)", name, a), func(dst []byte) ([]byte, error) { return f(dst, []byte(a)) })
	}
}

func (o oracle) checkBinary(functions map[string]binaryFunction, a, b string) {
	o.Helper()
	for name, f := range functions {
		o.check(fmt.Sprintf("%s('%s'::numeric, '%s'::numeric)", name, a, b), func(dst []byte) ([]byte, error) {
			return f(dst, []byte(a), []byte(b))
		})
	}
}

func testArithmetic(o oracle) {
	functions := map[string]binaryFunction{
		"numeric_add": Add, "numeric_sub": Sub, "numeric_mul": Mul, "numeric_div": Div, "mod": Mod, "div": DivTrunc,
		"numeric_cmp": func(dst, a, b []byte) ([]byte, error) { return strconv.AppendInt(dst, int64(Compare(a, b)), 10), nil },
	}
	for _, a := range edgeValues {
		for _, b := range edgeValues[:8] {
			o.checkBinary(functions, a, b)
		}
	}
	for _, a := range extremeValues {
		o.checkBinary(functions, a, "0.3")
		o.checkBinary(functions, "-2", a)
	}
	for range 1200 {
		o.checkBinary(functions, randomValue(o.rand), randomValue(o.rand))
	}
}

func testRounding(o oracle) {
	always := func(f func(dst, a []byte) []byte) unaryFunction {
		return func(dst, a []byte) ([]byte, error) { return f(dst, a), nil }
	}
	unary := map[string]unaryFunction{
		"ceil": Ceil, "floor": Floor, "trim_scale": TrimScale, "abs": always(Abs), "sign": always(Sign), "numeric_uminus": always(Neg),
	}
	values := slices.Concat(edgeValues, extremeValues)
	for range 400 {
		values = append(values, randomValue(o.rand))
	}
	for _, a := range values {
		o.checkUnary(unary, a)
		for _, scale := range []int{o.rand.IntN(7) - 3, o.rand.IntN(90) - 45, pick(o.rand, 0, 3000, 1<<31-1, -131071, -131072, -1<<31+1)} {
			o.check(fmt.Sprintf("round('%s'::numeric, %d)", a, scale), func(dst []byte) ([]byte, error) { return Round(dst, []byte(a), scale) })
			o.check(fmt.Sprintf("trunc('%s'::numeric, %d)", a, scale), func(dst []byte) ([]byte, error) { return Trunc(dst, []byte(a), scale) })
		}
	}
}

func testTranscendental(o oracle) {
	unary := map[string]unaryFunction{"sqrt": Sqrt, "exp": Exp, "ln": Ln}
	binary := map[string]binaryFunction{"power": Power, "log": Log}
	for _, a := range edgeValues {
		o.checkUnary(unary, a)
		for _, b := range edgeValues {
			// The large powers are slow, and the near tie is in TestNearTiesRoundCorrectly.
			if b != "9999" && b != "10000" && (a != nearlyOne || b != "2.5") {
				o.checkBinary(binary, a, b)
			}
		}
	}
	for _, a := range slices.Concat(extremeValues, []string{"5999.9", "6000", "-5999.9", "-6000", "-2300"}) {
		o.checkUnary(unary, a)
	}
	for _, pair := range [][2]string{
		{"0.5", "17"}, {"0.25", "8.5"}, {"10", "131071"}, {"10", "131072"}, {"10", "-2147483648"}, {"10", "2605.5"}, {"10", "2606.5"},
		{"1.000000000123", "2147483647"}, {"-1.000000000123", "2147483649"}, {"1", extremeValues[0]}, {extremeValues[0], "0.001"},
	} {
		o.checkBinary(binary, pair[0], pair[1])
	}
	for range 500 {
		a := randomValue(o.rand)
		small := fmt.Sprintf("%.*f", o.rand.IntN(4), 0.6+20*o.rand.Float64())
		o.checkUnary(unary, a)
		o.checkUnary(unary, pick(o.rand, "", "-")+small)
		o.checkBinary(binary, a, pick(o.rand, "", "-")+small)
		o.checkBinary(binary, randomValue(o.rand), a)
	}
}
