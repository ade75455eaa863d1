package functions

import (
	"slices"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/jsonb"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The functions here take a path, or a list of keys, as a text[].

func init() {
	json := types.JSONB
	jsonAndTexts := takes(json, textArray)
	for _, form := range jsonForms {
		define(form.path, jsonAndTexts, form.result, append2(form.follow))
	}
	define("?|", jsonAndTexts, types.Bool, jsonbHasKeys(false))
	define("?&", jsonAndTexts, types.Bool, jsonbHasKeys(true))
	define("-", jsonAndTexts, json, withTexts(func(dst, value []byte, names [][]byte, _ int) ([]byte, error) {
		return jsonb.DeleteKeys(dst, value, names...)
	}))
	define("#-", jsonAndTexts, json, withTexts(func(dst, value []byte, path [][]byte, _ int) ([]byte, error) {
		return jsonb.Edit(dst, value, path, jsonb.Delete, nil)
	}))
	for _, f := range []struct {
		name, option string
		usual        bool
		actions      [2]jsonb.Action
	}{
		{"jsonb_set", "create_if_missing", true, [2]jsonb.Action{jsonb.Replace, jsonb.Set}},
		{"jsonb_insert", "insert_after", false, [2]jsonb.Action{jsonb.InsertBefore, jsonb.InsertAfter}},
	} {
		register(overload{
			name: f.name, params: takes(json, textArray, json, types.Bool), result: json, kernel: jsonbEditor(f.actions),
			names: []string{"jsonb_in", "path", "replacement", f.option}, defaults: []expr.Expr{expr.Bool(f.usual)},
		})
	}
	define("jsonb_object", takes(textArray), json, jsonbOfTexts)
	define("jsonb_object", takes(textArray, textArray), json, jsonbOfTexts)
}

// appendElements appends those of a text[], with nil for NULL.
func appendElements(dst [][]byte, texts []byte) [][]byte {
	for element := range array.Elements(texts) {
		dst = append(dst, element)
	}
	return dst
}

// withTexts is the kernel of a function whose first arguments are a value and a text[].
func withTexts(compute func(dst, value []byte, texts [][]byte, row int) ([]byte, error)) expr.Kernel {
	return func(f *expr.Frame) {
		values, arrays := operandOf[[]byte](f, 0), operandOf[[]byte](f, 1)
		var texts [][]byte
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			texts = appendElements(texts[:0], arrays.at(row))
			return compute(dst, values.at(row), texts, row)
		})
	}
}

func (form jsonForm) follow(dst, value, path []byte) ([]byte, error) {
	for part := range array.Elements(path) {
		if part == nil || value == nil {
			return dst, errNull
		}
		value = jsonb.Step(value, part)
	}
	return form.append(dst, value)
}

// jsonbHasKeys tests for all or for any of the names. It ignores NULL names.
func jsonbHasKeys(all bool) expr.Kernel {
	return map2(func(value, names []byte) (int64, error) {
		for name := range array.Elements(names) {
			if name != nil && jsonb.Exists(value, name) != all {
				return expr.Bit(!all), nil
			}
		}
		return expr.Bit(all), nil
	})
}

// jsonbEditor takes the actions for a last argument of false and of true.
func jsonbEditor(actions [2]jsonb.Action) expr.Kernel {
	return func(f *expr.Frame) {
		replacements, choices := operandOf[[]byte](f, 2), operandOf[int64](f, 3)
		withTexts(func(dst, value []byte, path [][]byte, row int) ([]byte, error) {
			return jsonb.Edit(dst, value, path, actions[choices.at(row)], replacements.at(row))
		})(f)
	}
}

var (
	errOddElements      = sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
	errUnequalKeyCounts = sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	errNullObjectKey    = sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
)

// jsonbOfTexts computes jsonb_object, from keys and values in turn, or else in an array each.
func jsonbOfTexts(f *expr.Frame) {
	firsts, lasts := operandOf[[]byte](f, 0), operandOf[[]byte](f, len(f.Args)-1)
	var keys, values [][]byte
	var quoted []byte
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		keys, values, quoted = appendElements(keys[:0], firsts.at(row)), appendElements(values[:0], lasts.at(row)), quoted[:0]
		if len(f.Args) == 1 {
			if len(keys)%2 != 0 {
				return nil, errOddElements
			}
			for i := range len(keys) / 2 {
				keys[i], values[i] = keys[2*i], values[2*i+1]
			}
			keys, values = keys[:len(keys)/2], values[:len(keys)/2]
		}
		if len(keys) != len(values) {
			return nil, errUnequalKeyCounts
		}
		if slices.ContainsFunc(keys, func(key []byte) bool { return key == nil }) {
			return nil, errNullObjectKey
		}
		for i, value := range values {
			start := len(quoted)
			if value == nil {
				quoted = append(quoted, "null"...)
			} else {
				quoted = jsonb.AppendString(quoted, value)
			}
			values[i] = quoted[start:]
		}
		return jsonb.AppendObject(dst, keys, values), nil
	})
}
