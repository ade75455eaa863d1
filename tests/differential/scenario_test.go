package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
)

const (
	queriesPerSeed, stepsPerSeed = 50, 10
	// smallTables is how many tables and streams every schema has. They come first among its relations.
	smallTables = 4
	// largeRows is more than one vector of rows.
	largeRows = 2500
)

// scenario is all that is done to the two servers.
type scenario struct {
	memory   int64
	tables   []*relation
	indexes  map[string]string
	subjects []*subject
	steps    []step
}

// form is what streamdb makes of a subject, besides running it as a one-shot query.
type form int

const (
	oneShotOnly form = iota
	plainView
	materializedView
)

// subject is a query whose answers are compared.
type subject struct {
	name string
	sql  *node
	form form
	// shared subjects may be read by later ones, and are plain views in PostgreSQL.
	shared bool
	// It exists from the end of step created. It is paused from the start of step paused to the end of step resumed.
	created, paused, resumed int
	partitions               int
	indexed, checkLaw        bool
}

type step struct {
	restart bool
	// ending is COMMIT or ROLLBACK if the statements are in a transaction.
	ending     string
	statements []statement
}

// statement is SQL for both servers, and its data if it is a COPY.
type statement struct{ sql, data *node }

var relationName = regexp.MustCompile(`\b[tv]\d+\b`)

// reads returns the names of the tables and views in some SQL.
func reads(n *node) []string { return relationName.FindAllString(n.String(), -1) }

func generate(seed uint64, queries int) *scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	sc := &scenario{memory: pick[int64](g, 4<<20, 16<<20, 256<<20), indexes: map[string]string{}}
	for i, key := range []int{1, pick(g, 0, 2, 3), 0, 0} {
		sc.tables = append(sc.tables, g.table(i+1, key, i == smallTables-1))
	}
	if g.chance(15) {
		large := g.table(smallTables+1, g.IntN(2), false)
		large.rows = largeRows
		sc.tables = append(sc.tables, large)
	}
	for _, table := range sc.tables {
		if !table.stream && g.chance(60) {
			sc.indexes[table.name] = names(some(g, table.columns, 1+g.IntN(2))).String() + pick(g, "", " DESC")
		}
	}
	g.relations = slices.Clone(sc.tables)
	sc.steps = g.history(sc.tables)
	for i := range queries {
		sc.subjects = append(sc.subjects, g.subject(fmt.Sprint("v", i+1), sc.subjects))
	}
	return sc
}

func (g *generator) table(number, key int, stream bool) *relation {
	r := &relation{name: fmt.Sprint("t", number), rows: 10, key: key, stream: stream}
	r.columns = []column{{"id", kindInt, "int"}, {"n", kindInt, pick(g, "int", "int DEFAULT 2")}, {"s", kindText, pick(g, "text", "text", "varchar(40)")}}
	for i, k := range some(g, allKinds, 4) {
		declaration := k.typeName()
		if g.chance(12) {
			declaration += " NOT NULL DEFAULT " + quote(g.datum(k))
		}
		r.columns = append(r.columns, column{string(rune('a' + i)), k, declaration})
	}
	return r
}

func (g *generator) subject(name string, earlier []*subject) *subject {
	s := &subject{name: name, form: materializedView, partitions: pick(g, 1, 1, 2, 3, 8), indexed: g.chance(15), checkLaw: g.chance(10)}
	g.budget, g.aliases, g.oneShot = pick(g, 1, 2, 3, 4, 6), 0, g.chance(12)
	var q query
	if g.oneShot && g.chance(10) {
		q = g.selectFrom(g.manyTables(), nil, nil)
	} else {
		q = g.query(nil, nil)
	}
	s.sql = q.sql
	if g.chance(40) {
		s.created = g.IntN(stepsPerSeed / 2)
	}
	read := reads(s.sql)
	for _, other := range earlier {
		if slices.Contains(read, other.name) {
			s.created = max(s.created, other.created)
		}
	}
	const maxShared, maxSharedText = 5, 500
	s.shared = !g.oneShot && len(g.relations) < smallTables+maxShared && q.rows <= maxNestedRows &&
		len(q.sql.String()) < maxSharedText && len(q.sql.kinds) > 1 && g.chance(20)
	switch {
	case g.oneShot:
		s.form = oneShotOnly
	case s.shared && g.chance(40):
		s.form = plainView
	case g.chance(12):
		s.paused = s.created + 1 + g.IntN(3)
		s.resumed = s.paused + g.IntN(3)
	}
	if s.shared {
		g.relations = append(g.relations, &relation{name: name, columns: numbered(q.sql.kinds), rows: q.rows})
	}
	return s
}

// definition creates a table. In PostgreSQL a stream is a table too.
func (r *relation) definition(streams bool) string {
	what, columns := "TABLE", list()
	if r.stream && streams {
		what = "STREAM"
	}
	for _, c := range r.columns {
		columns.parts = append(columns.parts, sql(c.name, " ", c.declaration))
	}
	if r.key > 0 {
		columns.parts = append(columns.parts, sql("PRIMARY KEY (", names(r.columns[:r.key]), ")"))
	}
	return fmt.Sprintf("CREATE %s %s (%s)", what, r.name, columns)
}

func (r *relation) kinds() (kinds []kind) {
	for _, c := range r.columns {
		kinds = append(kinds, c.kind)
	}
	return kinds
}

func (r *relation) selectAll() *node { return sql("SELECT * FROM ", r.name).returning(r.kinds()) }
