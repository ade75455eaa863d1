CREATE TABLE t (id int PRIMARY KEY, k text, g int, v int, price numeric(6,2), ts timestamp, tags text[])
CREATE TABLE u (k text, w int)
