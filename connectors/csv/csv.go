// Package csv decodes delimited text as RFC 4180 has it, with either line ending.
//
// A record that is malformed is taken to be one line long, whatever its quotes say. So a stray
// quote costs one row, and reading goes on with the next line.
package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/streamdb/streamdb/connectors/record"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Format reads delimited text into the columns of a schema.
type Format struct {
	Schema *record.Schema
	// Delimiter is an ASCII character, and no quote or line ending.
	Delimiter byte
	// Header says that the first record names the fields. If not, they are the columns in order.
	Header bool
	// Null is the text that stands for NULL.
	Null string
}

// layout is the decoder of one file.
type layout struct {
	Format
	// names has the name of each field, and columns its index in the schema's Fields, or -1.
	names   []string
	columns []int
}

// Begin implements record.Format.
func (f Format) Begin(head []byte, final bool) (record.Decoder, int, error) {
	l := &layout{Format: f}
	if !f.Header {
		for i, column := range f.Schema.Fields {
			l.names, l.columns = append(l.names, column.Name), append(l.columns, i)
		}
		return l, 0, nil
	}
	if !final {
		head = record.WholeLines(head)
	}
	start := 0
	for start < len(head) && isBlank(head[start:record.LineEnd(head, start)]) {
		start = record.LineEnd(head, start)
	}
	if start == len(head) {
		return nil, 0, nil
	}
	bareReturn := false
	shape := measure(head, start, f.Delimiter, len(head), func(written []byte) {
		text, quoted := unquote(nil, written)
		bareReturn = bareReturn || !quoted && bytes.IndexByte(text, '\r') >= 0
		l.names = append(l.names, string(text))
	})
	switch {
	case bareReturn:
		return nil, 0, sqlerr.Unsupported("a carriage return alone as the line ending").WithHint("End the lines with LF or CRLF.")
	case shape.fault == unclosedQuote && !final:
		return nil, 0, nil
	case bytes.IndexByte(head[start:], '\n') < 0:
		// No row waits behind a header that does not end, and its writer may yet finish it.
		return nil, 0, nil
	case shape.fault != "":
		return nil, 0, sqlerr.New(sqlerr.BadCopyFileFormat, "field %d of the header: %s", shape.fields+1, shape.fault)
	}
	if err := l.match(record.Excerpt(head[start:shape.end])); err != nil {
		return nil, 0, err
	}
	return l, shape.end, nil
}

// match finds the one field of each column.
func (l *layout) match(header string) error {
	exact, near := make([][]int, len(l.Schema.Fields)), make([][]int, len(l.Schema.Fields))
	for field, name := range l.names {
		l.columns = append(l.columns, -1)
		if column, same := l.Schema.Match([]byte(name)); same {
			exact[column] = append(exact[column], field)
		} else if column >= 0 {
			near[column] = append(near[column], field)
		}
	}
	for column, fields := range exact {
		if fields == nil {
			fields = near[column]
		}
		switch name := l.Schema.Fields[column].Name; len(fields) {
		case 0:
			return l.missing(name, header)
		case 1:
			l.columns[fields[0]] = column
		default:
			return sqlerr.New(sqlerr.AmbiguousColumn, "column %q matches fields %d and %d of the header: %s",
				name, fields[0]+1, fields[1]+1, header)
		}
	}
	return nil
}

func (l *layout) missing(column, header string) error {
	err := sqlerr.New(sqlerr.UndefinedColumn, "column %q matches no field of the header: %s", column, header)
	if i := strings.IndexAny(l.names[0], ",;\t|"); i >= 0 && len(l.names) == 1 {
		return err.WithHint("Perhaps the option delimiter should be %q.", l.names[0][i])
	}
	isColumn := func(name string) bool {
		field, _ := l.Schema.Match([]byte(name))
		return field >= 0
	}
	if !slices.ContainsFunc(l.names, isColumn) {
		err = err.WithHint("If the file has no header, set header = false.")
	}
	return err.Suggesting(column, slices.DeleteFunc(slices.Clone(l.names), isColumn))
}

func isBlank(line []byte) bool { return len(bytes.Trim(line, " \r\n")) == 0 }
