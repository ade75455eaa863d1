package differential

import (
	"slices"
	"strings"
)

// maxFoldedRows keeps string_agg and its kin from making values so long that the test is slow.
const maxFoldedRows = 100

// aggregate reads outer values only beside one of its own, since it would else be an aggregate of the outer query.
func (g *generator) aggregate(s scope, k kind, rows int) *node {
	choices := plainAggregates[k]
	if rows <= maxFoldedRows {
		choices = slices.Concat(choices, orderedAggregates[k])
	}
	if len(choices) == 0 || g.chance(8) {
		choices = anyOrderedSet
	}
	c := pick(g, choices...)
	if len(s.outer) > 0 && g.chance(25) {
		return g.call(c, s, k, sql(" FILTER (WHERE ", g.match(s.own, s.outer, false), ")"))
	}
	return g.call(c, scope{own: s.own}, k, g.filter(scope{own: s.own}))
}

// filter reads only columns, as that of a window function cannot read an aggregate.
func (g *generator) filter(s scope) *node {
	if columns := s.inner(); len(columns) > 0 && g.chance(25) {
		return optional(" FILTER (WHERE ", g.condition(scope{own: columns, flat: s.flat}), ")")
	}
	return sql()
}

func (g *generator) call(c call, s scope, k kind, clauses ...any) *node {
	called := g.fill(c.template, s, k, g.IntN(2))
	called.simpler = nil
	return sql(c.before, called, sql(clauses...), c.after)
}

// resultKinds chooses the kinds of a query's aggregates or window functions.
func (g *generator) resultKinds(s scope, want []kind) []kind {
	kinds := slices.Clone(want)
	for len(kinds) == 0 || len(kinds) < 3 && g.chance(50) {
		kinds = append(kinds, pick(g, g.kindIn(s), g.kindIn(s), kindBig, pick(g, kindNumeric, kindFloat, kindInts, kindJSON, kindBool)))
	}
	return kinds
}

// group returns the scope after grouping, and the GROUP BY and HAVING clauses.
func (g *generator) group(s scope, want []kind, rows int, sets bool) (scope, *node) {
	grouped := scope{outer: s.outer}
	var clauses *node
	switch {
	case sets:
		// PostgreSQL 15 can confuse an expression among grouping sets with its parts, so these are columns.
		grouped.own = some(g, s.own, 1+g.IntN(3))
		all, first, last := sqlOf(grouped.own), grouped.own[0].sql, grouped.own[len(grouped.own)-1].sql
		clauses = sql(" GROUP BY ", pick(g,
			sql("ROLLUP (", all, ")"), sql("CUBE (", all, ")"), sql(first, ", ROLLUP (", all, ")"), sql("DISTINCT ROLLUP (", all, "), CUBE (", last, ")"),
			sql("GROUPING SETS ((", all, "), (", last, "), ())"), sql("GROUPING SETS ((", first, "), (", all, "), (", first, "))"),
		).or(all))
		grouped.own = append(grouped.own, value{sql("GROUPING(", all, ")"), kindInt, true})
	case g.chance(25):
		// The empty set keeps it one row also if the select list uses no aggregate.
		clauses = sql(" GROUP BY ()")
	default:
		for range 1 + g.IntN(2) {
			grouped.own = append(grouped.own, g.key(scope{own: s.own}))
		}
		clauses = sql(" GROUP BY ", sqlOf(grouped.own))
	}
	for _, k := range g.resultKinds(s, want) {
		grouped.own = append(grouped.own, value{g.aggregate(s, k, rows), k, true})
	}
	if g.chance(20) {
		clauses = sql(clauses, optional(" HAVING ", g.condition(grouped)))
	}
	return grouped, clauses
}

func sqlOf(values []value) *node {
	n := list()
	for _, v := range values {
		n.parts = append(n.parts, v.sql)
	}
	return n
}

func (g *generator) orderBy(values []value) *node {
	order := list()
	for _, v := range some(g, values, len(values)) {
		order.parts = append(order.parts, sql(v.sql, optional(g.direction())))
	}
	return sql("ORDER BY ", order)
}

func (g *generator) partitionBy(values []value) *node {
	if g.chance(30) {
		return sql()
	}
	return optional("PARTITION BY ", sqlOf(some(g, values, pick(g, 1, 1, 1, 2))), " ")
}

func (g *generator) frame(unit string, offsets ...string) *node {
	bounds := []string{"UNBOUNDED PRECEDING", "CURRENT ROW", "UNBOUNDED FOLLOWING"}
	if len(offsets) > 0 {
		bounds = []string{"UNBOUNDED PRECEDING", "# PRECEDING", "CURRENT ROW", "# FOLLOWING", "UNBOUNDED FOLLOWING"}
	}
	start := g.IntN(len(bounds) - 1)
	end := max(start, 1+g.IntN(len(bounds)-1))
	text := " " + unit + " BETWEEN " + bounds[start] + " AND " + bounds[end]
	for strings.Contains(text, "#") {
		text = strings.Replace(text, "#", pick(g, offsets...), 1)
	}
	return optional(text)
}

// windows narrows a scope to a few values, and adds window functions of them. The functions that tell peers
// apart share one window, which is ordered by all those values: so its peers cannot be told apart in the result.
func (g *generator) windows(s scope, want []kind, rows int) scope {
	in := scope{own: some(g, s.own, 2+g.IntN(2)), flat: g.chance(80)}
	total := sql(g.partitionBy(in.own), g.orderBy(in.own))
	out := scope{own: slices.Clone(in.own), outer: s.outer}
	for _, k := range g.resultKinds(in, want) {
		out.own = append(out.own, value{g.windowFunction(in, k, total, rows), k, true})
	}
	return out
}

func (g *generator) windowFunction(s scope, k kind, total *node, rows int) *node {
	first := pick(g, s.own...)
	byRows := sql(" OVER (", total, g.frame("ROWS", "0", "1", "2", "3"), ")")
	partial := sql(g.partitionBy(s.own), g.orderBy([]value{first}))
	switch {
	case k == kindBig && g.chance(50):
		return pick(g, sql("row_number() OVER (", total, ")"), sql(pick(g, "rank()", "dense_rank()"), " OVER (", partial, ")"))
	case k == kindInt && g.chance(15):
		return sql("ntile(3) OVER (", total, ")")
	case k == kindFloat && g.chance(30):
		return sql(pick(g, "percent_rank()", "cume_dist()"), " OVER (", partial, ")")
	case foldedOver[k] != "" && rows <= maxFoldedRows && g.chance(40):
		return g.call(call{template: foldedOver[k]}, s, k, g.filter(s), byRows)
	case len(plainAggregates[k]) == 0 || g.chance(35):
		return g.call(call{template: pick(g, positionalFunctions...)}, s, k, byRows)
	}
	c := pick(g, plainAggregates[k]...)
	c.template = strings.ReplaceAll(c.template, "$distinct", "")
	return g.call(c, s, k, g.filter(s), pick(g, byRows, byRows,
		sql(" OVER (", g.partitionBy(s.own), ")"),
		sql(" OVER (", partial, ")"),
		sql(" OVER (", partial, g.frame("RANGE", rangeOffsets[first.kind]...), ")"),
		sql(" OVER (", partial, g.frame("RANGE", rangeOffsets[first.kind]...), ")"),
		sql(" OVER (", partial, g.frame("GROUPS", "0", "1", "2"), ")"),
	))
}

// topN keeps the first rows of each partition, by a filter on their rank.
func (g *generator) topN(outer []value) source {
	from := g.from(outer)
	values := some(g, from.values, 2+g.IntN(3))
	function, order := "row_number()", values
	if g.chance(45) {
		function, order = pick(g, "rank()", "rank()", "dense_rank()"), some(g, values, 1)
	}
	values = append(values, value{sql: sql(function, " OVER (", g.partitionBy(values), g.orderBy(order), ")"), kind: kindBig})
	items, kinds := aliased(values)
	ranks := sql("SELECT ", items, " FROM ", from.sql, g.where(scope{own: from.values, outer: outer})).returning(kinds)
	ranked, last := g.derived(query{ranks, from.rows}), len(values)-1
	filter := sql(" WHERE ", ranked.values[last].sql, pick(g, " = 1", " = 1", " <= 2", " <= 3", " < 3", " = 2", " BETWEEN 2 AND 3"))
	shown := pick(g, last, last+1)
	top := sql("SELECT ", sqlOf(ranked.values[:shown]), " FROM ", ranked.sql, filter).returning(kinds[:shown])
	return g.derived(query{top, from.rows})
}
