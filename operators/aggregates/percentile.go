package aggregates

import (
	"math"
	"slices"
	"time"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// percentile is percentile_cont and percentile_disc, of one fraction or of an array of them.
type percentile struct {
	ordered
	value      types.Type
	continuous bool
	// direct is the one row of the direct argument, and fractions its value or elements.
	direct, fractions *vector.Vector
}

func newPercentile(name string, direct *vector.Vector, value types.Type) (Function, error) {
	p := &percentile{ordered{name, value, false}, value, name == percentileCont, direct, direct}
	if direct.Type.IsArray() {
		p.result, p.fractions = types.ArrayOf(value), vector.New(types.Float8, 0)
		if !direct.IsNull(0) {
			array.Decode(p.fractions, direct.Bytes(0))
		}
	}
	for i, fraction := range p.fractions.Floats {
		if !p.fractions.IsNull(i) && (fraction < 0 || fraction > 1 || math.IsNaN(fraction)) {
			return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %s is not between 0 and 1", printed(p.fractions, i))
		}
	}
	return p, nil
}

func printed(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(format.TextPrinter(v.Type, time.UTC)(nil, v, row))
}

func (p *percentile) DirectArguments() string { return printed(p.direct, 0) }

func (p *percentile) NewFold(int) Fold {
	return &percentileFold{percentile: p, picked: vector.New(p.value, 0), values: vector.New(p.value, 0)}
}

// percentileFold keeps only the rows at the places that its fractions need.
type percentileFold struct {
	*percentile
	count, seen int64
	// wanted has those places in order, from 0, and picked the values of the ones that have passed.
	wanted         []int64
	picked, values *vector.Vector
}

// places returns the rows that a fraction lies between, and how far from the first.
func (f *percentileFold) places(fraction float64) (low, high int64, proportion float64) {
	if !f.continuous {
		low = max(int64(math.Ceil(fraction*float64(f.count)))-1, 0)
		return low, low, 0
	}
	// The conversion keeps the product from being fused into the subtraction.
	place := float64(fraction * float64(f.count-1))
	return int64(place), int64(math.Ceil(place)), place - math.Floor(place)
}

func (f *percentileFold) Reset(count int64) {
	f.count, f.seen, f.wanted = count, 0, f.wanted[:0]
	f.picked.Truncate(0)
	for i, fraction := range f.fractions.Floats {
		if !f.fractions.IsNull(i) {
			low, high, _ := f.places(fraction)
			f.wanted = append(f.wanted, low, high)
		}
	}
	slices.Sort(f.wanted)
	f.wanted = slices.Compact(f.wanted)
}

func (f *percentileFold) Add(args []*vector.Vector, rows []int32, copies []int64) {
	ahead := f.wanted[f.picked.Len():]
	for _, row := range rows {
		if args[0].IsNull(int(row)) {
			continue
		}
		for f.seen += copiesOf(copies, row); len(ahead) > 0 && ahead[0] < f.seen; ahead = ahead[1:] {
			f.picked.AppendFrom(args[0], int(row))
		}
	}
}

func (f *percentileFold) AppendResult(out *vector.Vector) error {
	switch {
	case f.seen != f.count:
		panic(sqlerr.New(sqlerr.InternalError, "%s was told of %d rows and given %d", f.name, f.count, f.seen))
	case f.count == 0 || f.direct.IsNull(0):
		out.AppendNull()
		return nil
	case !f.direct.Type.IsArray():
		return f.appendValue(out, 0)
	}
	f.values.Truncate(0)
	for i := range f.fractions.Len() {
		if err := f.appendValue(f.values, i); err != nil {
			return err
		}
	}
	out.Data = array.AppendAll(out.Data, f.values)
	out.EndBytes()
	return nil
}

// appendValue appends the percentile of fraction i.
func (f *percentileFold) appendValue(out *vector.Vector, i int) error {
	if f.fractions.IsNull(i) {
		out.AppendNull()
		return nil
	}
	low, high, proportion := f.places(f.fractions.Floats[i])
	switch row, _ := slices.BinarySearch(f.wanted, low); {
	case low == high:
		out.AppendFrom(f.picked, row)
	case f.value == types.Float8:
		from, to := f.picked.Floats[row], f.picked.Floats[row+1]
		out.AppendFloat(from + float64(proportion*(to-from)))
	default:
		between, err := interpolate(datetime.IntervalOf(f.picked.Bytes(row)), datetime.IntervalOf(f.picked.Bytes(row+1)), proportion)
		if err != nil {
			return err
		}
		out.Data = between.Append(out.Data)
		out.EndBytes()
	}
	return nil
}

func interpolate(from, to datetime.Interval, proportion float64) (datetime.Interval, error) {
	step, err := to.Sub(from)
	if err == nil {
		step, err = step.Mul(proportion)
	}
	if err != nil {
		return step, err
	}
	return step.Add(from)
}
