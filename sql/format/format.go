// Package format converts values between vectors and PostgreSQL's text, binary and JSON formats.
//
// Each function takes a type and returns the conversion for it, so that a loop over rows decides
// nothing. The conversions are safe for concurrent use.
package format

import (
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Parser appends one value to dst, or nothing if it fails. It applies the type's modifiers as
// input does, and does not keep text.
type Parser func(dst *vector.Vector, text []byte) error

// Printer appends a row that is not NULL.
type Printer func(dst []byte, v *vector.Vector, row int) []byte

// spaces may surround a number or a boolean.
const spaces = " \t\n\v\f\r"

func errSyntax(t types.Type, text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: %s", t, datetime.Quote(string(text)))
}

func appendInt(dst *vector.Vector, value int64, err error) error {
	if err == nil {
		dst.AppendInt(value)
	}
	return err
}

// endBytes ends a row. The data is dst.Data with the row appended.
func endBytes(dst *vector.Vector, data []byte, err error) error {
	if err == nil {
		dst.Data = data
		dst.EndBytes()
	}
	return err
}

func printBytes(dst []byte, v *vector.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }

func precisionOf(t types.Type) int {
	if t.Modified {
		return int(t.Precision)
	}
	return datetime.MaxPrecision
}

func appendTimestamp(dst *vector.Vector, timestamp int64, precision int, err error) error {
	if err == nil && precision < datetime.MaxPrecision {
		timestamp, err = datetime.RoundTimestamp(timestamp, precision)
	}
	return appendInt(dst, timestamp, err)
}

func appendInterval(dst *vector.Vector, interval datetime.Interval, precision int) error {
	interval, err := interval.Round(precision)
	return endBytes(dst, interval.Append(dst.Data), err)
}
