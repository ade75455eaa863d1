package functions

import (
	"time"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/jsonb"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func init() {
	register(overload{
		name: "to_jsonb", params: takes(anyType), result: types.JSONB,
		prepare: func(c *Context, args []expr.Expr) (expr.Kernel, error) {
			return printValues(format.JSONPrinter(args[0].Type(), c.Zone)), nil
		},
	})
	for _, params := range [][]types.Type{nil, takes(anyType)} {
		builder := overload{params: params, variadic: params != nil, result: types.JSONB, readsNulls: true}
		builder.name, builder.prepare = "jsonb_build_array", prepareJSONBArray
		register(builder)
		builder.name, builder.prepare = "jsonb_build_object", prepareJSONBObject
		register(builder)
	}
}

// jsonArguments prints the arguments of one Frame as jsonb, a row at a time.
type jsonArguments struct {
	columns  []*vector.Vector
	printers []format.Printer
	// texts holds the row that was printed last.
	texts [][]byte
}

func newJSONArguments(columns []*vector.Vector, printer func(types.Type, *time.Location) format.Printer, zone *time.Location) *jsonArguments {
	a := &jsonArguments{columns: columns, texts: make([][]byte, len(columns))}
	for _, column := range columns {
		a.printers = append(a.printers, printer(column.Type, zone))
	}
	return a
}

func (a *jsonArguments) print(row int) [][]byte {
	for i, column := range a.columns {
		if isNullAt(column, row) {
			a.texts[i] = append(a.texts[i][:0], "null"...)
		} else {
			a.texts[i] = a.printers[i](a.texts[i][:0], column, row&expr.Mask(column.Len()))
		}
	}
	return a.texts
}

func prepareJSONBArray(c *Context, _ []expr.Expr) (expr.Kernel, error) {
	zone := c.Zone
	return func(f *expr.Frame) {
		elements := newJSONArguments(f.Args, format.JSONPrinter, zone)
		fillBytes(f, func(dst []byte, row int) ([]byte, error) { return jsonb.AppendArray(dst, elements.print(row)), nil })
	}, nil
}

var (
	errOddArguments = sqlerr.New(sqlerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of jsonb_build_object() must consist of alternating keys and values.")
	errCompositeKey = sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
)

func prepareJSONBObject(c *Context, args []expr.Expr) (expr.Kernel, error) {
	if len(args)%2 != 0 {
		return nil, errOddArguments
	}
	for i := 0; i < len(args); i += 2 {
		if t := args[i].Type(); t == types.JSONB || t.IsArray() {
			return nil, errCompositeKey
		}
	}
	zone := c.Zone
	return func(f *expr.Frame) {
		var keyColumns, valueColumns []*vector.Vector
		for i := 0; i < len(f.Args); i += 2 {
			keyColumns, valueColumns = append(keyColumns, f.Args[i]), append(valueColumns, f.Args[i+1])
		}
		keys, values := newJSONArguments(keyColumns, jsonKeyPrinter, zone), newJSONArguments(valueColumns, format.JSONPrinter, zone)
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			for i, key := range keyColumns {
				if isNullAt(key, row) {
					return dst, sqlerr.New(sqlerr.InvalidParameterValue, "argument %d: key must not be null", 2*i+1)
				}
			}
			return jsonb.AppendObject(dst, keys.print(row), values.print(row)), nil
		})
	}, nil
}

// jsonKeyPrinter prints the text of a key. Booleans and timestamps are spelled as in JSON.
func jsonKeyPrinter(t types.Type, zone *time.Location) format.Printer {
	if t != types.Bool && !t.IsTimestamp() {
		return format.TextPrinter(t, zone)
	}
	asJSON := format.JSONPrinter(t, zone)
	var value []byte
	return func(dst []byte, v *vector.Vector, row int) []byte {
		value = asJSON(value[:0], v, row)
		return jsonb.AppendText(dst, value)
	}
}
