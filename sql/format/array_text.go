package format

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func isNullWord(text []byte) bool {
	return len(text) == len("NULL") && bytes.EqualFold(text, []byte("NULL"))
}

func textArrayPrinter(t types.Type, printElement Printer) Printer {
	return arrayPrinter(t, func(dst []byte, w *workspace) []byte {
		dst = append(dst, '{')
		for i := range w.elements.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if w.elements.IsNull(i) {
				dst = append(dst, "NULL"...)
			} else {
				w.text = printElement(w.text[:0], w.elements, i)
				dst = appendArrayItem(dst, w.text)
			}
		}
		return append(dst, '}')
	})
}

func appendArrayItem(dst, text []byte) []byte {
	if len(text) > 0 && !isNullWord(text) && !bytes.ContainsAny(text, `{},"\`+spaces) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

func textArrayParser(t types.Type, parseElement Parser) Parser {
	return arrayParser(t, func(w *workspace, text []byte) error {
		// As in PostgreSQL, a fault of syntax is reported before that of an element.
		var elementErr error
		err := w.scanArray(text, func(item []byte, isNull bool) {
			if isNull {
				w.elements.AppendNull()
			} else if elementErr == nil {
				elementErr = parseElement(w.elements, item)
			}
		})
		if err != nil {
			return err
		}
		return elementErr
	})
}

// arrayBounds matches "[1:3]=" or "[3]=", and the start of any further dimension.
var arrayBounds = regexp.MustCompile(`^\[(?:([-+]?\d+):)?([-+]?\d+)\]\s*([=\[])\s*`)

func errMalformedArray(text []byte, detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "malformed array literal: %s", datetime.Quote(string(text))).WithDetail("%s", detail)
}

// cutBounds returns the length that an array's text declares, or -1, and the rest of it.
func cutBounds(text []byte) (length int, rest []byte, err error) {
	if !bytes.HasPrefix(text, []byte("[")) {
		return -1, text, nil
	}
	match := arrayBounds.FindSubmatch(text)
	if match == nil {
		return -1, text, nil
	}
	if match[3][0] == '[' {
		return 0, nil, ErrDimensions
	}
	if lower, _ := strconv.Atoi(string(match[1])); match[1] != nil && lower != 1 {
		return 0, nil, errLowerBound
	}
	if length, _ = strconv.Atoi(string(match[2])); length < 1 {
		return 0, nil, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
	}
	return length, text[len(match[0]):], nil
}

// scanArray passes each item of an array's text, without its quotes and escapes, to visit.
func (w *workspace) scanArray(text []byte, visit func(item []byte, isNull bool)) error {
	declared, rest, err := cutBounds(bytes.Trim(text, spaces))
	if err != nil {
		return err
	}
	rest, opened := bytes.CutPrefix(rest, []byte("{"))
	switch rest = bytes.TrimLeft(rest, spaces); {
	case !opened:
		return errMalformedArray(text, `Array value must start with "{" or dimension information.`)
	case bytes.HasPrefix(rest, []byte("{")):
		return ErrDimensions
	}
	count := 0
	for more := string(rest) != "}"; more; count++ {
		after, isNull, ok := w.cutItem(bytes.TrimLeft(rest, spaces))
		after = bytes.TrimLeft(after, spaces)
		if rest, more = bytes.CutPrefix(after, []byte(",")); !ok || !more && string(rest) != "}" {
			return errMalformedArray(text, "Element "+strconv.Itoa(count+1)+` is missing, or is not followed by "," or a final "}".`)
		}
		visit(w.text, isNull)
	}
	if declared >= 0 && declared != count {
		return errMalformedArray(text, "Specified array dimensions do not match array contents.")
	}
	return nil
}

// cutItem reads into w.text the quoted or bare item that starts text.
func (w *workspace) cutItem(text []byte) (rest []byte, isNull, ok bool) {
	text, quoted := bytes.CutPrefix(text, []byte(`"`))
	// Spaces at the end of a bare item are dropped, but not those up to the last escape.
	escaped := 0
	w.text = w.text[:0]
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			w.text = append(w.text, text[i])
			escaped = len(w.text)
		case quoted && c == '"':
			return text[i+1:], false, true
		case !quoted && (c == ',' || c == '{' || c == '}' || c == '"'):
			w.text = w.text[:max(escaped, len(bytes.TrimRight(w.text, spaces)))]
			return text[i:], escaped == 0 && isNullWord(w.text), len(w.text) > 0
		default:
			w.text = append(w.text, c)
		}
	}
	return nil, false, false
}
