package aggregates

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Each of these is tried with every column, and some literals, in the place of @.
var patterns = lines(`
	count(@) count(DISTINCT@) sum(DISTINCT@) avg(DISTINCT@) min(@) max(DISTINCT@)
	bool_and(@) bool_or(@) every(@) bit_and(@) bit_or(@) bit_xor(@) bit_xor(DISTINCT@)
	stddev(@) stddev_pop(@) stddev_samp(DISTINCT@) variance(@) var_pop(@) var_samp(@)
	array_agg(@) array_agg(DISTINCT@) jsonb_agg(@) jsonb_agg(DISTINCT@)
	string_agg(@,',') string_agg(@,@) string_agg(s,@) jsonb_object_agg(id,@) jsonb_object_agg(@,id)`, " ")

var orderedPatterns = lines(`
	array_agg(id ORDER BY @ DESC, id)
	array_agg(id ORDER BY @ NULLS FIRST, id DESC)
	jsonb_agg(DISTINCT @ ORDER BY @ DESC NULLS LAST)
	jsonb_object_agg(@, id) FILTER (WHERE @ IS NOT NULL)
	mode() WITHIN GROUP (ORDER BY @)
	mode() WITHIN GROUP (ORDER BY @ DESC)
	percentile_disc(0.3) WITHIN GROUP (ORDER BY @)
	percentile_disc(ARRAY[1, 0, NULL, 0.5]) WITHIN GROUP (ORDER BY @ DESC)
	percentile_cont(0.3) WITHIN GROUP (ORDER BY @)
	percentile_cont(ARRAY[0.99, 0, NULL, 1, 0.5]) WITHIN GROUP (ORDER BY @ DESC)`, "\n")

var otherCalls = lines(`
	count(DISTINCT 1)
	count(DISTINCT i, s)
	count(i ORDER BY 1 / 0)
	count(*) FILTER (WHERE b)
	count(1) FILTER (WHERE NULL)
	sum(i ORDER BY s)
	sum(DISTINCT i ORDER BY s)
	sum(*)
	sum(i) WITHIN GROUP (ORDER BY i)
	count() WITHIN GROUP (ORDER BY i)
	string_agg(s) WITHIN GROUP (ORDER BY s)
	string_agg(s)
	string_agg(s, NULL ORDER BY s)
	string_agg(DISTINCT s, ',' ORDER BY s DESC)
	string_agg(DISTINCT v, ',' ORDER BY v DESC)
	string_agg(DISTINCT s, v)
	string_agg(DISTINCT i::text, ',' ORDER BY i)
	string_agg(s, ',' ORDER BY 2, id)
	array_agg(100 / i ORDER BY 7 / i, id) FILTER (WHERE i <> 0)
	array_agg(i ORDER BY max(i))
	array_agg(i) FILTER (WHERE b)
	array_agg(i) FILTER (WHERE i)
	array_agg(i) FILTER (WHERE count(*) > 0)
	array_agg(NULL::int) FILTER (WHERE k = 1)
	array_agg(i ORDER BY id, id DESC)
	jsonb_object_agg(s, s ORDER BY id) FILTER (WHERE s <> '')
	percentile_cont(0.5)
	percentile_cont(0.5, f)
	mode(i)
	mode(1) WITHIN GROUP (ORDER BY i)
	mode() WITHIN GROUP (ORDER BY i, s)
	percentile_cont(NULL::float8) WITHIN GROUP (ORDER BY i)
	percentile_cont(NULL) WITHIN GROUP (ORDER BY i)
	percentile_cont('0.5') WITHIN GROUP (ORDER BY i)
	percentile_disc('0.5') WITHIN GROUP (ORDER BY i)
	percentile_cont('{}'::float8[]) WITHIN GROUP (ORDER BY i)
	percentile_cont(NULL::float8[]) WITHIN GROUP (ORDER BY i)
	percentile_cont(1.5) WITHIN GROUP (ORDER BY i)
	percentile_disc('NaN'::float8) WITHIN GROUP (ORDER BY i)
	percentile_disc(true) WITHIN GROUP (ORDER BY i)
	percentile_cont('0.5') WITHIN GROUP (ORDER BY '1')
	percentile_disc(1 / 0) WITHIN GROUP (ORDER BY i)
	percentile_disc(0.1) WITHIN GROUP (ORDER BY id), percentile_disc(0.9) WITHIN GROUP (ORDER BY id)
	percentile_cont(0.5) WITHIN GROUP (ORDER BY 10 / i) FILTER (WHERE i <> 0)
	row_number()`, "\n")

func lines(text, separator string) (parts []string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		parts = append(parts, strings.Split(strings.TrimSpace(line), separator)...)
	}
	return parts
}

// TestCallsAgainstPostgres compares types, values and errors. Both take the rows in the same order.
func TestCallsAgainstPostgres(t *testing.T) {
	server, db := startPostgres(t), openDatabase(t)
	calls, args := otherCalls, []string{"'1'", "NULL"}
	for _, c := range columns {
		args = append(args, c.name)
	}
	for _, pattern := range append(patterns, orderedPatterns...) {
		for _, arg := range args {
			call := strings.ReplaceAll(pattern, "@", " "+arg)
			if isSpread := strings.HasPrefix(call, "std") || strings.HasPrefix(call, "var"); isSpread && strings.Contains(call, " f") {
				// PostgreSQL rounds at every row.
				call = "round(" + call + "::numeric, 8), pg_typeof(" + call + ")::text"
			}
			calls = append(calls, call)
		}
	}
	for seed, size := range []int{0, 1, 5, 30} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		rows := make([]row, size)
		for i := range rows {
			rows[i] = randomRow(random, i, false)
		}
		server.load(t, rows)
		for _, call := range calls {
			sql := "SELECT " + call + " FROM t"
			got, want := outcome(db.query(t, sql, rows, plenty)), outcome(server.query(t, sql))
			nested := strings.HasPrefix(got, "0A000 an array of arrays") && (strings.Contains(call, " a") || strings.Contains(call, "(a"))
			if got != want && !nested {
				t.Errorf("%s over %d rows:\n got %s\nwant %s", call, size, got, want)
			}
		}
		if t.Failed() {
			return
		}
	}
}

func outcome(a answer, err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code + " " + failure.Message
	}
	if err != nil {
		return string(sqlerr.From(err).Code) + " " + sqlerr.From(err).Message
	}
	return fmt.Sprint(a.oids, a.rows)
}

func TestParametersAgainstPostgres(t *testing.T) {
	const sql = `SELECT percentile_cont($1) WITHIN GROUP (ORDER BY i), percentile_disc($2::float8[]) WITHIN GROUP (ORDER BY s),
		string_agg(s, $3), string_agg(y, $4), bool_and($5), stddev($6), array_agg(i) FILTER (WHERE $7) FROM t`
	want, err := startPostgres(t).conn.Prepare(t.Context(), "", sql, nil)
	must(t, err)
	env := &scalar.Env{Describing: true}
	_, err = planQuery(env, sql)
	must(t, err)
	parameters, err := env.FinishParameters()
	must(t, err)
	var got []uint32
	for _, parameter := range parameters {
		got = append(got, parameter.OID())
	}
	if !slices.Equal(got, want.ParamOIDs) {
		t.Errorf("got types %v, want %v", got, want.ParamOIDs)
	}
}

func TestRefusals(t *testing.T) {
	db := openDatabase(t)
	for call, want := range map[string]string{
		"corr(f, f)":                        "0A000 the aggregate corr",
		"json_agg(i)":                       "0A000 the aggregate json_agg",
		"array_agg(a)":                      "0A000 an array of arrays",
		"rank(1) WITHIN GROUP (ORDER BY i)": "0A000 the hypothetical-set aggregate rank",
		"array_agg(i + 1) FILTER (WHERE random() < 0.5)":     "0A000 a volatile FILTER",
		"percentile_cont(k / 4.0) WITHIN GROUP (ORDER BY i)": "0A000 a fraction for percentile_cont that is not a constant",
	} {
		if got := outcome(db.query(t, "SELECT "+call+" FROM t GROUP BY k", nil, plenty)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}
