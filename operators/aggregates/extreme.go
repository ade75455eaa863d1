package aggregates

import (
	"bytes"
	"math"
	"slices"
	"unsafe"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// extreme is min and max. So that the order of the rows cannot show, values that SQL calls equal
// are ranked too: -0 is below 0, and other values go by their bytes (1.0 is below 1.00).
type extreme struct {
	name     string
	result   types.Type
	greatest bool
}

// ExtremeOf returns min or max for any type, in the order of ORDER BY. Its result has exactly that type.
func ExtremeOf(t types.Type, greatest bool) Function {
	if greatest {
		return extreme{"max", t, true}
	}
	return extreme{"min", t, false}
}

// AnyValue returns an aggregate that picks one value that is not NULL, for any type. It picks the
// least, so that the order of the rows cannot show. Its result has exactly that type.
func AnyValue(t types.Type) Function { return extreme{"any_value", t, false} }

func bindExtreme(arg types.Type, greatest bool) Function {
	switch arg.Kind {
	case types.KindUnknown, types.KindBool, types.KindJSONB, types.KindBytea, types.KindUUID:
		return nil
	case types.KindVarchar:
		return ExtremeOf(types.Text, greatest)
	default:
		return ExtremeOf(plainType(arg), greatest)
	}
}

func (e extreme) Name() string           { return e.name }
func (e extreme) Greatest() bool         { return e.greatest }
func (e extreme) ResultType() types.Type { return e.result }

func (e extreme) StateColumns(alias string) []types.Column {
	return []types.Column{{Name: alias, Type: e.result}}
}

func (extreme) Result(state []*vector.Vector) (*vector.Vector, []vector.RowError) {
	return state[0], nil
}

func (e extreme) NewAccumulator() Accumulator {
	switch {
	case e.result.Form() != types.FormBytes:
		return &wordExtreme{extreme: e}
	case e.result.Kind == types.KindInterval:
		return &bytesExtreme{extreme: e, compare: compareIntervals}
	case e.result.Kind == types.KindNumeric:
		return &bytesExtreme{extreme: e, compare: decimal.Compare}
	case e.result.Kind == types.KindJSONB || e.result.IsArray():
		return &bytesExtreme{extreme: e, compare: compareByKey(e.result)}
	default:
		return &bytesExtreme{extreme: e, compare: bytes.Compare}
	}
}

// compareByKey returns a comparison of values in the Bytes form, for one goroutine.
func compareByKey(t types.Type) func(a, b []byte) int {
	one := vector.OfStrings(t, "")
	key := func(dst, value []byte) []byte {
		one.Data, one.Offsets[1] = value, uint32(len(value))
		return rowcodec.AppendKey(dst[:0], one, 0)
	}
	var aKey, bKey []byte
	return func(a, b []byte) int {
		aKey, bKey = key(aKey, a), key(bKey, b)
		return bytes.Compare(aKey, bKey)
	}
}

func compareIntervals(a, b []byte) int { return datetime.IntervalOf(a).Compare(datetime.IntervalOf(b)) }

// refuseRetractions guards against an operator that would otherwise get a wrong answer.
func (e extreme) refuseRetractions(rows []int32, weights []int8) {
	if weights != nil && slices.ContainsFunc(rows, func(row int32) bool { return weights[row] < 0 }) {
		panic(sqlerr.New(sqlerr.InternalError, "the accumulator of %s cannot retract a row", e.Name()))
	}
}

// wordExtreme serves the Int and Float forms. It keeps the greatest rank, where a rank is an int64
// in the order of the values for max, and its complement for min.
type wordExtreme struct {
	extreme
	groups []rankSlot
}

type rankSlot struct {
	rank int64
	set  bool
}

func (s *rankSlot) offer(rank int64) {
	if rank > s.rank || !s.set {
		*s = rankSlot{rank, true}
	}
}

// orderBits maps a float's bits to an integer in the same order. It is its own inverse.
func orderBits(bits int64) int64 { return bits ^ (bits>>63)&math.MaxInt64 }

func (w *wordExtreme) complement() int64 {
	if w.greatest {
		return 0
	}
	return -1
}

func (w *wordExtreme) Grow(n int)      { w.groups = grow(w.groups, n) }
func (w *wordExtreme) MemorySize() int { return cap(w.groups) * int(unsafe.Sizeof(rankSlot{})) }

func (w *wordExtreme) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	w.refuseRetractions(rows, weights)
	slots, complement := w.groups, w.complement()
	if w.result.Form() == types.FormInt {
		for i, row := range rows {
			if !arg.IsNull(int(row)) {
				slots[groups[i]].offer(arg.Ints[row] ^ complement)
			}
		}
		return
	}
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		x := arg.Floats[row]
		if math.IsNaN(x) {
			x = math.NaN() // one NaN, whose clear sign bit puts it above Infinity
		}
		slots[groups[i]].offer(orderBits(int64(math.Float64bits(x))) ^ complement)
	}
}

func (w *wordExtreme) Merge(groups []int32, state []*vector.Vector) {
	w.Add(groups, vector.Sequence(0, len(groups)), state[0], nil)
}

func (w *wordExtreme) State(groups []int32) []*vector.Vector {
	out, complement, isFloat := vector.New(w.result, len(groups)), w.complement(), w.result.IsFloat()
	for _, group := range groups {
		switch slot := w.groups[group]; {
		case !slot.set:
			out.AppendNull()
		case isFloat:
			out.AppendFloat(math.Float64frombits(uint64(orderBits(slot.rank ^ complement))))
		default:
			out.AppendInt(slot.rank ^ complement)
		}
	}
	return []*vector.Vector{out}
}

// bytesExtreme serves the Bytes form. The values share one buffer. A value that outgrows its place
// moves to one at least twice as large, so the places left behind never outweigh those in use.
type bytesExtreme struct {
	extreme
	compare func(a, b []byte) int
	groups  []bytesSlot
	data    []byte
}

type bytesSlot struct {
	offset, length, capacity int
	set                      bool
}

func (b *bytesExtreme) Grow(n int) { b.groups = grow(b.groups, n) }

func (b *bytesExtreme) MemorySize() int {
	return cap(b.groups)*int(unsafe.Sizeof(bytesSlot{})) + cap(b.data)
}

func (b *bytesExtreme) value(slot *bytesSlot) []byte { return b.data[slot.offset:][:slot.length] }

func (b *bytesExtreme) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	b.refuseRetractions(rows, weights)
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		slot, value := &b.groups[groups[i]], arg.Bytes(int(row))
		if slot.set && !b.beats(value, b.value(slot)) {
			continue
		}
		if len(value) > slot.capacity {
			slot.offset, slot.capacity = len(b.data), max(len(value), 2*slot.capacity)
			b.data = grow(b.data, slot.offset+slot.capacity)
		}
		slot.length, slot.set = len(value), true
		copy(b.value(slot), value)
	}
}

func (b *bytesExtreme) beats(value, best []byte) bool {
	order := b.compare(value, best)
	if order == 0 {
		order = bytes.Compare(value, best)
	}
	return order != 0 && (order > 0) == b.greatest
}

func (b *bytesExtreme) Merge(groups []int32, state []*vector.Vector) {
	b.Add(groups, vector.Sequence(0, len(groups)), state[0], nil)
}

func (b *bytesExtreme) State(groups []int32) []*vector.Vector {
	out := vector.New(b.result, len(groups))
	for _, group := range groups {
		if slot := &b.groups[group]; slot.set {
			out.AppendBytes(b.value(slot))
		} else {
			out.AppendNull()
		}
	}
	return []*vector.Vector{out}
}
