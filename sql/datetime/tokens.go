package datetime

import (
	"math"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	tokenNumber   tokenKind = iota // 12, 12.5 or .5
	tokenClock                     // 4:05:06.7
	tokenCompound                  // 2001-02-03, 3-feb-2001 or europe/paris
	tokenSigned                    // +05:30 or -1.5
	tokenWord                      // feb or -infinity
)

// token is a piece of a date, time or interval, in lower case.
type token struct {
	kind tokenKind
	text string
}

const (
	maxTokens = 25
	digits    = "0123456789"
	letters   = "abcdefghijklmnopqrstuvwxyz"
	spaces    = " \t\n\v\f\r"
)

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c-'a' < 26 }

// skip returns the first position from at on whose byte is not in set.
func skip(text string, at int, set string) int {
	for at < len(text) && strings.IndexByte(set, text[at]) >= 0 {
		at++
	}
	return at
}

// byteAt returns 0 past the end.
func byteAt(text string, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

// tokenize appends the tokens of input. Spaces and stray punctuation only separate them.
func tokenize(tokens []token, input []byte) ([]token, error) {
	for _, c := range input {
		if c > '~' || c < ' ' && strings.IndexByte(spaces, c) < 0 {
			return nil, errSyntax
		}
	}
	for text := strings.ToLower(string(input)); text != ""; {
		var kind tokenKind
		var end int
		switch c := text[0]; {
		case isDigit(c):
			kind, end = scanNumeric(text)
		case c == '.':
			kind, end = tokenNumber, skip(text, 1, digits)
		case isLetter(c):
			kind, end = scanWord(text)
		case c == '+' || c == '-':
			if start := skip(text, 1, spaces); start > 1 {
				text = text[:1] + text[start:]
			}
			if kind, end = tokenSigned, skip(text, 1, digits+":.-"); !isDigit(byteAt(text, 1)) {
				kind, end = tokenWord, skip(text, 1, letters)
			}
		default:
			text = text[1:]
			continue
		}
		if len(tokens) == maxTokens || text[:end] == "+" || text[:end] == "-" {
			return nil, errSyntax
		}
		tokens, text = append(tokens, token{kind, text[:end]}), text[end:]
	}
	return tokens, nil
}

func scanNumeric(text string) (kind tokenKind, end int) {
	end = skip(text, 0, digits)
	separator := byteAt(text, end)
	switch {
	case separator == ':':
		return tokenClock, skip(text, end, digits+":.")
	case separator != '-' && separator != '/' && separator != '.':
		return tokenNumber, end
	case !isDigit(byteAt(text, end+1)):
		return tokenCompound, skip(text, end, digits+letters+string(separator))
	}
	if end = skip(text, end+1, digits); byteAt(text, end) == separator {
		return tokenCompound, skip(text, end, digits+string(separator))
	}
	if separator == '.' {
		return tokenNumber, end
	}
	return tokenCompound, end
}

// scanWord lets a keyword touch a number, as in t0405 or 1h30m. Any other word that does is a zone.
func scanWord(text string) (kind tokenKind, end int) {
	end = skip(text, 0, letters)
	next := byteAt(text, end)
	_, known := keywords[text[:end]]
	if next == '-' || next == '/' || next == '.' || !known && (next == '+' || isDigit(next)) {
		return tokenCompound, skip(text, end, digits+letters+"+-/_.:")
	}
	return tokenWord, end
}

// leadingNumber reads any digits at the start of text, as 0 if there are none.
// It reports whether they fit an int32.
func leadingNumber(text string) (n int64, rest string, fits bool) {
	end := 0
	for ; end < len(text) && isDigit(text[end]); end++ {
		n = min(10*n+int64(text[end]-'0'), math.MaxInt32+1)
	}
	return n, text[end:], n <= math.MaxInt32
}

// parseFraction reads a text that is empty, or a point and any digits.
func parseFraction(text string) (float64, error) {
	if text == "" || text == "." {
		return 0, nil
	}
	if text[0] != '.' || skip(text, 1, digits) != len(text) {
		return 0, errSyntax
	}
	return strconv.ParseFloat(text, 64)
}

// clockFields is a time of day, or the time in an interval.
type clockFields struct{ hour, minute, second, micros int64 }

func (c clockFields) clock() int64 {
	return c.hour*Hour + c.minute*Minute + c.second*Second + c.micros
}

// parseClock reads h:m, h:m:s[.f] or m:s.f, with any number of hours. With minutesFirst, h:m is m:s.
func parseClock(text string, minutesFirst bool) (c clockFields, err error) {
	hours, rest, _ := strings.Cut(text, ":")
	if skip(hours, 0, digits) != len(hours) {
		return c, errSyntax
	}
	if c.hour, err = strconv.ParseInt(hours, 10, 64); err != nil {
		return c, errFieldRange
	}
	c.minute, rest, _ = leadingNumber(rest)
	if byteAt(rest, 0) == ':' {
		c.second, rest, _ = leadingNumber(rest[1:])
	} else if rest != "" || minutesFirst {
		c = clockFields{minute: c.hour, second: c.minute}
	}
	fraction, err := parseFraction(rest)
	if c.micros = roundToMicros(fraction); err == nil && (c.minute > 59 || c.second > 60) {
		err = errFieldRange
	}
	return c, err
}
