package decimal

import "math/big"

// bigCoefficient returns a finite number times 10^scale, for a scale no less than its own.
func (n *number) bigCoefficient(scale int) *big.Int {
	result := new(big.Int)
	if n.class == zero {
		return result
	}
	result.SetString(string(n.head)+string(n.tail), 10)
	if n.class == negative {
		result.Neg(result)
	}
	if scale > n.scale {
		result.Mul(result, bigPow10(scale-n.scale))
	}
	return result
}

func bigPow10(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// appendBig appends coefficient / 10^scale, rounded half away from zero to resultScale.
func appendBig(dst []byte, coefficient *big.Int, scale, resultScale int) ([]byte, error) {
	minus, digits := CutSign(coefficient.Append(nil, 10))
	n := numberOf(minus, digits, nil)
	if n.class != zero {
		n.point -= scale
	}
	return appendRounded(dst, &n, resultScale, halfAway)
}

// appendRatio appends numerator / denominator, rounded half away from zero.
func appendRatio(dst []byte, numerator, denominator *big.Int, scale int) ([]byte, error) {
	quotient := bigPow10(scale + 1)
	quotient.Quo(quotient.Mul(quotient, numerator), denominator)
	return appendBig(dst, quotient, scale+1, scale)
}
