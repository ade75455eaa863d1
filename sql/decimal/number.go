// Package decimal implements PostgreSQL 15's numeric type on the text that PostgreSQL prints.
//
// A value is NaN, Infinity, -Infinity, or digits with an optional minus sign and point. It has no
// exponent, needless leading zero or negative zero, and its scale is the count of digits after
// the point. Only the Parse functions accept anything else.
//
// Functions append their result to dst. With an error they return dst as it was.
package decimal

import (
	"bytes"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// The most digits before and after the point.
const (
	MaxWholeDigits = 131072
	maxScale       = 16383
)

var (
	errOverflow       = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")
)

// class divides the values into ranges, in sort order. It is the first byte of a key.
type class uint8

const (
	minusInfinity class = iota + 1
	negative
	zero
	positive
	infinity
	nan
)

var specialNames = [...]string{minusInfinity: "-Infinity", infinity: "Infinity", nan: "NaN"}

func (c class) finite() bool   { return negative <= c && c <= positive }
func (c class) infinite() bool { return c == minusInfinity || c == infinity }

// negated mirrors the class about zero.
func (c class) negated() class {
	if c == nan {
		return nan
	}
	return 2*zero - c
}

func appendSpecial(dst []byte, c class) []byte { return append(dst, specialNames[c]...) }

// appendInfinity appends -Infinity if minus is set, or else Infinity.
func appendInfinity(dst []byte, minus bool) []byte {
	if minus {
		return appendSpecial(dst, minusInfinity)
	}
	return appendSpecial(dst, infinity)
}

// number is a view of the digits in some text. Its magnitude is 0.<head><tail> * 10^point.
type number struct {
	class class
	// head and tail are the digits on each side of the written point, without leading zeros.
	head, tail []byte
	point      int
	scale      int
}

// view reads a value.
func view(value []byte) number {
	switch value[len(value)-1] {
	case 'N':
		return number{class: nan}
	case 'y':
		if value[0] == '-' {
			return number{class: minusInfinity}
		}
		return number{class: infinity}
	}
	minus := value[0] == '-'
	if minus {
		value = value[1:]
	}
	if point := bytes.IndexByte(value, '.'); point >= 0 {
		return numberOf(minus, value[:point], value[point+1:])
	}
	return numberOf(minus, value, nil)
}

func numberOf(minus bool, whole, fraction []byte) number {
	n := number{class: positive, head: skipZeros(whole), tail: fraction, scale: len(fraction)}
	if n.point = len(n.head); n.point == 0 {
		n.tail = skipZeros(fraction)
		n.point = len(n.tail) - len(fraction)
	}
	switch {
	case n.len() == 0:
		n.class, n.point = zero, 0
	case minus:
		n.class = negative
	}
	return n
}

func skipZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

func (n *number) len() int { return len(n.head) + len(n.tail) }

// digit returns the digit at an index from the first, where zeros extend both ends.
func (n *number) digit(i int) byte {
	switch {
	case i < 0 || i >= n.len():
		return 0
	case i < len(n.head):
		return n.head[i] - '0'
	default:
		return n.tail[i-len(n.head)] - '0'
	}
}

// significant counts the digits up to the last that is not zero.
func (n *number) significant() int {
	count := n.len()
	for count > 0 && n.digit(count-1) == 0 {
		count--
	}
	return count
}

// integral reports whether a finite number has no fraction.
func (n *number) integral() bool { return n.significant() <= n.point }

// PostgreSQL holds digits in groups of four, aligned on the point. Its binary format and its
// choice of result scales both show that.
const groupDigits = 4

// weight returns the power of 10000 of the first group, or 0 for zero.
func (n *number) weight() int {
	if n.class == zero {
		return 0
	}
	return (n.point - 1) >> 2
}

// group returns the group that counts 10000^weight.
func (n *number) group(weight int) int {
	value, first := 0, n.point-groupDigits*(weight+1)
	for i := range groupDigits {
		value = 10*value + int(n.digit(first+i))
	}
	return value
}

// IsNaN reports whether a value is NaN.
func IsNaN(value []byte) bool { return value[0] == 'N' }

// IsFinite reports whether a value is neither NaN nor an infinity.
func IsFinite(value []byte) bool { return value[len(value)-1] <= '9' }

// Scale returns the count of digits after the point.
func Scale(value []byte) int {
	if point := bytes.IndexByte(value, '.'); point >= 0 {
		return len(value) - point - 1
	}
	return 0
}
