package functions_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func numberTemplates(random *rand.Rand, count int) exprtest.Column {
	column := exprtest.Col("f", "text", "", exprtest.Null)
	for range count {
		template := ""
		for _, choices := range []string{
			"|||FM|FM|fm", `||||||L|$|"a9\"é" |\"`, "||||||||S|S|MI|PL|SG", "|9|0|99|999|099|909|9,999|0G000|9,999,999|99 99|9S9|99999999999999999999",
			"||||.|.9|.0|D99|.00|.09|.90|.099|.9,99|.999999999", "||||||||||S|MI|mi|PR|PR|PL|SG|TH|th|.", "|||||L|%| x",
		} {
			words := strings.Split(choices, "|")
			template += words[random.IntN(len(words))]
		}
		column.Values = append(column.Values, template)
	}
	return column
}

func TestNumberTemplates(t *testing.T) {
	o, random := exprtest.Start(t), rand.New(rand.NewPCG(13, 14))
	templates := numberTemplates(random, 300)
	printed := slices.Concat(templates.Values,
		strings.Split("RN|FMrn|rn.|9.99EEEE|9EEEE|99.9eeee x|FM9EEEE|9EEEE9|99V99|FM9V9|99V0|9V9.9|9PR9", "|"))
	for typeName, values := range map[string]string{
		"numeric": "0|1|-1|0.5|-0.004|0.05|12|-12.5|123|99.996|1000|-1234.5678|1234567.1|1e19|NaN|Infinity|-Infinity",
		"int4":    "0|2|-11|13|485|3999|4000|-2000000", "int8": "21|-92233720368547758",
		"float8": "0|-0|2.5|-0.004|0.125|1234.5678|123456789012.345|1e15|1e300|NaN|-Infinity", "float4": "0.1|-12.345|1234567",
	} {
		table := o.Table(t, exprtest.Col("f", "text", printed...), exprtest.Col("x", typeName, strings.Split(values, "|")...))
		checkUnlessRefused(t, table, "to_char(x, f)")
	}
	texts := exprtest.Col("s", "text", strings.Split("|0|12|-12|+1.5| 12.345|1,234.5-|<12>|$1,234.56|12 34|- 5|.5|-.|12th|é1|1234567|1.2.3|  3|5+", "|")...)
	checkUnlessRefused(t, o.Table(t, exprtest.Col("f", "text", templates.Values[:150]...), texts), "to_number(s, f)")
	o.Table(t).Refuses(t, "to_char(1, 'B9')", "to_char(1, '9RN')", "to_number('I', 'RN')", "to_number('1', '9V9')")
}

// checkUnlessRefused is Check, but lets a few rows be refused.
func checkUnlessRefused(t *testing.T, table *exprtest.Table, expression string) {
	t.Helper()
	got, want, refused := table.Ours(t, expression), table.Theirs(t, expression), 0
	for row, outcome := range got.Rows {
		if outcome == "ERROR 0A000" {
			want.Rows[row] = outcome
			refused++
		}
	}
	if table.Compare(t, expression, got, want); refused > len(got.Rows)/20 {
		t.Errorf("%s: %d of %d rows were refused", expression, refused, len(got.Rows))
	}
}
