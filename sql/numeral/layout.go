package numeral

import (
	"bytes"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// layout fits one number to a template. The template's digits and point are its slots.
type layout struct {
	*Template
	// number has no sign. Its first character goes in the slot at lead.
	number   []byte
	negative bool
	lead     int
	// lastSlot is the one that a closing sign follows.
	lastSlot int
	// kept counts the characters of number that are left once fill mode has dropped trailing zeros.
	kept int
	// bare says that the number starts with a point, because the 0 before that is left out.
	bare bool
	// opened says that what goes before the number is written, and begun that the last slot held a digit.
	opened, begun bool
}

// layOut prints a number that has been rounded to a count of digits after its point.
func (t *Template) layOut(dst, number []byte, fraction int) (_ []byte, err error) {
	l := t.newLayout(number, fraction)
	slot := 0
	for _, it := range t.items {
		switch it.kind {
		case literal:
			dst = append(dst, it.text...)
		case digit, zeroDigit, point:
			var more bool
			if dst, more = l.fill(l.open(dst, slot), slot, it.kind); !more {
				return dst, nil
			}
			if slot++; slot == l.lastSlot+1 {
				dst = l.close(dst)
			}
		case group:
			dst = l.either(dst, l.begun, ',')
		case currency:
			dst = append(dst, ' ')
		case minus:
			dst = l.either(dst, l.negative, '-')
		case plus:
			dst = l.either(dst, !l.negative, '+')
		case eitherSign:
			dst = l.choose(dst, '-', '+')
		case ordinal:
			if dst, err = l.appendOrdinal(dst, it); err != nil {
				return dst, err
			}
		default:
		}
	}
	return dst, nil
}

func (t *Template) newLayout(number []byte, fraction int) layout {
	l := layout{Template: t, lastSlot: t.whole + fraction - 1, opened: t.has(minus, eitherSign)}
	l.number, l.negative = bytes.CutPrefix(number, []byte("-"))
	whole, _, _ := bytes.Cut(l.number, []byte("."))
	if l.lead = t.whole - len(whole); l.lead < 0 {
		l.number, l.lead = appendHashes(nil, t.whole, fraction), 0
	}
	l.kept = len(l.number)
	l.bare = l.number[0] == '0' && fraction > 0 && t.firstZero == t.whole
	if t.has(point) {
		l.lastSlot++
	}
	if t.has(point) && t.has(fillMode) && bytes.IndexByte(l.number, '.') >= 0 {
		l.kept = min(max(len(bytes.TrimRight(l.number, "0")), t.afterZeros-l.lead+1), l.kept)
	}
	return l
}

// endsAtPoint reports whether fill mode has dropped all of the fraction.
func (l *layout) endsAtPoint() bool { return l.has(fillMode) && l.number[l.kept-1] == '.' }

func (l *layout) either(dst []byte, shown bool, c byte) []byte {
	if shown {
		return append(dst, c)
	}
	return l.pad(dst)
}

func (l *layout) choose(dst []byte, ifNegative, otherwise byte) []byte {
	if l.negative {
		return append(dst, ifNegative)
	}
	return append(dst, otherwise)
}

// open puts the sign before the first slot that shows anything.
func (l *layout) open(dst []byte, slot int) []byte {
	hidden := l.bare && slot <= l.lead && !l.endsAtPoint()
	if l.opened || slot < min(l.lead, l.firstZero) || hidden {
		return dst
	}
	switch l.opened = true; {
	case l.signFirst:
		return l.choose(dst, '-', '+')
	case l.has(anchored):
		return dst
	case l.has(brackets):
		return l.either(dst, l.negative, '<')
	}
	return l.either(dst, l.negative, '-')
}

func (l *layout) close(dst []byte) []byte {
	switch {
	case l.has(brackets) && l.opened:
		return l.either(dst, l.negative, '>')
	case l.has(anchored) && !l.signFirst:
		return l.choose(dst, '-', '+')
	}
	return dst
}

// fill prints a slot. As in PostgreSQL, the result ends at one for which the number has no character.
func (l *layout) fill(dst []byte, slot int, k kind) (_ []byte, more bool) {
	i := slot - l.lead
	switch l.begun = false; {
	case i < 0:
		l.begun = slot >= l.firstZero
		return l.either(dst, l.begun, '0'), true
	case i >= l.kept && k != zeroDigit && l.has(fillMode) && bytes.IndexByte(l.number, '.') >= 0:
		return dst, true
	case i >= len(l.number):
		return dst, false
	case i == 0 && l.bare:
		return l.either(dst, l.endsAtPoint(), '0'), true
	}
	l.begun = l.number[i] != '.'
	return append(dst, l.number[i]), true
}

func (l *layout) appendOrdinal(dst []byte, pattern item) ([]byte, error) {
	if l.negative || l.has(point) || l.number[0] == '#' {
		return dst, nil
	}
	suffix, last := "TH", len(l.number)-1
	switch units := int(l.number[last] - '0'); {
	case units > 9:
		return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" is not a number`, string(l.number))
	case units <= 3 && (last == 0 || l.number[last-1] != '1'):
		suffix = [...]string{"TH", "ST", "ND", "RD"}[units]
	}
	return append(dst, inCaseOf(pattern, suffix[0]), inCaseOf(pattern, suffix[1])), nil
}
