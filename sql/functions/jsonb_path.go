package functions

import (
	"bytes"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// withTextArray prepares an operator whose right side is a text[] in PostgreSQL. There are no
// arrays here, so that side is a constant in their syntax, such as '{a,0}'. A NULL element is nil.
func withTextArray(kernel func(elements [][]byte) expr.Kernel) func(*Context, []expr.Expr) (expr.Kernel, error) {
	return func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
		literal := expr.ValueOf(args[1])
		switch {
		case literal == nil:
			return nil, sqlerr.Unsupported("a path or list of keys that is not a constant").
				WithHint("Write a literal such as '{a,0}', or use jsonb_extract_path or the ? operator.")
		case literal.IsNull(0):
			return kernel(nil), nil
		}
		elements, err := parseTextArray(literal.Bytes(0))
		if err != nil {
			return nil, err
		}
		return kernel(elements), nil
	}
}

const arraySpaces = " \t\n\r\v\f"

func parseTextArray(literal []byte) ([][]byte, error) {
	malformed := sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, literal)
	unsupported := sqlerr.Unsupported("an array literal with bounds or more than one dimension")
	rest, opened := bytes.CutPrefix(bytes.Trim(literal, arraySpaces), []byte("{"))
	rest = bytes.TrimLeft(rest, arraySpaces)
	switch {
	case !opened && bytes.HasPrefix(rest, []byte("[")), opened && bytes.HasPrefix(rest, []byte("{")):
		return nil, unsupported
	case !opened:
		return nil, malformed.WithDetail(`Array value must start with "{".`)
	case string(rest) == "}":
		return nil, nil
	}
	var elements [][]byte
	for {
		element, after, ok := cutArrayElement(bytes.TrimLeft(rest, arraySpaces))
		elements, after = append(elements, element), bytes.TrimLeft(after, arraySpaces)
		if ok && string(after) == "}" {
			return elements, nil
		}
		if !ok || !bytes.HasPrefix(after, []byte(",")) {
			return nil, malformed.WithDetail(`Element %d is empty, or is not followed by "," or a final "}".`, len(elements))
		}
		rest = after[1:]
	}
}

// cutArrayElement reads the quoted or bare element that starts text.
func cutArrayElement(text []byte) (element, rest []byte, ok bool) {
	text, quoted := bytes.CutPrefix(text, []byte(`"`))
	// Spaces at the end of a bare element are dropped, but not the first protected bytes.
	element, protected := []byte{}, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			element = append(element, text[i])
			protected = len(element)
		case quoted && c == '"':
			return element, text[i+1:], true
		case !quoted && (c == ',' || c == '{' || c == '}' || c == '"'):
			element = element[:max(protected, len(bytes.TrimRight(element, arraySpaces)))]
			if protected == 0 && bytes.EqualFold(element, []byte("null")) {
				return nil, text[i:], true
			}
			return element, text[i:], len(element) > 0
		default:
			element = append(element, c)
		}
	}
	return nil, nil, false
}
