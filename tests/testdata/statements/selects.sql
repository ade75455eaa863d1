-- Grouping sets
SELECT k, g, count(*), sum(v) FROM t GROUP BY ROLLUP (k, g)
SELECT k, g, GROUPING(k, g), GROUPING(g, k) AS swapped, min(price) FROM t GROUP BY CUBE (k, g)
SELECT k, g, avg(v) FROM t GROUP BY GROUPING SETS (k, (k, g), (), k)
SELECT k, g, count(*) FROM t GROUP BY DISTINCT ROLLUP (k, g), ROLLUP (k)
SELECT k, g, v, count(*) FROM t GROUP BY v, ROLLUP ((k, g))
SELECT k, g, v, count(DISTINCT price) FROM t GROUP BY GROUPING SETS (ROLLUP (k), CUBE (g, v), GROUPING SETS (()))
SELECT count(*) FROM t GROUP BY ()
SELECT 1 AS one FROM t GROUP BY GROUPING SETS ((), ())
SELECT k FROM t GROUP BY ROLLUP (k)
SELECT k, GROUPING(k) FROM t GROUP BY k
SELECT coalesce(k, 'all') AS k, v % 2 AS odd, count(*) FROM t GROUP BY ROLLUP (t.k, 2)
SELECT k, count(*) FROM t GROUP BY ROLLUP (k) HAVING k IS NULL
SELECT k, count(*) FROM t GROUP BY ROLLUP (k) HAVING GROUPING(k) = 1 OR count(*) > 1
SELECT k, count(*) FROM t GROUP BY ROLLUP (k) HAVING false
SELECT k, count(*) FROM t WHERE false GROUP BY ROLLUP (k)
SELECT CASE WHEN GROUPING(k) = 1 THEN 'total' ELSE k END AS name, sum(v) FROM t GROUP BY ROLLUP (k) ORDER BY GROUPING(k), k
SELECT k, rank() OVER (PARTITION BY GROUPING(k) ORDER BY count(*) DESC) FROM t GROUP BY CUBE (k)
SELECT * FROM (SELECT k, g, count(*) AS n FROM t GROUP BY CUBE (k, g)) s WHERE k = 'a' AND g IS NULL
SELECT count(*) FROM (SELECT k, g FROM t GROUP BY CUBE (k, g)) s
SELECT DISTINCT k FROM t GROUP BY CUBE (k, g)
SELECT k, (SELECT count(*) FROM u WHERE u.k = t.k) AS n FROM t GROUP BY ROLLUP (k)

-- Columns that depend on a grouped key
SELECT id, k, upper(k), v + count(*) AS n FROM t GROUP BY id
SELECT x.*, count(u.w) FROM t x LEFT JOIN u ON u.k = x.k GROUP BY x.id HAVING x.v > 0 ORDER BY x.ts, x.id
SELECT t.id, t.v, u.w, count(*) FROM u LEFT JOIN t ON u.k = t.k GROUP BY t.id, ROLLUP (u.w)

-- Window functions
SELECT id, row_number() OVER (PARTITION BY k ORDER BY v DESC, id), rank() OVER (ORDER BY v), dense_rank() OVER (ORDER BY v) FROM t
SELECT id, percent_rank() OVER w, cume_dist() OVER w, ntile(3) OVER (ORDER BY id) FROM t WINDOW w AS (PARTITION BY g ORDER BY v NULLS FIRST)
SELECT id, lag(v) OVER w, lead(v, 2, -1) OVER w, lag(k, g, 'none') OVER w AS far FROM t WINDOW w AS (ORDER BY id)
SELECT id, first_value(v) OVER w, last_value(v) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), nth_value(price, 2) OVER w FROM t WINDOW p AS (PARTITION BY k), w AS (p ORDER BY id)
SELECT id, sum(v) OVER (), count(*) OVER (PARTITION BY k), avg(price) OVER (ORDER BY g), max(k) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t
SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) AS a, sum(v) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 1 + 2 FOLLOWING) AS b FROM t
SELECT id, count(*) OVER (ORDER BY ts RANGE INTERVAL '2 days' PRECEDING) AS a, sum(v) OVER (ORDER BY price DESC RANGE BETWEEN 1.5 PRECEDING AND 6 FOLLOWING) AS b FROM t
SELECT id, sum(v) OVER (ORDER BY g GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE NO OTHERS) FROM t
SELECT id, count(*) FILTER (WHERE v > 1) OVER w AS a, count(*) OVER w AS b, sum(v) FILTER (WHERE k = 'a') OVER w AS c FROM t WINDOW w AS (ORDER BY id)
SELECT id, string_agg(k, ',') OVER (ORDER BY id), array_agg(v) OVER (PARTITION BY g ORDER BY id) FROM t
SELECT k, sum(v), sum(sum(v)) OVER (ORDER BY k) AS running, 100 * count(*) / sum(count(*)) OVER () AS share FROM t GROUP BY k HAVING count(*) < 5
SELECT rank() OVER (ORDER BY count(*)) FROM t
SELECT id, v - lag(v) OVER (PARTITION BY lower(k), 1 ORDER BY -id) AS step, min(v * 2) OVER (PARTITION BY g, g) FROM t
SELECT id FROM t ORDER BY sum(v) OVER (PARTITION BY k), id
SELECT DISTINCT k, count(*) OVER (PARTITION BY k) FROM t
SELECT k, w, row_number() OVER (ORDER BY k, w) FROM u
SELECT t.k, u.k AS other, rank() OVER (PARTITION BY u.k ORDER BY t.k, w) FROM t JOIN u ON t.v = u.w
SELECT id, sum((SELECT count(*) FROM u WHERE u.k = t.k)) OVER (ORDER BY id) FROM t
SELECT id, k FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts DESC, id) AS n FROM t) s WHERE n = 1
SELECT * FROM (SELECT id, k, rank() OVER (PARTITION BY g ORDER BY v) AS n, count(*) OVER () FROM t) s WHERE n <= 2 AND k = 'a'
SELECT row_number() OVER ()

-- DISTINCT ON
SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, v DESC, id
SELECT DISTINCT ON (g, k) id FROM t ORDER BY k DESC, g NULLS FIRST, k, id DESC
SELECT DISTINCT ON (1) v % 2 AS odd, id FROM t ORDER BY odd, id LIMIT 2
SELECT DISTINCT ON (k) k FROM t
SELECT DISTINCT ON (count(*)) count(*), k FROM t GROUP BY k ORDER BY 1, k
SELECT * FROM (SELECT DISTINCT ON (k) k, v FROM t ORDER BY k, id) s WHERE v > 0
SELECT count(*) FROM (SELECT DISTINCT ON (k, g) id FROM t ORDER BY k) s

-- Set-returning functions
SELECT id, unnest(tags) FROM t
SELECT id, unnest(tags) AS tag, generate_series(1, v) * 2 AS n FROM t
SELECT id, generate_series(1, generate_series(1, v)) AS n, unnest(tags) AS tag FROM t
SELECT unnest(tags) AS tag, count(*), sum(v) FROM t GROUP BY 1
SELECT upper(unnest(tags)), count(*) FROM t GROUP BY ROLLUP (unnest(tags))
SELECT k, generate_series(1, count(*)) FROM t GROUP BY k
SELECT id, generate_series(1, rank() OVER (ORDER BY id) % 3) AS n, count(*) OVER () FROM t
SELECT DISTINCT unnest(tags) FROM t
SELECT id, unnest(tags) AS tag FROM t ORDER BY tag, id LIMIT 4
SELECT id FROM t ORDER BY generate_series(1, v), id
SELECT id, generate_series(1, v) FROM t ORDER BY id LIMIT 4
SELECT id, generate_series(1, v) * g AS product FROM t
SELECT count(*) FROM (SELECT generate_series(1, v) FROM t) s
SELECT * FROM (SELECT DISTINCT ON (k) k, unnest(tags) FROM t ORDER BY k, id) s
SELECT * FROM (SELECT id, generate_series(1, (SELECT max(w) FROM u)) FROM t ORDER BY id) s
SELECT jsonb_array_elements('[1, "a"]'), generate_series(1, 3)

-- ORDER BY and LIMIT
SELECT k, v FROM t ORDER BY price DESC NULLS LAST, id
SELECT id FROM t ORDER BY v + id, id LIMIT 3
SELECT id, k FROM t ORDER BY k DESC, id LIMIT 2 OFFSET 3
SELECT id FROM t ORDER BY id OFFSET 2
SELECT id FROM t ORDER BY id LIMIT 0
SELECT id FROM t ORDER BY id LIMIT 9223372036854775807 OFFSET 1
SELECT v FROM t ORDER BY v FETCH FIRST 2 ROWS WITH TIES
SELECT g FROM t ORDER BY g OFFSET 1 FETCH FIRST ROW WITH TIES
SELECT k, count(*) FROM t GROUP BY k ORDER BY 2 DESC, 1 LIMIT 2
SELECT sum(v) FROM (SELECT v FROM t ORDER BY ts, id LIMIT 3) s
SELECT count(*) FROM (SELECT * FROM t LIMIT 3) s
SELECT * FROM (SELECT id, v FROM t ORDER BY id LIMIT 4) s WHERE v > 0
SELECT k FROM t UNION SELECT k FROM u ORDER BY k DESC LIMIT 3
SELECT k, w FROM u ORDER BY k, w LIMIT 1
