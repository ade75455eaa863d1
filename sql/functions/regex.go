package functions

import (
	"bytes"
	"slices"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/regex"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// This file has the operators on regular expressions, and reads the arguments of the functions on them.

func init() {
	defineMatch("~", false, func() patternMatcher { return &regexPattern{} })
	defineMatch("~*", false, func() patternMatcher { return &regexPattern{ignoreCase: true} })
	defineMatch("!~", true, func() patternMatcher { return &regexPattern{} })
	defineMatch("!~*", true, func() patternMatcher { return &regexPattern{ignoreCase: true} })
	define("similar_to_escape", twoTexts, types.Text, append2(appendSimilar))
	define("similar_to_escape", oneText, types.Text, append1(func(dst, pattern []byte) ([]byte, error) {
		return regex.AppendSimilar(dst, pattern, []byte(`\`))
	}))
}

func appendSimilar(dst, pattern, escape []byte) ([]byte, error) {
	if charOffset(escape, 1) < len(escape) {
		return nil, errLongEscape
	}
	return regex.AppendSimilar(dst, pattern, escape)
}

type regexPattern struct {
	ignoreCase bool
	compiled   *regex.Regex
}

func (p *regexPattern) compile(pattern []byte) (err error) {
	p.compiled, err = regex.Compile(pattern, regex.Options{IgnoreCase: p.ignoreCase})
	return err
}

func (p *regexPattern) test(f *expr.Frame, from, to int, flip int64) {
	texts, mask := f.Args[0], expr.Mask(f.Args[0].Len())
	for row := from; row < to; row++ {
		if !f.Out.IsNull(row) {
			f.Out.Ints[row] = expr.Bit(p.compiled.Matches(texts.Bytes(row&mask))) ^ flip
		}
	}
}

// regexParameter is one that may follow the text and the pattern. Its value is its name in errors.
type regexParameter string

const (
	regexReplacement regexParameter = "replacement"
	regexFlags       regexParameter = "flags"
	regexEscape      regexParameter = "escape"
	regexStart       regexParameter = "start"
	regexNth         regexParameter = "n"
	regexEnd         regexParameter = "endoption"
	regexGroup       regexParameter = "subexpr"
)

func (p regexParameter) sqlType() types.Type {
	if p == regexReplacement || p == regexFlags || p == regexEscape {
		return types.Text
	}
	return types.Int4
}

// regexFunction is a function of a text, a pattern and further parameters.
type regexFunction struct {
	name       string
	parameters []regexParameter
	// optional counts the last parameters that may be left out.
	optional int
	// global allows the flag g, and 0 for the number of a match, which both stand for every match.
	global bool
}

// register adds an overload for each number of arguments, completed by finish.
func (fn regexFunction) register(result types.Type, finish func(fn regexFunction, o *overload)) {
	for range fn.optional + 1 {
		o := overload{name: fn.name, params: slices.Clone(twoTexts), result: result}
		for _, p := range fn.parameters {
			o.params = append(o.params, p.sqlType())
		}
		finish(fn, &o)
		register(o)
		fn.parameters = fn.parameters[:max(len(fn.parameters)-1, 0)]
	}
}

// define registers a function whose kernel reads each row into a search.
func (fn regexFunction) define(result types.Type, kernel func(f *expr.Frame, s *search)) {
	fn.register(result, func(fn regexFunction, o *overload) {
		o.prepare = func(_ *Context, args []expr.Expr) (expr.Kernel, error) {
			return func(f *expr.Frame) { kernel(f, &search{function: fn}) }, fn.checkConstants(args)
		}
	})
}

func (fn regexFunction) defineInt(result types.Type, compute func(s *search) int64) {
	fn.define(result, func(f *expr.Frame, s *search) {
		fill(f, func(row int) (int64, error) {
			if err := s.read(f.Args, row); err != nil {
				return 0, err
			}
			return compute(s), nil
		})
	})
}

func (fn regexFunction) defineBytes(result types.Type, compute func(dst []byte, s *search) ([]byte, error)) {
	fn.define(result, func(f *expr.Frame, s *search) {
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			if err := s.read(f.Args, row); err != nil {
				return nil, err
			}
			return compute(dst, s)
		})
	})
}

// checkConstants compiles a constant pattern, so that a mistake fails the statement and not each row.
func (fn regexFunction) checkConstants(args []expr.Expr) error {
	values := []*vector.Vector{vector.OfStrings(types.Text, ""), expr.ValueOf(args[1])}
	for i, p := range fn.parameters {
		switch p {
		case regexFlags, regexEscape:
			values = append(values, expr.ValueOf(args[2+i]))
		case regexReplacement:
			values = append(values, values[0])
		default:
			values = append(values, vector.OfInts(types.Int4, 1))
		}
	}
	if slices.ContainsFunc(values, func(v *vector.Vector) bool { return v == nil || v.IsNull(0) }) {
		return nil
	}
	return (&search{function: fn}).read(values, 0)
}

// search is one row's arguments, ready to be matched.
type search struct {
	regex.Matcher
	function regexFunction

	text, replacement []byte
	// from is the offset at which to start. nth counts matches from 1, and is 0 for all of them.
	from, nth, group int
	atEnd            bool

	// compiled is what pattern and flags came to, on the last row that was read.
	compiled       *regex.Regex
	options        regex.Options
	pattern, flags []byte
}

func (s *search) read(args []*vector.Vector, row int) (err error) {
	textOf := func(i int) []byte { return args[i].Bytes(row & expr.Mask(args[i].Len())) }
	s.text, s.from, s.nth, s.group, s.atEnd = textOf(0), 0, 1, 0, false
	pattern, flags := textOf(1), []byte(nil)
	for i, p := range s.function.parameters {
		switch arg := args[2+i]; p {
		case regexReplacement:
			s.replacement = textOf(2 + i)
		case regexFlags:
			flags = textOf(2 + i)
		case regexEscape:
			pattern, err = appendSimilar(nil, pattern, textOf(2+i))
		default:
			err = s.setNumber(p, arg.Ints[row&expr.Mask(arg.Len())])
		}
		if err != nil {
			return err
		}
	}
	if s.compiled == nil || !bytes.Equal(pattern, s.pattern) || !bytes.Equal(flags, s.flags) {
		if err := s.compile(pattern, flags); err != nil {
			return err
		}
	}
	if s.options.Global && !slices.Contains(s.function.parameters, regexNth) {
		s.nth = 0
	}
	s.Reset(s.compiled, s.text)
	return nil
}

func (s *search) setNumber(p regexParameter, value int64) error {
	mayBeZero := p == regexEnd || p == regexGroup || p == regexNth && s.function.global
	if value < 0 || value == 0 && !mayBeZero || p == regexEnd && value > 1 {
		return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, p, value)
	}
	switch p {
	case regexStart:
		if s.from = charOffset(s.text, value-1); value > 1 && charOffset(s.text, value-2) == len(s.text) {
			s.from++
		}
	case regexNth:
		s.nth = int(value)
	case regexEnd:
		s.atEnd = value == 1
	default:
		s.group = int(value)
	}
	return nil
}

func (s *search) compile(pattern, flags []byte) (err error) {
	s.compiled, s.pattern, s.flags = nil, pattern, flags
	if s.options, err = regex.ParseOptions(string(flags)); err != nil {
		return err
	}
	if s.options.Global && !s.function.global {
		return sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, s.function.name)
	}
	s.compiled, err = regex.Compile(pattern, s.options)
	return err
}
