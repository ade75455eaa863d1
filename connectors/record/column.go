package record

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Class sorts types by the way that a decoder should put their values.
type Class uint8

// The classes.
const (
	Other   Class = iota
	Integer       // PutInt saves parsing
	Text          // any text is a value
	Dated         // a date or a timestamp
	JSON
	Array // BeginArray takes its elements one by one
)

// Column checks the values of one column, and keeps them if they are needed.
type Column struct {
	types.Column
	Class Class

	kept bool
	// largest is the largest value of an Integer.
	largest uint64
	values  *vector.Vector
	parse   format.Parser
	// element gathers the elements of one value of an Array.
	element *Column
}

// newColumn makes room for a count of rows, and of bytes if the type has the Bytes form.
func newColumn(column types.Column, kept bool, rows, size int) Column {
	if !kept {
		rows, size = 1, 0
	}
	c := Column{Column: column, kept: kept, values: vector.New(column.Type, rows), parse: format.TextParser(column.Type, time.UTC)}
	if column.Type.Form() == types.FormBytes {
		c.values.Data = make([]byte, 0, size)
	}
	switch column.Type.Kind {
	case types.KindInt2:
		c.Class, c.largest = Integer, math.MaxInt16
	case types.KindInt4:
		c.Class, c.largest = Integer, math.MaxInt32
	case types.KindInt8:
		c.Class, c.largest = Integer, math.MaxInt64
	case types.KindText, types.KindVarchar:
		if !column.Type.Modified {
			c.Class = Text
		}
	case types.KindDate, types.KindTimestamp, types.KindTimestampTZ:
		c.Class = Dated
	case types.KindJSONB:
		c.Class = JSON
	case types.KindArray:
		element := newColumn(types.Column{Name: column.Name, Type: column.Type.Element()}, kept, 1, 0)
		c.Class, c.element = Array, &element
	}
	return c
}

// PutNull puts a NULL.
func (c *Column) PutNull() {
	if c.kept {
		c.values.AppendNull()
	}
}

// PutInt puts a number in an Integer column. If it returns false, Put must decide.
func (c *Column) PutInt(magnitude uint64, negative bool) bool {
	if magnitude > c.largest {
		return false
	}
	if c.kept {
		if negative {
			magnitude = -magnitude
		}
		// This does not grow the vector, as append might, so that a loop around it makes no call.
		ints := &c.values.Ints
		n := len(*ints)
		if n >= cap(*ints) {
			return false
		}
		*ints = (*ints)[:n+1]
		(*ints)[n] = int64(magnitude)
	}
	return true
}

// Put puts the value that text, which is valid UTF-8, spells. Its error names the column.
func (c *Column) Put(text []byte) error {
	switch c.Class {
	case Text:
		if c.kept {
			c.values.AppendBytes(text)
		}
		return nil
	case Integer:
		magnitude, negative, ok := plainNumber(text)
		if !ok {
			magnitude, negative, ok = wholeNumber(text)
		}
		if c.values.Ints = slices.Grow(c.values.Ints, 1); ok && c.PutInt(magnitude, negative) {
			return nil
		}
	case Dated:
		if len(text) > len("20060102") && text[4] != '-' && len(bytes.Trim(text, "0123456789. ")) == 0 {
			return c.Blame(epochError(c.Type, text))
		}
	}
	if err := c.parse(c.values, text); err != nil {
		return c.Blame(err)
	}
	if !c.kept {
		c.values.Truncate(0)
	}
	return nil
}

// BeginArray returns the column in which to put the elements of an Array's next value.
func (c *Column) BeginArray() *Column {
	c.element.values.Truncate(0)
	return c.element
}

// EndArray puts the array of those elements.
func (c *Column) EndArray() {
	if c.kept {
		c.values.Data = array.AppendAll(c.values.Data, c.element.values)
		c.values.EndBytes()
	}
}

// epochError refuses a count since 1970, some of which would pass for a date in a far year.
func epochError(t types.Type, text []byte) error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid input syntax for type %s: \"%s\"", t, text).
		WithHint("Read a count of seconds into a bigint column, and convert it with to_timestamp() in a generated column.")
}

// Blame names the column in an error.
func (c *Column) Blame(cause error) error { return Blame("column", c.Name, cause) }
