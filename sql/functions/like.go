package functions

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

var (
	errEndsWithEscape = sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	errLongEscape     = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
				WithHint("Escape string must be empty or one character.")
)

func init() {
	defineMatch("~~", false, func() patternMatcher { return &likePattern{} })
	defineMatch("~~*", false, func() patternMatcher { return &likePattern{ignoreCase: true} })
	defineMatch("!~~", true, func() patternMatcher { return &likePattern{} })
	defineMatch("!~~*", true, func() patternMatcher { return &likePattern{ignoreCase: true} })
	define("like_escape", twoTexts, types.Text, append2(appendWithBackslashes))
}

// patternMatcher is a compiled pattern. Once compiled it is safe for concurrent use.
type patternMatcher interface {
	// compile replaces the pattern.
	compile(pattern []byte) error
	// test sets the result of the rows in [from, to) that are not NULL, and flips it with the given bit.
	test(f *expr.Frame, from, to int, flip int64)
}

// defineMatch registers an operator between a text and a pattern. A constant pattern is compiled
// once, and any other once for each run of rows that share it.
func defineMatch(name string, negated bool, newMatcher func() patternMatcher) {
	flip := expr.Bit(negated)
	varying := func(f *expr.Frame) {
		results[int64](f)
		patterns, m := operandOf[[]byte](f, 1), newMatcher()
		for from, to := 0, 0; from < f.Len; from = to {
			if to++; f.Out.IsNull(from) {
				continue
			}
			for to < f.Len && bytes.Equal(patterns.at(to), patterns.at(from)) {
				to++
			}
			err := m.compile(patterns.at(from))
			if err == nil {
				m.test(f, from, to, flip)
			}
			for row := from; err != nil && row < to; row++ {
				f.Fail(row, err)
			}
		}
	}
	register(overload{name: name, params: twoTexts, result: types.Bool, prepare: func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
		pattern, m := expr.ValueOf(args[1]), newMatcher()
		if pattern == nil || pattern.IsNull(0) {
			return varying, nil
		}
		return func(f *expr.Frame) {
			results[int64](f)
			m.test(f, 0, f.Len, flip)
		}, m.compile(pattern.Bytes(0))
	}})
}

// anyChar stands for _ in a compiled pattern. No text holds this byte.
const anyChar = 0

// likePattern is a LIKE pattern, cut at each %. Each piece has a fixed number of characters, so its
// leftmost match is always the best, and matching never goes back to an earlier piece.
type likePattern struct {
	ignoreCase bool
	pieces     [][]byte
	// dangling says that the pattern ends in an escape. A text that gets as far as that is an error.
	dangling bool
	buffer   []byte
}

func (p *likePattern) compile(pattern []byte) error {
	p.pieces, p.dangling = p.pieces[:0], false
	piece := p.buffer[:0]
	if cap(piece) < len(pattern) {
		p.buffer = make([]byte, len(pattern))
		piece = p.buffer[:0]
	}
	endPiece := func() { p.pieces, piece = append(p.pieces, piece), piece[len(piece):] }
	for i := 0; i < len(pattern); i++ {
		b := pattern[i]
		switch {
		case b == '%':
			endPiece()
			continue
		case b == '_':
			b = anyChar
		case b == '\\' && i+1 < len(pattern):
			i++
			b = pattern[i]
		case b == '\\':
			p.dangling = true
			// Getting there takes one more character, except straight after % and _.
			if len(p.pieces) == 0 || len(piece) == 0 || bytes.Count(piece, []byte{anyChar}) < len(piece) {
				piece = append(piece, anyChar)
			}
			endPiece()
			continue
		}
		if p.ignoreCase {
			b = lowerASCII(b)
		}
		piece = append(piece, b)
	}
	endPiece()
	return nil
}

func (p *likePattern) test(f *expr.Frame, from, to int, flip int64) {
	var lowered []byte
	texts, mask := f.Args[0], expr.Mask(f.Args[0].Len())
	for row := from; row < to; row++ {
		s := texts.Bytes(row & mask)
		if p.ignoreCase {
			lowered = appendLower(lowered[:0], s)
			s = lowered
		}
		matches := p.matches(s)
		if f.Out.Ints[row] = expr.Bit(matches) ^ flip; matches && p.dangling {
			f.Fail(row, errEndsWithEscape)
		}
	}
}

func (p *likePattern) matches(s []byte) bool {
	s, ok := cutPiece(s, p.pieces[0])
	if len(p.pieces) == 1 || !ok {
		return ok && len(s) == 0
	}
	last := len(p.pieces) - 1
	for _, piece := range p.pieces[1:last] {
		if s, ok = findPiece(s, piece); !ok {
			return false
		}
	}
	return endsWithPiece(s, p.pieces[last])
}

// cutPiece returns what follows piece at the start of s.
func cutPiece(s, piece []byte) (rest []byte, ok bool) {
	for _, b := range piece {
		size := 1
		switch {
		case len(s) == 0:
			return nil, false
		case b == anyChar:
			_, size = utf8.DecodeRune(s)
		case b != s[0]:
			return nil, false
		}
		s = s[size:]
	}
	return s, true
}

// findPiece returns what follows the first match of piece in s.
func findPiece(s, piece []byte) (rest []byte, ok bool) {
	literal := piece
	if i := bytes.IndexByte(piece, anyChar); i >= 0 {
		literal = piece[:i]
	}
	for {
		i := bytes.Index(s, literal)
		if i < 0 {
			return nil, false
		}
		if rest, ok = cutPiece(s[i+len(literal):], piece[len(literal):]); ok || i == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRune(s[i:])
		s = s[i+size:]
	}
}

func endsWithPiece(s, piece []byte) bool {
	for i := len(piece) - 1; i >= 0; i-- {
		size := 1
		switch {
		case len(s) == 0:
			return false
		case piece[i] == anyChar:
			_, size = utf8.DecodeLastRune(s)
		case piece[i] != s[len(s)-1]:
			return false
		}
		s = s[:len(s)-size]
	}
	return true
}

// appendWithBackslashes rewrites a pattern that has an ESCAPE clause to use the default escape.
func appendWithBackslashes(dst, pattern, escape []byte) ([]byte, error) {
	if utf8.RuneCount(escape) > 1 {
		return nil, errLongEscape
	}
	for escaped := false; len(pattern) > 0; {
		if !escaped && len(escape) > 0 && bytes.HasPrefix(pattern, escape) {
			dst, pattern, escaped = append(dst, '\\'), pattern[len(escape):], true
			continue
		}
		if !escaped && pattern[0] == '\\' {
			dst = append(dst, '\\')
		}
		dst, pattern, escaped = append(dst, pattern[0]), pattern[1:], false
	}
	return dst, nil
}
