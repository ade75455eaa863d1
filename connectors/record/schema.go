package record

import (
	"bytes"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// The columns that are filled from a row's place and not from its fields.
const (
	fileColumn = "_file"
	lineColumn = "_line"
)

// Schema is a stream's columns, ready to be matched with the names of fields.
type Schema struct {
	// Fields are the columns that take their values from fields.
	Fields []types.Column

	columns []types.Column
	// exact and folded map a name to its index in Fields.
	exact, folded map[string]int
	// shares has, for each of Fields, the part of the last block that its bytes came to, out of
	// wholeShare. It sizes the next block's vectors, so that they need not grow.
	shares []atomic.Int64
}

// NewSchema checks the columns that the connector fills, and indexes the others.
func NewSchema(columns []types.Column) (*Schema, error) {
	s := &Schema{columns: columns, exact: map[string]int{}, folded: map[string]int{}}
	for _, column := range columns {
		switch column.Name {
		case fileColumn:
			if column.Type != types.Text && column.Type != types.Varchar {
				return nil, wrongType(column, "text")
			}
		case lineColumn:
			if column.Type != types.Int8 && column.Type != types.Int4 {
				return nil, wrongType(column, "bigint")
			}
		case "_key", "_partition", "_offset", "_timestamp", "_headers":
			return nil, sqlerr.Unsupported("column %q in a stream of files", column.Name).
				WithHint("The connector fills %s and %s.", fileColumn, lineColumn)
		default:
			s.exact[column.Name] = len(s.Fields)
			folded := string(appendFolded(nil, []byte(column.Name)))
			if _, taken := s.folded[folded]; !taken {
				s.folded[folded] = len(s.Fields)
			}
			s.Fields = append(s.Fields, column)
		}
	}
	s.shares = make([]atomic.Int64, len(s.Fields))
	return s, nil
}

func wrongType(column types.Column, want string) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is filled by the connector and must be of type %s, not %s",
		column.Name, want, column.Type)
}

// Match returns the index in Fields of the column that a field's name stands for, or -1.
// A column with that very name goes before one that differs in case, spaces or hyphens.
func (s *Schema) Match(name []byte) (field int, exact bool) {
	if field, ok := s.exact[string(name)]; ok {
		return field, true
	}
	var room [64]byte
	if field, ok := s.folded[string(appendFolded(room[:0], name))]; ok {
		return field, false
	}
	return -1, false
}

func appendFolded(dst, name []byte) []byte {
	for name = bytes.TrimSpace(name); len(name) > 0; {
		r, size := utf8.DecodeRune(name)
		if r == ' ' || r == '-' {
			r = '_'
		}
		dst, name = utf8.AppendRune(dst, unicode.ToLower(r)), name[size:]
	}
	return dst
}
