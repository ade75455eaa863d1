package scalar_test

import (
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

// lines splits a list of expressions at line ends and semicolons.
func lines(text string) (expressions []string) {
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == ';' }) {
		if part = strings.TrimSpace(part); part != "" {
			expressions = append(expressions, part)
		}
	}
	return expressions
}

const valid = `
1; -2147483648; 2147483648; -9223372036854775808; 9223372036854775808; 1.50; 1e3; .5e-2; 007; 'x'; NULL; true; E'a\nb'
i; (i); i::text; i::text::int8; '1'::int; int '1'; CAST(1.5 AS double precision); 1::float(10); 1::decimal(4); 1::pg_catalog.int8
'abcdef'::varchar(3); s::character varying(1); '12:00:00.66'::time(1); 12345::numeric(3,-2); 1::numeric('5', 2); true::text
'1' + 1; '1.5' * 2.0; 'a' || 'b'; 'a' < 'b'; 1 OPERATOR(pg_catalog.+) i; pg_catalog.lower('A'); i != 1; s COLLATE "C" < 'b'
b AND i > 0; b OR NULL; NOT b; 't' AND b; i <> 0 AND 10 / i > 1; i = 0 OR 10 / i > 1; 10 / i > 1 AND b; (10 / i) IS NULL
b IS TRUE; b IS NOT TRUE; b IS FALSE; b IS NOT FALSE; b IS UNKNOWN; b IS NOT UNKNOWN; 'x' IS NULL; NULL IS NOT NULL; i ISNULL
i IS DISTINCT FROM NULL; NULL IS NOT DISTINCT FROM NULL; 1 IS DISTINCT FROM 1.0; 10 / i IS DISTINCT FROM 5
CASE WHEN b THEN 1 END; CASE WHEN b THEN 1 ELSE 2.5 END; CASE WHEN i = 0 THEN 0 ELSE 10 / i END; CASE WHEN b THEN 1 ELSE i END
CASE i + 1 WHEN 1 THEN 'a' WHEN 3.0 THEN 'b' END; CASE 'a' WHEN s THEN 1 END; CASE WHEN false THEN 1 / 0 ELSE 1 END
CASE 10 / i WHEN 5 THEN 1 ELSE 2 END; CASE i * 2 WHEN 4 THEN CASE i - 1 WHEN 1 THEN s END WHEN nullif(i + 0, 2) THEN 'z' END
CASE WHEN b THEN n ELSE n END; CASE WHEN b THEN n END; CASE WHEN b THEN s ELSE 'x'::text END; CASE WHEN b THEN 'x'::text ELSE s END
coalesce(n, n); coalesce(n, 0); coalesce(NULL, 'a'); coalesce(i, 10 / i); coalesce(1, 1 / 0); coalesce(s, 'long enough')
nullif(i, 0); nullif(n, 1.5); nullif(s, 'a'); nullif('1', i); nullif(i, 2.0); greatest(i, n, '1'); least('b', 'a'); greatest(NULL, NULL)
i BETWEEN 0 AND 1.5; i + 1 NOT BETWEEN 1 AND n; i BETWEEN SYMMETRIC 2 AND n; '1' NOT BETWEEN SYMMETRIC i AND 0
i IN (0); i IN (0, '2'); i NOT IN (1, NULL); i + 1 IN (n, 1, 3, i); '2' IN (1, 2); 'a' IN (s, 'b'); s IN ('a', 'long enough'); NULL IN (1, 2)
i = ANY (ARRAY[1, 2]); i <> ALL (ARRAY[n, 0]); s LIKE ANY (ARRAY['a%', 'b%']); i = ANY (ARRAY[]::int[]); i = ALL (ARRAY['2', 2.2]::int[])
ARRAY[i]; ARRAY[n, n]; ARRAY[n, i]; ARRAY[s]; ARRAY['a', NULL]; ARRAY[]::text[]; ARRAY[i, '1', b]::int[]; ARRAY[s]::varchar(1)[]; ARRAY[i]::text
'{1}'::int ARRAY; '{1}'::_int4; '{1,2}'::int[5]; ARRAY[s] COLLATE "C"; s COLLATE "default"; pg_typeof(ARRAY[n]) || ''
(i, s) = (2, 'a'); (i, s) <> (2, 'a'); (i, n, s) < (2, 1.5, 'b'); (i, s) <= (2, 'a'); (b, i) > (false, n); (i, '1') >= ('0', n); ROW(i) = ROW(2)
(i, s) IN ((0, 'a'), (2, NULL)); (i, b) NOT IN ((0, true), (n, false)); (i, s) BETWEEN (0, 'b') AND (2, 'a'); (i, s) NOT BETWEEN (0, 'b') AND (2, 'a')
(i, b) IS DISTINCT FROM (2, NULL); (i, n) IS NOT DISTINCT FROM (NULL, n); (i, s) IS NULL; (i, s) IS NOT NULL
('{"a": [1, {"bc": 2}], "2": 3}'::jsonb)[s]; ('{"2": 3}'::jsonb)[i]; ('[1, [2, 3]]'::jsonb)['1'][i - 1]; ('1'::jsonb)[i]; ('[1]'::jsonb)[NULL]
INTERVAL '10 minutes'; int8(i); make_interval(days => i, hours => 1); make_interval(1, mins => 2)
`

const invalid = `
nope; 1 + nope; 'x'::int; 1 + 'x'; 'é' || 'x'::int; i + b; - b; s = 1; '1' + '2'; i @#@ 1; 1 / 0; 2147483647 + 1; i + 1 / 0
lower(1); lower(); nope(i, 'a'); lower(x => 'a'); public.lower('a'); nowhere.lower('a'); round(1.5::float8, 1); make_interval(1, years => 2)
lower(DISTINCT s); lower(s ORDER BY s); lower(s) FILTER (WHERE b); pi(*); lower(x => 1, 2); lower(x => 1, x => 2)
b::date; CAST(n AS jsonb); 1::xyzzy; 1::numeric(0); 1::numeric(5, 2000); 1::numeric(1, 2, 3); s::varchar(0); s::varchar(99999999); s::text(3)
1::numeric(1 + 1); 1::numeric(x); 1000::numeric(3); i COLLATE "C"; DEFAULT
i AND b; b OR i + 1; NOT s; i IS TRUE; i::int8 IS NOT UNKNOWN; 'x' AND b; CASE WHEN i THEN 1 END; CASE i WHEN b THEN 1 END; CASE 'a' WHEN 1 THEN 1 END
CASE WHEN b THEN 1 ELSE b END; CASE WHEN b THEN 'x' ELSE 1 END; coalesce(i, s); coalesce(i, 'x'); greatest(b, 1 + i); least(now()::time, now())
nullif(i, b); i IS DISTINCT FROM s; i BETWEEN s AND 1; i IN (1, true); i IN (1, 'x'); i LIKE 'a'; s ILIKE 1
i = ANY (ARRAY['1']); i = ANY (ARRAY[1, true]); i + ANY (ARRAY[1]); i = ANY (ARRAY[]); current_setting(1)
i = ANY (i); ARRAY[i] = ANY ('{}'); i = ANY ('{x}'); ARRAY[i] = ARRAY[n]; ARRAY[i] || b; cardinality(i); array_append(ARRAY[i], b)
s[1]; (ARRAY[1])[b]; ('1'::jsonb)[n]; ('1'::jsonb)[1:2]; coalesce(ARRAY[i], ARRAY[b]); coalesce(s::uuid, s::bytea); ARRAY[i]::date[]
(i, s) = (1, 2); (i, s) < (1, 'a', 2); (i, i) + (1, 2); (s, s) ~ ('a', 'b'); (i, s) IS DISTINCT FROM (1, 'a', 2); ROW() = ROW()
`

const unsupported = `
(SELECT 1); EXISTS (SELECT 1); i IN (SELECT 1); (1, 2); (i, i) = NULL; (s).f; generate_series(1, 2); B'101'
1::serial; s::char(2); s::json; s::timetz; s::interval day; s::interval(2)
current_time; s COLLATE "en_US"; concat(VARIADIC s); xmlconcat(s); current_setting(s)
s::int[][]; ARRAY[[1], [2]]; ARRAY[ARRAY[i]]; (ARRAY[i])[1][1]; '{{1}}'::int[]; '[0:0]={1}'::int[]
`

const parameterised = `
$1; $1 + 1; $1 + $2; $1 = $2; i = $1; n > $1; s = $1; $1 || s; $1::int8; $1::varchar(3); $1::numeric(5,2); $2::int; $1::int + $1; $1 + $1::int
$1 AND b; $1 IS NULL; $1 IS TRUE; lower($1); round($1); round($1, $2); substr(s, $1::int); s LIKE $1; s LIKE $1 ESCAPE $2; s ~ $1
i IN ($1); i IN ($1, $2); s IN ($1, $2); $1 IN (1, 2.5); $1 IN (i, n); $1 IN (1, 2, n); i BETWEEN $1 AND $2; $1 BETWEEN 1 AND 2.5; i = ANY (ARRAY[$1, 1])
coalesce($1, n); coalesce($1, $2); nullif($1, i); greatest($1, 1, $2); CASE WHEN $1 THEN $2 ELSE i END; CASE $1 WHEN 'a' THEN 1 END
$1 IS DISTINCT FROM i; now() - $1; now() + $1; date_trunc($1, now()); current_setting($1); $1 = (i = $1); $0; now() > $1
i = ANY ($1); s <> ALL ($1); n = ANY ($1); $1 = ANY ($2); $1 = ANY (ARRAY[i]); i = ANY ($1::int8[]); ARRAY[i] || $1; ARRAY[i] @> $1; (ARRAY[n])[$1:$2]
array_append($1, i); array_position(ARRAY[s], $1); ARRAY[$1]; ARRAY[$1]::uuid[]; (i, s) > ($1, $2); (i, s) IN (($1, $2), ($3, $4)); ('1'::jsonb)[$1]
`

func TestBindingMatchesPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	table := o.Table(t,
		exprtest.Col("i", "int", "0", "2", exprtest.Null), exprtest.Col("n", "numeric(5,2)", "1.5", exprtest.Null),
		exprtest.Col("s", "varchar(4)", "a", "bc", exprtest.Null), exprtest.Col("b", "bool", "t", "f", exprtest.Null))
	o.Messages = true
	t.Run("values", func(t *testing.T) { table.Check(t, lines(valid)...) })
	t.Run("errors", func(t *testing.T) {
		for _, expression := range lines(invalid) {
			if _, err := table.Bind(t, expression); err == nil {
				t.Errorf("%s was accepted", expression)
			}
			table.Check(t, expression)
		}
	})
	t.Run("refusals", func(t *testing.T) { table.Refuses(t, lines(unsupported)...) })
	t.Run("intervals with a unit", func(t *testing.T) {
		for unit := range strings.FieldsSeq("YEAR MONTH DAY HOUR MINUTE SECOND") {
			table.Check(t, "INTERVAL '-100' "+unit+" * 1")
		}
		table.Check(t, "INTERVAL '1.5' SECOND * 1", "INTERVAL '1.5' HOUR * 1", "INTERVAL '1 2' DAY TO HOUR * 1", "INTERVAL '1:2' HOUR TO MINUTE * 1",
			"INTERVAL '1:2.345' MINUTE TO SECOND(2) * 1", "INTERVAL(1) '1.25 s' * 1", "'1-2'::interval year to month * 1",
			"INTERVAL '1 2:03:04' DAY TO MINUTE * 1", "INTERVAL 'x' DAY", `'1'::"interval"(5)`, `'1'::"interval"(8, 1, 1)`)
	})
	t.Run("clock", func(t *testing.T) {
		for _, value := range lines("now(); transaction_timestamp(); statement_timestamp(); current_timestamp; current_timestamp(2); current_date; localtime(0); localtimestamp") {
			got, want := table.Ours(t, value), table.Theirs(t, value)
			if got.Column != want.Column {
				t.Errorf("%s: got %s, want %s", value, got.Column, want.Column)
			}
		}
	})
	t.Run("parameters", func(t *testing.T) {
		for _, expression := range lines(parameterised) {
			if got, want := table.OurSignature(t, expression), table.TheirSignature(t, expression); got != want {
				t.Errorf("%s: got %s, want %s", expression, got, want)
			}
		}
	})
}
