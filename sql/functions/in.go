package functions

import (
	"math"
	"slices"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// longestScannedList is the most integers that are searched in turn rather than hashed.
const longestScannedList = 8

// Quantified binds "left symbol ANY (items)", or with all, "left symbol ALL (items)". The items have
// the given type. Left is used once for each, so it should come from expr.Let.
func (c *Context) Quantified(symbol string, all bool, left expr.Expr, itemType types.Type, items []expr.Expr) (expr.Expr, error) {
	chosen, left, err := c.chooseQuantified(symbol, left, itemType)
	if err != nil {
		return nil, err
	}
	varies := slices.ContainsFunc(items, func(item expr.Expr) bool { return expr.ValueOf(item) == nil })
	if len(items) > 1 && !varies && isMembership(symbol, all) {
		member, err := c.membership(chosen, left, items)
		if member != nil && all {
			member = Not(member)
		}
		if member != nil || err != nil {
			return member, err
		}
	}
	terms := make([]expr.Expr, len(items))
	for i, item := range items {
		if terms[i], err = c.apply(chosen, []expr.Expr{left, item}); err != nil {
			return nil, err
		}
	}
	if all {
		return expr.And(terms...), nil
	}
	return expr.Or(terms...), nil
}

// chooseQuantified also gives left a type, if it has none.
func (c *Context) chooseQuantified(symbol string, left expr.Expr, itemType types.Type) (candidate, expr.Expr, error) {
	chosen, err := chooseOperator(symbol, []expr.Expr{left, expr.Null(itemType)})
	switch {
	case err != nil:
	case chosen.result != types.Bool:
		err = sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	case left.Type() == types.Unknown:
		left, err = c.settle(left, chosen.wants[0])
	}
	return chosen, left, err
}

func isMembership(symbol string, all bool) bool {
	return symbol == "=" && !all || symbol == "<>" && all
}

// membership looks left up in a set of constants. It returns nil if one of them cannot be converted.
func (c *Context) membership(equal candidate, left expr.Expr, items []expr.Expr) (e expr.Expr, err error) {
	scaled := left.Type().Scaled() && equal.operandType(0) == types.Numeric
	if !scaled {
		if left, err = c.convert(left, equal.operandType(0)); err != nil {
			return nil, err
		}
	}
	args, members, hasNull := []expr.Expr{left}, vector.New(left.Type(), len(items)), false
	for _, item := range items {
		if item, err = c.convert(item, equal.operandType(1)); err != nil || expr.ValueOf(item) == nil {
			return nil, err
		}
		args = append(args, item)
		if scaled {
			item = alignConstant(item, left.Type())
		}
		// A constant that the scale cannot hold equals no row.
		if t := item.Type(); expr.IsNull(item) {
			hasNull = true
		} else if !scaled || t.Scaled() && t.Scale == left.Type().Scale {
			members.AppendFrom(expr.ValueOf(item), 0)
		}
	}
	search := searchFor(members)
	kernel := func(f *expr.Frame) {
		f.Args = f.Args[:1]
		f.PropagateNulls()
		search(f)
		for row := 0; hasNull && row < f.Len; row++ {
			if f.Out.Ints[row] == 0 {
				f.Out.Nulls.Set(row)
			}
		}
	}
	return expr.Fold(&expr.Call{Name: "IN", Syntax: expr.SyntaxList, Result: types.Bool, Arguments: args, Kernel: kernel, ReadsNulls: true}), nil
}

// searchFor returns a kernel that tells whether its argument is among members.
func searchFor(members *vector.Vector) expr.Kernel {
	switch members.Type.Form() {
	case types.FormInt:
		return searchInts(members.Ints)
	case types.FormFloat:
		set := map[uint64]bool{}
		for _, member := range members.Floats {
			set[floatIdentity(member)] = true
		}
		return map1(func(x float64) (int64, error) { return expr.Bit(set[floatIdentity(x)]), nil })
	}
	set := map[string]bool{}
	for row := range members.Len() {
		set[string(rowcodec.AppendKey(nil, members, row))] = true
	}
	return func(f *expr.Frame) {
		var key []byte
		v, mask := f.Args[0], expr.Mask(f.Args[0].Len())
		fill(f, func(row int) (int64, error) {
			key = rowcodec.AppendKey(key[:0], v, row&mask)
			return expr.Bit(set[string(key)]), nil
		})
	}
}

func searchInts(members []int64) expr.Kernel {
	if len(members) <= longestScannedList {
		return func(f *expr.Frame) {
			value, out := operandOf[int64](f, 0), results[int64](f)
			for _, member := range members {
				for row := range out {
					out[row] |= expr.Bit(value.at(row) == member)
				}
			}
		}
	}
	set := make(map[int64]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return map1(func(x int64) (int64, error) { return expr.Bit(set[x]), nil })
}

// floatIdentity is the same for floats that are equal: both zeros, and all NaNs.
func floatIdentity(x float64) uint64 {
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return math.MaxUint64
	}
	return math.Float64bits(x)
}
