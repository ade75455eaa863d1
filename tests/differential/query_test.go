package differential

import (
	"slices"
)

// query is a SELECT whose columns are named c1, c2 and so on, with an estimate of its rows.
type query struct {
	sql  *node
	rows int
}

// query makes a query that may read the outer values. Its columns have the wanted kinds, if any are given.
func (g *generator) query(outer []value, want []kind) query {
	switch {
	case g.spend(12):
		return g.setOperation(outer, want)
	case g.spend(8):
		return g.with(outer, want)
	case g.oneShot && g.spend(15):
		return g.recursive(outer, want)
	case g.spend(10):
		return g.selectFrom(g.topN(outer), outer, want)
	case g.chance(4):
		return g.selectFrom(g.using(), outer, want)
	}
	return g.selectFrom(g.from(outer), outer, want)
}

func (g *generator) where(s scope) *node {
	conditions := &node{separator: " AND "}
	for chance := 70; len(s.outer) > 0 && g.chance(chance); chance /= 4 {
		match := g.match(s.own, s.outer, false)
		if g.chance(15) {
			match = sql("(", match, " OR ", g.condition(s), ")").or(match)
		}
		conditions.parts = append(conditions.parts, optional(match))
	}
	for len(conditions.parts) < 2 && g.chance(30) {
		conditions.parts = append(conditions.parts, optional(g.condition(s)))
	}
	if len(conditions.parts) == 0 {
		return conditions
	}
	return optional(" WHERE ", conditions)
}

// aliased makes a select list of values.
func aliased(values []value) (items *node, kinds []kind) {
	items = list()
	for i, v := range values {
		items.parts, kinds = append(items.parts, sql(sql(v.sql).or(v.kind.null()), " AS c", i+1)), append(kinds, v.kind)
	}
	return items, kinds
}

func (g *generator) outputs(s scope, want []kind) (*node, []kind) {
	items := list()
	if want == nil {
		// Most are bare values, or a query would seldom show what its aggregates and windows give.
		if items, want = aliased(some(g, s.own, 1+g.IntN(5))); g.chance(50) {
			want = append(want, g.kindIn(s))
		}
	}
	for i := len(items.parts); i < len(want); i++ {
		items.parts = append(items.parts, sql(g.expression(s, want[i], 2), " AS c", i+1))
	}
	return items, want
}

func (g *generator) selectFrom(from source, outer []value, want []kind) query {
	s, rows := scope{own: from.values, outer: outer}, from.rows
	rest := sql(" FROM ", from.sql, g.where(s))
	if g.chance(28) {
		sets := g.chance(25)
		if sets {
			// PostgreSQL 15 applies what it knows of a column, such as that it equals 1, also where a grouping set
			// has made it NULL, and then sorts wrongly. OFFSET 0 hides that knowledge from it.
			items, kinds := aliased(some(g, s.own, 6))
			fenced := g.derived(query{sql("SELECT ", items, rest, " OFFSET 0").returning(kinds), rows})
			s.own, rest = fenced.values, sql(" FROM ", fenced.sql)
		}
		var clauses *node
		s, clauses = g.group(s, want, rows, sets)
		rest, rows = sql(rest, clauses), min(rows, 30)
	}
	if g.chance(15) {
		s = g.windows(s, want, rows)
	}
	items, kinds := g.outputs(s, want)
	if function := pick(g, setFunctions...); want == nil && len(function.kinds) == 1 && g.chance(7) {
		kinds, rows = append(kinds, function.kinds[0]), rows*2
		called := g.fill(function.template, scope{own: s.own, flat: true}, "", 0)
		items.parts = append(items.parts, sql(called.or(function.kinds[0].null()), " AS c", len(kinds)))
	}
	plain := sql("SELECT ", items, rest).returning(kinds)
	switch {
	case g.chance(10):
		return query{sql("SELECT DISTINCT ", items, rest).returning(kinds).or(plain), rows}
	case g.chance(7):
		on := g.key(s).sql
		distinct := sql("SELECT DISTINCT ON (", on, ") ", items, rest, " ORDER BY ", on, g.direction(), ", ", g.positions(kinds))
		return query{inOrder(distinct, plain), min(rows, 10)}
	case g.chance(4):
		first := sql(plain, " ORDER BY ", g.key(s).sql, g.direction(), " FETCH FIRST ", 1+g.IntN(3), " ROWS WITH TIES")
		return query{first.returning(kinds).or(plain), rows}
	case g.chance(15):
		hidden := optional(g.key(s).sql, g.direction())
		limit := pick(g, "", " LIMIT 1", " LIMIT 3", " LIMIT 5", " LIMIT 3 OFFSET 1", " OFFSET 2", " LIMIT 4", pick(g, " LIMIT 0", " LIMIT ALL"))
		return query{inOrder(sql(plain, " ORDER BY ", list(hidden, g.positions(kinds)), optional(limit)), plain), rows}
	}
	return query{plain, rows}
}

// positions orders by every column.
func (g *generator) positions(kinds []kind) *node {
	order := list()
	for _, i := range g.Perm(len(kinds)) {
		order.parts = append(order.parts, sql(i+1, optional(g.direction())))
	}
	return order
}

// inOrder marks a query as a total order of another's rows.
func inOrder(n, unordered *node) *node {
	n.ordered = true
	return n.returning(unordered.kinds).or(unordered)
}

func (g *generator) limited(q query, limit int) query {
	n := sql("SELECT * FROM ", g.derived(q).sql, " ORDER BY ", g.positions(q.sql.kinds), " LIMIT ", limit)
	return query{inOrder(n, q.sql), min(q.rows, limit)}
}

// narrower holds, for a kind, one that a set operation converts to it.
var narrower = map[kind]kind{kindInt: "smallint", kindBig: kindInt, kindNumeric: kindCents, kindFloat: kindInt, "timestamp": "date"}

func (g *generator) setOperation(outer []value, want []kind) query {
	left := g.query(outer, want)
	operation := pick(g, "UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
	var right query
	if g.chance(30) {
		// Unrelated queries seldom have a row in common.
		again := g.derived(left)
		filter := optional(" WHERE ", g.condition(scope{own: again.values, outer: outer}))
		right = query{sql("SELECT ", pick(g, "", "DISTINCT "), "* FROM ", again.sql, filter).returning(left.sql.kinds), left.rows}
	} else {
		kinds := slices.Clone(left.sql.kinds)
		for i, k := range kinds {
			if narrow := narrower[k]; narrow != "" && g.chance(25) {
				kinds[i] = narrow
			}
		}
		right = g.query(outer, kinds)
	}
	n := sql("(", left.sql, ") ", operation, " (", right.sql, ")").returning(left.sql.kinds).or(left.sql)
	if g.chance(15) {
		n = inOrder(sql(n, " ORDER BY ", g.positions(n.kinds), optional(" LIMIT 4")), n)
	}
	return query{n, left.rows + right.rows}
}

func (g *generator) with(outer []value, want []kind) query {
	defined := g.nested(outer)
	r := &relation{name: g.alias("w"), columns: numbered(defined.sql.kinds), rows: defined.rows}
	before := g.relations
	g.relations = slices.Concat(before, slices.Repeat([]*relation{r}, 2*len(before)))
	g.budget++
	body := g.selectFrom(g.from(outer), outer, want)
	g.relations = before
	n := sql("WITH ", r.name, " AS ", pick(g, "", "", "MATERIALIZED ", "NOT MATERIALIZED "), "(", defined.sql, ") ", body.sql)
	return query{n.returning(body.sql.kinds).or(body.sql), body.rows}
}

// recursive ends either because it counts its depth, or because UNION runs out of new rows.
func (g *generator) recursive(outer []value, want []kind) query {
	r := &relation{name: g.alias("w"), columns: numbered([]kind{kindInt, kindInt}), rows: maxNestedRows}
	start := g.derived(g.limited(g.query(outer, []kind{kindInt}), 4))
	previous, table := g.named(r), g.named(pick(g, g.tables...))
	s := scope{own: slices.Concat(previous.values, table.values), outer: outer}
	depth, next := previous.values[0].sql, g.expression(s, kindInt, 1)
	step := sql(pick(g, " UNION", " UNION ALL"), " SELECT ", depth, " + 1, ", next)
	stop := sql(depth, " < 3")
	if g.chance(40) {
		step, stop = sql(" UNION SELECT ", table.values[0].sql, ", ", next, " % 7"), g.condition(s)
	}
	on := sql(previous.values[1].sql, " = ", table.values[g.IntN(2)].sql)
	body := g.selectFrom(g.named(r), outer, want)
	n := sql("WITH RECURSIVE ", r.name, " (c1, c2) AS (SELECT 0, c1 FROM ", start.sql, step, " FROM ", previous.sql,
		pick(g, " JOIN ", " LEFT JOIN "), table.sql, " ON ", on, " WHERE ", stop, ") ", body.sql)
	return query{n.returning(body.sql.kinds), body.rows}
}

// lookUp is a query that a key or an index can answer.
func (g *generator) lookUp(r *relation) query {
	return query{sql(r.selectAll(), " WHERE ", g.bounds(r)).returning(r.kinds()), r.rows}
}

// bounds compares the first columns of a key or an index with constants, which need not be of their types.
func (g *generator) bounds(r *relation) *node {
	columns := r.columns[:max(1, r.key)]
	if len(r.index) > 0 && g.chance(60) {
		columns = r.index
	}
	conditions, last := &node{separator: " AND "}, g.IntN(len(columns))
	for i, v := range qualified(r.name, columns[:last+1]) {
		k := v.kind
		if slices.Contains(numbers, k) && g.chance(30) {
			k = pick(g, numbers...)
		}
		test := sql(" = ", g.constant(k))
		if i == last {
			test = pick(g, test, sql(" ", g.operator(), " ", g.constant(k)), sql(" ", g.operator(), " ", g.constant(k)),
				sql(" BETWEEN ", g.constant(k), " AND ", g.constant(k)), sql(" IN (", g.constant(k), ", ", g.constant(k), ")"))
		}
		conditions.parts = append(conditions.parts, optional(v.sql, test))
	}
	return conditions
}
