package functions

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/regex"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The functions here search a text for a regular expression.

func init() {
	optional := func(name string, parameters ...regexParameter) regexFunction {
		return regexFunction{name: name, parameters: parameters, optional: len(parameters)}
	}
	optional("regexp_like", regexFlags).defineInt(types.Bool, func(s *search) int64 { return expr.Bit(s.compiled.Matches(s.text)) })
	optional("regexp_count", regexStart, regexFlags).defineInt(types.Int4, countMatches)
	optional("regexp_instr", regexStart, regexNth, regexEnd, regexFlags, regexGroup).defineInt(types.Int4, matchPosition)
	optional("regexp_substr", regexStart, regexNth, regexFlags, regexGroup).defineBytes(types.Text, appendMatch)
	optional("substring", regexEscape).defineBytes(types.Text, func(dst []byte, s *search) ([]byte, error) {
		s.group = 1
		return appendMatch(dst, s)
	})
	optional("regexp_match", regexFlags).defineBytes(textArray, func(dst []byte, s *search) ([]byte, error) {
		if s.chosen() == regex.Unmatched {
			return nil, errNull
		}
		return appendGroups(dst, s), nil
	})
	optional("regexp_split_to_array", regexFlags).defineBytes(textArray, func(dst []byte, s *search) ([]byte, error) {
		return appendFields(dst, s), nil
	})
	optional("regexp_split_to_table", regexFlags).defineSet(types.Text, appendFields)

	matches := optional("regexp_matches", regexFlags)
	matches.global = true
	matches.defineSet(textArray, appendEachMatch)

	for _, replace := range []regexFunction{
		{parameters: []regexParameter{regexReplacement, regexFlags}, optional: 1},
		{parameters: []regexParameter{regexReplacement, regexStart, regexNth, regexFlags}, optional: 2},
	} {
		replace.name, replace.global = "regexp_replace", true
		replace.defineBytes(types.Text, appendSubstituted)
	}
}

// defineSet registers a function whose rows are the elements of the array that compute appends.
func (fn regexFunction) defineSet(result types.Type, compute func(dst []byte, s *search) []byte) {
	fn.register(result, func(fn regexFunction, o *overload) {
		o.prepare = func(_ *Context, args []expr.Expr) (expr.Kernel, error) { return nil, fn.checkConstants(args) }
		o.start = func(_ *Context, args []*vector.Vector, row int) (expr.SetCursor, error) {
			s := &search{function: fn}
			if err := s.read(args, row); err != nil {
				return nil, err
			}
			rest := compute(nil, s)
			return cursorOf(func(columns []*vector.Vector) bool {
				if len(rest) == 0 {
					return false
				}
				var element array.Element
				element, rest = array.Cut(rest)
				columns[0].AppendBytes(element)
				return true
			}), nil
		}
	})
}

// chosen returns the group of the match that the arguments ask for. In a pattern without groups, the
// whole match is also group 1.
func (s *search) chosen() regex.Span {
	count := 0
	for match := range s.All(s.from) {
		if count++; count < s.nth {
			continue
		}
		if s.group == 1 && s.compiled.Groups() == 0 {
			return match
		}
		return s.Group(s.group)
	}
	return regex.Unmatched
}

func countMatches(s *search) (count int64) {
	for range s.All(s.from) {
		count++
	}
	return count
}

func matchPosition(s *search) int64 {
	span := s.chosen()
	switch {
	case span == regex.Unmatched:
		return 0
	case s.atEnd:
		span.Start = span.End
	}
	return int64(utf8.RuneCount(s.text[:span.Start])) + 1
}

func appendMatch(dst []byte, s *search) ([]byte, error) {
	span := s.chosen()
	if span == regex.Unmatched {
		return nil, errNull
	}
	return append(dst, s.text[span.Start:span.End]...), nil
}

// appendGroups appends an array of the current match's groups, or of the match if there are none.
func appendGroups(dst []byte, s *search) []byte {
	for n := min(1, s.compiled.Groups()); n <= s.compiled.Groups(); n++ {
		if span := s.Group(n); span == regex.Unmatched {
			dst = array.AppendNull(dst)
		} else {
			dst = array.AppendBytes(dst, s.text[span.Start:span.End])
		}
	}
	return dst
}

func appendEachMatch(dst []byte, s *search) []byte {
	var groups []byte
	for range s.All(0) {
		groups = appendGroups(groups[:0], s)
		if dst = array.AppendBytes(dst, groups); s.nth == 1 {
			break
		}
	}
	return dst
}

// appendFields appends an array of what lies between the matches. An empty match does not count at
// either end of the text, or straight after another match.
func appendFields(dst []byte, s *search) []byte {
	start := 0
	for match := range s.All(0) {
		if match.Start < len(s.text) && match.End > start {
			dst, start = array.AppendBytes(dst, s.text[start:match.Start]), match.End
		}
	}
	return array.AppendBytes(dst, s.text[start:])
}

func appendSubstituted(dst []byte, s *search) ([]byte, error) {
	limit, copied, count := len(dst)+maxTextBytes, 0, 0
	for match := range s.All(s.from) {
		if count++; count < s.nth {
			continue
		}
		if dst = appendReplacement(append(dst, s.text[copied:match.Start]...), s, limit); len(dst) > limit {
			return nil, errTextTooLong
		}
		if copied = match.End; s.nth > 0 {
			break
		}
	}
	return append(dst, s.text[copied:]...), nil
}

// appendReplacement fills in \1 to \9 and \& from the current match. It stops once dst is longer than limit.
func appendReplacement(dst []byte, s *search, limit int) []byte {
	for rest := s.replacement; len(dst) <= limit; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 || i == len(rest)-1 {
			return append(dst, rest...)
		}
		code, span := rest[i+1], regex.Unmatched
		switch dst, rest = append(dst, rest[:i]...), rest[i+2:]; {
		case code == '&':
			span = s.Group(0)
		case code >= '1' && code <= '9':
			span = s.Group(int(code - '0'))
		case code == '\\':
			dst = append(dst, code)
		default:
			dst = append(dst, '\\', code)
		}
		if span != regex.Unmatched {
			dst = append(dst, s.text[span.Start:span.End]...)
		}
	}
	return dst
}
