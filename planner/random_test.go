package planner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomQuery is a query that grows one level at a time, in our SQL and in PostgreSQL's.
// Every column is an integer or a timestamp, and has a name of its own.
type randomQuery struct {
	*rand.Rand
	ours, theirs   string
	numbers, times []string
	named          int
}

// testRandomQueries stacks windows, filters, projections and groupings, so that it meets the
// rewrites and the rules for keys in every order.
func (p pair) testRandomQueries(t *testing.T) {
	for seed := range uint64(600) {
		const start = "SELECT v, length(k) AS w, ts FROM t"
		q := &randomQuery{Rand: rand.New(rand.NewPCG(seed, 0)), ours: start, theirs: start, numbers: []string{"v", "w"}, times: []string{"ts"}}
		for range 1 + q.IntN(4) {
			q.wrap()
		}
		p.compare(t, q.ours, q.theirs)
	}
}

func (q *randomQuery) one(names []string) string { return names[q.IntN(len(names))] }

// some returns most of the names, shuffled.
func (q *randomQuery) some(names []string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(string) bool { return q.IntN(4) == 0 })
	q.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func (q *randomQuery) wrap() {
	ours, theirs := q.from()
	clauses := " WHERE true"
	if len(q.numbers) > 0 && q.IntN(3) == 0 {
		clauses += fmt.Sprintf(" AND %s %s %d", q.one(q.numbers), q.one([]string{"<", "<=", ">=", "<>"}), q.IntN(6))
	}
	if len(q.times) > 0 && q.IntN(3) == 0 {
		clauses += fmt.Sprintf(" AND '2024-01-01 00:00:%02d' > %s", 10+q.IntN(30), q.one(q.times))
	}
	numbers, times, verb := q.some(q.numbers), q.some(q.times), "SELECT "
	if len(numbers) > 0 && q.IntN(3) == 0 {
		numbers[0] += " / 2"
	}
	switch keys := slices.Concat(numbers, times); q.IntN(4) {
	case 0, 1:
		if len(keys) > 0 {
			clauses += " GROUP BY " + list(keys)
		}
		clauses += fmt.Sprintf(" HAVING count(*) <> %d", 2+q.IntN(4))
		numbers, times = append(q.some(numbers), "count(*)"), q.some(times)
		if len(q.numbers) > 0 {
			numbers = append(numbers, fmt.Sprintf("max(%s) FILTER (WHERE %s <> 1)", q.one(q.numbers), q.one(q.numbers)))
		}
	case 2:
		verb += "DISTINCT "
	}
	if len(numbers)+len(times) == 0 {
		numbers = []string{"1"}
	}
	var items []string
	name := func(values []string) (names []string) {
		for _, value := range values {
			q.named++
			names = append(names, fmt.Sprint("c", q.named))
			items = append(items, fmt.Sprint(value, " AS c", q.named))
		}
		return names
	}
	q.times, q.numbers = name(times), name(numbers)
	q.ours, q.theirs = verb+list(items)+" FROM "+ours+clauses, verb+list(items)+" FROM "+theirs+clauses
}

// from returns the query so far as an item of FROM, which may put its rows in windows.
func (q *randomQuery) from() (ours, theirs string) {
	if len(q.times) == 0 || q.IntN(2) == 0 {
		return "(" + q.ours + ") q", "(" + q.theirs + ") q"
	}
	column, slide, offset := q.one(q.times), 4+q.IntN(8), q.IntN(9)-4
	size := slide
	ours = fmt.Sprintf("TUMBLE((%s), %s, '%d s', '%d s')", q.ours, column, size, offset)
	if q.IntN(2) == 0 {
		size += q.IntN(12)
		ours = fmt.Sprintf("HOP((%s), %s, '%d s', '%d s', '%d s')", q.ours, column, slide, size, offset)
	}
	theirs = fmt.Sprintf(`(%[1]s) q JOIN LATERAL (
		SELECT start AS window_start, start + '%[4]d s' AS window_end, start + '%[4]d s' - INTERVAL '1 us' AS window_time
		FROM generate_series(date_bin('%[3]d s', %[2]s, timestamp 'epoch' + '%[5]d s'), %[2]s - INTERVAL '1 min', '-%[3]d s') start
	) windows ON %[2]s < window_end`, q.theirs, column, slide, size, offset)
	q.times = append(q.times, "window_start", "window_end", "window_time")
	return ours, theirs
}
