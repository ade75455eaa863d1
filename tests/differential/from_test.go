package differential

import (
	"fmt"
	"slices"
)

// Bounds on the estimated rows of a subquery in FROM, and of the two sides of a join multiplied.
const maxNestedRows, maxJoinPairs = 100, 4000

// relation is a table, stream, view or WITH query.
type relation struct {
	name    string
	columns []column
	rows    int
	// key is how many of the first columns are the primary key.
	key    int
	stream bool
	index  []column
}

type column struct {
	name string
	kind kind
	// declaration follows the name in CREATE TABLE.
	declaration string
}

// source is an item of FROM.
type source struct {
	sql    *node
	values []value
	rows   int
}

func numbered(kinds []kind) (columns []column) {
	for i, k := range kinds {
		columns = append(columns, column{name: fmt.Sprint("c", i+1), kind: k})
	}
	return columns
}

func names(columns []column) *node {
	n := list()
	for _, c := range columns {
		n.parts = append(n.parts, sql(c.name))
	}
	return n
}

func qualified(alias string, columns []column) (values []value) {
	for _, c := range columns {
		values = append(values, value{sql: word("%s.%s", alias, c.name), kind: c.kind})
	}
	return values
}

func (g *generator) named(r *relation) source {
	alias := g.alias("x")
	return source{word("%s %s", r.name, alias), qualified(alias, r.columns), r.rows}
}

func (g *generator) derived(q query) source {
	alias := g.alias("x")
	return source{sql("(", q.sql, ") ", alias), qualified(alias, numbered(q.sql.kinds)), q.rows}
}

// nested is a query that is small enough to build on.
func (g *generator) nested(outer []value) query {
	q := g.query(outer, nil)
	if q.rows > maxNestedRows {
		return g.limited(q, 20)
	}
	return q
}

func (g *generator) item(outer []value) source {
	switch {
	case g.spend(30):
		return g.derived(g.nested(outer))
	case g.chance(3):
		alias, columns := g.alias("x"), numbered([]kind{kindInt, pick(g, allKinds...)})
		rows := list()
		for range 3 {
			rows.parts = append(rows.parts, optional("(", g.constant(kindInt), ", ", g.constant(columns[1].kind), ")"))
		}
		return source{sql("(VALUES ", rows, ") ", alias, " (", names(columns), ")"), qualified(alias, columns), 3}
	}
	r := pick(g, g.relations...)
	if r.rows > maxNestedRows {
		// A subquery's cost multiplies with the rows around it.
		if g.budget = min(g.budget, 1); len(outer) > 0 {
			r = pick(g, g.tables...)
		}
	}
	return g.named(r)
}

func (g *generator) from(outer []value) source {
	from := g.item(outer)
	for from.rows <= maxJoinPairs/4 && g.spend(40) {
		switch {
		case g.chance(15):
			from = g.expand(from, outer)
		case g.oneShot && from.rows <= maxNestedRows && g.chance(50):
			right := g.derived(g.nested(slices.Concat(from.values, outer)))
			on := pick(g, sql("true"), g.condition(scope{own: slices.Concat(from.values, right.values)}))
			from = joined(from, right, pick(g, " JOIN LATERAL ", " LEFT JOIN LATERAL "), sql(" ON ", on), from.rows*right.rows)
		default:
			right := g.item(outer)
			if g.spend(20) {
				right = g.join(right, g.item(outer), outer)
			}
			from = g.join(from, right, outer)
		}
	}
	return from
}

func joined(left, right source, how string, on *node, rows int) source {
	return source{sql("(", left.sql, how, right.sql, on, ")").or(left.sql, right.sql), slices.Concat(left.values, right.values), rows}
}

func (g *generator) join(left, right source, outer []value) source {
	pairs := left.rows * right.rows
	if pairs > maxJoinPairs {
		return left
	}
	how := pick(g, " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ", " FULL JOIN ", " CROSS JOIN ")
	if how == " CROSS JOIN " {
		return joined(left, right, how, sql(), pairs)
	}
	// PostgreSQL needs an equality in a FULL JOIN.
	match := g.match(left.values, right.values, how == " FULL JOIN ")
	on := sql(" ON ", match)
	if g.chance(20) {
		on = sql(on, optional(" AND ", g.match(left.values, right.values, false)))
	}
	if g.chance(40) {
		s := scope{own: pick(g, left.values, right.values, slices.Concat(left.values, right.values)), outer: outer}
		on = sql(on, optional(" AND ", g.condition(s)))
	}
	return joined(left, right, how, on, max(left.rows, right.rows, pairs/4))
}

var numbers = []kind{"smallint", kindInt, kindBig, kindCents, kindNumeric}

// match compares a value of each side.
func (g *generator) match(left, right []value, equality bool) *node {
	operator := "="
	if !equality {
		operator = pick(g, "=", "=", "=", "=", "IS NOT DISTINCT FROM", "IS NOT DISTINCT FROM", g.operator())
	}
	for range 20 {
		l, r := pick(g, left...), pick(g, right...)
		if l.kind == r.kind || slices.Contains(numbers, l.kind) && slices.Contains(numbers, r.kind) {
			switch {
			case l.kind == kindInt && g.chance(10):
				return sql(l.sql, " % 2 ", operator, " ", r.sql)
			case g.chance(8):
				// This one is not NULL for a row that an outer join has padded.
				return sql("coalesce(", l.sql, ", ", g.constant(l.kind), ") ", operator, " ", r.sql)
			}
			return sql(l.sql, " ", operator, " ", r.sql)
		}
	}
	return sql("(", pick(g, left...).sql, " IS NULL) ", operator, " (", pick(g, right...).sql, " IS NULL)")
}

// expand joins a set-returning function of each row.
func (g *generator) expand(from source, outer []value) source {
	function, alias := pick(g, setFunctions...), g.alias("x")
	called, kinds := g.fill(function.template, scope{own: from.values, outer: outer, flat: true}, "", 0), function.kinds
	if g.chance(30) {
		called, kinds = sql(called, " WITH ORDINALITY"), append(slices.Clone(kinds), kindBig)
	}
	columns := numbered(kinds)
	right := source{sql: sql(called, " ", alias, " (", names(columns), ")"), values: qualified(alias, columns)}
	if g.chance(60) {
		return joined(from, right, " CROSS JOIN ", sql(), from.rows*2)
	}
	on := pick(g, sql("true"), g.match(from.values, right.values, false))
	return joined(from, right, " LEFT JOIN ", sql(" ON ", on), from.rows*2)
}

// using joins two tables by the columns that all of them have.
func (g *generator) using() source {
	left, right := g.named(pick(g, g.tables...)), g.named(pick(g, g.tables...))
	shared := some(g, []column{{name: "id", kind: kindInt}, {name: "n", kind: kindInt}, {name: "s", kind: kindText}}, 1+g.IntN(2))
	alias, how := g.alias("x"), pick(g, " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ")
	merged := qualified(alias, shared)
	return source{
		sql(left.sql, how, right.sql, " USING (", names(shared), ") AS ", alias),
		slices.Concat(merged, merged, left.values, right.values), left.rows * right.rows / 4,
	}
}

// manyTables joins 20 tables or more. Each is joined by its primary key, so that the result stays small.
func (g *generator) manyTables() source {
	keyed := g.tables[0]
	items := []source{g.named(keyed)}
	all, conditions, commas := items[0], &node{separator: " AND "}, g.chance(50)
	for range 19 + g.IntN(4) {
		next, earlier := g.named(keyed), pick(g, items...)
		// Most match a row with itself, or no row would be left.
		by := earlier.values[pick(g, 0, 0, 0, 0, 0, 0, 0, 1)]
		on := sql(next.values[0].sql, " = ", by.sql)
		all = joined(all, next, pick(g, " JOIN ", " LEFT JOIN ", " LEFT JOIN "), sql(" ON ", on), all.rows)
		items, conditions.parts = append(items, next), append(conditions.parts, on)
	}
	if !commas {
		return all
	}
	tables := list()
	for _, item := range some(g, items, len(items)) {
		tables.parts = append(tables.parts, item.sql)
	}
	outputs, kinds := g.outputs(scope{own: all.values}, nil)
	return g.derived(query{sql("SELECT ", outputs, " FROM ", tables, " WHERE ", conditions).returning(kinds), all.rows})
}
