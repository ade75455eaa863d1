package jsonl

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamdb/streamdb/connectors/record"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// decoder reads the lines of one block.
type decoder struct {
	schema  *record.Schema
	builder *record.Builder
	data    []byte
	columns []column

	keys map[string]*key
	// first stands before every row's first key, and spare for a key that is not remembered.
	first, spare key
	// row counts the objects begun, from 1.
	row int
	// text is room for a string without its escapes.
	text []byte
}

type column struct {
	*record.Column
	// row is the last row that gave the column a value.
	row int
}

func newDecoder(schema *record.Schema, b *record.Builder) *decoder {
	d := &decoder{schema: schema, builder: b, data: b.Data, keys: map[string]*key{}, first: key{next: noKey}}
	d.columns = make([]column, len(b.Columns))
	for i := range d.columns {
		d.columns[i].Column = &b.Columns[i]
	}
	return d
}

// object puts the values of the object at data[start], and returns the start of the next line.
// Of two keys for one column the last wins, as in jsonb.
func (d *decoder) object(start int) (int, error) {
	d.row++
	data, i, filled := d.data, start, 0
	for previous := &d.first; ; {
		k := previous.next
		if !k.leadsAt(data, i) || len(k.lead) > 16 && !bytes.HasPrefix(data[i:], k.lead) {
			if data[i] == '}' && i > start {
				break
			}
			var err error
			if k, i, err = d.unexpected(previous, i); err != nil {
				return 0, err
			} else if k == nil {
				break
			}
		}
		i += len(k.lead)
		previous = k

		if c := k.column; c != nil {
			if c.row == d.row {
				d.builder.Undo(c.Column)
				filled--
			}
			c.row = d.row
			filled++
			// The commonest values are put here: plain integers, and strings without escapes.
			if first := data[i]; c.Class == record.Integer && first-'0' <= 9 {
				value, count := record.Digits(record.Word(data, i))
				if count == 8 {
					value, count = record.MoreDigits(value, record.Word(data, i+8))
				}
				after := data[i+count]
				if (after == ',' || after == '}') && (first != '0' || count == 1) && c.PutInt(value, false) {
					i += count
					continue
				}
			} else if first == '"' && c.Class != record.JSON && d.builder.Clean {
				if end := plainEnd(data, i+1); data[end] == '"' {
					if err := c.Put(data[i+1 : end]); err != nil {
						return 0, err
					}
					i = end + 1
					continue
				}
			}
		}
		var err error
		if i, err = d.value(k, i); err != nil {
			return 0, err
		}
	}

	if i = skipSpace(data, i+1); data[i] != '\n' {
		return 0, d.syntaxError(i, "the end of the line")
	}
	if !d.builder.Clean {
		if err := format.CheckText(data[start:i]); err != nil {
			return 0, err
		}
	}
	if filled < len(d.columns) {
		for n := range d.columns {
			if c := &d.columns[n]; c.row != d.row {
				c.PutNull()
			}
		}
	}
	return i + 1, nil
}

// unexpected reads what follows a value, or starts a row, where the guess was wrong. It returns
// the next key and i, or else nil and the index of the closing brace.
func (d *decoder) unexpected(previous *key, i int) (*key, int, error) {
	data := d.data
	at := skipSpace(data, i)
	switch {
	case previous == &d.first:
		if data[at] != '{' {
			return nil, 0, d.syntaxError(at, "an object")
		}
		if end := skipSpace(data, at+1); data[end] == '}' {
			return nil, end, nil
		}
	case data[at] == '}':
		return nil, at, nil
	case data[at] != ',':
		return nil, 0, blame(previous, d.syntaxError(at, `"," or "}"`))
	}
	k, err := d.readKey(previous, i, at+1)
	return k, i, err
}

// value checks any value, puts it in the key's column if there is one, and returns its end.
func (d *decoder) value(k *key, start int) (int, error) {
	start = skipSpace(d.data, start)
	end, fault := skipValue(d.data, start, 0)
	if fault != "" {
		return 0, blame(k, d.syntaxError(end, fault))
	}
	c, text := k.column, d.data[start:end]
	if !d.builder.Clean {
		if err := format.CheckText(text); err != nil {
			return 0, blame(k, err)
		}
	}
	switch {
	case c == nil:
		return end, nil
	case text[0] == 'n':
		c.PutNull()
		return end, nil
	case text[0] == '"' && c.Class != record.JSON:
		var err error
		if d.text, err = appendUnescaped(d.text[:0], text[1:len(text)-1]); err != nil {
			return 0, c.Blame(err)
		}
		text = d.text
	}
	return end, c.Put(text)
}

func blame(k *key, cause error) error {
	if k.column != nil {
		return k.column.Blame(cause)
	}
	return record.Blame("field", string(k.name()), cause)
}

func (d *decoder) syntaxError(i int, expected fault) error {
	place := i - bytes.LastIndexByte(d.data[:i], '\n')
	found, _ := utf8.DecodeRune(d.data[i:])
	if found == '\n' || found == '\r' && d.data[i+1] == '\n' {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: expected %s, but the line ends", expected)
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: expected %s at byte %d, but found %q", expected, place, found)
}
