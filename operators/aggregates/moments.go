package aggregates

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// moments is the accumulator of variance. It adds up values and their squares without rounding.
type moments struct {
	arithmetic
	arg     types.Type
	groups  []momentGroup
	classes census
	// words counts what the groups' sums hold.
	words int
	value exact
}

type momentGroup struct {
	count        int64
	sum, squares exact
}

func (g *momentGroup) words() int { return cap(g.sum.digits.Bits()) + cap(g.squares.digits.Bits()) }

func (m *moments) Grow(n int) { m.groups = grow(m.groups, n) }

func (m *moments) MemorySize() int {
	return cap(m.groups)*int(unsafe.Sizeof(momentGroup{})) + m.classes.memorySize() + 8*m.words
}

func (m *moments) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		g, weight := &m.groups[groups[i]], weightOf(weights, row)
		g.count += weight
		if !m.read(arg, int(row)) {
			// An infinity makes the variance NaN too.
			m.classes.add(groups[i], notANumber, weight)
			continue
		}
		if arg.Offsets != nil {
			m.classes.add(groups[i], class(m.value.scale), weight)
		}
		m.words -= g.words()
		m.add(&g.sum, &m.value, weight)
		m.add(&g.squares, m.square(&m.value), weight)
		m.words += g.words()
	}
}

// read puts a row into m.value, if it is finite.
func (m *moments) read(arg *vector.Vector, row int) bool {
	switch {
	case m.binary:
		if math.IsNaN(arg.Floats[row]) || math.IsInf(arg.Floats[row], 0) {
			return false
		}
		m.value.setFloat(arg.Floats[row])
	case arg.Offsets != nil:
		if !decimal.IsFinite(arg.Bytes(row)) {
			return false
		}
		m.parse(&m.value, arg.Bytes(row))
	case m.arg.Scaled() && arg.Ints[row] == types.ScaledNaN:
		return false
	default:
		m.value.digits.SetInt64(arg.Ints[row])
		m.value.scale = int(m.arg.Scale)
	}
	return true
}

func (m *moments) Merge(groups []int32, state []*vector.Vector) {
	for i, group := range groups {
		g := &m.groups[group]
		g.count += state[momentCount].Ints[i]
		m.words -= g.words()
		m.parse(&m.value, m.classes.merge(group, state[momentSum].Bytes(i)))
		m.add(&g.sum, &m.value, 1)
		m.parse(&m.value, state[momentSquares].Bytes(i))
		m.add(&g.squares, &m.value, 1)
		m.words += g.words()
	}
}

func (m *moments) State(groups []int32) []*vector.Vector {
	state := vector.NewBatch(types.Of(variance{}.StateColumns("")), len(groups)).Columns
	sums, squares := state[momentSum], state[momentSquares]
	var classes classCounts
	for _, group := range groups {
		g := &m.groups[group]
		classes = m.classes.read(classes, group)
		scale := classes.scale()
		if m.arg.Scaled() {
			scale = int(m.arg.Scale)
		}
		state[momentCount].AppendInt(g.count)
		sums.Data = classes.append(m.print(sums.Data, &g.sum, scale))
		sums.EndBytes()
		squares.Data = m.print(squares.Data, &g.squares, 2*scale)
		squares.EndBytes()
	}
	return state
}

// finiteSum returns the sum in a value of the sum column, and whether it covers every value.
func finiteSum(text []byte) (sum []byte, ok bool) {
	sum, classes, _ := bytes.Cut(text, []byte(" "))
	return sum, !bytes.Contains(classes, []byte(specialNames[notANumber-minusZero]))
}
