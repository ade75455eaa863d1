package aggregates

import (
	"math"
	"math/big"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// variance is the variance and the standard deviation, from exact sums. Its state is a stored format:
//
//	v_count     the number of values that are not NULL
//	_v_sum      the sum of the finite ones, then the classes as in the exact column of sum
//	_v_squares  the sum of their squares
//
// A sum is a decimal or, for floats, an odd hexadecimal integer and a power of two: "-1bp-3".
type variance struct {
	name string
	// sample divides by n-1 rather than n, and root takes the square root.
	sample, root bool
	arg          types.Type
}

const (
	momentCount = iota
	momentSum
	momentSquares
)

func (v variance) of(arg types.Type) Function {
	if !arg.IsInteger() && !arg.IsFloat() && arg.Kind != types.KindNumeric {
		return nil
	}
	v.arg = arg
	return v
}

func (v variance) Name() string { return v.name }
func (v variance) NewAccumulator() Accumulator {
	return &moments{arithmetic: arithmetic{binary: v.arg.IsFloat()}, arg: v.arg}
}

func (v variance) ResultType() types.Type {
	if v.arg.IsFloat() {
		return types.Float8
	}
	return types.Numeric
}

func (variance) StateColumns(alias string) []types.Column {
	return []types.Column{
		{Name: alias + "_count", Type: types.Int8}, {Name: "_" + alias + "_sum", Type: types.Text}, {Name: "_" + alias + "_squares", Type: types.Text},
	}
}

func (v variance) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) {
	counts := state[momentCount].Ints
	out, a := vector.New(v.ResultType(), len(counts)), arithmetic{binary: v.arg.IsFloat()}
	var failures []vector.RowError
	var spread, sum exact
	var n, divisor big.Int
	for row, count := range counts {
		freedom := count
		if v.sample {
			freedom--
		}
		sumText, isFinite := finiteSum(state[momentSum].Bytes(row))
		switch {
		case freedom <= 0:
			out.AppendNull()
			continue
		case !isFinite && a.binary:
			out.AppendFloat(math.NaN())
			continue
		case !isFinite:
			out.AppendString("NaN")
			continue
		}
		// The variance is (n * squares - sum^2) / (n * freedom).
		a.parse(&spread, state[momentSquares].Bytes(row))
		a.parse(&sum, sumText)
		spread.digits.Mul(&spread.digits, n.SetInt64(count))
		a.add(&spread, a.square(&sum), -1)
		divisor.Mul(&n, divisor.SetInt64(freedom))
		divide := v.appendNumeric
		if a.binary {
			divide = v.appendFloat
		}
		if err := divide(out, &spread, &divisor); err != nil {
			out.AppendNull()
			failures = append(failures, vector.RowError{Row: row, Err: err})
		}
	}
	return out, failures
}

// appendFloat rounds the exact variance once.
func (v variance) appendFloat(out *vector.Vector, spread *exact, divisor *big.Int) error {
	const mantissaBits = 53
	dividend := new(big.Float).SetInt(&spread.digits)
	dividend.SetMantExp(dividend, -spread.scale)
	result, _ := new(big.Float).SetPrec(mantissaBits).Quo(dividend, new(big.Float).SetInt(divisor)).Float64()
	if !isFinite(result) {
		return summation{total: types.Float8}.outOfRange()
	}
	if v.root {
		result = math.Sqrt(result)
	}
	out.AppendFloat(result)
	return nil
}

// appendNumeric divides as PostgreSQL does, and takes the root at the scale of the quotient.
func (v variance) appendNumeric(out *vector.Vector, spread *exact, divisor *big.Int) error {
	if spread.digits.Sign() <= 0 {
		out.AppendString("0")
		return nil
	}
	dividend := decimal.AppendScaledBig(nil, &spread.digits, spread.scale)
	if integerDigits(dividend) > decimal.MaxWholeDigits {
		return summation{total: types.Numeric}.outOfRange()
	}
	result, err := decimal.Div(nil, dividend, divisor.Append(nil, 10))
	if err != nil {
		return err
	}
	if v.root {
		// The root is found to one more digit, and rounded.
		d, ten := parseLargeDecimal(result), big.NewInt(10)
		root := new(big.Int).Sqrt(d.digitsAt(2*d.scale + 2))
		result = decimal.AppendScaledBig(result[:0], root.Quo(root.Add(root, big.NewInt(5)), ten), d.scale)
	}
	out.AppendBytes(result)
	return nil
}
