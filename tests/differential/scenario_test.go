package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
)

const (
	queriesPerSeed, stepsPerSeed = 50, 10
	// largeRows is more than one vector of rows.
	largeRows = 2500
	// maxShared is how many views later queries may read, and maxSharedText how long each may be.
	maxShared, maxSharedText = 6, 400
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
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), nesting: 5, correlation: 20}
	sc := &scenario{memory: pick[int64](g, 1<<20, 4<<20, 256<<20), indexes: map[string]string{}}
	for i, key := range []int{1, pick(g, 0, 2, 3), 0, 0} {
		g.tables = append(g.tables, g.table(i+1, key, i == 3))
	}
	if sc.tables = slices.Clone(g.tables); g.chance(20) {
		key := g.IntN(2)
		large := g.table(len(g.tables)+1, key, key == 0 && g.chance(40))
		large.rows = largeRows
		sc.tables = append(sc.tables, large)
	}
	for _, table := range sc.tables {
		if !table.stream && g.chance(60) {
			table.index = some(g, table.columns, 1+g.IntN(2))
			sc.indexes[table.name] = names(table.index).String() + pick(g, "", " DESC")
		}
	}
	g.relations = sc.tables
	sc.steps = g.history(sc.tables)
	var views []*relation
	for i := range queries {
		g.relations = slices.Concat(sc.tables, sc.tables, views)
		if g.chance(8) {
			// Operators keep less state for input that only grows.
			g.relations = g.tables[len(g.tables)-1:]
		}
		s, view := g.subject(fmt.Sprint("v", i+1), sc.subjects, len(views) < maxShared)
		if sc.subjects = append(sc.subjects, s); s.shared {
			views = append(views, view)
		}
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

func (g *generator) subject(name string, earlier []*subject, mayShare bool) (*subject, *relation) {
	s := &subject{name: name, form: materializedView, partitions: pick(g, 1, 1, 2, 3, 8), indexed: g.chance(30), checkLaw: g.chance(15)}
	g.budget, g.aliases, g.oneShot = pick(g, 1, 2, 3, 4, 6, 8), 0, g.chance(15)
	g.nesting, g.correlation = pick(g, 2, 10, 35), pick(g, 20, 45)
	var q query
	switch {
	case g.oneShot && g.chance(8):
		q = g.selectFrom(g.manyTables(), nil, nil)
	case g.oneShot && g.chance(25):
		q = g.lookUp(pick(g, g.relations...))
	default:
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
	s.shared = mayShare && !g.oneShot && q.rows <= maxNestedRows && len(q.sql.String()) < maxSharedText && len(q.sql.kinds) > 1 && g.chance(40)
	switch {
	case g.oneShot:
		s.form = oneShotOnly
	case s.shared && g.chance(40):
		s.form = plainView
	case g.chance(12):
		s.paused = s.created + 1 + g.IntN(3)
		s.resumed = s.paused + g.IntN(3)
	}
	columns := numbered(q.sql.kinds)
	return s, &relation{name: name, columns: columns, rows: q.rows, index: columns[:1]}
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
