package regex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxRepetition is the greatest count that PostgreSQL takes in {m,n}.
	maxRepetition = 255
	// maxGroups bounds the capturing groups, and the nesting of all.
	maxGroups = 250

	spaces = " \t\n\v\f\r"
)

var (
	anchors = map[string]string{`\A`: `\A`, `\Z`: `\z`, `\y`: `\b`, `\Y`: `\B`}
	bounds  = regexp.MustCompile(`^(\d+)(,(\d*))?\}`)

	errParentheses = invalid("parentheses () not balanced")
	errOperand     = invalid("quantifier operand invalid")
	errCount       = invalid("invalid repetition count(s)")
)

// parser takes only the constructs that it knows how to say in Go's syntax.
type parser struct {
	Options
	rest          string
	depth, groups int
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// skipLayout passes the spaces and comments of an expanded pattern.
func (p *parser) skipLayout() {
	for p.expanded {
		if p.rest = strings.TrimLeft(p.rest, spaces); !p.skip("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *parser) pattern() (*atom, error) {
	if err := p.prefix(); err != nil {
		return nil, err
	}
	if p.literal {
		var terms []*term
		for _, char := range p.rest {
			terms = append(terms, newTerm(&atom{leaf: "[" + p.span(char, char) + "]"}, 1, 1, 0))
		}
		return newGroup([]*branch{newBranch(terms)}, 0), nil
	}
	root, err := p.alternatives(0)
	if err == nil && p.rest != "" {
		return nil, errParentheses
	}
	return root, err
}

// prefix reads the options that a pattern may start with.
func (p *parser) prefix() error {
	switch {
	case p.literal:
		return nil
	case p.skip("***"):
		return unsupported("the prefix ***")
	case len(p.rest) < 3 || p.rest[:2] != "(?" || !isLetter(rune(p.rest[2])):
		return nil
	}
	for p.skip("(?"); !p.skip(")"); {
		if known, err := p.set(p.next()); err != nil {
			return err
		} else if !known {
			return invalid("invalid embedded option")
		}
	}
	return nil
}

// alternatives reads up to a closing parenthesis or the end.
func (p *parser) alternatives(group int) (*atom, error) {
	var branches []*branch
	var terms []*term
	for {
		if p.skipLayout(); p.rest == "" || p.rest[0] == ')' || p.rest[0] == '|' {
			if branches, terms = append(branches, newBranch(terms)), nil; !p.skip("|") {
				return newGroup(branches, group), nil
			}
			continue
		}
		t, err := p.term()
		if err != nil {
			return nil, err
		}
		terms = append(terms, t)
	}
}

func (p *parser) term() (*term, error) {
	if p.atQuantifier() {
		return nil, errOperand
	}
	if anchor := p.anchor(); anchor != "" {
		return newTerm(&atom{leaf: anchor}, 1, 1, 0), nil
	}
	a, err := p.atom()
	if err != nil {
		return nil, err
	}
	if p.skipLayout(); !p.atQuantifier() {
		return newTerm(a, 1, 1, 0), nil
	}
	return p.quantify(a)
}

func (p *parser) atQuantifier() bool {
	if !strings.HasPrefix(p.rest, "{") {
		return p.rest != "" && strings.IndexByte("*+?", p.rest[0]) >= 0
	}
	ahead := *p
	ahead.next()
	ahead.skipLayout()
	return ahead.rest != "" && ahead.rest[0]-'0' <= 9
}

func (p *parser) anchor() string {
	if first := p.rest[:1]; p.skip("^") || p.skip("$") {
		if p.anchorLines {
			return "(?m:" + first + ")"
		}
		return first
	}
	written := p.rest[:min(2, len(p.rest))]
	if anchors[written] != "" {
		p.skip(written)
	}
	return anchors[written]
}

func (p *parser) atom() (*atom, error) {
	switch r := p.next(); {
	case r == '(':
		return p.parentheses()
	case r == '.' && p.stopAtNewline:
		return &atom{leaf: `[^\n]`}, nil
	case r == '.':
		return &atom{leaf: "(?s:.)"}, nil
	case r == '[':
		class, err := p.bracket()
		return &atom{leaf: class}, err
	default:
		char, class, err := p.character(r)
		if class == "" {
			class = p.span(char, char)
		}
		return &atom{leaf: "[" + class + "]"}, err
	}
}

func (p *parser) parentheses() (*atom, error) {
	group := 0
	if !p.skip("?") {
		p.groups++
		group = p.groups
	} else if !p.skip(":") {
		return nil, unsupported("a lookaround, a comment, or an option after the start")
	}
	if p.depth++; max(p.depth, p.groups) > maxGroups {
		return nil, errTooComplex
	}
	a, err := p.alternatives(group)
	if p.depth--; err == nil && !p.skip(")") {
		return nil, errParentheses
	}
	return a, err
}

func (p *parser) quantify(a *atom) (*term, error) {
	least, most, prefers := 0, unbounded, longer
	switch p.next() {
	case '+':
		least = 1
	case '?':
		most = 1
	case '{':
		bound := bounds.FindStringSubmatch(p.rest)
		if bound == nil && p.expanded {
			return nil, unsupported("anything but digits and a comma within {}")
		} else if bound == nil {
			return nil, errCount
		}
		p.skip(bound[0])
		// A number out of range is read as the greatest int.
		least, _ = strconv.Atoi(bound[1])
		if bound[2] == "" {
			most, prefers = least, 0
		} else if bound[3] != "" {
			most, _ = strconv.Atoi(bound[3])
		}
		if max(least, most) > maxRepetition || most != unbounded && least > most {
			return nil, errCount
		}
	}
	if p.skip("?") && prefers == longer {
		prefers = shorter
	}
	return newTerm(a, least, most, prefers), nil
}
