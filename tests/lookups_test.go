package tests

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/tests/harness"
)

// TestJoinsReadOnlyTheRowsThatTheyLookUp gives each row that is not asked for a divisor of 0, in a
// condition that is evaluated on every row that is read.
func TestJoinsReadOnlyTheRowsThatTheyLookUp(t *testing.T) {
	c := harness.Start(t, engine.Options{}).Connect()
	c.Exec(`CREATE TABLE orders (id int PRIMARY KEY, customer bigint, d int);
		CREATE TABLE customers (id int PRIMARY KEY, region varchar(9), d int);
		CREATE TABLE regions (name text PRIMARY KEY, d int);
		CREATE TABLE lines (o int, n int, d int, PRIMARY KEY (o, n));
		CREATE INDEX ON orders (customer)`)
	c.Exec(`INSERT INTO orders SELECT i, i + 10, (i IN (5, 6))::int FROM generate_series(1, 3000) i;
		INSERT INTO customers SELECT i, 'r' || i, (i IN (15, 16))::int FROM generate_series(1, 2500) i;
		INSERT INTO regions SELECT 'r' || i, (i IN (15, 16))::int FROM generate_series(1, 2000) i;
		INSERT INTO lines SELECT i, i + 10, (i IN (5, 6))::int FROM generate_series(1, 2000) i`)
	check := func() {
		for _, sql := range []string{
			"SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer WHERE o.id IN (5, 6) AND 1 / c.d = 1",
			"SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer WHERE c.id IN (15, 16) AND 1 / o.d = 1",
			"SELECT 1 FROM orders o LEFT JOIN customers c ON c.id = o.customer AND 1 / c.d = 1 WHERE o.id IN (5, 6)",
			"SELECT (SELECT region FROM customers c WHERE 1 / d = 1 AND c.id = o.customer) FROM orders o WHERE id IN (5, 6)",
			"SELECT (SELECT sum(1 / d) FROM orders o WHERE c.id = o.customer) FROM customers c WHERE region IN ('r15', 'r16')",
			"SELECT 1 FROM orders o WHERE id IN (5, 6) AND customer IN (SELECT id FROM customers WHERE 1 / d = 1)",
			"SELECT 1 FROM orders o WHERE id IN (5, 6) AND NOT EXISTS (SELECT FROM customers c WHERE 1 / d = 2 AND c.id = o.customer)",
			"SELECT 1 FROM (SELECT * FROM customers WHERE 1 / d = 1) c WHERE id IN (SELECT customer FROM orders WHERE id IN (5, 6))",
			`SELECT 1 FROM regions r JOIN customers c ON r.name = c.region JOIN orders o ON c.id = o.customer
				WHERE o.id IN (5, 6) AND 1 / c.d = 1 AND 1 / r.d = 1`,
			`SELECT 1 FROM orders o LEFT JOIN (customers c LEFT JOIN regions r ON r.name = c.region AND 1 / r.d = 1)
				ON c.id = o.customer WHERE o.id IN (5, 6)`,
			"SELECT 1 FROM (VALUES (15), (16)) v (c) JOIN (SELECT customer, sum(1 / d) s FROM orders GROUP BY 1) o ON customer = c WHERE s = 1",
			"SELECT 1 FROM (VALUES (5, 15), (6, 16)) v (o, n) JOIN lines USING (o, n) WHERE 1 / d = 1",
			"UPDATE customers c SET d = v.d FROM (VALUES (15, 1), (16, 1)) v (id, d) WHERE c.id = v.id AND 1 / c.d = 1 RETURNING 1",
		} {
			if result, err := c.Try(sql); err != nil || len(result.Lines()) != 2 {
				t.Fatalf("%s: got %q and %v, want 2 rows", sql, result.Lines(), err)
			}
		}
	}
	check()
	c.Exec("BEGIN; UPDATE orders SET d = d WHERE id < 9; DELETE FROM customers WHERE id = 1; INSERT INTO regions VALUES ('new', 0)")
	check()
	c.Exec("COMMIT")
	if err := c.Fails("SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer WHERE 1 / c.d = 1"); err.Code != "22012" {
		t.Errorf("a join of all the rows gave %v", err)
	}
}

// TestLookupsAgainstPostgres joins a few rows to tables with keys and indexes, while transactions write to them.
func TestLookupsAgainstPostgres(t *testing.T) {
	both := twins{t, harness.Start(t, engine.Options{}).Connect(), harness.Connect(t, pgtest.Start(t))}
	random := rand.New(rand.NewPCG(1, 2))
	tables := []string{"a", "b", "c"}
	const row = `i, nullif(i * 7 % 40, 0) + (i / 59) * 4294967296, nullif(i % 9, 3)::text, (i % 11) / 2.0, i % 13, i % 5`
	for i, key := range []string{", PRIMARY KEY (id)", ", PRIMARY KEY (g, id)", ""} {
		name := tables[i]
		both.compare(fmt.Sprintf("CREATE TABLE %s (id int, k bigint, s %s, n %s, f float8, g smallint%s)",
			name, []string{"text", "varchar(3)", "text"}[i], []string{"numeric", "numeric(6,2)", "numeric"}[i], key))
		both.compare(fmt.Sprintf("INSERT INTO %s SELECT %s FROM generate_series(1, %d) i", name, row, 60+20*i))
		for _, columns := range []string{"k", "s, g", "n", "f"} {
			both.compare(fmt.Sprintf("CREATE INDEX ON %s (%s)", name, columns))
		}
	}
	pick := func(choices ...string) string { return harness.Pick(random, choices...) }
	equal := func(x, y string) string {
		columns := harness.Pick(random, []string{"id"}, []string{"id", "k", "g"}, []string{"s"}, []string{"n", "id", "f"})
		return x + "." + pick(columns...) + pick(" = ", " = ", " = ", " IS NOT DISTINCT FROM ") + y + "." + pick(columns...)
	}
	on := func(x, y string) string {
		return equal(x, y) + pick("", "", " AND "+x+".g = "+y+".g", " AND "+equal(x, y), " AND "+x+".id <> "+y+".k")
	}
	var relation func(depth int) string
	relation = func(depth int) string {
		if depth == 0 {
			return pick("a", "b", "c", "shared", fmt.Sprintf("(SELECT * FROM %s WHERE %s)", pick(tables...),
				pick("id = 3", "id IN (12, 40, 59)", "k = 14", "s = '4' AND g = 4", "id BETWEEN 30 AND 42", "k IS NULL", "id = 0", "g = 2")))
		}
		x, y := relation(depth-1), relation(random.IntN(depth))
		return "(SELECT " + pick(
			"x.id, y.k, x.s, y.n, x.f, y.g FROM "+x+" x "+pick("", "LEFT", "RIGHT")+" JOIN "+y+" y ON "+on("x", "y"),
			"y.id, x.k, y.s, x.n, y.f, y.g FROM "+x+" x "+pick("", "LEFT", "FULL")+" JOIN "+y+" y ON x.id = y."+pick("id", "k"),
			"* FROM "+x+" x WHERE "+pick("", "NOT")+" EXISTS (SELECT FROM "+y+" y WHERE "+on("x", "y")+")",
			"* FROM "+x+" x WHERE k "+pick("", "NOT")+" IN (SELECT id FROM "+y+" y)",
			"id, (SELECT count(*) FROM "+y+" y WHERE "+on("x", "y")+") k, s, n, f, g FROM "+x+" x",
			pick(
				"min(id) id, k, s, max(n) n, sum(f) f, g FROM "+x+" x GROUP BY "+pick("k, s, g", "ROLLUP (k, s, g)"),
				"id, count(*) OVER (PARTITION BY s) k, s, n, f, g FROM "+x+" x",
				"DISTINCT ON (s) * FROM "+x+" x ORDER BY s, id, k, n, f, g",
				"* FROM "+x+" x ORDER BY id, k, s, n, f, g LIMIT 9",
				"* FROM "+x+" x UNION ALL SELECT * FROM "+y+" y"),
		) + ")"
	}
	for step := range 12 {
		both.compare("BEGIN")
		for _, name := range tables[:step%4] {
			both.compare(fmt.Sprintf("UPDATE %s x SET k = v.k, s = '4' FROM (VALUES (%d, 14), (%d, NULL)) v (id, k) WHERE x.id = v.id", name, step+1, step+30))
			both.compare(fmt.Sprintf("DELETE FROM %s x USING a y WHERE y.id = %d AND x.id = y.k", name, step+15))
			both.compare(fmt.Sprintf("INSERT INTO %s SELECT %s FROM generate_series(%d, %[3]d) i", name, row, 200+step))
		}
		both.compare(`WITH RECURSIVE r (id) AS (SELECT 1::bigint UNION SELECT x.k FROM r JOIN
			(SELECT a.id, b.k FROM a JOIN b USING (id) UNION ALL SELECT id, k FROM c WHERE id > 70) x USING (id)) SELECT * FROM r`)
		for range 60 {
			sql := "WITH shared AS (SELECT * FROM a WHERE id < 45) SELECT id, k, s, n::float8, f, g FROM " + relation(1+random.IntN(2)) + " z"
			if both.compare(sql); t.Failed() {
				return
			}
		}
		both.compare(pick("COMMIT", "ROLLBACK"))
	}
}
