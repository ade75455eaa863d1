package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"

	"github.com/streamdb/streamdb/tests/harness"
)

// generator makes one scenario.
type generator struct {
	*rand.Rand
	// tables holds the small tables, of which the first has the key id, and the last is a stream.
	tables []*relation
	// relations is what FROM may name.
	relations []*relation
	// budget is how many more subqueries, joins and the like the current statement may have.
	budget int
	// oneShot allows what a materialized view does not take.
	oneShot bool
	// nesting is the chance in percent that an expression is a subquery, and correlation that it reads outer values.
	nesting, correlation int
	aliases              int
}

// value is a column, or an aggregate or window function that stands for one.
type value struct {
	sql  *node
	kind kind
	// computed values cannot be read from a subquery.
	computed bool
}

// scope is what an expression may read.
type scope struct {
	own, outer []value
	// flat forbids subqueries.
	flat bool
}

// inner is what a subquery may read of a scope.
func (s scope) inner() []value {
	return slices.DeleteFunc(slices.Concat(s.own, s.outer), func(v value) bool { return v.computed })
}

func ofKind(values []value, k kind) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind != k })
}

func pick[T any](g *generator, choices ...T) T { return harness.Pick(g.Rand, choices...) }

// some returns up to n of the choices, in any order.
func some[T any](g *generator, choices []T, n int) []T {
	choices = slices.Clone(choices)
	g.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices[:min(n, len(choices))]
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// spend is chance for something that makes the statement larger.
func (g *generator) spend(percent int) bool {
	if g.budget <= 0 || !g.chance(percent) {
		return false
	}
	g.budget--
	return true
}

func (g *generator) alias(prefix string) string {
	g.aliases++
	return fmt.Sprint(prefix, g.aliases)
}

func (g *generator) datum(k kind) string {
	domain := domains[k]
	if g.chance(65) {
		domain = domain[:min(4, len(domain))]
	}
	return pick(g, domain...)
}

func (g *generator) constant(k kind) *node {
	if g.chance(5) {
		return k.null()
	}
	return k.literal(g.datum(k))
}

// kindIn chooses a kind, most often one that the scope has.
func (g *generator) kindIn(s scope) kind {
	if len(s.own) == 0 || g.chance(8) {
		return pick(g, allKinds...)
	}
	return pick(g, s.own...).kind
}

func (g *generator) direction() string {
	return pick(g, "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}

func (g *generator) operator() string {
	return pick(g, "=", "=", "<>", "<>", "<", "<=", "<=", ">", ">=", ">=")
}

// expression nests templates up to depth, or one deeper to reach a column of another kind.
func (g *generator) expression(s scope, k kind, depth int) *node {
	values := ofKind(s.own, k)
	if outer := ofKind(s.outer, k); len(outer) > 0 && g.chance(g.correlation) {
		values = outer
	}
	var n *node
	switch {
	case !s.flat && depth >= 0 && g.spend(g.nesting):
		n = g.subquery(s, k)
	case depth > 0 && g.chance(12):
		n = g.fill(pick(g, anyScalar...), s, k, depth-1)
	case depth > 0 && g.chance(30), depth >= 0 && len(values) == 0 && g.chance(80):
		n = g.fill(pick(g, scalars[k]...), s, k, depth-1)
	case len(values) > 0 && g.chance(94):
		n = sql(pick(g, values...).sql)
	default:
		return g.constant(k)
	}
	return sql(n).or(k.null(), k.literal(domains[k][0]))
}

// key is an expression for GROUP BY or ORDER BY, where a bare integer would be a position.
func (g *generator) key(s scope) value {
	if g.chance(75) {
		return pick(g, s.own...)
	}
	k := g.kindIn(s)
	return value{sql("coalesce(", g.expression(s, k, 1), ")"), k, true}
}

func (g *generator) condition(s scope) *node {
	if !s.flat && g.spend(25+g.nesting) {
		test := g.subquery(s, kindBool)
		if g.chance(25) {
			return sql("(", test, pick(g, " OR ", " AND "), g.condition(s), ")").or(test)
		}
		return test
	}
	test := g.fill(pick(g, pick(g, plainTests, scalars[kindBool])...), s, kindBool, g.IntN(2))
	if g.chance(35) {
		// Most tests are seldom true, and a query without rows shows little.
		return sql("(", test, " IS NOT TRUE)").or(test)
	}
	return test
}

var placeholder = regexp.MustCompile(`\$\w+`)

// fill replaces the placeholders of a template whose result is of kind k.
func (g *generator) fill(template string, s scope, k kind, depth int) *node {
	n, other, done := &node{}, g.kindIn(s), 0
	var operands []*node
	for _, at := range placeholder.FindAllStringIndex(template, -1) {
		name, part := template[at[0]+1:at[1]], (*node)(nil)
		switch name {
		case "op":
			part = sql(g.operator())
		case "dir":
			part = optional(g.direction())
		case "distinct":
			part = optional(pick(g, "", "", "DISTINCT "))
		case "K":
			part = g.constant(other)
		case "exact":
			part = g.fill("CASE WHEN abs($float8) BETWEEN 1e6 AND 1e308 THEN 1 ELSE round($1 * 4) / 4 END", s, "", depth)
		case "small":
			part = g.fill("CASE WHEN abs($float8) > 64 THEN 1 ELSE round($1 * 4) / 4 END", s, "", depth)
		case "1", "2":
			position, _ := strconv.Atoi(name)
			part = operands[position-1]
		default:
			operand := kind(name)
			switch name {
			case "T":
				operand = k
			case "U":
				operand = other
			}
			part = g.expression(s, operand, depth)
			if operands = append(operands, part); operand == k {
				n.or(part)
			}
		}
		n.parts, done = append(n.parts, &node{text: template[done:at[0]]}, part), at[1]
	}
	n.parts = append(n.parts, &node{text: template[done:]})
	return n
}

// subquery makes an expression of kind k from a query, which may be correlated.
func (g *generator) subquery(s scope, k kind) *node {
	var outer []value
	if g.chance(80) {
		outer = s.inner()
	}
	switch {
	case k == kindBool && g.chance(35):
		return sql("(", pick(g, "", "NOT "), "EXISTS (", g.query(outer, nil).sql, "))")
	case k == kindBool && g.chance(15):
		kinds := []kind{kindInt, g.kindIn(s)}
		row := list(g.expression(s, kinds[0], 0), g.expression(s, kinds[1], 0))
		return sql("((", row, ") ", pick(g, "IN", "NOT IN", "< ANY", "<> ALL"), " (", g.query(outer, kinds).sql, "))")
	case k == kindBool:
		compared := pick(g, kindInt, g.kindIn(s))
		left := g.expression(s, compared, 1)
		if g.chance(25) {
			return sql("(", left, " ", g.operator(), " ", g.scalarSubquery(outer, compared), ")")
		}
		test := pick(g, "IN", "IN", "NOT IN", g.operator()+" ANY", g.operator()+" ALL")
		return sql("(", left, " ", test, " (", g.query(outer, []kind{compared}).sql, "))")
	case k == kindInts && g.chance(50):
		return sql("(ARRAY(", g.limited(g.query(outer, []kind{kindInt}), 4).sql, "))")
	}
	return g.scalarSubquery(outer, k)
}

// scalarSubquery has one row at most. The coalesce keeps ANY ((SELECT ...)) from reading it as a set.
func (g *generator) scalarSubquery(outer []value, k kind) *node {
	var q *node
	switch {
	case g.chance(55):
		from := g.from(outer)
		s := scope{own: from.values, outer: outer}
		grouped := scope{own: []value{{g.aggregate(s, k, from.rows), k, true}}, outer: outer}
		item, clause := grouped.own[0].sql, ""
		if g.chance(30) {
			item, clause = g.expression(grouped, k, 1), " GROUP BY ()"
		}
		q = sql("SELECT ", item, " FROM ", from.sql, g.where(s), clause)
		if g.chance(20) {
			q = sql(q, optional(" HAVING ", g.condition(grouped)))
		}
	case g.chance(15):
		s := scope{own: outer}
		q = sql("SELECT ", g.expression(s, k, 1), optional(" WHERE ", g.condition(s)))
	case g.chance(35):
		keyed := g.named(g.tables[0])
		s := scope{own: keyed.values, outer: outer}
		q = sql("SELECT ", g.expression(s, k, 1), " FROM ", keyed.sql, " WHERE ", keyed.values[0].sql, " = ", g.expression(scope{own: outer}, kindInt, 0))
	default:
		q = g.limited(g.query(outer, []kind{k}), 1).sql
	}
	if k == kindInts || k == kindTexts {
		return sql("coalesce((", q, "))")
	}
	return sql("(", q, ")")
}
