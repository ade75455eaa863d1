-- Each query is compared with PostgreSQL at every moment. A view could not keep it, or not its order.
WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 5) TABLE r -- in order
WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT * FROM r LIMIT 3 -- in order
WITH RECURSIVE r AS (SELECT k FROM c UNION SELECT z FROM c JOIN r USING (k)) SELECT * FROM r, r s WHERE r.k < s.k
WITH RECURSIVE e AS (TABLE c), r (k, path) AS (SELECT k, ARRAY[k] FROM e UNION ALL SELECT z, path || z FROM r JOIN e USING (k) WHERE z <> ALL (path)) TABLE r
WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT i + 1 FROM r WHERE i IN (SELECT y FROM b) OR i < (SELECT count(*) FROM a WHERE x <= i)) TABLE r
WITH RECURSIVE p (i) AS (SELECT 1 UNION SELECT i + 1 FROM p WHERE i < 3), q (j) AS (SELECT i FROM p UNION SELECT i + j FROM q, p WHERE j < 5) TABLE q
SELECT k, (WITH RECURSIVE r (i) AS (SELECT a.k UNION SELECT z FROM c, r WHERE c.k = i AND z <> a.x) SELECT count(*) FROM r) FROM a
WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 0.5 FROM r WHERE i < 3) TABLE r
WITH RECURSIVE r (i) AS (SELECT i FROM r UNION SELECT 1) TABLE r
WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT r.i FROM r, r s) TABLE r
WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT k FROM c LEFT JOIN r ON k = i) TABLE r
WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT k FROM c WHERE k IN (TABLE r)) TABLE r
WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT max(i) FROM r) TABLE r
WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT i FROM r LIMIT 1) TABLE r
SELECT 10 / (10 - i) FROM generate_series(1, 20) i LIMIT 3 -- in order
SELECT k, (SELECT count(*) FROM b WHERE b.k = t.k) FROM (SELECT k FROM c ORDER BY z DESC) t WHERE k NOT IN (SELECT 4) -- in order

-- Volatile calls are made as often as in PostgreSQL.
WITH w AS (SELECT k, random() AS r FROM c) SELECT count(*) FROM w JOIN w v USING (r)
SELECT count(DISTINCT (SELECT random())) FROM a
SELECT count(DISTINCT (SELECT random() + coalesce(k, 0))) FROM a
SELECT count(DISTINCT (SELECT random() FROM c WHERE c.k = a.k)) FROM a
SELECT count(*) FROM (SELECT random() AS r FROM a) t WHERE r IN (SELECT r FROM c WHERE r < k)
SELECT count(DISTINCT r) FROM (SELECT k, random() AS r FROM a) t JOIN c USING (k) WHERE r >= 0
