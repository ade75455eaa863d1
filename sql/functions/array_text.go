package functions

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The functions here join an array into a text, or split one. An optional last argument is the text that stands for NULL.

func init() {
	for _, params := range [][]types.Type{twoTexts, threeTexts} {
		register(overload{name: "string_to_array", params: params, result: textArray, kernel: stringToArray, readsNulls: true})
		register(overload{name: "string_to_table", params: params, result: types.Text, start: stringToTable, readsNulls: true})
		register(overload{
			name: "array_to_string", params: append(takes(anyArray), params[1:]...), result: types.Text,
			prepare: prepareArrayToString, readsNulls: true,
		})
	}
}

// optionalText returns a row of argument i, or nil if that is NULL or missing.
func optionalText(args []*vector.Vector, i, row int) []byte {
	if i >= len(args) || isNullAt(args[i], row) {
		return nil
	}
	if text := args[i].Bytes(row & expr.Mask(args[i].Len())); text != nil {
		return text
	}
	return []byte{}
}

func prepareArrayToString(c *Context, args []expr.Expr) (expr.Kernel, error) {
	elementType := args[0].Type().Element()
	printElement := format.TextPrinter(elementType, c.Zone)
	return func(f *expr.Frame) {
		arrays, elements := operandOf[[]byte](f, 0), vector.New(elementType, 0)
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			separator, null := optionalText(f.Args, 1, row), optionalText(f.Args, 2, row)
			if isNullAt(f.Args[0], row) || separator == nil {
				return nil, errNull
			}
			elements.Truncate(0)
			array.Decode(elements, arrays.at(row))
			start, before := len(dst), []byte(nil)
			for i := range elements.Len() {
				if !elements.IsNull(i) {
					dst, before = printElement(append(dst, before...), elements, i), separator
				} else if null != nil {
					dst, before = append(append(dst, before...), null...), separator
				}
				if len(dst)-start > maxTextBytes {
					return nil, errTextTooLong
				}
			}
			return dst, nil
		})
	}, nil
}

// fieldSplitter cuts a text at each separator. A nil separator makes a field of each character.
type fieldSplitter struct {
	rest, separator, null []byte
	more                  bool
}

func splitFields(args []*vector.Vector, row int) fieldSplitter {
	text := optionalText(args, 0, row)
	return fieldSplitter{text, optionalText(args, 1, row), optionalText(args, 2, row), len(text) > 0}
}

func (s *fieldSplitter) next() array.Element {
	field := s.rest
	switch {
	case s.separator == nil:
		_, size := utf8.DecodeRune(field)
		field, s.rest, s.more = field[:size], field[size:], size < len(field)
	case len(s.separator) == 0:
		s.more = false
	default:
		field, s.rest, s.more = bytes.Cut(field, s.separator)
	}
	if s.null != nil && bytes.Equal(field, s.null) {
		return nil
	}
	return field
}

func stringToArray(f *expr.Frame) {
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		if isNullAt(f.Args[0], row) {
			return nil, errNull
		}
		for fields := splitFields(f.Args, row); fields.more; {
			dst = array.AppendElement(dst, fields.next())
		}
		return dst, nil
	})
}

func stringToTable(_ *Context, args []*vector.Vector, row int) (expr.SetCursor, error) {
	fields := splitFields(args, row)
	return cursorOf(func(columns []*vector.Vector) bool {
		if !fields.more {
			return false
		}
		fields.next().AddTo(columns[0])
		return true
	}), nil
}
