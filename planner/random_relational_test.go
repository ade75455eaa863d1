package planner

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var nestedQueries = flag.Uint64("nested", 80, "how many random queries with joins and subqueries to compare")

// nester writes queries of integer columns in which joins, subqueries and the other operators nest
// freely. None can fail, and each has one right answer.
type nester struct {
	*rand.Rand
	aliases int
}

func (h *history) testNested(t *testing.T) {
	for seed := range *nestedQueries {
		n := &nester{Rand: rand.New(rand.NewPCG(seed, 1))}
		if h.check(t, n.query(nil, 2, 2+n.IntN(2)), true); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func (n *nester) one(choices ...string) string { return choices[n.IntN(len(choices))] }

func (n *nester) comparison() string { return n.one("=", "=", "=", "<>", "<", "<=", ">", ">=") }

// item returns an item of FROM and its columns. It may read outer, and if it is lateral also before.
func (n *nester) item(outer, before []string, depth int) (string, []string) {
	n.aliases++
	alias := fmt.Sprint("t", n.aliases)
	columns := []string{alias + ".p", alias + ".q"}
	switch choice := n.IntN(10); {
	case depth > 0 && choice == 0:
		return fmt.Sprintf("(%s) %s (p, q)", n.query(outer, 2, depth-1), alias), columns
	case depth > 0 && choice <= 2:
		return fmt.Sprintf("LATERAL (%s) %s (p, q)", n.query(slices.Concat(outer, before), 2, depth-1), alias), columns
	case choice == 3 && len(outer)+len(before) > 0:
		return fmt.Sprintf("generate_series(2, %s %% 4) WITH ORDINALITY %s (p, q)", n.one(slices.Concat(outer, before)...), alias), columns
	default:
		return fmt.Sprintf("%s %s (p, q)", n.one("a", "b", "c"), alias), columns
	}
}

func (n *nester) from(outer []string, depth int) (string, []string) {
	text, columns := n.item(outer, nil, depth)
	for range n.IntN(3) * n.IntN(2) {
		kind, before := n.one("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"), columns
		if kind == "RIGHT" || kind == "FULL" {
			before = nil
		}
		item, added := n.item(outer, before, depth)
		on := n.one(columns...) + " = " + n.one(added...)
		columns = slices.Concat(columns, added)
		switch choice := n.IntN(4); {
		case kind == "FULL":
			on += n.one("", " AND "+n.condition(columns, outer, 0))
		case choice == 0:
			on += " AND " + n.condition(columns, outer, depth/2)
		case choice == 1:
			on = n.condition(columns, outer, depth/2)
		}
		text += fmt.Sprintf(" %s JOIN %s ON %s", kind, item, on)
	}
	return text, columns
}

func (n *nester) value(own, outer []string, depth int) string {
	all := slices.Concat(own, outer)
	switch choice := n.IntN(14); {
	case depth > 0 && choice <= 1:
		from, columns := n.from(all, depth-1)
		call := n.one("count(*)", "count(%s)", "max(%s)", "sum(%s)::int", "count(*) + min(%s)")
		return fmt.Sprintf("(SELECT %s FROM %s%s%s)", strings.ReplaceAll(call, "%s", n.one(columns...)), from,
			n.where(columns, all, depth-1), n.one("", "", " HAVING count(*) <> 1"))
	case depth > 0 && choice == 2:
		return fmt.Sprintf("(SELECT i FROM (%s) s (i) ORDER BY 1 %s LIMIT 1)", n.query(all, 1, depth-1), n.one("ASC", "DESC"))
	case depth > 0 && choice == 3:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE 0 END", n.condition(own, outer, depth-1), n.value(own, outer, depth))
	case depth > 0 && choice == 4:
		return fmt.Sprintf("(%s)::int", n.condition(own, outer, depth))
	case choice == 5:
		return fmt.Sprintf("coalesce(%s, %d)", n.one(all...), n.IntN(3))
	case choice == 6:
		return fmt.Sprintf("(%s + %s)", n.one(own...), n.one(all...))
	case choice == 7:
		return n.one(all...)
	default:
		return n.one(own...)
	}
}

func (n *nester) condition(own, outer []string, depth int) string {
	all := slices.Concat(own, outer)
	switch choice := n.IntN(14); {
	case depth > 0 && choice <= 1:
		return fmt.Sprintf("%sEXISTS (%s)", n.one("", "NOT "), n.query(all, 1, depth-1))
	case depth > 0 && choice <= 3:
		return fmt.Sprintf("%s %s (%s)", n.value(own, outer, 0), n.one("IN", "NOT IN", n.comparison()+" ANY", n.comparison()+" ALL"), n.query(all, 1, depth-1))
	case depth > 0 && choice == 4:
		return fmt.Sprintf("(%s, %s) %s (%s)", n.one(all...), n.one(all...), n.one("IN", "NOT IN", "< ANY", "= ALL"), n.query(all, 2, depth-1))
	case choice == 5:
		return fmt.Sprintf("(%s %s %s)", n.condition(own, outer, depth), n.one("OR", "AND"), n.condition(own, outer, 0))
	case choice == 6:
		return n.one(all...) + n.one(" IS NULL", " IS NOT NULL", " IS NOT DISTINCT FROM "+n.one(own...))
	case choice <= 8:
		return fmt.Sprint(n.value(own, outer, depth), " ", n.comparison(), " ", n.IntN(4))
	default:
		return n.value(own, outer, depth) + " " + n.comparison() + " " + n.one(all...)
	}
}

func (n *nester) where(own, outer []string, depth int) string {
	conjuncts := []string{"true"}
	if len(outer) > 0 && n.IntN(2) == 0 {
		conjuncts = append(conjuncts, n.one(own...)+" = "+n.one(outer...))
	}
	for range n.IntN(2) + n.IntN(4)/3 {
		conjuncts = append(conjuncts, n.condition(own, outer, depth))
	}
	return " WHERE " + strings.Join(conjuncts, " AND ")
}

// query returns a query of one or two columns, which may read those of outer ones.
func (n *nester) query(outer []string, width, depth int) string {
	if depth > 0 && n.IntN(8) == 0 {
		operation := n.one("UNION", "INTERSECT", "EXCEPT") + n.one("", " ALL")
		return fmt.Sprintf("(%s) %s (%s)", n.query(outer, width, depth-1), operation, n.query(outer, width, depth-1))
	}
	from, columns := n.from(outer, depth)
	rest, verb := " FROM "+from+n.where(columns, outer, depth), "SELECT "
	items := []string{n.value(columns, outer, depth), n.value(columns, outer, depth/2)}
	order := " ORDER BY " + list([]string{"1 DESC", "2"}[:width])
	switch key := n.one(columns...); n.IntN(12) {
	case 0:
		verb += "DISTINCT "
	case 1:
		items = []string{"count(" + n.one(columns...) + ")", n.value([]string{key}, outer, depth/2)}
		rest += " GROUP BY " + key + n.one("", " HAVING "+n.condition([]string{key}, outer, depth/2))
	case 2:
		items = []string{"count(*)", "max(" + key + ")"}
	case 3:
		rest += order + n.one(" LIMIT 2", " LIMIT 1 OFFSET 1", " OFFSET 2")
	case 4:
		items[0] = fmt.Sprintf("%s OVER (PARTITION BY %s ORDER BY %s)", n.one("rank()", "count(*)"), key, n.one(columns...))
	case 5:
		items[0] = fmt.Sprintf("%s OVER (PARTITION BY %s ORDER BY %s)", n.one("rank()", "dense_rank()"), key, n.one(columns...))
		return fmt.Sprintf("SELECT %s FROM (SELECT %s%s) r (i, j) WHERE i %s 2", list([]string{"j", "i"}[:width]), list(items), rest, n.comparison())
	case 6:
		return fmt.Sprintf("WITH w (i, j) AS (SELECT %s%s) SELECT %s FROM w, w v WHERE w.i %s v.j",
			list(items), rest, list([]string{"w.j", "v.i"}[:width]), n.comparison())
	}
	return verb + list(items[:width]) + rest
}
