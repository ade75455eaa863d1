package differential

import (
	"slices"
	"strconv"
	"strings"
)

// keyRange is how many ids there are at first.
const keyRange = 8

// history leaves the tables empty in step 0, and fills them in step 1.
func (g *generator) history(tables []*relation) []step {
	steps := make([]step, stepsPerSeed)
	for _, table := range tables {
		if table.rows == largeRows {
			steps[1].statements = append(steps[1].statements, g.load(table))
			continue
		}
		steps[1].statements = append(steps[1].statements, g.insert(table, 5+g.IntN(6), " ON CONFLICT DO NOTHING"))
	}
	for i := 2; i < len(steps); i++ {
		s := &steps[i]
		s.restart, s.ending = g.chance(12), pick(g, "", "", "", "", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK")
		for range 2 + g.IntN(4) {
			g.budget, g.aliases = g.IntN(2), 0
			table := pick(g, tables...)
			s.statements = append(s.statements, g.write(table))
			if s.ending != "" && g.chance(30) {
				// A transaction reads its own writes.
				s.statements = append(s.statements, statement{sql: pick(g, g.selectFrom(g.named(table), nil, nil), g.lookUp(table)).sql})
			}
		}
	}
	return steps
}

func (g *generator) write(table *relation) statement {
	if table.stream || g.chance(40) {
		if g.chance(20) {
			return g.copyIn(table)
		}
		if g.chance(20) {
			from := g.limited(g.query(nil, table.kinds()[:3]), 3)
			return g.returning(table, sql("INSERT INTO ", table.name, " (id, n, s) ", from.sql, g.onConflict(table)))
		}
		return g.insert(table, 1+g.IntN(4), g.onConflict(table))
	}
	s := scope{own: qualified(table.name, table.columns)}
	where := sql(" WHERE ", pick(g, g.condition(s), g.bounds(table), sql(table.name, ".id % 3 = ", g.IntN(3))))
	switch {
	case g.chance(5):
		return statement{sql: sql("TRUNCATE ", table.name)}
	case g.chance(6):
		other := g.named(pick(g, g.tables...))
		return statement{sql: sql("DELETE FROM ", table.name, " USING ", other.sql, " WHERE ", g.match(s.own, other.values, true))}
	case g.chance(8):
		// The key lets no more than one row match.
		other := g.named(g.tables[0])
		set := g.assignments(table, scope{own: slices.Concat(s.own, other.values)})
		return statement{sql: sql("UPDATE ", table.name, " SET ", set, " FROM ", other.sql, " WHERE ", other.values[0].sql, " = ", table.name, ".n")}
	case g.chance(30):
		return g.returning(table, sql("DELETE FROM ", table.name, where))
	case g.chance(25):
		// PostgreSQL checks a key row by row, so no row may take a key that another gives up.
		move := pick(g, sql("id + ", keyRange, where, " AND id BETWEEN 0 AND ", keyRange-1), sql(g.IntN(keyRange), " WHERE id = ", g.IntN(2*keyRange)))
		return g.returning(table, sql("UPDATE ", table.name, " SET id = ", move))
	}
	return g.returning(table, sql("UPDATE ", table.name, " SET ", g.assignments(table, s), pick(g, where, where, where, sql())))
}

func (g *generator) returning(table *relation, write *node) statement {
	if g.chance(30) {
		write = sql(write, " RETURNING *").returning(table.kinds()).or(write)
	}
	return statement{sql: write}
}

func (g *generator) assignments(table *relation, s scope) *node {
	set := list()
	for _, c := range some(g, table.columns[max(1, table.key):], 1+g.IntN(3)) {
		set.parts = append(set.parts, optional(c.name, " = ", pick(g, g.constant(c.kind), g.expression(s, c.kind, 1))))
	}
	return set
}

func (g *generator) onConflict(table *relation) string {
	if table.key == 0 || g.chance(10) {
		return ""
	}
	if g.chance(40) {
		return " ON CONFLICT DO NOTHING"
	}
	s := scope{own: slices.Concat(qualified(table.name, table.columns), qualified("excluded", table.columns)), flat: true}
	where := pick(g, sql(), sql(" WHERE ", g.condition(s)))
	return sql(" ON CONFLICT (", names(table.columns[:table.key]), ") DO UPDATE SET ", g.assignments(table, s), where).String()
}

// row spells a new row's values, each through quoted or as null.
func (g *generator) row(table *relation, quoted func(string) string, null string) (fields []string) {
	for i, c := range table.columns {
		switch {
		case i >= table.key && !strings.Contains(c.declaration, "NOT NULL") && g.chance(18):
			fields = append(fields, null)
		case i == 0:
			fields = append(fields, strconv.Itoa(g.IntN(keyRange)))
		default:
			fields = append(fields, quoted(g.datum(c.kind)))
		}
	}
	return fields
}

func (g *generator) insert(table *relation, count int, conflict string) statement {
	rows := list()
	for range count {
		row := strings.Join(g.row(table, quote, pick(g, "NULL", "NULL", "DEFAULT")), ", ")
		rows.parts = append(rows.parts, optional("(", row, ")"))
		if table.key == 0 && g.chance(20) {
			rows.parts = append(rows.parts, optional("(", row, ")"))
		}
	}
	if table.key == 0 {
		conflict = ""
	}
	return g.returning(table, sql("INSERT INTO ", table.name, " VALUES ", rows, optional(conflict)))
}

func (g *generator) copyIn(table *relation) statement {
	data := sql()
	for range 1 + g.IntN(3) {
		fields := g.row(table, func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }, "")
		data.parts = append(data.parts, optional(strings.Join(fields, ","), "\n"))
	}
	return statement{sql("COPY ", table.name, " FROM STDIN (FORMAT csv)"), data}
}

// load fills a large table.
func (g *generator) load(table *relation) statement {
	items := list(sql("i"), sql("i * 7 % 101"))
	for _, c := range table.columns[2:] {
		cases := sql("CASE i % ", len(domains[c.kind])+g.IntN(3))
		for i, text := range domains[c.kind] {
			cases = sql(cases, " WHEN ", i, " THEN ", c.kind.literal(text))
		}
		if strings.Contains(c.declaration, "NOT NULL") {
			cases = sql(cases, " ELSE ", c.kind.literal(g.datum(c.kind)))
		}
		items.parts = append(items.parts, sql(cases, " END").or(c.kind.null()))
	}
	return statement{sql: sql("INSERT INTO ", table.name, " SELECT ", items, " FROM generate_series(1, ", sql(largeRows).or(sql(5), sql(100)), ") i")}
}
