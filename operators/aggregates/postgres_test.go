package aggregates

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// TestAgainstPostgres compares which calls exist, their types, and their results as text.
func TestAgainstPostgres(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()

	for _, name := range functionNames {
		for _, arg := range slices.Concat(summableTypes, otherTypes) {
			isSum := name == "sum" || name == "avg"
			if isSum && arg == types.Time {
				continue // PostgreSQL casts it to interval
			}
			query := fmt.Sprintf("SELECT format('%%s %%s', pg_typeof(%[1]s(x)), quote_nullable(%[1]s(x))) "+
				"FROM (SELECT unnest($1::text[])::%[2]s AS x) t", name, arg)
			for seed := range uint64(40) {
				values := comparableValues(rand.New(rand.NewPCG(seed, 4)), arg, isSum)
				array := textArray(values)
				answer := conn.ExecParams(t.Context(), query, [][]byte{array}, nil, nil, nil).Read()
				var want string
				if failure, ok := errors.AsType[*pgconn.PgError](answer.Err); ok {
					want = failure.Code + " " + failure.Message
				} else if answer.Err != nil {
					t.Fatal(answer.Err)
				} else {
					want = string(answer.Rows[0][0])
				}
				if got := evaluate(name, values); got != want {
					t.Errorf("%s(%s) of %s:\n got %s\nwant %s", name, arg, array, got, want)
				}
			}
		}
	}
}

// comparableValues returns values on which PostgreSQL's answer does not depend on their order:
// its running sums neither round nor overflow, and its min and max meet no tie.
func comparableValues(r *rand.Rand, arg types.Type, isSum bool) *vector.Vector {
	wild := pick(r, 0, 0.4)
	if arg == types.Interval || isSum && arg.IsFloat() {
		wild = 0
	}
	values := randomValues(r, arg, r.IntN(8), wild)
	if isSum {
		for i, x := range values.Floats {
			values.Floats[i] = math.Round(x) / 4
			if r.IntN(5) == 0 {
				values.Floats[i] = math.Copysign(pick(r, 0, math.Inf(1), math.NaN()), x)
			}
		}
	}
	return values
}

func textArray(values *vector.Vector) []byte {
	printer, text := format.TextPrinter(values.Type, time.UTC), []byte("{")
	for row := range values.Len() {
		if row > 0 {
			text = append(text, ',')
		}
		if values.IsNull(row) {
			text = append(text, "NULL"...)
		} else {
			text = fmt.Appendf(text, `"%s"`, printer(nil, values, row))
		}
	}
	return append(text, '}')
}

func evaluate(name string, values *vector.Vector) string {
	f, err := Bind(name, &values.Type)
	if err != nil {
		return fmt.Sprintf("%s %s", sqlerr.From(err).Code, err)
	}
	result, failures := f.Result(stateOf(f, values, vector.Sequence(0, values.Len())))
	switch {
	case len(failures) > 0:
		return fmt.Sprintf("%s %s", sqlerr.From(failures[0].Err).Code, failures[0].Err)
	case result.IsNull(0):
		return fmt.Sprintf("%s NULL", f.ResultType().Base())
	default:
		return fmt.Sprintf("%s '%s'", f.ResultType().Base(), format.TextPrinter(f.ResultType(), time.UTC)(nil, result, 0))
	}
}
