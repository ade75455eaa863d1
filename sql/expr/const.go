package expr

import (
	"sync/atomic"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Const is the same value on every row.
type Const struct {
	// Value has one row.
	Value *vector.Vector
	// Literal, if set, describes a constant of the unknown type as it was written.
	Literal *Literal

	// repeated is the longest run of Value that Eval has been asked for.
	repeated atomic.Pointer[vector.Vector]
}

// Literal is the source of a quoted literal, NULL or parameter that takes its type from its use.
type Literal struct {
	// Location is the byte offset in the SQL text.
	Location int32
	// Infer, set for a parameter, is told the type that its use calls for.
	Infer func(types.Type) error
}

// NewConst wraps a vector of one row.
func NewConst(value *vector.Vector) *Const { return &Const{Value: value} }

// Null returns the NULL of a type.
func Null(t types.Type) *Const { return NewConst(vector.OfNulls(t, 1)) }

// Bool returns TRUE or FALSE.
func Bool(value bool) *Const { return NewConst(vector.OfInts(types.Bool, Bit(value))) }

// Bit returns a boolean in the Int form.
func Bit(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

// ValueOf returns the one-row value of a constant, and nil for any other expression.
func ValueOf(e Expr) *vector.Vector {
	if c, ok := e.(*Const); ok {
		return c.Value
	}
	return nil
}

// IsNull reports whether e is a constant NULL.
func IsNull(e Expr) bool {
	value := ValueOf(e)
	return value != nil && value.IsNull(0)
}

// Type implements Expr.
func (c *Const) Type() types.Type { return c.Value.Type }

// Eval implements Expr.
func (c *Const) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	if batch.Len == 1 {
		return c.Value, nil
	}
	if c.Value.Offsets != nil && len(c.Value.Bytes(0))*batch.Len > MaxResultBytes {
		failures := make([]vector.RowError, batch.Len)
		for row := range failures {
			failures[row] = vector.RowError{Row: row, Err: ErrResultTooLarge}
		}
		return vector.OfNulls(c.Type(), batch.Len), failures
	}
	repeated := c.repeated.Load()
	if repeated == nil || repeated.Len() < batch.Len {
		repeated = c.Value.Repeat(0, batch.Len)
		c.repeated.Store(repeated)
	}
	if repeated.Len() == batch.Len {
		return repeated, nil
	}
	return repeated.Slice(0, batch.Len), nil
}

func (c *Const) eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	if batch.Len > 1 && c.Value.Offsets != nil && len(c.Value.Bytes(0))*batch.Len > WideBytes {
		panic(tooWide(len(c.Value.Bytes(0)) + 1))
	}
	return c.Eval(batch)
}

// Args implements Expr.
func (c *Const) Args() []Expr { return nil }

// WithArgs implements Expr.
func (c *Const) WithArgs([]Expr) Expr { return c }
