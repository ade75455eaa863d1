package functions

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/jsonb"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	json, text := types.JSONB, types.Text
	for _, form := range jsonForms {
		define(form.step, takes(json, text), form.result, append2(func(dst, value, name []byte) ([]byte, error) {
			return form.append(dst, jsonb.Field(value, name))
		}))
		define(form.step, takes(json, types.Int4), form.result, append2(func(dst, value []byte, index int64) ([]byte, error) {
			return form.append(dst, jsonb.Element(value, int(index)))
		}))
		register(overload{name: form.function, params: takes(json, text), variadic: true, result: form.result, kernel: form.followArguments})
	}

	predicate := func(symbol string, right types.Type, holds func(a, b []byte) bool) {
		define(symbol, takes(json, right), types.Bool, map2(func(a, b []byte) (int64, error) { return expr.Bit(holds(a, b)), nil }))
	}
	predicate("?", text, jsonb.Exists)
	predicate("@>", json, jsonb.Contains)
	predicate("<@", json, func(a, b []byte) bool { return jsonb.Contains(b, a) })

	define("||", takes(json, json), json, append2(func(dst, a, b []byte) ([]byte, error) { return jsonb.Concat(dst, a, b), nil }))
	define("-", takes(json, text), json, append2(func(dst, value, name []byte) ([]byte, error) {
		return jsonb.DeleteKeys(dst, value, notNil(name))
	}))
	define("-", takes(json, types.Int4), json, append2(func(dst, value []byte, index int64) ([]byte, error) {
		return jsonb.DeleteElement(dst, value, int(index))
	}))
	define("jsonb_strip_nulls", takes(json), json, append1(infallible(jsonb.StripNulls)))
	define("jsonb_pretty", takes(json), text, append1(func(dst, value []byte) ([]byte, error) {
		dst, ok := jsonb.AppendPretty(dst, value, maxTextBytes)
		if !ok {
			return nil, errTextTooLong
		}
		return dst, nil
	}))
	define("jsonb_typeof", takes(json), text, append1(func(dst, value []byte) ([]byte, error) {
		return append(dst, jsonb.KindOf(value).String()...), nil
	}))
	define("jsonb_array_length", takes(json), types.Int4, map1(jsonbArrayLength))

	for _, symbol := range []string{"@?", "@@"} {
		lack(symbol, json, text)
	}
	for _, t := range numberTypes {
		registerCast(json, t, castJSONBToNumber)
	}
	registerCast(json, types.Bool, castJSONBToBool)
}

// jsonForm is a way to return a part of a value, with the names that extract it that way.
type jsonForm struct {
	step, path, function string
	result               types.Type
}

var jsonForms = []jsonForm{
	{"->", "#>", "jsonb_extract_path", types.JSONB},
	{"->>", "#>>", "jsonb_extract_path_text", types.Text},
}

// append returns a part, which is nil if it is missing. As text, a JSON null is NULL too.
func (form jsonForm) append(dst, part []byte) ([]byte, error) {
	switch {
	case part == nil || form.result == types.Text && jsonb.KindOf(part) == jsonb.Null:
		return dst, errNull
	case form.result == types.Text:
		return jsonb.AppendText(dst, part), nil
	default:
		return append(dst, part...), nil
	}
}

func (form jsonForm) followArguments(f *expr.Frame) {
	values := operandOf[[]byte](f, 0)
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		value := values.at(row)
		for _, part := range f.Args[1:] {
			if value = jsonb.Step(value, part.Bytes(row&expr.Mask(part.Len()))); value == nil {
				break
			}
		}
		return form.append(dst, value)
	})
}

// notNil keeps an empty text from being taken for NULL.
func notNil(text []byte) []byte {
	if text == nil {
		return []byte{}
	}
	return text
}

var (
	errLengthOfScalar = sqlerr.New(sqlerr.InvalidParameterValue, "cannot get array length of a scalar")
	errLengthOfObject = sqlerr.New(sqlerr.InvalidParameterValue, "cannot get array length of a non-array")
)

func jsonbArrayLength(value []byte) (int64, error) {
	switch jsonb.KindOf(value) {
	case jsonb.Array:
		return int64(jsonb.Len(value)), nil
	case jsonb.Object:
		return 0, errLengthOfObject
	default:
		return 0, errLengthOfScalar
	}
}

func castJSONBToNumber(_ *Context, _, to types.Type) expr.Kernel {
	return func(f *expr.Frame) {
		values := operandOf[[]byte](f, 0)
		for row := range f.Len {
			if !f.Out.IsNull(row) && jsonb.KindOf(values.at(row)) != jsonb.Number {
				f.Fail(row, errJSONBCast(values.at(row), to))
			}
		}
		fillFromNumeric(f, to, values.at)
	}
}

func castJSONBToBool(_ *Context, _, to types.Type) expr.Kernel {
	return map1(func(value []byte) (int64, error) {
		if jsonb.KindOf(value) != jsonb.Boolean {
			return 0, errJSONBCast(value, to)
		}
		return expr.Bit(string(value) == "true"), nil
	})
}

func errJSONBCast(value []byte, to types.Type) error {
	kind := jsonb.KindOf(value)
	name := kind.String()
	if kind == jsonb.Number {
		name = "numeric"
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", name, to.Base())
}
