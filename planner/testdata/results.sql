-- A statement a line. Its columns and rows must be PostgreSQL's.

-- FROM and the select list
SELECT
SELECT 1, 'a', NULL, 1 + 1 AS two, 1.5::real
SELECT 1 WHERE false
SELECT FROM t
TABLE t
SELECT t.*, v, public.t.k, public.t.* FROM ONLY t
SELECT u.a, b, price FROM public.t AS u(a, b)
SELECT * FROM (SELECT k, k, v + 1 FROM t) u
SELECT b FROM (SELECT k, 1 / 1, 10 / v FROM t) u(b)
SELECT * FROM (SELECT 'a', NULL) u
SELECT b, a FROM (SELECT v + 1 AS a, k AS b FROM t) u
SELECT a = b, a - b FROM (SELECT r AS a, r AS b FROM (SELECT random() AS r FROM t) u) w
VALUES (1, 'a', NULL), (2.5, NULL, NULL)
VALUES (2, 'a'), (1, 'b'), (3, 'c') ORDER BY column1 DESC LIMIT 2
VALUES (2), (1) ORDER BY -"*VALUES*".column1
SELECT y, column3 FROM (VALUES (1, '2024-01-01', 1.5::numeric(4,1)), (2, DATE '2024-02-02', 2.25::numeric(4,2))) u(x, y)

-- WHERE
SELECT k FROM t WHERE v BETWEEN 1 AND 4 AND 2 < price AND k <> 'c'
SELECT k FROM t WHERE NULL
SELECT k FROM t WHERE 'yes' AND flag
SELECT * FROM (SELECT v AS price, price AS v FROM t) u WHERE v > 2 AND price < 4
SELECT * FROM (SELECT v FROM t WHERE NOT flag) u WHERE 10 / (v + 100) = 0
SELECT * FROM (SELECT v FROM t ORDER BY v LIMIT 3) u WHERE v >= 0
SELECT * FROM (SELECT k, count(*) AS n FROM t GROUP BY k) u WHERE n > 1 AND k > 'a'

-- Aggregates
SELECT count(*), count(v), count(1), count(NULL), count('a'), sum(v), avg(v), min(k), max(ts), max('a') FROM t
SELECT sum(price), avg(price), min(price), sum(v::bigint), sum(v::float8), pg_catalog.max(k::varchar) FROM t
SELECT count(*), sum(v), 7 FROM t WHERE false
SELECT count(*), sum(1)
SELECT count(*) + NULL FROM t
SELECT CASE WHEN false THEN count(*) END FROM t
SELECT 1 FROM t HAVING true
SELECT 1 FROM t HAVING count(*) > 100
SELECT 1 FROM t ORDER BY count(*)
SELECT count(*) FROM (SELECT count(*) FROM t) u
SELECT count(*) FILTER (WHERE flag), sum(price) FILTER (WHERE v > 1), sum(10 / v) FILTER (WHERE v <> 0) FROM t
SELECT count(1) FILTER (WHERE flag), count(*) FILTER (WHERE true), min(k) FILTER (WHERE false), count(*) FILTER (WHERE NULL) FROM t

-- GROUP BY
SELECT k, sum(v), sum(v) + count(*) FROM t GROUP BY k HAVING min(v) < 2 AND k IS NOT NULL
SELECT count(*) FROM t GROUP BY k
SELECT v % 2 AS odd, count(*) FROM t GROUP BY odd
SELECT v % 2, (v % 2) * 10 + count(*) FROM t GROUP BY 1
SELECT v % 2 AS v, count(*) FROM t GROUP BY v
SELECT t.k, upper(k) FROM t GROUP BY k, t.k, 1
SELECT k, flag FROM t GROUP BY DISTINCT (k, (flag, v))
SELECT * FROM t GROUP BY 5, 4, 3, 2, 1
SELECT 'a', 1, count(*) + 1 FROM t GROUP BY 1, 2
SELECT 'a', count(*) FROM t WHERE false GROUP BY 1
SELECT v + 1 BETWEEN 2 AND 3, CASE v + 1 WHEN 2 THEN 'two' END FROM t GROUP BY v + 1
SELECT date_trunc('day', ts), 'day' AS unit, max(v) FROM t GROUP BY 1, 2
SELECT price FROM t GROUP BY price HAVING price > 1.505
SELECT v::bigint FROM t GROUP BY v::bigint HAVING v::bigint > 1
SELECT k AS n, count(*) AS n, avg(v) AS a, sum(v) AS a_sum FROM t GROUP BY k

-- DISTINCT
SELECT DISTINCT k FROM t
SELECT DISTINCT k, k, 1, flag FROM t
SELECT DISTINCT count(*) FROM t GROUP BY k ORDER BY count(*) DESC
SELECT DISTINCT v / 2 FROM t ORDER BY v / 2
SELECT k FROM (SELECT DISTINCT k, v FROM t) u

-- ORDER BY and LIMIT
SELECT k, v FROM t ORDER BY k DESC, v NULLS FIRST
SELECT k FROM t ORDER BY flag DESC NULLS LAST, -v
SELECT -v AS v FROM t ORDER BY v
SELECT -v AS v FROM t ORDER BY v + 0
SELECT v, v FROM t ORDER BY v, 2 DESC
SELECT k FROM t GROUP BY k ORDER BY sum(v) DESC, k
SELECT v FROM t ORDER BY v LIMIT 3 OFFSET 2
SELECT v FROM t ORDER BY v LIMIT ALL OFFSET NULL
SELECT v FROM t ORDER BY v LIMIT 9223372036854775807 OFFSET 5
SELECT v FROM t ORDER BY v LIMIT 1.5 OFFSET '1'
SELECT v FROM t ORDER BY v OFFSET 1 ROW FETCH FIRST ROW ONLY
SELECT v AS w FROM t LIMIT 0
(SELECT v FROM t) ORDER BY price, v LIMIT 2

-- INSERT
INSERT INTO target DEFAULT VALUES
INSERT INTO target VALUES (1.5, 12, 1.25, '2024-01-01', DEFAULT), ('2', 'ab    ', '3', TIMESTAMP '2024-01-01 10:00', DEFAULT)
INSERT INTO target VALUES (DEFAULT), (NULL)
INSERT INTO target AS x (d, b) VALUES ('2024-01-01', DEFAULT)
INSERT INTO target (c) VALUES (2), (1) ORDER BY 1 LIMIT 1
INSERT INTO target SELECT price, k, v, ts FROM t
INSERT INTO target (d, a, c) SELECT '2024-01-01', count(*), NULL FROM t GROUP BY k
INSERT INTO target (b) SELECT k FROM t ORDER BY v LIMIT 2
INSERT INTO target SELECT FROM t
