package decimal

import (
	"math"
	"math/big"
	"strconv"

	"github.com/streamdb/streamdb/sql/types"
)

// int64Digits is the most digits of an int64.
const int64Digits = 19

var powersOfTen = [int64Digits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// Pow10 returns 10^n, for n from 0 to types.MaxScaledPrecision.
func Pow10(n int) int64 { return int64(powersOfTen[n]) }

// AppendScaled appends value / 10^scale, or NaN for types.ScaledNaN. The scale is not negative.
func AppendScaled(dst []byte, value int64, scale int) []byte {
	if value == types.ScaledNaN {
		return appendSpecial(dst, nan)
	}
	magnitude := uint64(value)
	if value < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	start := len(dst)
	return insertPoint(strconv.AppendUint(dst, magnitude, 10), start, scale)
}

// AppendScaled128 appends a two's complement integer of 128 bits, divided by 10^scale.
func AppendScaled128(dst []byte, high int64, low uint64, scale int) []byte {
	magnitude := uint128{uint64(high), low}
	if high < 0 {
		magnitude = uint128{}.minus(magnitude)
	}
	return magnitude.appendValue(dst, high < 0, scale)
}

// AppendScaledBig appends value / 10^scale, even if that is beyond the limits of a numeric.
func AppendScaledBig(dst []byte, value *big.Int, scale int) []byte {
	start := len(dst)
	if value.Sign() < 0 {
		start++
	}
	return insertPoint(value.Append(dst, 10), start, scale)
}

// insertPoint divides the integer at dst[start:] by 10^scale.
func insertPoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	digits := len(dst) - start
	added := 1 + max(0, scale+1-digits)
	for range added {
		dst = append(dst, '0')
	}
	moved := min(scale, digits)
	end := start + digits
	copy(dst[len(dst)-moved:], dst[end-moved:end])
	for i := end - moved; i < len(dst)-moved; i++ {
		dst[i] = '0'
	}
	dst[len(dst)-scale-1] = '.'
	return dst
}

// Int64 rounds half away from zero. It reports false if the result is not an int64.
func Int64(value []byte) (int64, bool) {
	n := view(value)
	if !n.class.finite() {
		return 0, false
	}
	return n.scaled(0)
}

// scaled rounds a finite number times 10^scale. It reports false if the result is not an int64.
func (n *number) scaled(scale int) (int64, bool) {
	kept := n.point + scale
	if kept > int64Digits {
		return 0, false
	}
	var magnitude uint64
	for i := range kept {
		magnitude = 10*magnitude + uint64(n.digit(i))
	}
	if n.roundsUp(kept, halfAway) {
		magnitude++
	}
	if n.class == negative {
		return int64(-magnitude), magnitude <= -math.MinInt64
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}
