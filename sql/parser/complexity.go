package parser

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// maxDepth bounds the height of a statement's tree. The grammar, the binder and the evaluator all
// recurse over it, and a stack overflow cannot be recovered from.
const maxDepth = 1000

// The grammar may read tokens spareReads times in all, and readsPerToken times more for each token.
const (
	spareReads    = 500_000
	readsPerToken = 16
)

// nesting is an open bracket or CASE. Its content is a list of items, which are siblings in the tree.
type nesting struct {
	isCase bool
	// links counts set operations and joins, each of which pushes all the items one level down.
	links int
	// operators and inner are the current item's operators and keywords, and its tallest nesting.
	operators, inner int
	// tallest is the height of the tallest finished item.
	tallest int
	// betweens counts the BETWEENs whose AND is still to come.
	betweens int
	// reads is how often a backtracking parse may read a token of the content.
	reads int
}

func (n *nesting) height() int { return 1 + n.links + max(n.tallest, n.operators+n.inner) }

func (n *nesting) endItem() {
	n.tallest = max(n.tallest, n.operators+n.inner)
	n.operators, n.inner = 0, 0
}

// nestings is the stack of open nestings. The first is the statement itself.
type nestings []nesting

func (s *nestings) top() *nesting { return &(*s)[len(*s)-1] }

func (s *nestings) open(isCase bool) { *s = append(*s, nesting{isCase: isCase, reads: s.top().reads}) }

func (s *nestings) close() {
	if len(*s) > 1 {
		height := s.top().height()
		*s = (*s)[:len(*s)-1]
		s.top().inner = max(s.top().inner, height)
	}
}

// checkComplexity refuses a statement whose tree may be too tall, or whose parse may take too long.
// It works on tokens, before any recursion, and errs on the high side.
func checkComplexity(tokens []token) error {
	stack := nestings{{reads: 1}}
	budget := spareReads + readsPerToken*len(tokens)
	for i, t := range tokens {
		stack.read(tokens[:i], t)
		if len(stack) > maxDepth || stack.top().height() > maxDepth {
			return tooDeep(t)
		}
		if budget -= stack.top().reads; budget < 0 {
			return sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex to parse").
				WithHint("Remove doubled parentheses around subqueries, or nest fewer calls of substring and overlay.").At(t.start)
		}
	}
	for len(stack) > 1 {
		stack.close()
	}
	if stack.top().height() > maxDepth {
		return tooDeep(tokens[len(tokens)-1])
	}
	return nil
}

func tooDeep(t token) error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested too deeply").
		WithDetail("Parentheses, operators, casts, joins and set operations may be nested or chained %d levels deep.", maxDepth).At(t.start)
}

// read accounts for t, which follows the tokens before.
func (s *nestings) read(before []token, t token) {
	var previous pg.Token
	if len(before) > 0 {
		previous = before[len(before)-1].kind
	}
	if t.keyword && previous == '.' {
		return
	}
	if t.startsQuery() {
		// Each of the parentheses just before a query is first tried as the query's own.
		opened := 0
		for opened < len(before) && before[len(before)-1-opened].kind == '(' {
			opened++
		}
		if opened > 0 && opened < len(before) && before[len(before)-1-opened].kind == pg.Token_IDENT {
			// The first opens the arguments of a function, such as TUMBLE.
			opened--
		}
		for i := range opened {
			(*s)[len(*s)-opened+i].reads *= i + 1
		}
	}
	top := s.top()
	if t.kind == pg.Token_VALUES && previous == '(' {
		// What fails as a query is tried again as a call of a function named values.
		top.reads *= 2
	}
	switch t.kind {
	case pg.Token_IDENT, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_PARAM, '.':
	case '(', '[':
		s.open(false)
		if previous == pg.Token_SUBSTRING || previous == pg.Token_OVERLAY || previous == pg.Token_JSON_OBJECT {
			// These have two forms, which are tried in turn.
			s.top().reads *= 2
		}
	case ')', ']':
		for s.top().isCase {
			s.close()
		}
		s.close()
	case pg.Token_CASE:
		if previous != pg.Token_AS {
			s.open(true)
		}
	case pg.Token_END_P:
		if top.isCase {
			s.close()
		}
	case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN:
		top.links++
		top.endItem()
	case pg.Token_BETWEEN:
		top.betweens++
		top.operators++
	case pg.Token_AND:
		if top.betweens > 0 {
			top.betweens--
		} else {
			top.endItem()
		}
	case ',', pg.Token_OR, pg.Token_WHEN, pg.Token_THEN, pg.Token_ELSE:
		top.endItem()
	default:
		top.operators++
	}
}
