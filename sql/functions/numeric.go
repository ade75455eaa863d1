package functions

import (
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	numeric := types.Numeric
	unary := func(compute func(dst, a []byte) ([]byte, error), names ...string) {
		for _, name := range names {
			define(name, takes(numeric), numeric, append1(compute))
		}
	}
	binary := func(compute func(dst, a, b []byte) ([]byte, error), names ...string) {
		for _, name := range names {
			define(name, takes(numeric, numeric), numeric, append2(compute))
		}
	}

	for _, op := range fixedPointOperators {
		register(overload{
			name: op.symbol, params: takes(numeric, numeric), result: numeric,
			kernel: append2(op.general), shortcut: op.shortcut,
		})
	}
	binary(decimal.Div, "/")
	binary(decimal.DivTrunc, "div")
	binary(decimal.Mod, "%", "mod")
	binary(decimal.Power, "^", "power", "pow")
	binary(decimal.Log, "log")
	binary(decimal.GCD, "gcd")
	binary(decimal.LCM, "lcm")
	define("factorial", takes(types.Int8), numeric, append1(decimal.Factorial))

	define("+", takes(numeric), numeric, relabel)
	unary(infallible(decimal.Neg), "-")
	unary(infallible(decimal.Abs), "@", "abs")
	unary(infallible(decimal.Sign), "sign")
	unary(decimal.Ceil, "ceil", "ceiling")
	unary(decimal.Floor, "floor")
	unary(decimal.TrimScale, "trim_scale")
	unary(decimal.Sqrt, "sqrt")
	unary(decimal.Exp, "exp")
	unary(decimal.Ln, "ln")
	ten := []byte("10")
	unary(func(dst, a []byte) ([]byte, error) { return decimal.Log(dst, ten, a) }, "log", "log10")

	defineRounding("round", decimal.Round)
	defineRounding("trunc", decimal.Trunc)
	define("scale", takes(numeric), types.Int4, numericScale(decimal.Scale))
	define("min_scale", takes(numeric), types.Int4, numericScale(decimal.MinScale))
}

func infallible(compute func(dst, a []byte) []byte) func(dst, a []byte) ([]byte, error) {
	return func(dst, a []byte) ([]byte, error) { return compute(dst, a), nil }
}

func defineRounding(name string, round func(dst, value []byte, scale int) ([]byte, error)) {
	define(name, takes(types.Numeric), types.Numeric,
		append1(func(dst, value []byte) ([]byte, error) { return round(dst, value, 0) }))
	define(name, takes(types.Numeric, types.Int4), types.Numeric,
		append2(func(dst, value []byte, scale int64) ([]byte, error) { return round(dst, value, int(scale)) }))
}

func numericScale(scale func(value []byte) int) expr.Kernel {
	return map1(func(value []byte) (int64, error) {
		if !decimal.IsFinite(value) {
			return 0, errNull
		}
		return int64(scale(value)), nil
	})
}
