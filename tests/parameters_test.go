package tests

import (
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

func TestADriverSendsAndReadsArraysByteaAndUUIDs(t *testing.T) {
	type record struct {
		ID    [16]byte
		Body  []byte
		Tags  []*string
		Sizes []float64
		Times []time.Time
	}
	c := harness.Start(t, engine.Options{}).Connect()
	c.Exec("CREATE STREAM s (id uuid, body bytea, tags text[], sizes numeric(4,2)[], times timestamp[])")
	want := record{
		[16]byte{1, 15: 255}, []byte{0, 1, '\\', 255}, []*string{new(`a "b",`), nil, new("NULL"), new("")},
		[]float64{}, []time.Time{time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC)},
	}
	values := []any{want.ID, want.Body, want.Tags, want.Sizes, want.Times}
	if _, err := c.PGX.Exec(t.Context(), "INSERT INTO s VALUES ($1, $2, $3, $4, $5)", values...); err != nil {
		t.Fatal(err)
	}
	if _, err := c.PGX.CopyFrom(t.Context(), pgx.Identifier{"s"}, []string{"id", "body", "tags", "sizes", "times"}, pgx.CopyFromRows([][]any{values})); err != nil {
		t.Fatal(err)
	}
	// The first mode has binary parameters and results, and the second has text.
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec} {
		rows, _ := c.PGX.Query(t.Context(), "SELECT * FROM s WHERE id = ANY($1) AND body = ANY($2) AND NOT sizes && $3", mode,
			[]string{"01000000-0000-0000-0000-0000000000ff"}, [][]byte{{0}, want.Body}, []float64{1.5})
		got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[record])
		if err != nil || !reflect.DeepEqual(got, []record{want, want}) {
			t.Errorf("%s: got %v and %v", mode, got, err)
		}
	}
}
