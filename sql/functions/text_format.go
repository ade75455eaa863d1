package functions

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func init() {
	register(overload{name: "format", params: oneText, result: types.Text, readsNulls: true, prepare: prepareFormat})
	register(overload{name: "format", params: takes(types.Text, anyType), variadic: true, result: types.Text, readsNulls: true, prepare: prepareFormat})
}

const percentHint = `For a single "%%" use "%%%%".`

var (
	errOpenSpecifier   = sqlerr.New(sqlerr.InvalidParameterValue, "unterminated format() type specifier").WithHint(percentHint)
	errTooFewArguments = sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()")
	errArgumentZero    = sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
	errWidthPosition   = sqlerr.New(sqlerr.InvalidParameterValue, `width argument position must be ended by "$"`)
	errFormatNumber    = sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range")
	errNullIdentifier  = sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
)

func prepareFormat(c *Context, args []expr.Expr) (expr.Kernel, error) {
	printers, parseInt := make([]format.Printer, len(args)), format.TextParser(types.Int4, c.Zone)
	for i, arg := range args {
		printers[i] = format.TextPrinter(arg.Type(), c.Zone)
	}
	return func(f *expr.Frame) {
		w := formatter{args: f.Args, printers: printers, parseInt: parseInt, width: vector.New(types.Int4, 1)}
		fillBytes(f, w.append)
	}, nil
}

// formatter computes format() for the rows of one Frame.
type formatter struct {
	args     []*vector.Vector
	printers []format.Printer
	parseInt format.Parser

	// rest is what is left of a row's template, and last the argument that it has used last.
	rest      []byte
	row, last int
	// text and quoted are room for a value, and width for a width.
	text, quoted []byte
	width        *vector.Vector
}

func (w *formatter) append(dst []byte, row int) (_ []byte, err error) {
	if isNullAt(w.args[0], row) {
		return nil, errNull
	}
	w.rest, w.row, w.last = w.args[0].Bytes(row&expr.Mask(w.args[0].Len())), row, 0
	for limit := len(dst) + maxTextBytes; len(dst) <= limit; {
		before, after, found := bytes.Cut(w.rest, []byte("%"))
		if dst, w.rest = append(dst, before...), after; !found {
			return dst, nil
		}
		if w.skip('%') {
			dst = append(dst, '%')
		} else if dst, err = w.appendField(dst); err != nil {
			return nil, err
		}
	}
	return nil, errTextTooLong
}

func (w *formatter) skip(c byte) (found bool) {
	w.rest, found = bytes.CutPrefix(w.rest, []byte{c})
	return found
}

// absent is a number that was not written.
const absent = -1

func (w *formatter) number() (int64, error) {
	n := int64(absent)
	for ; len(w.rest) > 0 && w.rest[0]-'0' <= 9; w.rest = w.rest[1:] {
		if n = 10*max(n, 0) + int64(w.rest[0]-'0'); n > math.MaxInt32 {
			return 0, errFormatNumber
		}
	}
	return n, nil
}

// specifier is what follows a %: [position$][-][width | *[position$]]style.
type specifier struct {
	position, width, widthPosition int64
	alignsLeft, takesWidth         bool
	style                          rune
}

func (w *formatter) specifier() (s specifier, err error) {
	s.position, s.widthPosition = absent, absent
	if s.width, err = w.number(); s.width != absent && w.skip('$') {
		s.position, s.width = s.width, absent
	}
	if s.width == absent {
		for w.skip('-') {
			s.alignsLeft = true
		}
		if s.takesWidth = w.skip('*'); !s.takesWidth {
			s.width, err = w.number()
		} else if s.widthPosition, err = w.number(); err == nil && s.widthPosition != absent && !w.skip('$') {
			err = errWidthPosition
		}
	}
	style, size := utf8.DecodeRune(w.rest)
	switch s.style, w.rest = style, w.rest[size:]; {
	case err != nil:
	case s.position == 0 || s.widthPosition == 0:
		err = errArgumentZero
	case size == 0:
		err = errOpenSpecifier
	case style != 's' && style != 'I' && style != 'L':
		err = sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized format() type specifier "%c"`, style).WithHint(percentHint)
	}
	return s, err
}

// take prints the argument at a position, or else the next one, into text.
func (w *formatter) take(position int64) (null bool, err error) {
	if w.last++; position != absent {
		w.last = int(position)
	}
	if w.last >= len(w.args) {
		return false, errTooFewArguments
	}
	arg := w.args[w.last]
	if w.text, null = w.text[:0], isNullAt(arg, w.row); !null {
		w.text = w.printers[w.last](w.text, arg, w.row&expr.Mask(arg.Len()))
	}
	return null, nil
}

func (w *formatter) takeWidth(s *specifier) error {
	if null, err := w.take(s.widthPosition); null || err != nil {
		return err
	}
	w.width.Truncate(0)
	if err := w.parseInt(w.width, w.text); err != nil {
		return err
	}
	width := w.width.Ints[0]
	s.width, s.alignsLeft = max(width, -width), s.alignsLeft || width < 0
	return nil
}

func (w *formatter) appendField(dst []byte) ([]byte, error) {
	s, err := w.specifier()
	if err == nil && s.takesWidth {
		err = w.takeWidth(&s)
	}
	if err != nil {
		return nil, err
	}
	null, err := w.take(s.position)
	switch {
	case err != nil:
		return nil, err
	case s.style == 's':
		w.text, w.quoted = w.quoted, w.text
	case s.style == 'I' && null:
		return nil, errNullIdentifier
	case s.style == 'I':
		w.quoted = appendIdentifier(w.quoted[:0], w.text)
	case null:
		w.quoted = append(w.quoted[:0], "NULL"...)
	default:
		w.quoted = appendLiteral(w.quoted[:0], w.text)
	}
	return padder{before: !s.alignsLeft}.append(dst, w.quoted, max(s.width, int64(utf8.RuneCount(w.quoted))), []byte(" "))
}
