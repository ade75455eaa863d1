package functions

import "math"

// Go's Exp, Log10 and Pow are often wrong in the last digits: its Log10(1000) is below 3. PostgreSQL
// shows the C library's results, which are nearly always the nearest float. To give those too, the
// functions here work in about twice the precision and round once.

// doubled is the sum of two floats, where lo is below the precision of hi.
type doubled struct{ hi, lo float64 }

// The low parts subtract, in exact constant arithmetic, the float nearest to each constant.
var (
	logOf2   = doubled{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	log10OfE = doubled{math.Log10E, math.Log10E - 0x1.bcb7b1526e50ep-2}
	oneSixth = doubled{1.0 / 6, 1.0/6 - 0x1.5555555555555p-3}
)

func exactSum(a, b float64) doubled {
	sum := a + b
	fromB := sum - a
	return doubled{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a doubled) plus(b doubled) doubled {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a doubled) times(b doubled) doubled {
	// The conversion keeps the compiler from fusing the product into a later sum.
	product := float64(a.hi * b.hi)
	return exactSum(product, math.FMA(a.hi, b.lo, math.FMA(a.lo, b.hi, math.FMA(a.hi, b.hi, -product))))
}

// expm1 returns e^a - 1, for an a between -1 and 1.
func (a doubled) expm1() doubled {
	const halvings = 5
	r := doubled{a.hi / (1 << halvings), a.lo / (1 << halvings)}
	// Taylor's series, whose later terms are too small to need the low part.
	tail := 0.0
	for n := 11.0; n >= 4; n-- {
		tail = float64((tail + 1) * r.hi / n)
	}
	sum := oneSixth.plus(doubled{hi: tail / 6}).times(r).plus(doubled{hi: 0.5}).times(r).times(r).plus(r)
	for range halvings {
		sum = sum.plus(doubled{hi: 2}).times(sum)
	}
	return sum
}

// roundedExp returns the float nearest to e^a.
func (a doubled) roundedExp() float64 {
	const beyondFloats = 750
	if math.Abs(a.hi) > beyondFloats {
		return math.Exp(a.hi)
	}
	twos := math.Round(a.hi / math.Ln2)
	rest := a.plus(logOf2.times(doubled{hi: -twos}))
	return math.Ldexp(rest.expm1().plus(doubled{hi: 1}).hi, int(twos))
}

// preciseLog returns the natural logarithm of a finite, positive x.
func preciseLog(x float64) doubled {
	fraction, twos := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, twos = 2*fraction, twos-1
	}
	// One step of Newton's method adds fraction / e^guess - 1.
	guess := math.Log(fraction)
	step := doubled{hi: -guess}.expm1().times(doubled{hi: fraction}).plus(doubled{hi: fraction - 1})
	return logOf2.times(doubled{hi: float64(twos)}).plus(step.plus(doubled{hi: guess}))
}
