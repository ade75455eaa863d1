-- The rate connector counts in value and tells the time in ts. The rest is made from the count:
-- squaring it modulo a prime spreads it about as well as dice would.
CREATE STREAM fish (
  ts        timestamptz,
  value     bigint,
  species   text GENERATED ALWAYS AS (
              CASE WHEN (value % 9973 + 500) * (value % 9973 + 500) % 9973 % 10 < 5 THEN 'chinook'
                   WHEN (value % 9973 + 500) * (value % 9973 + 500) % 9973 % 10 < 8 THEN 'coho'
                   ELSE 'steelhead' END) STORED,
  sex       text GENERATED ALWAYS AS (
              CASE (value % 7919 + 500) * (value % 7919 + 500) % 7919 % 2 WHEN 0 THEN 'F' ELSE 'M' END) STORED,
  segment   text GENERATED ALWAYS AS (
              CASE (value % 6007 + 500) * (value % 6007 + 500) % 6007 % 3
                WHEN 0 THEN 'lower' WHEN 1 THEN 'middle' ELSE 'upper' END) STORED,
  length_cm integer GENERATED ALWAYS AS (45 + (value % 4999 + 500) * (value % 4999 + 500) % 4999 % 50) STORED,
  WATERMARK FOR ts AS ts - INTERVAL '2 seconds'
) WITH (connector = 'rate', rows_per_second = 50);

CREATE MATERIALIZED VIEW fish_counts AS
SELECT window_start, window_end, segment, species, sex, count(*) AS fish, max(length_cm) AS longest_cm
FROM TUMBLE(fish, ts, INTERVAL '10 seconds')
GROUP BY window_start, window_end, segment, species, sex;
