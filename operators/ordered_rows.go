package operators

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// orderedRows is the shape in which TopN and Over keep their input: by partition, and there in order.
// It is immutable.
type orderedRows struct {
	*state.Multiset
	keys       []types.Column
	directions []state.Direction
	// The keys before hashed are the partition's, and those from there to ordered the ORDER BY's.
	hashed, ordered int
	properties      map[string]string
}

func newOrderedRows(input []types.Column, partition []int, order []SortKey) *orderedRows {
	by, spelled := make([]state.OrderedColumn, len(order)), make([]string, len(order))
	for i, key := range order {
		by[i] = state.OrderedColumn{Column: key.Column, Direction: state.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst}}
		spelled[i] = input[key.Column].Name + sortModifiers(key)
	}
	o := &orderedRows{Multiset: state.NewMultiset(input, partition, by), hashed: len(partition), ordered: len(partition)}
	schema := o.Schema(DefaultStore)
	o.keys, o.directions = schema.Keys, make([]state.Direction, len(schema.Keys))
	copy(o.directions, schema.Order)
	for _, key := range order {
		o.ordered = max(o.ordered, o.KeyOf(key.Column)+1)
	}
	o.properties = map[string]string{
		"partition_by": strings.Join(types.Names(o.keys[:o.hashed]), ", "), "order_by": strings.Join(spelled, ", "),
	}
	return o
}

// appendKeys appends the sort keys of a row, for columns that are the keys from first on.
func (o *orderedRows) appendKeys(dst []byte, first int, columns []*vector.Vector, row int) []byte {
	for i, column := range columns {
		direction := o.directions[first+i]
		dst = rowcodec.AppendSortKey(dst, column, row, direction.Descending, direction.NullsFirst)
	}
	return dst
}

// storedRow is a row of some columns that are a store's keys.
type storedRow struct {
	keys []*vector.Vector
	row  int
}

// agrees reports whether two rows are the same in the keys in [from, to).
func (r storedRow) agrees(other storedRow, from, to int) bool {
	for key := from; key < to; key++ {
		if !rowcodec.Same(r.keys[key], r.row, other.keys[key], other.row) {
			return false
		}
	}
	return true
}

// first returns the first n keys as columns of one row.
func (r storedRow) first(n int) []*vector.Vector {
	return vector.GatherAll(r.keys[:n], []int32{int32(r.row)})
}

// appendTo adds the row to a batch, as far as the shorter of the two goes.
func (r storedRow) appendTo(batch *vector.Batch) {
	for i := range min(len(r.keys), len(batch.Columns)) {
		batch.Columns[i].AppendFrom(r.keys[i], r.row)
	}
	batch.Len++
}

// rowCursor reads one partition's rows a row at a time, in chunks that start small and double.
// The zero value is at its end.
type rowCursor struct {
	storedRow
	ctx     context.Context
	shape   *orderedRows
	scanner *state.Scanner
	chunk   *state.Rows
	size    int
	// read counts the bytes of all the chunks.
	read         int
	mine, theirs []byte
}

// open starts a scan, whose first chunk has the given size.
func (c *rowCursor) open(ctx context.Context, shape *orderedRows, store *state.Partition, seek state.Seek, size int) error {
	// A limit tells the store that the scan may well stop early.
	seek.Len, seek.Limit = 1, math.MaxInt
	c.ctx, c.shape, c.scanner, c.size, c.read = ctx, shape, store.Scan(seek), size, 0
	return c.fill()
}

func (c *rowCursor) fill() (err error) {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	c.chunk, _, err = c.scanner.Next(c.size)
	if c.size = min(2*c.size, vector.BatchRows); c.chunk != nil {
		c.storedRow = storedRow{c.chunk.Keys, 0}
		c.read += (&vector.Batch{Columns: slices.Concat(c.chunk.Keys, c.chunk.Values)}).MemorySize()
	}
	return err
}

func (c *rowCursor) valid() bool   { return c.chunk != nil }
func (c *rowCursor) stop()         { c.chunk = nil }
func (c *rowCursor) copies() int64 { return c.chunk.Values[0].Ints[c.row] }

func (c *rowCursor) advance() error {
	if c.row++; c.row < c.chunk.Len {
		return nil
	}
	return c.fill()
}

// compare orders the cursor's row against another of the partition. Nil stands for the end.
func (c *rowCursor) compare(other *rowChange) int {
	if other == nil {
		return -1
	}
	for key := c.shape.hashed; key < len(c.keys); key++ {
		if !c.agrees(other.storedRow, key, key+1) {
			c.mine = c.shape.appendKeys(c.mine[:0], key, c.keys[key:key+1], c.row)
			c.theirs = c.shape.appendKeys(c.theirs[:0], key, other.keys[key:key+1], other.row)
			return bytes.Compare(c.mine, c.theirs)
		}
	}
	return 0
}
