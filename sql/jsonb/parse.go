package jsonb

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

const (
	// MaxDepth is the most containers that Parse lets enclose one another.
	MaxDepth = 1000
	// MaxSize is the most bytes that Parse makes of one input. Exponents let a short input be a long value.
	MaxSize = 1<<28 - 1
)

var (
	errTooDeep  = sqlerr.New(sqlerr.StatementTooComplex, "jsonb value is nested more than %d levels deep", MaxDepth)
	errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonb value exceeds the maximum of %d bytes", MaxSize)
	errEncoding = sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8" in JSON`)
	errSyntax   = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json")
	errNUL      = sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
)

// parser copies JSON to out in canonical form.
type parser struct {
	text []byte
	next int
	out  []byte
	// limit is the length that out may reach.
	limit int
	// open holds the members of the objects being read, outermost first.
	open    []span
	scratch []byte
}

// span is the place of a member in a parser's output.
type span struct{ start, keyEnd, end int }

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse appends the value of any JSON text. With an error it returns dst as it was.
func Parse(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, errEncoding
	}
	p, _ := parsers.Get().(*parser)
	*p = parser{text: text, out: dst, limit: len(dst) + MaxSize, open: p.open[:0], scratch: p.scratch}
	err := p.value(0)
	if p.peek(); err == nil && p.next < len(text) {
		err = p.expected("end of input")
	}
	if err == nil {
		dst = p.out
	}
	p.text, p.out = nil, nil
	parsers.Put(p)
	return dst, err
}

// peek skips spaces and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.next < len(p.text); p.next++ {
		if c := p.text[p.next]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// accept copies the next byte if it is the given punctuation.
func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.next++
	if p.out = append(p.out, c); c == ',' || c == ':' {
		p.out = append(p.out, ' ')
	}
	return true
}

func (p *parser) value(depth int) (err error) {
	switch c := p.peek(); {
	case c == '"':
		err = p.string()
	case (c == '[' || c == '{') && depth == MaxDepth:
		err = errTooDeep
	case p.accept('['):
		err = p.array(depth + 1)
	case p.accept('{'):
		err = p.object(depth + 1)
	case c == '-' || isDigit(c):
		err = p.number()
	default:
		err = p.literal()
	}
	if err == nil && len(p.out) > p.limit {
		return errTooLarge
	}
	return err
}

func (p *parser) array(depth int) error {
	if p.accept(']') {
		return nil
	}
	for more := true; more; more = p.accept(',') {
		if err := p.value(depth); err != nil {
			return err
		}
	}
	if !p.accept(']') {
		return p.expected(`"," or "]"`)
	}
	return nil
}

func (p *parser) object(depth int) error {
	if p.accept('}') {
		return nil
	}
	base := len(p.open)
	for more := true; more; more = p.accept(',') {
		member := span{start: len(p.out)}
		if p.peek() != '"' {
			return p.expected("string")
		}
		if err := p.string(); err != nil {
			return err
		}
		if member.keyEnd = len(p.out); !p.accept(':') {
			return p.expected(`":"`)
		}
		if err := p.value(depth); err != nil {
			return err
		}
		member.end = len(p.out)
		p.open = append(p.open, member)
	}
	p.sortMembers(p.open[base:])
	if p.open = p.open[:base]; !p.accept('}') {
		return p.expected(`"," or "}"`)
	}
	return nil
}

// sortMembers orders the members that end the output, and keeps the last of each key.
func (p *parser) sortMembers(spans []span) {
	compare := func(a, b span) int { return compareKeys(p.out[a.start:a.keyEnd], p.out[b.start:b.keyEnd]) }
	ordered := 1
	for ordered < len(spans) && compare(spans[ordered-1], spans[ordered]) < 0 {
		ordered++
	}
	if ordered == len(spans) {
		return
	}
	start := spans[0].start
	slices.SortStableFunc(spans, compare)
	p.scratch = p.scratch[:0]
	for i, member := range spans {
		if i+1 == len(spans) || compare(member, spans[i+1]) != 0 {
			p.scratch = append(append(p.scratch, ", "...), p.out[member.start:member.end]...)
		}
	}
	p.out = append(p.out[:start], p.scratch[separatorLen:]...)
}

// shownToken is the most bytes of a word that an error quotes.
const shownToken = 40

// token returns the word or the single byte that comes next, cut to a length that an error can show.
func (p *parser) token() []byte {
	rest := p.text[p.next:]
	end := 0
	for end < len(rest) && (isWordByte(rest[end]) || rest[end] == '-' || rest[end] == '.') &&
		(end < shownToken || !utf8.RuneStart(rest[end])) {
		end++
	}
	return rest[:min(max(end, 1), len(rest))]
}

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf
}

func (p *parser) expected(what string) error {
	if p.next == len(p.text) {
		return p.invalid("The input string ended unexpectedly.")
	}
	return p.invalid("Expected %s, but found %q.", what, p.token())
}

func (p *parser) invalid(format string, args ...any) error {
	return p.locate(errSyntax.WithDetail(format, args...))
}

// locate adds the place to the detail, since a caller that reads rows puts its own in Where.
func (p *parser) locate(err *sqlerr.Error) error {
	read := p.text[:p.next]
	line := read[bytes.LastIndexByte(read, '\n')+1:]
	return err.WithDetail("%s (JSON line %d, character %d)",
		err.Detail, bytes.Count(read, []byte{'\n'})+1, utf8.RuneCount(line)+1)
}
