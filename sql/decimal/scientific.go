package decimal

import "strconv"

// AppendScientific appends a finite value as in 1.23e+04, with a count of digits after the point.
// The exponent is chosen before rounding, so 9.99 may give 10.0e+00.
func AppendScientific(dst, value []byte, scale int) ([]byte, error) {
	n, exponent := view(value), 0
	if n.class != zero {
		exponent, n.point = n.point-1, 1
	}
	dst, err := appendRounded(dst, &n, scale, halfAway)
	if err != nil {
		return dst, err
	}
	if dst = append(dst, "e+"...); exponent < 0 {
		dst[len(dst)-1], exponent = '-', -exponent
	}
	if exponent < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(exponent), 10), nil
}
