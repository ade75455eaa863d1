-- Each query is compared with PostgreSQL at every moment, run once and kept as a view. So is its error.

-- Joins
SELECT * FROM a, b
SELECT * FROM a JOIN b ON a.k = b.k
SELECT * FROM a JOIN b USING (k)
SELECT * FROM a LEFT JOIN b USING (k, s)
SELECT * FROM a RIGHT JOIN b USING (s)
SELECT k, a.k, b.k, y FROM a FULL JOIN b USING (k)
SELECT * FROM a NATURAL JOIN c
SELECT k, x, y, z FROM a FULL JOIN b USING (k) FULL JOIN c USING (k) WHERE k > 1
SELECT u.k, x FROM a JOIN c USING (k) AS u
SELECT j.* FROM (a JOIN c USING (k)) j (p, q)
SELECT x, y, z FROM a LEFT JOIN (b JOIN c ON c.k = b.y) ON a.k = b.k
SELECT x, y, z FROM a LEFT JOIN b ON a.k = b.k JOIN c ON c.k = b.y
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE y IS NULL
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k AND x = 1 AND y > 1
SELECT x, y FROM a FULL JOIN b ON a.k = b.k WHERE x > 0
SELECT x, y FROM a FULL JOIN b ON a.k = b.k WHERE coalesce(y, 0) = 0
SELECT x, y FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k
SELECT a.n, b.n FROM a JOIN b ON a.n = b.n
SELECT x, b.n FROM a JOIN b ON a.x = b.n
SELECT x, y FROM a JOIN b ON a.x::float4 = b.y::float8 AND a.s = b.s
SELECT x, y FROM a JOIN b ON a.x + 1 = b.y OR a.k = b.k
SELECT x, y FROM a, b WHERE (a.k = b.k AND x = 1) OR (a.k = b.k AND y = 2)
SELECT x, y, z FROM a, b, c WHERE a.k = b.k AND b.k = c.k AND c.k = 1
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE a.k >= 2
SELECT x FROM a LEFT JOIN c USING (k)
SELECT count(*) FROM a, b, c
SELECT x, y FROM a JOIN b ON false
SELECT * FROM counts JOIN c ON key = k WHERE n > 1
SELECT * FROM a JOIN a ON true
SELECT k FROM a, b
SELECT * FROM a JOIN b USING (x)
SELECT * FROM a JOIN b USING (k, k)
SELECT * FROM a JOIN (SELECT 'x'::text AS k) t USING (k)
SELECT * FROM (a JOIN b ON true) JOIN c USING (k)
SELECT a.k FROM (a JOIN c USING (k)) j
SELECT * FROM a JOIN b ON count(*) > 0
SELECT * FROM a JOIN b ON x

-- What a guard keeps from failing
SELECT 6 / x FROM (SELECT * FROM a WHERE x <> 0) t WHERE 6 / x > 2
SELECT k FROM a WHERE s::text > 'a' AND k > 0 AND 6 / x > 2
SELECT y FROM b WHERE n > 0 AND 4 / coalesce(y, 0) > 0
WITH m AS MATERIALIZED (SELECT y FROM b JOIN c USING (k)) SELECT * FROM m WHERE 6 / y > 0
SELECT * FROM (SELECT y FROM b JOIN c USING (k) OFFSET 0) m WHERE 6 / y > 0
SELECT k, (SELECT sum(6 / y) FROM b WHERE b.k = a.k) FROM a
SELECT k, (SELECT count(*) FROM b WHERE b.k = c.k AND 6 / y > 2) FROM c
SELECT k, (SELECT 6 / z FROM c WHERE c.k = a.k) FROM a
SELECT k, CASE WHEN x <> 0 THEN (SELECT count(*) FROM b WHERE y = 2 / x) END FROM a
SELECT k, CASE WHEN x <> 0 THEN 2 / x IN (SELECT y FROM b) END FROM a
SELECT k, CASE WHEN k > 2 THEN (SELECT y FROM b WHERE b.k = a.k) END FROM a
SELECT k, coalesce(k, (SELECT y FROM b)) FROM c
SELECT k FROM a WHERE k > 2 AND x = (SELECT y FROM b WHERE b.k = a.k)
SELECT k FROM a WHERE k > 100 AND (SELECT y FROM b) > x
SELECT k, (SELECT y FROM b WHERE b.k = a.k) FROM a
SELECT (SELECT y FROM b)

-- Subqueries
SELECT * FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND y > x)
SELECT * FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = a.k LIMIT 1)
SELECT * FROM a WHERE x IN (SELECT y FROM b)
SELECT * FROM a WHERE x NOT IN (SELECT y FROM b)
SELECT * FROM a WHERE x NOT IN (SELECT y FROM b WHERE b.k = a.k)
SELECT x, x IN (SELECT y FROM b), x NOT IN (SELECT z FROM c), s IN (SELECT s FROM b), n IN (SELECT n FROM b) FROM a
SELECT x, x > ALL (SELECT y FROM b), x <= ANY (SELECT z FROM c), x <> ANY (SELECT y FROM b WHERE b.k = a.k), x = ALL (SELECT y FROM b WHERE b.k = a.k) FROM a
SELECT s, s LIKE ANY (SELECT s FROM b), s LIKE ALL (SELECT s || '%' FROM b WHERE b.k = a.k) FROM a
SELECT k, x, (k, x) IN (SELECT k, y FROM b), (k, x) NOT IN (SELECT k, z FROM c), (k, x) < ANY (SELECT k, y FROM b) FROM a
SELECT k, x FROM a WHERE (k, x) NOT IN (SELECT k, y FROM b)
SELECT k, (k, x) = (SELECT k, z FROM c WHERE c.k = a.k), (k, x) < (SELECT 2, 1) FROM a
SELECT NULL IN (SELECT s FROM b), '1' IN (SELECT y FROM b), 9 NOT IN (SELECT y FROM b)
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k), (SELECT max(y) + count(*) FROM b WHERE b.k < a.k) FROM a
SELECT k FROM a WHERE (SELECT count(*) FROM b WHERE b.k = a.k) = 0
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) = 0) FROM a
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k GROUP BY b.k) FROM a
SELECT k, (SELECT count(*) FROM b WHERE a.x > 1), EXISTS (SELECT FROM b WHERE a.x > 1) FROM a
SELECT k, (SELECT z FROM c WHERE c.k = a.x), (SELECT 1 FROM c WHERE c.k = a.x), (SELECT list FROM c WHERE z = a.x) FROM a
SELECT k, (SELECT a.x + 1), (SELECT a.x WHERE a.k > 1), EXISTS (SELECT WHERE a.k > 1) FROM a
SELECT n, (SELECT a.n::text || count(*) FROM b WHERE b.n < a.n), (SELECT max(a.n::text || y) FROM b) FROM a
SELECT k, (SELECT y FROM b WHERE b.k = a.k ORDER BY n DESC, y LIMIT 1) FROM a
SELECT k, (SELECT y FROM (SELECT y FROM b WHERE b.k >= a.k ORDER BY -y) t LIMIT 1) FROM a
SELECT k, ARRAY(SELECT y FROM b WHERE b.k = a.k ORDER BY y DESC), ARRAY(SELECT z FROM c ORDER BY k) FROM a
SELECT k, ARRAY(SELECT e * 2 FROM unnest(list) e), (SELECT string_agg(e::text, ',') FROM unnest(list) e) FROM c
SELECT k FROM a WHERE EXISTS (SELECT FROM b WHERE EXISTS (SELECT FROM c WHERE c.k = a.k AND c.z = b.y))
SELECT k, (SELECT count(*) FROM (SELECT y FROM b WHERE b.k = a.k UNION SELECT z FROM c WHERE c.k = a.x) u) FROM a
SELECT k, (SELECT count(*) FROM (SELECT * FROM b WHERE b.k = a.k) l FULL JOIN (SELECT * FROM c WHERE z <> a.x) r ON l.y = r.k) FROM a
SELECT k, (SELECT sum(r) FROM (SELECT rank() OVER (ORDER BY y) AS r FROM b WHERE b.k <= a.k) t) FROM a
SELECT k, (WITH w AS (SELECT y FROM b WHERE b.k = a.k) SELECT count(*) FROM c WHERE z IN (SELECT y FROM w)) FROM a
SELECT k, count(*), (SELECT count(*) FROM b WHERE b.k = a.k) FROM a GROUP BY k HAVING count(*) >= (SELECT min(z) FROM c)
SELECT k FROM a GROUP BY k HAVING EXISTS (SELECT FROM b WHERE y = sum(a.x))
SELECT (SELECT max(a.x)) FROM a
SELECT (SELECT z FROM c WHERE c.k = a.k), count(*) FROM a GROUP BY (SELECT z FROM c WHERE c.k = a.k)
SELECT sum((SELECT z FROM c WHERE c.k = a.k)), count(*) FILTER (WHERE x IN (SELECT y FROM b)) FROM a
SELECT k, sum(x) IN (SELECT y FROM b), rank() OVER (ORDER BY (SELECT z FROM c WHERE c.k = a.k)) FROM a GROUP BY k
SELECT k, x BETWEEN (SELECT min(y) FROM b) AND (SELECT max(z) FROM c), x + 1 IN (1, (SELECT max(z) FROM c)) FROM a
SELECT k, x FROM a ORDER BY (SELECT z FROM c WHERE c.k = a.k), k, x LIMIT 3 -- in order
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k AND y IN (SELECT z FROM c) AND EXISTS (SELECT FROM c WHERE c.k = x)
SELECT x, y FROM a RIGHT JOIN b ON EXISTS (SELECT FROM c WHERE c.k = x AND z = y)
SELECT x, y FROM a FULL JOIN b ON a.k = b.k AND y > (SELECT min(z) FROM c)
SELECT x, y FROM a JOIN b ON y = (SELECT max(z) FROM c WHERE c.k <= a.k) - 1
SELECT x, y, z FROM c, b, a WHERE x <> 0 AND z = y AND b.k = (SELECT count(*) FROM c d WHERE d.k < 6 / x)
SELECT x, y, z FROM a, b, c WHERE b.k = (SELECT z FROM c d WHERE d.z = x) AND c.k = (SELECT min(z) + 1 FROM c d WHERE d.k > y)
VALUES (1, (SELECT max(y) FROM b)), ((SELECT count(*) FROM a), 2)
SELECT * FROM generate_series(1, (SELECT max(z) FROM c))
SELECT (SELECT k, y FROM b)
SELECT 1 IN (SELECT k, y FROM b)
SELECT (1, 2) IN (SELECT k FROM b)
SELECT x IN (SELECT s FROM b) FROM a
SELECT (SELECT y FROM b WHERE y = a.x) FROM a GROUP BY k
SELECT k FROM a WHERE EXISTS (SELECT FROM b WHERE y = sum(a.x))
SELECT (SELECT nothing FROM b) FROM a

-- LATERAL, and functions in FROM
SELECT a.k, y FROM a, LATERAL (SELECT y FROM b WHERE b.k = a.k ORDER BY y LIMIT 1) t
SELECT a.k, t.* FROM a LEFT JOIN LATERAL (SELECT y, x + 1 AS next, 7 AS seven FROM b WHERE b.k = a.k) t ON y > 1
SELECT a.k, t.* FROM a, LATERAL (SELECT count(*), max(y) FROM b WHERE b.k = a.k) t
SELECT k, t.* FROM a, LATERAL (VALUES ('k', k), ('x', x)) t
SELECT a.k, c.k, t.* FROM a, c JOIN LATERAL (SELECT x + z AS total) t ON total > 2
SELECT k, e FROM c, unnest(list) e
SELECT k, e.* FROM c LEFT JOIN unnest(list) WITH ORDINALITY e ON true
SELECT k, e FROM c LEFT JOIN unnest(list) e ON e > k
SELECT k, t.* FROM c, unnest(list, ARRAY['x']) t (p, q)
SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY[7, 8, 9])) WITH ORDINALITY
SELECT i, j FROM generate_series(1, 3) i, generate_series(i, 3) j
SELECT e, e ->> 'a', value FROM jsonb_array_elements('[{"a": 1}, 2]') e
SELECT * FROM jsonb_each('{"a": 1, "b": null}')
SELECT s, u, u.u FROM a, upper(s) u
SELECT * FROM abs(-1) WITH ORDINALITY, coalesce(NULL, 2)
SELECT * FROM a RIGHT JOIN LATERAL (SELECT a.k) t ON true
SELECT * FROM a, (SELECT x) t
SELECT * FROM nothing(1)

-- WITH, VALUES and set operations
SELECT 1, 'a'
SELECT * FROM (VALUES (1, 'one'), (2, 'two')) v (k, name) LEFT JOIN c USING (k)
WITH w AS (SELECT k, sum(x) AS total FROM a GROUP BY k) SELECT * FROM w WHERE total = (SELECT max(total) FROM w)
WITH w (p) AS (SELECT k, x FROM a), v AS (SELECT p FROM w WHERE x = 1) SELECT w.x, v.p FROM w JOIN v USING (p)
WITH a AS (SELECT k + 1 AS k FROM a) SELECT * FROM (WITH a AS (SELECT k * 2 AS k FROM a) TABLE a) t
WITH RECURSIVE p AS (SELECT * FROM q), q AS (SELECT z FROM c) TABLE p
WITH w AS (SELECT 1), w AS (SELECT 2) TABLE w
WITH w (p, q) AS (SELECT 1) TABLE w
WITH w AS (TABLE w) TABLE w
SELECT k, s FROM a UNION SELECT k, s FROM b
SELECT k FROM a UNION ALL SELECT y FROM b UNION ALL SELECT z FROM c
SELECT k FROM a UNION SELECT y FROM b UNION ALL SELECT z FROM c
SELECT k FROM a UNION ALL SELECT y FROM b UNION SELECT z FROM c
SELECT k, s FROM a INTERSECT SELECT k, s FROM b
SELECT s FROM a INTERSECT ALL SELECT s FROM b
SELECT k FROM a EXCEPT SELECT k FROM b
SELECT k FROM a EXCEPT ALL SELECT k FROM c
SELECT k, k FROM a EXCEPT SELECT k, z FROM c
SELECT NULL, '1', 'a' UNION SELECT k, z, 'b' FROM c
SELECT *, NULL FROM counts UNION ALL SELECT NULL, '2', 2.5
SELECT * FROM (SELECT k, 1 AS side FROM a UNION ALL SELECT k, 2 FROM b) u WHERE k > 1 AND side = 2
SELECT count(*) FROM (SELECT FROM a UNION SELECT FROM b) u
(SELECT k FROM a ORDER BY k LIMIT 2) UNION ALL SELECT z FROM c ORDER BY k DESC LIMIT 4 -- in order
SELECT k FROM a UNION SELECT k, y FROM b
SELECT k FROM a UNION SELECT s FROM b
SELECT 'x' UNION SELECT 1

-- Top-N
SELECT k FROM (SELECT k FROM c ORDER BY z DESC) t LIMIT 2
SELECT array_agg(k) FROM (SELECT k FROM c ORDER BY z DESC) t
SELECT k, x FROM (SELECT k, x, row_number() OVER (PARTITION BY k ORDER BY x DESC) AS r FROM a) t WHERE r = 1
SELECT * FROM (SELECT k, x, rank() OVER (PARTITION BY k ORDER BY x) AS r FROM a) t WHERE r < 3 AND k > 0
SELECT * FROM (SELECT x, dense_rank() OVER (ORDER BY x) AS r FROM a) t WHERE r = 2
SELECT * FROM (SELECT x, row_number() OVER w AS i, rank() OVER w AS r FROM a WINDOW w AS (ORDER BY x)) t WHERE x > 0 AND i <= 3
SELECT * FROM (SELECT x, rank() OVER w AS r, count(*) OVER w FROM a WINDOW w AS (ORDER BY x)) t WHERE r <= 2
SELECT * FROM (SELECT x, row_number() OVER (ORDER BY x) AS r FROM a) t WHERE r < 1
