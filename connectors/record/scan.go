package record

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/streamdb/streamdb/sql/decimal"
)

// A word is eight bytes of input, the first in the lowest bits. To search one for ASCII characters,
// join tests with |, and give the result to Found.
const (
	// EachByte times a byte is a word full of that byte.
	EachByte = 0x0101010101010101
	topBits  = 0x80 * EachByte
)

// Window is the input from some index on. Its fixed size spares the bounds checks within it.
type Window = [Padding - 8]byte

// Word loads the word at data[i].
func Word(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8]) }

// Below tests for a byte less than limit.
func Below(word uint64, limit byte) uint64 { return word - uint64(limit)*EachByte }

// Equal tests for a byte equal to those that fill pattern.
func Equal(word, pattern uint64) uint64 { return (word ^ pattern) - EachByte }

// Found is zero if no byte of the word passed the tests. Otherwise First tells which did.
func Found(word, tests uint64) uint64 { return tests &^ word & topBits }

// First returns the index of the first byte that was found.
func First(found uint64) int { return bits.TrailingZeros64(found) >> 3 }

// Digits returns the value and the count of the digits that a word starts with. It moves them to
// the word's end, and then adds them up in twos, fours and eights.
func Digits(word uint64) (value uint64, count int) {
	word ^= '0' * EachByte
	count = bits.TrailingZeros64((word+(0x80-10)*EachByte|word)&topBits) >> 3
	word *= toEnd[count]
	word = word * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32, count
}

var (
	toEnd       = [...]uint64{0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1}
	powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
)

// MoreDigits carries on with the next word where Digits found eight.
func MoreDigits(high, word uint64) (value uint64, count int) {
	low, count := Digits(word)
	return high*powersOfTen[count] + low, 8 + count
}

// plainNumber reads the usual spellings of an integer, 7 and 7.0, faster than wholeNumber does.
func plainNumber(text []byte) (magnitude uint64, negative, ok bool) {
	negative, text = decimal.CutSign(text)
	n := 0
	for ; n < len(text) && text[n]-'0' <= 9; n++ {
		magnitude = magnitude*10 + uint64(text[n]-'0')
	}
	return magnitude, negative, n > 0 && n <= 19 && (n == len(text) || string(text[n:]) == ".0")
}

// wholeNumber reads a decimal that has no fraction, such as 7, 7.0 or 7e+05.
func wholeNumber(text []byte) (magnitude uint64, negative, ok bool) {
	negative, text = decimal.CutSign(bytes.Trim(text, " "))
	whole, text := decimal.CutDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = decimal.CutDigits(text[1:])
	}
	exponent, ok := exponentOf(text)
	if !ok || len(whole)+len(fraction) == 0 {
		return 0, false, false
	}
	point := len(whole) + exponent
	for i := range max(len(whole)+len(fraction), point) {
		var digit uint64
		if i < len(whole) {
			digit = uint64(whole[i] - '0')
		} else if i-len(whole) < len(fraction) {
			digit = uint64(fraction[i-len(whole)] - '0')
		}
		switch {
		case i < point && magnitude <= math.MaxInt64/10:
			magnitude = magnitude*10 + digit
		case i < point || digit != 0:
			return 0, false, false
		}
	}
	return magnitude, negative, true
}

// exponentOf reads what follows a number's digits: nothing, or an exponent of up to three digits.
func exponentOf(text []byte) (exponent int, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	negative, rest := decimal.CutSign(text[1:])
	digits, rest := decimal.CutDigits(rest)
	if text[0]|0x20 != 'e' || len(digits) == 0 || len(digits) > 3 || len(rest) > 0 {
		return 0, false
	}
	for _, digit := range digits {
		exponent = exponent*10 + int(digit-'0')
	}
	if negative {
		return -exponent, true
	}
	return exponent, true
}
