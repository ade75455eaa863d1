package aggregates

import (
	"bytes"
	"math/big"
	"unsafe"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/vector"
)

// decimalSum adds up numerics that are held as text. A group's sum is its decimalGroup plus its
// entry in large, which takes the values that 128 bits could not.
type decimalSum struct {
	summation
	groups     []decimalGroup
	classes    census
	large      map[int32]*largeDecimal
	largeBytes int
}

// decimalGroup holds sum / 10^scale, at a scale that never falls.
type decimalGroup struct {
	sum   int128
	scale int
	count int64
}

func (s *decimalSum) Grow(n int) { s.groups = grow(s.groups, n) }

func (s *decimalSum) MemorySize() int {
	return cap(s.groups)*int(unsafe.Sizeof(decimalGroup{})) + s.classes.memorySize() + s.largeBytes
}

func (s *decimalSum) Add(groups, rows []int32, arg *vector.Vector, weights []int8) {
	for i, row := range rows {
		if arg.IsNull(int(row)) {
			continue
		}
		group, text, weight := groups[i], arg.Bytes(int(row)), weightOf(weights, row)
		s.groups[group].count += weight
		if !decimal.IsFinite(text) {
			s.classes.add(group, parseClass(text), weight)
		} else {
			s.classes.add(group, s.addFinite(group, text, weight), weight)
		}
	}
}

// addFinite adds or subtracts a value, and returns its class.
func (s *decimalSum) addFinite(group int32, text []byte, sign int64) class {
	scale := decimal.Scale(text)
	if value, ok := parseDigits(text); !ok || !s.groups[group].add(value.withSign(sign), scale) {
		s.addLarge(group, text, sign)
	}
	return class(scale)
}

// add adds value / 10^scale, or reports false and changes nothing.
func (g *decimalGroup) add(value int128, scale int) bool {
	sum, ok := g.sum, true
	if scale > g.scale {
		sum, ok = sum.scaleUp(scale - g.scale)
	} else if scale < g.scale {
		value, ok = value.scaleUp(g.scale - scale)
	}
	if ok {
		if sum, ok = sum.checkedAdd(value); ok {
			g.sum, g.scale = sum, max(g.scale, scale)
		}
	}
	return ok
}

func (s *decimalSum) addLarge(group int32, text []byte, sign int64) {
	if s.large == nil {
		s.large = map[int32]*largeDecimal{}
	}
	sum := s.large[group]
	if sum == nil {
		sum = &largeDecimal{}
		s.large[group] = sum
	} else {
		s.largeBytes -= sum.memorySize()
	}
	value := parseLargeDecimal(text)
	if sign < 0 {
		value.digits.Neg(&value.digits)
	}
	sum.add(value)
	s.largeBytes += sum.memorySize()
}

func (s *decimalSum) Merge(groups []int32, state []*vector.Vector) {
	totals, counts, exact := state[totalColumn], state[countColumn].Ints, state[exactColumn]
	for i, group := range groups {
		s.groups[group].count += counts[i]
		if !exact.IsNull(i) {
			s.addFinite(group, s.classes.merge(group, exact.Bytes(i)), 1)
		} else if !totals.IsNull(i) {
			s.classes.add(group, s.addFinite(group, totals.Bytes(i), 1), counts[i])
		}
	}
}

func (s *decimalSum) State(groups []int32) []*vector.Vector {
	state := s.newState(len(groups))
	totals, exact := state[totalColumn], state[exactColumn]
	var classes classCounts
	var sum []byte
	for _, group := range groups {
		state[countColumn].AppendInt(s.groups[group].count)
		classes = s.classes.read(classes, group)
		sum = withScale(s.appendFinite(sum[:0], group), classes.scale())

		needsExact := true
		switch special, isSpecial := classes.nonFinite(); {
		case isSpecial:
			totals.Data = special.append(totals.Data)
			totals.EndBytes()
		case len(classes) == 0 && string(sum) == "0":
			totals.AppendNull()
			needsExact = false
		case integerDigits(sum) > decimal.MaxWholeDigits:
			totals.AppendNull()
		default:
			totals.AppendBytes(sum)
			needsExact = len(classes) != 1 || classes.scale() != decimal.Scale(sum)
		}
		if needsExact {
			exact.Data = classes.append(append(exact.Data, sum...))
			exact.EndBytes()
		} else {
			exact.AppendNull()
		}
	}
	return state
}

// appendFinite prints the sum of a group's finite values, at some scale that holds it.
func (s *decimalSum) appendFinite(dst []byte, group int32) []byte {
	g := s.groups[group]
	text := g.sum.appendDecimal(dst, g.scale)
	if large := s.large[group]; large != nil {
		sum := parseLargeDecimal(text[len(dst):])
		sum.add(large)
		return decimal.AppendScaledBig(dst, &sum.digits, sum.scale)
	}
	return text
}

// withScale drops the zeros at the end of a numeric that lie beyond scale. A group's sum is
// printed with at least the scale of each value in it, so none has to be added.
func withScale(text []byte, scale int) []byte {
	for extra := decimal.Scale(text) - scale; extra > 0 && text[len(text)-1] == '0'; extra-- {
		text = text[:len(text)-1]
	}
	return bytes.TrimSuffix(text, []byte("."))
}

func integerDigits(text []byte) int {
	whole, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return len(whole)
}

// largeDecimal is digits / 10^scale. Unlike a numeric it has no bounds, which a sum may pass and
// then come back within.
type largeDecimal struct {
	digits big.Int
	scale  int
}

func parseLargeDecimal(text []byte) *largeDecimal {
	d := &largeDecimal{scale: decimal.Scale(text)}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if _, ok := d.digits.SetString(string(whole)+string(fraction), 10); !ok {
		panic(corrupt(text))
	}
	return d
}

func (d *largeDecimal) add(other *largeDecimal) {
	scale := max(d.scale, other.scale)
	d.digits.Add(d.digitsAt(scale), other.digitsAt(scale))
	d.scale = scale
}

func (d *largeDecimal) digitsAt(scale int) *big.Int {
	if scale == d.scale {
		return &d.digits
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale-d.scale)), nil)
	return power.Mul(power, &d.digits)
}

func (d *largeDecimal) memorySize() int {
	const mapEntry = 24
	return mapEntry + int(unsafe.Sizeof(*d)) + 8*cap(d.digits.Bits())
}
