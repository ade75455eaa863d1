package aggregates

import (
	"math"
	"math/big"
	"unsafe"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// exactBits spans every float64 and the carries of 2^63 additions, so that no sum is rounded.
const exactBits = 1074 + 1024 + 64

// floatSum adds up floats without rounding. A group's sum is exactly high + low + its entry in
// rest, which only values of very different sizes need. State rounds it once, to nearest even.
type floatSum struct {
	summation
	groups  []floatGroup
	classes census
	rest    map[int32]*big.Float
}

type floatGroup struct {
	high, low float64
	count     int64
}

// twoSum returns the rounded a + b and the exact error of that rounding (Knuth's algorithm).
// The error is NaN if an operand is not finite or a step overflows.
func twoSum(a, b float64) (sum, err float64) {
	sum = a + b
	partOfB := sum - a
	return sum, (a - (sum - partOfB)) + (b - partOfB)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func newExact() *big.Float { return new(big.Float).SetPrec(exactBits) }

func (s *floatSum) Grow(n int) { s.groups = grow(s.groups, n) }

func (s *floatSum) MemorySize() int {
	const restEntry = 64 + exactBits/8
	return cap(s.groups)*int(unsafe.Sizeof(floatGroup{})) + s.classes.memorySize() + len(s.rest)*restEntry
}

func (s *floatSum) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		group, x, weight := groups[i], arg.Floats[row], weightOf(weights, row)
		s.groups[group].count += weight
		switch {
		case x == 0:
			if math.Signbit(x) {
				s.classes.add(group, minusZero, weight)
			}
		case isFinite(x):
			s.addFinite(group, x*float64(weight))
		case x > 0:
			s.classes.add(group, plusInfinity, weight)
		case x < 0:
			s.classes.add(group, minusInfinity, weight)
		default:
			s.classes.add(group, notANumber, weight)
		}
	}
}

func (s *floatSum) addFinite(group int32, x float64) {
	g := &s.groups[group]
	high, carry := twoSum(g.high, x)
	low, lost := twoSum(g.low, carry)
	switch {
	case lost == 0:
		g.high, g.low = high, low
	case isFinite(lost):
		g.high, g.low = high, low
		s.addRest(group, big.NewFloat(lost))
	default:
		s.addRest(group, big.NewFloat(x))
	}
}

func (s *floatSum) addRest(group int32, x *big.Float) {
	if s.rest == nil {
		s.rest = map[int32]*big.Float{}
	}
	rest := s.rest[group]
	if rest == nil {
		rest = newExact()
		s.rest[group] = rest
	}
	if rest.Add(rest, x).Sign() == 0 {
		delete(s.rest, group)
	}
}

func (s *floatSum) Merge(groups []int32, state []*vector.Vector) {
	totals, counts, exact, lows := state[totalColumn], state[countColumn].Ints, state[exactColumn], state[lowColumn]
	for i, group := range groups {
		s.groups[group].count += counts[i]
		if !exact.IsNull(i) {
			text := s.classes.merge(group, exact.Bytes(i))
			sum, ok := newExact().SetString(string(text))
			if !ok {
				panic(corrupt(text))
			}
			s.addRest(group, sum)
			continue
		}
		if !totals.IsNull(i) {
			s.addFinite(group, totals.Floats[i])
		}
		if !lows.IsNull(i) {
			s.addFinite(group, lows.Floats[i])
		}
	}
}

func (s *floatSum) State(groups []int32) []*vector.Vector {
	state := s.newState(len(groups))
	totals, exact, lows := state[totalColumn], state[exactColumn], state[lowColumn]
	var classes classCounts
	for _, group := range groups {
		count := s.groups[group].count
		state[countColumn].AppendInt(count)
		classes = s.classes.read(classes, group)
		total, low, isExact := s.split(group)

		switch special, isSpecial := classes.nonFinite(); {
		case isSpecial:
			totals.AppendFloat(nonFiniteFloat(special))
		case !isFinite(total) || count == 0 && total == 0:
			totals.AppendNull()
		case total == 0 && len(classes) == 1 && classes[0].count == count:
			totals.AppendFloat(math.Copysign(0, -1))
		default:
			totals.AppendFloat(total)
		}
		if isExact && len(classes) == 0 {
			exact.AppendNull()
		} else {
			exact.Data, low = classes.append(s.exactSum(group).Append(exact.Data, 'p', 0)), 0
			exact.EndBytes()
		}
		if low == 0 {
			lows.AppendNull()
		} else {
			lows.AppendFloat(low)
		}
	}
	return state
}

// split returns the sum of a group's finite values, rounded to the total's type (an infinity if it
// is out of range), and the rounded remainder. isExact says that the two add up to that sum.
func (s *floatSum) split(group int32) (total, low float64, isExact bool) {
	if s.rest[group] == nil {
		total, low = twoSum(s.groups[group].high, s.groups[group].low)
		if s.total == types.Float8 && isFinite(low) {
			return total, low, true
		}
		// With a low part, narrowing would round for a second time.
		if low == 0 && math.Abs(total) <= math.MaxFloat32 {
			narrow := float64(float32(total))
			return narrow, total - narrow, true
		}
	}
	sum := s.exactSum(group)
	if s.total == types.Float8 {
		total, _ = sum.Float64()
	} else {
		narrow, _ := sum.Float32()
		total = float64(narrow)
	}
	if !isFinite(total) {
		return total, 0, false
	}
	low, accuracy := sum.Sub(sum, big.NewFloat(total)).Float64()
	return total, low, accuracy == big.Exact
}

func (s *floatSum) exactSum(group int32) *big.Float {
	g := s.groups[group]
	sum := newExact().Add(big.NewFloat(g.high), big.NewFloat(g.low))
	if rest := s.rest[group]; rest != nil {
		sum.Add(sum, rest)
	}
	return sum
}

func nonFiniteFloat(c class) float64 {
	switch c {
	case plusInfinity:
		return math.Inf(1)
	case minusInfinity:
		return math.Inf(-1)
	default:
		return math.NaN()
	}
}
