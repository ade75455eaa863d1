package parser

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// token is text[start:end]. A one-character token's kind is that character, and the end of the text is kind 0.
type token struct {
	kind       pg.Token
	start, end int32
	keyword    bool
}

// isWord reports whether t is a keyword or an identifier, quoted or not.
func (t token) isWord() bool {
	return t.keyword || t.kind == pg.Token_IDENT || t.kind == pg.Token_UIDENT
}

func (t token) startsQuery() bool {
	return t.kind == pg.Token_SELECT || t.kind == pg.Token_WITH || t.kind == pg.Token_VALUES || t.kind == pg.Token_TABLE
}

// cursor is a run of tokens that have yet to be read.
type cursor struct {
	// text is the whole text.
	text   string
	tokens []token
	// after follows the run. An error at the end of the run is reported there.
	after token
	// retries counts the failed parses of runs that hold this one.
	retries int
}

func (c *cursor) done() bool { return len(c.tokens) == 0 }

func (c *cursor) peek(i int) token {
	if i < len(c.tokens) {
		return c.tokens[i]
	}
	return c.after
}

func (c *cursor) location() int32 { return c.peek(0).start }

func (c *cursor) spelling(i int) string {
	t := c.peek(i)
	return c.text[t.start:t.end]
}

// take reads n tokens and returns them as a run of their own.
func (c *cursor) take(n int) *cursor {
	run := &cursor{text: c.text, tokens: c.tokens[:n], after: c.peek(n), retries: c.retries}
	c.tokens = c.tokens[n:]
	return run
}

// hasAt reports whether the tokens from i on spell words, in any case. A quoted identifier spells no word.
func (c *cursor) hasAt(i int, words ...string) bool {
	if i < 0 || i+len(words) > len(c.tokens) {
		return false
	}
	for j, word := range words {
		if spelling := c.spelling(i + j); len(spelling) != len(word) || !strings.EqualFold(spelling, word) {
			return false
		}
	}
	return true
}

// accept reads words if they all come next.
func (c *cursor) accept(words ...string) bool {
	if !c.hasAt(0, words...) {
		return false
	}
	c.tokens = c.tokens[len(words):]
	return true
}

// acceptLast drops words if the run ends with them.
func (c *cursor) acceptLast(words ...string) bool {
	first := len(c.tokens) - len(words)
	if !c.hasAt(first, words...) {
		return false
	}
	c.tokens, c.after = c.tokens[:first], c.tokens[first]
	return true
}

func (c *cursor) expect(words ...string) error {
	for _, word := range words {
		if !c.accept(word) {
			return c.syntaxError(0).WithHint("Expected %q.", word)
		}
	}
	return nil
}

func (c *cursor) expectEnd() error {
	if !c.done() {
		return c.syntaxError(0)
	}
	return nil
}

// syntaxError complains of token i, in PostgreSQL's words.
func (c *cursor) syntaxError(i int) *sqlerr.Error {
	t := c.peek(i)
	if t.kind == 0 {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input").At(t.start)
	}
	return sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s"`, c.spelling(i)).At(t.start)
}

// takeUntil reads up to the first token of the given kind that is outside brackets, or up to a
// bracket that closes one opened before the run.
func (c *cursor) takeUntil(kind pg.Token) *cursor {
	depth := 0
	for i, t := range c.tokens {
		closes := t.kind == ')' || t.kind == ']'
		switch {
		case depth == 0 && (closes || t.kind == kind):
			return c.take(i)
		case closes:
			depth--
		case t.kind == '(' || t.kind == '[':
			depth++
		}
	}
	return c.take(len(c.tokens))
}

// list reads "(item, ...)". Each call of item must read all of its run.
func (c *cursor) list(item func(*cursor) error) error {
	if err := c.expect("("); err != nil {
		return err
	}
	for {
		run := c.takeUntil(',')
		if run.done() {
			return run.syntaxError(0)
		}
		if err := item(run); err != nil {
			return err
		}
		if err := run.expectEnd(); err != nil {
			return err
		}
		if !c.accept(",") {
			return c.expect(")")
		}
	}
}
