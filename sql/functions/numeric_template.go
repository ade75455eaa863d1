package functions

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/numeral"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	defineNumberPrinter(types.Numeric, (*numeral.Template).AppendNumeric)
	defineNumberPrinter(types.Int4, (*numeral.Template).AppendInt4)
	defineNumberPrinter(types.Int8, (*numeral.Template).AppendInt8)
	for t, digits := range map[types.Type]int{types.Float4: numeral.Float4Digits, types.Float8: numeral.Float8Digits} {
		defineNumberPrinter(t, func(template *numeral.Template, dst []byte, value float64) ([]byte, error) {
			return template.AppendFloat(dst, value, digits)
		})
	}
	definePrepared("to_number", takes(types.Text, types.Text), types.Numeric, func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
		templates, err := nameArgument(args, 1, numeral.ParseForReading)
		return appendNamed(templates, func(dst []byte, template *numeral.Template, text []byte) ([]byte, error) {
			if template.Empty() {
				return nil, errNull
			}
			return template.Read(dst, text)
		}), err
	})
}

func defineNumberPrinter[V datum](t types.Type, printer func(*numeral.Template, []byte, V) ([]byte, error)) {
	definePrepared("to_char", takes(t, types.Text), types.Text, func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
		templates, err := nameArgument(args, 1, numeral.Parse)
		return appendNamed(templates, func(dst []byte, template *numeral.Template, value V) ([]byte, error) {
			return printer(template, dst, value)
		}), err
	})
}
