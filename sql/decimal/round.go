package decimal

// rounding is a way to drop digits.
type rounding uint8

const (
	halfAway rounding = iota
	towardZero
	upward
	downward
)

// Round rounds half away from zero, to a scale that may be negative.
func Round(dst, value []byte, scale int) ([]byte, error) { return round(dst, value, scale, halfAway) }

// Trunc rounds toward zero, to a scale that may be negative.
func Trunc(dst, value []byte, scale int) ([]byte, error) { return round(dst, value, scale, towardZero) }

// Ceil returns the least integer that is not below the value.
func Ceil(dst, value []byte) ([]byte, error) { return round(dst, value, 0, upward) }

// Floor returns the greatest integer that is not above the value.
func Floor(dst, value []byte) ([]byte, error) { return round(dst, value, 0, downward) }

// TrimScale drops the zeros that end the fraction.
func TrimScale(dst, value []byte) ([]byte, error) {
	return round(dst, value, MinScale(value), towardZero)
}

// MinScale returns the least scale that holds the value exactly.
func MinScale(value []byte) int {
	n := view(value)
	return max(0, n.significant()-n.point)
}

func round(dst, value []byte, scale int, mode rounding) ([]byte, error) {
	n := view(value)
	if !n.class.finite() {
		return append(dst, value...), nil
	}
	return appendRounded(dst, &n, min(max(scale, -MaxWholeDigits-1), maxScale), mode)
}

// appendRounded prints a finite number at a scale. Every result that could pass the limits of the
// format is printed here.
func appendRounded(dst []byte, n *number, scale int, mode rounding) ([]byte, error) {
	// The digits below index kept survive. Rounding up raises the one at index raised and clears
	// those after it. A negative index is a leading zero.
	kept := n.point + scale
	first, raised := 0, kept
	up := n.roundsUp(kept, mode)
	if up {
		raised = n.lastBelowNine(kept)
		first = min(0, raised)
	}
	isZero := n.class == zero || !up && kept <= 0
	if isZero {
		first = n.point
	}
	if n.point-first > MaxWholeDigits || scale > maxScale {
		return dst, errOverflow
	}
	if n.class == negative && !isZero {
		dst = append(dst, '-')
	}
	for i := min(first, n.point-1); i < n.point+max(0, scale); i++ {
		if i == n.point {
			dst = append(dst, '.')
		}
		switch {
		case i < raised:
			dst = append(dst, '0'+n.digit(i))
		case i == raised && up:
			dst = append(dst, '1'+n.digit(i))
		default:
			dst = append(dst, '0')
		}
	}
	return dst, nil
}

// roundsUp reports whether dropping the digits from index kept on raises the magnitude.
func (n *number) roundsUp(kept int, mode rounding) bool {
	if mode == halfAway {
		return n.digit(kept) >= 5
	}
	outward := mode == upward && n.class == positive || mode == downward && n.class == negative
	return outward && n.significant() > kept
}

// lastBelowNine returns the index where a carry into the digits before end stops.
func (n *number) lastBelowNine(end int) int {
	i := end - 1
	for n.digit(i) == 9 {
		i--
	}
	return i
}
