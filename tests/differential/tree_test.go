package differential

import (
	"fmt"
	"strings"
)

// node is a piece of SQL that knows how it can be made simpler. Where one expression must appear twice, as in
// GROUP BY and the select list, both places hold the same node, and so they shrink together.
type node struct {
	text      string
	parts     []*node
	separator string
	// simpler holds replacements that keep the type, and keep the answer determined. They need not be valid.
	simpler []*node
	// kinds is set if the node is a statement that returns rows, and ordered if SQL determines their order.
	kinds   []kind
	ordered bool
}

func word(format string, args ...any) *node { return &node{text: fmt.Sprintf(format, args...)} }

// sql joins strings and nodes.
func sql(parts ...any) *node {
	n := &node{}
	for _, part := range parts {
		child, ok := part.(*node)
		if !ok {
			child = &node{text: fmt.Sprint(part)}
		}
		n.parts = append(n.parts, child)
	}
	return n
}

// list separates those of its items that are not empty with commas.
func list(items ...*node) *node { return &node{parts: items, separator: ", "} }

// optional is sql for a piece that shrinking may leave out.
func optional(parts ...any) *node { return sql(parts...).or(&node{}) }

func (n *node) or(simpler ...*node) *node {
	n.simpler = append(n.simpler, simpler...)
	return n
}

func (n *node) returning(kinds []kind) *node {
	n.kinds = kinds
	return n
}

func (n *node) String() string {
	if len(n.parts) == 0 {
		return n.text
	}
	var texts []string
	for _, part := range n.parts {
		if text := part.String(); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, n.separator)
}

// walk visits a node, and then the parts that it has after the visit.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, part := range n.parts {
		part.walk(visit)
	}
}
