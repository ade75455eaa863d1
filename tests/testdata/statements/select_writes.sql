DELETE FROM t
INSERT INTO t VALUES (1, 'a', 1, 1, 1.50, '2024-01-01', '{x,y}'), (2, 'a', 1, 1, 1.50, '2024-01-02', '{y}'), (3, 'a', 2, 2, NULL, '2024-01-04', '{}'), (4, 'b', NULL, 0, 7, '2024-01-04', NULL), (5, NULL, 2, 3, -3, NULL, '{z,NULL,x}'), (6, '', 1, NULL, 0.05, '2024-02-01', '{x}'), (7, NULL, NULL, 3, 10, '2023-12-31', '{y,x}')
INSERT INTO u VALUES ('a', 1), ('a', 1), ('b', 2), (NULL, 3), ('c', NULL)
UPDATE t SET v = 4 - v, k = 'b' WHERE id IN (2, 5)
DELETE FROM t WHERE id IN (1, 7)
INSERT INTO t SELECT id + 10, k, 3, v, price * 2, ts + INTERVAL '1 day', tags FROM t
DELETE FROM t
