package vector

import "github.com/streamdb/streamdb/sql/types"

// Gather returns a new vector of the given rows, in that order.
func (v *Vector) Gather(rows []int32) *Vector {
	out := &Vector{Type: v.Type}
	switch v.Type.Form() {
	case types.FormInt:
		out.Ints = gather(v.Ints, rows)
	case types.FormFloat:
		out.Floats = gather(v.Floats, rows)
	case types.FormBytes:
		size := 0
		for _, row := range rows {
			size += int(v.Offsets[row+1] - v.Offsets[row])
		}
		out.Offsets, out.Data = make([]uint32, 1, len(rows)+1), make([]byte, 0, size)
		for _, row := range rows {
			out.AppendBytes(v.Bytes(int(row)))
		}
	}
	if v.Nulls.Any() {
		for i, row := range rows {
			if v.IsNull(int(row)) {
				out.Nulls.Set(i)
			}
		}
	}
	return out
}

func gather[T any](values []T, rows []int32) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}

// Slice returns the rows in [from, to), sharing their memory.
func (v *Vector) Slice(from, to int) *Vector {
	out := &Vector{Type: v.Type}
	switch v.Type.Form() {
	case types.FormInt:
		out.Ints = v.Ints[from:to:to]
	case types.FormFloat:
		out.Floats = v.Floats[from:to:to]
	case types.FormBytes:
		end := v.Offsets[to]
		out.Offsets, out.Data = v.Offsets[from:to+1:to+1], v.Data[:end:end]
	}
	if v.Nulls.Any() {
		for row := from; row < to; row++ {
			if v.IsNull(row) {
				out.Nulls.Set(row - from)
			}
		}
	}
	return out
}

// Repeat returns n copies of a row.
func (v *Vector) Repeat(row, n int) *Vector {
	out := New(v.Type, n)
	for range n {
		out.AppendFrom(v, row)
	}
	return out
}

// AppendAll adds every row of src, which has the same Form.
func (v *Vector) AppendAll(src *Vector) {
	base, n := v.Len(), src.Len()
	v.Ints = append(v.Ints, src.Ints...)
	v.Floats = append(v.Floats, src.Floats...)
	if src.Offsets != nil {
		for row := range n {
			v.AppendBytes(src.Bytes(row))
		}
	}
	if src.Nulls.Any() {
		for row := range n {
			if src.IsNull(row) {
				v.Nulls.Set(base + row)
			}
		}
	}
}

// Sequence returns the row numbers in [from, to).
func Sequence(from, to int) []int32 {
	rows := make([]int32, to-from)
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}
