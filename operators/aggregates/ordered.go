package aggregates

import (
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// ordered is the part that Ordered functions share.
type ordered struct {
	name       string
	result     types.Type
	readsNulls bool
}

func (o ordered) Name() string              { return o.name }
func (o ordered) ResultType() types.Type    { return o.result }
func (o ordered) ReadsNulls() bool          { return o.readsNulls }
func (ordered) NewAccumulator() Accumulator { return nil }

func (o ordered) StateColumns(alias string) []types.Column {
	return []types.Column{
		{Name: alias, Type: o.result}, {Name: "_" + alias + "_error", Type: types.Text}, {Name: "_" + alias + "_count", Type: types.Int8},
	}
}

const codeLength = 5

func (ordered) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) {
	s := OrderedStateOf(state)
	var failures []vector.RowError
	for row := range s.Errors.Len() {
		if !s.Errors.IsNull(row) {
			text := s.Errors.Bytes(row)
			failures = append(failures, vector.RowError{Row: row, Err: sqlerr.New(sqlerr.Code(text[:codeLength]), "%s", text[codeLength+1:])})
		}
	}
	return s.Results, failures
}

// OrderedState is the state columns of an Ordered function, which are a stored format.
type OrderedState struct {
	Results *vector.Vector
	// Errors has the SQLSTATE, a space and the message of a result that failed, and else NULL.
	Errors *vector.Vector
	// Counts has the number of rows that the function does not skip.
	Counts *vector.Vector
}

// NewOrderedState returns the state of n groups without rows.
func NewOrderedState(f Function, n int) OrderedState {
	return OrderedState{vector.OfNulls(f.ResultType(), n), vector.OfNulls(types.Text, n), vector.OfInts(types.Int8, make([]int64, n)...)}
}

// OrderedStateOf names the state columns of an Ordered function.
func OrderedStateOf(state []*vector.Vector) OrderedState {
	return OrderedState{state[0], state[1], state[2]}
}

// Columns returns the columns in the order of StateColumns.
func (s OrderedState) Columns() []*vector.Vector {
	return []*vector.Vector{s.Results, s.Errors, s.Counts}
}

// Append adds a group from its fold. A lack of memory is returned, not stored: it says nothing of the rows.
func (s OrderedState) Append(fold Fold, count int64) error {
	if err := fold.AppendResult(s.Results); err == nil {
		s.Errors.AppendNull()
	} else if failure := sqlerr.From(err); failure.Code == sqlerr.OutOfMemory {
		return err
	} else {
		s.Results.AppendNull()
		s.Errors.AppendString(string(failure.Code) + " " + failure.Message)
	}
	s.Counts.AppendInt(count)
	return nil
}

// EmptyState returns the state columns of one group without rows.
func EmptyState(f Function) []*vector.Vector {
	accumulator := f.NewAccumulator()
	if accumulator == nil {
		return NewOrderedState(f, 1).Columns()
	}
	accumulator.Grow(1)
	return accumulator.State([]int32{0})
}

// copiesOf returns how often a Fold takes a row.
func copiesOf(copies []int64, row int32) int64 {
	if copies == nil {
		return 1
	}
	return copies[row]
}

func errTooLarge(name string, limit int) error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory: one result of %s needs more than %d kB", name, limit>>10).
		WithHint("Aggregate fewer rows in a group, or raise --memory.")
}
