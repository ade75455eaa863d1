package aggregates

import (
	"strconv"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The state of sum and avg is a stored format. Its columns are, in order:
//
//	sum AS t  avg AS a  type    present for               holds
//	t         a_sum     varies  all                       the sum; NULL if it has no values or is out of range
//	_t_count  a_count   bigint  all                       the number of values that are not NULL
//	_t_exact  _a_exact  text    all but integers that     NULL where the other columns say it all
//	                            sum to numeric
//	_t_low    _a_low    double  floats                    the exact sum less the rounded one; NULL if 0
//
// The exact column, where it is not NULL, stands in for the total and the low part:
//
//	exact = sum { " " class ":" count }       "12.75 scale1:3 scale2:1 NaN:1"
//
// Its sum is that of the finite values: a decimal, a hexadecimal float ("0x.cp+1"), or an interval's
// "months,days,microseconds". The classes are those of type class, in order, with counts other than 0.
const (
	totalColumn = iota
	countColumn
	exactColumn
	lowColumn
)

// summation is the part that sum and avg share.
type summation struct {
	arg, total types.Type
}

// stateTypes returns the types of the state columns.
func (s summation) stateTypes() []types.Type {
	switch {
	case s.arg.IsInteger() && s.total == types.Numeric:
		return []types.Type{s.total, types.Int8}
	case s.arg.IsFloat():
		return []types.Type{s.total, types.Int8, types.Text, types.Float8}
	default:
		return []types.Type{s.total, types.Int8, types.Text}
	}
}

func (s summation) columns(alias, totalName, countName string) []types.Column {
	names := []string{totalName, countName, "_" + alias + "_exact", "_" + alias + "_low"}
	var columns []types.Column
	for i, t := range s.stateTypes() {
		columns = append(columns, types.Column{Name: names[i], Type: t})
	}
	return columns
}

func (s summation) newState(capacity int) []*vector.Vector {
	return vector.NewBatch(s.stateTypes(), capacity).Columns
}

func (s summation) NewAccumulator() Accumulator {
	switch {
	case s.arg.Form() == types.FormInt:
		return &integerSum{summation: s}
	case s.arg.IsFloat():
		return &floatSum{summation: s}
	case s.arg.Kind == types.KindNumeric:
		return &decimalSum{summation: s}
	default:
		return &intervalSum{summation: s}
	}
}

// outOfRange is the error of a group that has values and no total.
func (s summation) outOfRange() error {
	switch s.total {
	case types.Int8:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "bigint out of range")
	case types.Numeric:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	case types.Interval:
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
	default:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	}
}

type sum struct{ summation }

func bindSum(arg types.Type) Function {
	switch arg.Kind {
	case types.KindInt2, types.KindInt4:
		return sum{summation{arg, types.Int8}}
	case types.KindInt8:
		return sum{summation{arg, types.Numeric}}
	case types.KindNumeric, types.KindFloat4, types.KindFloat8, types.KindInterval:
		return sum{summation{arg, arg.Base()}}
	default:
		return nil
	}
}

func (sum) Name() string             { return "sum" }
func (s sum) ResultType() types.Type { return s.total }

func (s sum) StateColumns(alias string) []types.Column {
	return s.columns(alias, alias, "_"+alias+"_count")
}

func (s sum) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) {
	totals := state[totalColumn]
	var failures []vector.RowError
	for row, n := range state[countColumn].Ints {
		if n != 0 && totals.IsNull(row) {
			failures = append(failures, vector.RowError{Row: row, Err: s.outOfRange()})
		}
	}
	return totals, failures
}

type average struct{ summation }

func bindAverage(arg types.Type) Function {
	switch {
	case arg.IsInteger() || arg.Kind == types.KindNumeric:
		return average{summation{arg, types.Numeric}}
	case arg.IsFloat():
		return average{summation{arg, types.Float8}}
	case arg.Kind == types.KindInterval:
		return average{summation{arg, types.Interval}}
	default:
		return nil
	}
}

func (average) Name() string             { return "avg" }
func (a average) ResultType() types.Type { return a.total }

func (a average) StateColumns(alias string) []types.Column {
	return a.columns(alias, alias+"_sum", alias+"_count")
}

func (a average) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) {
	totals, counts := state[totalColumn], state[countColumn].Ints
	out := vector.New(a.total, len(counts))
	var failures []vector.RowError
	divisor := make([]byte, 0, 20)
	for row, n := range counts {
		var err error
		switch {
		case n == 0:
			out.AppendNull()
		case totals.IsNull(row):
			err = a.outOfRange()
		case a.total == types.Float8:
			// PostgreSQL's avg starts from +0, so unlike its sum it turns -0 into 0.
			out.AppendFloat((0 + totals.Floats[row]) / float64(n))
		case a.total == types.Numeric:
			var data []byte
			if data, err = decimal.Div(out.Data, totals.Bytes(row), strconv.AppendInt(divisor, n, 10)); err == nil {
				out.Data = data
				out.EndBytes()
			}
		default:
			var mean datetime.Interval
			if mean, err = datetime.IntervalOf(totals.Bytes(row)).Div(float64(n)); err == nil {
				out.Data = mean.Append(out.Data)
				out.EndBytes()
			}
		}
		if err != nil {
			out.AppendNull()
			failures = append(failures, vector.RowError{Row: row, Err: err})
		}
	}
	return out, failures
}

// corrupt is the panic value for a state that State cannot have written.
func corrupt(text []byte) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, "the stored state of an aggregate is damaged at %.60q", text)
}
