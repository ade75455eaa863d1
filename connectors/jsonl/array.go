package jsonl

import (
	"github.com/streamdb/streamdb/connectors/record"
	"github.com/streamdb/streamdb/sql/format"
)

// array puts the JSON array at data[start], whose syntax has been checked, in an array column.
func (d *decoder) array(c *record.Column, start int) error {
	element := c.BeginArray()
	for i := skipSpace(d.data, start+1); d.data[i] != ']'; {
		if d.data[i] == '[' && element.Class != record.JSON {
			return c.Blame(format.ErrDimensions)
		}
		end, _ := skipValue(d.data, i, 0)
		if err := d.put(element, i, end); err != nil {
			return err
		}
		if i = skipSpace(d.data, end); d.data[i] == ',' {
			i = skipSpace(d.data, i+1)
		}
	}
	c.EndArray()
	return nil
}
