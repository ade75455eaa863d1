package aggregates

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/state"
)

// historyCalls have answers that do not depend on the order of the rows. After => comes the call for
// PostgreSQL and one-shot queries, where it differs.
var historyCalls = lines(`
	count(DISTINCT i)
	count(DISTINCT n) FILTER (WHERE b)
	count(DISTINCT j)
	approx_count_distinct(s) => count(DISTINCT s)
	sum(DISTINCT n)
	sum(DISTINCT f4)
	avg(DISTINCT iv)
	avg(DISTINCT p)
	min(n)
	max(n)
	min(f4)
	max(f)
	max(iv)
	min(a)
	max(an)
	min(s) FILTER (WHERE i > 0)
	stddev(i8)
	var_pop(n)
	stddev_samp(DISTINCT n)
	variance(p)
	round(var_samp(f)::numeric, 8)
	round(stddev_pop(f4)::numeric, 8)
	bool_and(b)
	bool_or(b) FILTER (WHERE i < 3)
	bit_and(i)
	bit_or(i2)
	bit_xor(i8)
	bit_xor(DISTINCT i)
	string_agg(s, ',') => string_agg(s, ',' ORDER BY s)
	string_agg(s, v ORDER BY d DESC, id)
	string_agg(DISTINCT s, v)
	string_agg(y, '\x00' ORDER BY f NULLS FIRST) => string_agg(y, '\x00' ORDER BY f NULLS FIRST, y)
	array_agg(n) => array_agg(n ORDER BY n)
	array_agg(p ORDER BY s DESC NULLS LAST, id) FILTER (WHERE b)
	array_agg(DISTINCT n ORDER BY n DESC)
	array_agg(DISTINCT u) FILTER (WHERE i > 0)
	jsonb_agg(j) => jsonb_agg(j ORDER BY j)
	jsonb_agg(a ORDER BY id DESC)
	jsonb_object_agg(s, tz) FILTER (WHERE s IS NOT NULL) => jsonb_object_agg(s, tz ORDER BY tz) FILTER (WHERE s IS NOT NULL)
	mode() WITHIN GROUP (ORDER BY n)
	percentile_cont(0.4) WITHIN GROUP (ORDER BY f4)
	percentile_cont(ARRAY[0.9, 0.5]) WITHIN GROUP (ORDER BY iv DESC)
	percentile_disc(0.5) WITHIN GROUP (ORDER BY s) FILTER (WHERE NOT b)`, "\n")

var groupings = []string{"", "k", "n", "k, b", "f4, j"}

// randomQuery returns a view's query, and the same for PostgreSQL. In turn the seeds use every call.
func randomQuery(random *rand.Rand, seed int) (view, plain string) {
	keys := groupings[random.IntN(len(groupings))]
	view, plain = keys, keys
	for i, n := range []int{seed, random.IntN(1000), random.IntN(1000)} {
		ours, theirs, differs := strings.Cut(historyCalls[n%len(historyCalls)], " => ")
		if !differs {
			theirs = ours
		}
		view, plain = fmt.Sprintf("%s, %s AS c%d", view, ours, i), plain+", "+theirs
	}
	rest := " FROM t"
	if keys != "" {
		rest += " GROUP BY " + keys
	}
	return "SELECT " + strings.TrimPrefix(view, ",") + rest, "SELECT " + strings.TrimPrefix(plain, ",") + rest
}

func newHistory(random *rand.Rand, awkward bool) *history {
	return &history{random: random, newRow: func(id int) row { return randomRow(random, id, awkward) }}
}

func expectRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	t.Fatalf("%s: %d rows for %d, which differ at\n got %.600q\nwant %.600q", what, len(got), len(want), got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
}

func TestHistoriesAgainstPostgres(t *testing.T) {
	server, db := startPostgres(t), openDatabase(t)
	for seed := range 3 * len(historyCalls) {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		query, plain := randomQuery(random, seed)
		appendOnly := random.IntN(5) == 0
		v, h := db.newView(t, random, query, appendOnly), newHistory(random, false)
		for step, deletions := range []float64{0.2, 0.2, 0.5, 0.3, 0.5, 0.9} {
			if appendOnly {
				deletions = 0
			}
			must(t, v.step(t, h.next(random.IntN(20), deletions)))
			server.load(t, h.live)
			want, err := server.query(t, plain)
			must(t, err)
			got, err := db.query(t, plain, h.live, plenty)
			must(t, err)
			expectRows(t, fmt.Sprintf("seed %d, step %d, %s", seed, step, plain), got.rows, want.rows)
			expectRows(t, fmt.Sprintf("seed %d, step %d, view of %s", seed, step, query), v.rows, want.rows)
		}
	}
}

// TestViewsHaveNoHistory has values that tie or round. A view must equal a new one of the live rows.
func TestViewsHaveNoHistory(t *testing.T) {
	db := openDatabase(t)
	for seed := range 4 * len(historyCalls) {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		query, _ := randomQuery(random, seed)
		query = strings.NewReplacer("round(", "(", "::numeric, 8)", ")").Replace(query)
		v, h := db.newView(t, random, query, false), newHistory(random, true)
		for step, deletions := range []float64{0.1, 0.2, 0.5, 0.5, 0.7, 0.9} {
			must(t, v.step(t, h.next(random.IntN(40), deletions)))
			fresh := db.newView(t, random, query, false)
			must(t, fresh.step(t, insertions(h.live)))
			expectRows(t, fmt.Sprintf("seed %d, step %d, %s", seed, step, query), v.rows, fresh.rows)
		}
		if must(t, v.step(t, h.next(len(h.live), 1))); v.storedRows() != 0 {
			t.Fatalf("seed %d, %s: %d rows of state outlive the input", seed, query, v.storedRows())
		}
	}
}

// TestSpilling has groups longer than a chunk, and more of them than the least budget holds.
func TestSpilling(t *testing.T) {
	server, db := startPostgres(t), openDatabase(t)
	const query = `SELECT CASE WHEN id % 2 = 0 THEN id % 5000 END AS g, count(DISTINCT id / 3) AS c, sum(DISTINCT (id / 7)::numeric) AS s,
		max(id::numeric) AS m, array_agg(s ORDER BY id DESC) AS l, percentile_cont(0.5) WITHIN GROUP (ORDER BY id) AS p,
		cardinality(array_agg(DISTINCT round(id / 8, id % 7))) AS d FROM t GROUP BY 1`
	random := rand.New(rand.NewPCG(1, 4))
	v, h := db.newView(t, random, query, false), newHistory(random, false)
	v.budget = state.NewBudget(0)
	for _, deletions := range []float64{0.1, 0.55} {
		must(t, v.step(t, h.next(12000, deletions)))
		server.load(t, h.live)
		want, err := server.query(t, query)
		must(t, err)
		expectRows(t, "the view", v.rows, want.rows)
	}

	// Without ORDER BY, a one-shot query keeps the order of its input.
	lists := map[int][]string{}
	for _, r := range h.live {
		id, err := strconv.Atoi(r[len(r)-1])
		must(t, err)
		group := id % 2 * (id % 3000)
		lists[group] = append(lists[group], r[len(r)-1])
	}
	var want []string
	for group, ids := range lists {
		want = append(want, fmt.Sprintf("%d|{%s}|", group, strings.Join(ids, ",")))
	}
	slices.Sort(want)
	got, err := db.query(t, "SELECT id % 2 * (id % 3000), array_agg(id) FROM t GROUP BY 1", h.live, 0)
	must(t, err)
	expectRows(t, "lists in the order of the input", got.rows, want)
}

func TestResultBeyondTheBudget(t *testing.T) {
	db, random := openDatabase(t), rand.New(rand.NewPCG(1, 5))
	h := newHistory(random, false)
	changes := h.next(400, 0)
	for _, call := range []string{"string_agg(repeat('x', 5000), '')", "jsonb_object_agg(id, repeat('x', 5000))"} {
		query := "SELECT " + call + " IS NULL AS empty FROM t"
		for budget, want := range map[int64]sqlerr.Code{1 << 20: sqlerr.OutOfMemory, plenty: ""} {
			v := db.newView(t, random, query, false)
			v.budget = state.NewBudget(budget)
			_, err := db.query(t, query, h.live, budget)
			for _, err := range []error{err, v.step(t, changes)} {
				if (err == nil) != (want == "") || err != nil && sqlerr.From(err).Code != want {
					t.Errorf("%s with %d bytes: got %v, want code %q", call, budget, err, want)
				}
			}
		}
	}
}

// rowWith returns a row of NULLs but for the given names and values.
func rowWith(pairs ...string) row {
	made := slices.Repeat(row{null}, len(columns))
	for pair := range slices.Chunk(pairs, 2) {
		made[slices.IndexFunc(columns, func(c column) bool { return c.name == pair[0] })] = pair[1]
	}
	return made
}

func TestASpellingGoesWithItsRow(t *testing.T) {
	db, random := openDatabase(t), rand.New(rand.NewPCG(1, 6))
	rows := []row{rowWith("n", "1.0"), rowWith("n", "1.00"), rowWith("n", "1.000")}
	for kept, spelling := range []string{"1.0", "1.00", "1.000"} {
		v := db.newView(t, random, "SELECT n, min(n), max(n), sum(DISTINCT n), mode() WITHIN GROUP (ORDER BY n) FROM t GROUP BY n", false)
		must(t, v.step(t, insertions(rows)))
		must(t, v.step(t, []change{{rows[(kept+1)%3], -1}, {rows[(kept+2)%3], -1}}))
		expectRows(t, "what is left", v.rows, []string{strings.Repeat(spelling+"|", 5)})
	}
}

func TestAnUnchangedGroupEmitsNothing(t *testing.T) {
	db, random := openDatabase(t), rand.New(rand.NewPCG(1, 7))
	for _, grouping := range []string{"", " GROUP BY k"} {
		v := db.newView(t, random, "SELECT max(i), count(DISTINCT s) FROM t"+grouping, false)
		must(t, v.step(t, insertions([]row{rowWith("i", "5", "s", "a")})))
		if must(t, v.step(t, insertions([]row{rowWith("i", "4", "s", "a")}))); v.emitted != 0 {
			t.Errorf("emitted %d rows for no change", v.emitted)
		}
	}
}

func TestAFailedGroupIsRejectedUntilItsCauseGoes(t *testing.T) {
	v := openDatabase(t).newView(t, rand.New(rand.NewPCG(1, 8)), "SELECT k, jsonb_object_agg(s, i) FROM t GROUP BY k", false)
	good, bad := rowWith("k", "1", "s", "a"), rowWith("k", "1")
	must(t, v.step(t, insertions([]row{good})))
	if must(t, v.step(t, insertions([]row{bad}))); len(v.rows) != 0 || v.rejected != 1 {
		t.Errorf("got %q and %d rejected, want only a rejected row", v.rows, v.rejected)
	}
	must(t, v.step(t, []change{{bad, -1}}))
	expectRows(t, "after the deletion", v.rows, []string{`1|{"a": null}|`})
}
