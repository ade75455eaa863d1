package planner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// TestPlans runs the files in testdata/plans, which "go test ./planner -rewrite" updates.
// The input of "plan" is one statement, and that of "refuse" is a failing statement a line.
func TestPlans(t *testing.T) {
	datadriven.Walk(t, "testdata/plans", func(t *testing.T, path string) {
		db := sampleDatabase(t,
			"CREATE STREAM s (k text, v int, price numeric(10,2), ts timestamp, other timestamptz, WATERMARK FOR ts AS ts - INTERVAL '5 s')")
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var lines []string
			switch d.Cmd {
			case "plan":
				out, err := db.execute(&scalar.Env{}, d.Input)
				if err != nil {
					d.Fatalf(t, "%v", err)
				}
				lines = describe(t, out)
			case "refuse":
				for sql := range strings.SplitSeq(d.Input, "\n") {
					_, err := db.execute(&scalar.Env{}, sql)
					lines = append(lines, describeError(t, sql, err)...)
				}
			default:
				d.Fatalf(t, "unknown command %s", d.Cmd)
			}
			return strings.Join(lines, "\n")
		})
	})
}

func describe(t *testing.T, out outcome) []string {
	switch {
	case out.stream != nil:
		return describeStream(out.stream)
	case out.plan == nil:
		return []string{list(out.copied)}
	}
	lines := Explain(out.plan)
	if _, ok := out.plan.Root.(*operators.Values); ok {
		rows, err := run(out.plan)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			lines = append(lines, strings.Join(row, " | "))
		}
	}
	return lines
}

func describeStream(stream *StreamPlan) (lines []string) {
	names := types.Names(stream.Columns)
	for i, column := range stream.Columns {
		line := column.Name + " " + column.Type.String()
		if stream.NotNull[i] {
			line += ", not null"
		}
		if value, err := stream.Default(&scalar.Env{}, i); err == nil && stream.Defaults[i] != nil {
			line += ", default " + expr.Format(value, nil)
		}
		if stream.Generated[i] != nil {
			line += ", generated " + expr.Format(stream.Generated[i], names)
		}
		if i == stream.TimeColumn {
			line += ", watermark " + expr.Format(stream.Watermark, names)
		}
		lines = append(lines, line)
	}
	return lines
}

// describeError shows an error with the text at its position.
func describeError(t *testing.T, sql string, err error) []string {
	if err == nil || sqlerr.From(err).Position == 0 {
		t.Errorf("%s: got %v, want an error with a position", sql, err)
		return nil
	}
	report := sqlerr.From(err)
	lines := []string{fmt.Sprintf("%s %s, at [%.16s]", report.Code, report.Message, sql[report.Position-1:])}
	if report.Detail != "" {
		lines = append(lines, "  detail: "+report.Detail)
	}
	if report.Hint != "" {
		lines = append(lines, "  hint: "+report.Hint)
	}
	return lines
}
