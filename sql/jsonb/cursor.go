package jsonb

// Cursor holds what is left of an array's elements, or of an object's keys and values in turn.
type Cursor []byte

// Open returns a Cursor at the start of an array or object.
func Open(container []byte) Cursor { return inside(container) }

// Next takes a key or value from a Cursor that is not empty.
func (c *Cursor) Next() (value []byte) {
	value, *c = cutValue(*c)
	return value
}
