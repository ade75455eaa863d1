package functions_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/internal/exprtest"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// letterScope names a batch's columns a, b, c and so on.
type letterScope struct{ *vector.Batch }

func (s letterScope) Column(ref *pg.ColumnRef) (expr.Expr, error) {
	i := int(ref.Fields[0].GetString_().Sval[0] - 'a')
	return &expr.Column{Index: i, ColumnType: s.Columns[i].Type}, nil
}

func (letterScope) Aggregate(string, *pg.FuncCall) (expr.Expr, error) { return nil, nil }

func BenchmarkExpressions(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	batch := vector.NewBatch([]types.Type{types.Int8, types.Float8, types.NumericOf(10, 2), types.Text}, vector.BatchRows)
	for ; batch.Len < vector.BatchRows; batch.Len++ {
		batch.Columns[0].AppendInt(random.Int64N(1000))
		batch.Columns[1].AppendFloat(random.Float64())
		batch.Columns[2].AppendInt(random.Int64N(10000))
		batch.Columns[3].AppendString(fmt.Sprintf("channel-%d", random.IntN(100)))
	}
	for _, expression := range []string{
		"a + 1", "a > 500", "a % 7 = 0", "a IN (1, 2, 3)", "b * 2", "b < 0.5", "b ^ 1.5", "c > 49.5", "a > 500 AND b < 0.5",
		"CASE WHEN a > 500 THEN a ELSE 0 END", "d = 'channel-7'", "d IN ('a', 'channel-7')", "d LIKE '%l-7%'", "upper(d)", "d || a",
		`regexp_replace(d, '\d', '#', 'g')`, `regexp_match(d, '^(\w+)-(\d+)')`, "to_char(c, 'FM990.00')", "format('%s: %s', d, a)",
	} {
		e, err := scalar.Output(&scalar.Env{}, letterScope{batch}, exprtest.Parse(b, expression))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(expression, func(b *testing.B) {
			for b.Loop() {
				e.Eval(batch)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
