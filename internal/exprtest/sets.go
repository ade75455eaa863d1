package exprtest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// OurSets is Ours for a call of a set-returning function. Each of the Rows lists all the results for one row.
func (t *Table) OurSets(tb testing.TB, call string) Outcome {
	tb.Helper()
	failure := func(err error) string {
		report := sqlerr.From(err)
		return t.oracle.failure(string(report.Code), report.Message, report.Hint, 0)
	}
	bound, err := scalar.SetCall(&scalar.Env{Zone: t.oracle.zone}, t, Parse(tb, call).GetFuncCall())
	if err != nil {
		return Outcome{Rows: slices.Repeat([]string{failure(err)}, t.batch.Len)}
	}
	var out Outcome
	for _, column := range bound.Columns() {
		out.Column += describeColumn(column.Name, column.Type.OID(), column.Type.Modifier())
	}
	args := make([]*vector.Vector, len(bound.Args()))
	for i, arg := range bound.Args() {
		args[i], _ = arg.Eval(t.batch)
	}
	for row := range t.batch.Len {
		if cursor, err := bound.Start(args, row); err != nil {
			out.Rows = append(out.Rows, failure(err))
		} else {
			out.Rows = append(out.Rows, drain(cursor, types.Of(bound.Columns()), t.oracle.zone))
		}
	}
	return out
}

// drain reads a few results at a time, so that the cursor has to keep its place.
func drain(cursor expr.SetCursor, columnTypes []types.Type, zone *time.Location) string {
	const limit = 2
	results := vector.NewBatch(columnTypes, 0)
	for count := limit; count == limit; results.Len += count {
		count = cursor(results.Columns, limit)
	}
	rows := make([][][]byte, results.Len)
	for _, column := range results.Columns {
		printer := format.TextPrinter(column.Type, zone)
		for row := range rows {
			if rows[row] = append(rows[row], nil); !column.IsNull(row) {
				rows[row][len(rows[row])-1] = printer([]byte{}, column, row)
			}
		}
	}
	return listRows(rows)
}

func listRows(rows [][][]byte) string {
	var text []byte
	for _, row := range rows {
		for _, value := range row {
			if value == nil {
				value = []byte(Null)
			}
			text = append(append(text, value...), '|')
		}
		text = append(text, '\n')
	}
	return string(text)
}

// TheirSets is OurSets as PostgreSQL has it.
func (t *Table) TheirSets(tb testing.TB, call string) Outcome {
	tb.Helper()
	conn := t.oracle.Conn
	name := Parse(tb, call).GetFuncCall().Funcname[0].GetString_().GetSval()
	query := fmt.Sprintf("SELECT %s.* FROM (SELECT * FROM %s WHERE row_id = $1 OFFSET 0) AS input, %s", name, t.name, call)
	description, err := conn.Prepare(tb.Context(), "", query, nil)
	if err != nil {
		return Outcome{Rows: slices.Repeat([]string{t.theirFailure(tb, call, err)}, t.batch.Len)}
	}
	var out Outcome
	for _, field := range description.Fields {
		out.Column += describeColumn(field.Name, field.DataTypeOID, field.TypeModifier)
	}
	for row := range t.batch.Len {
		if result := conn.ExecPrepared(tb.Context(), "", [][]byte{[]byte(strconv.Itoa(row))}, nil, nil).Read(); result.Err != nil {
			out.Rows = append(out.Rows, t.theirFailure(tb, call, result.Err))
		} else {
			out.Rows = append(out.Rows, listRows(result.Rows))
		}
	}
	return out
}
