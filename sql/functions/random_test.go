package functions_test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

var (
	expressionSeed  = flag.Uint64("expression-seed", 1, "seed of the random expressions")
	expressionCount = flag.Int("expression-count", 1000, "number of random expressions")
)

// families holds the types that each letter of the grammar may have.
var families = map[string]string{
	"B": "bool", "I": "int2 int4 int8", "N": comparableTypes[1], "S": "text varchar(4)",
	"D": "date timestamp timestamptz", "T": "time", "V": "interval", "J": "jsonb",
}

// grammar holds the forms of each family. <X> stands for a family chosen once for the form.
var grammar = map[string][]string{
	"B": {
		"<X> = <X>", "<X> <> <X>", "<X> < <X>", "<X> >= <X>", "<X> IS NULL", "<X> IS DISTINCT FROM <X>", "<X> IN (<X>, <X>, <X>)",
		"<X> NOT IN (<X>, <X>)", "<X> BETWEEN <X> AND <X>", "<X> NOT BETWEEN SYMMETRIC <X> AND <X>", "<X> <= ANY (ARRAY[<X>, <X>])",
		"<B> AND <B>", "<B> OR <B> OR <B>", "NOT <B>", "<B> IS NOT TRUE", "<B> IS FALSE", "<S> LIKE <S> || '%'", "<S> ~* '^[a-t]'", "<J>::jsonb @> <J>",
		"(<X>, <N>) <= (<X>, <N>)", "(<X>, <S>) IN ((<X>, <S>), (<X>, <S>))", "<X> = ANY (ARRAY[<X>] || ARRAY[<X>])", "ARRAY[<X>, <X>] > ARRAY[<X>]",
	},
	"I": {"<I> + <I>", "<I> / <I>", "<I> % <I>", "<I> # <I>", "- <I>", "length(<S>)", "strpos(<S>, <S>)", "<N>::int4", "<B>::int4", "<D>::date - <D>::date"},
	"N": {
		"<I>", "<N> + <N>", "<N> - <N>", "<N> * <N>", "<N> / <N>", "abs(<N>)", "round(<N>)", "floor(<N>)", "sign(<N>)", "round(<N>::numeric, 1)",
		"<N>::float4", "<N>::float8", "<N>::numeric", "<N>::numeric(12,3)", "extract(year FROM <D>)", "extract(epoch FROM <V>)",
	},
	"S": {
		"<S> || <S>", "<S> || <X>", "<X>::text", "<X>::varchar(3)", "concat(<X>, <X>)", "upper(<S>)", "left(<S>, <I>::int4)",
		"substr(<S>, 2, <I>::int4)", "replace(<S>, <S>, <S>)", "btrim(<S>, <S>)", "<J>::jsonb ->> 'a'", "jsonb_typeof(<J>)",
	},
	"D": {"<D> + <V>", "<D> - <V>", "<D>::date", "<D>::timestamp(0)", "<D>::timestamptz", "date_trunc('month', <D>)", "<D>::date + <T>"},
	"T": {"<T> + <V>", "<D>::timestamp::time", "<V>::time"},
	"V": {"<V> + <V>", "- <V>", "<T> - <T>", "<V> * 2.5", "<V> / 7", "<D>::timestamp - <D>"},
	"J": {"<J>::jsonb -> 'a'", "<J>::jsonb -> 0", "<J> || <J>", "to_jsonb(coalesce(<X>))", "jsonb_build_object('a', <X>)"},
}

// anyFamily holds the forms that every family has. <Y> stands for that family.
var anyFamily = []string{
	"CASE WHEN <B> THEN <Y> WHEN <B> THEN <Y> ELSE <Y> END", "CASE <X> WHEN <X> THEN <Y> WHEN <X> THEN <Y> END",
	"coalesce(<Y>, <Y>)", "nullif(<Y>, <Y>)", "greatest(<Y>, <Y>)", "least(<Y>, <Y>, <Y>)",
	"(ARRAY[<Y>, <Y>])[<I>]", "(array_remove(ARRAY[<Y>, <Y>], <Y>))[1]",
}

var placeholder = regexp.MustCompile(`<[A-Z]>`)

type generator struct{ *rand.Rand }

func (g generator) choose(options []string) string { return options[g.IntN(len(options))] }

func (g generator) family() string { return g.choose(strings.Split("BINNNSSDDTVJ", "")) }

func sampleColumnName(typeName string) string {
	return "c_" + strings.NewReplacer("(", "_", ",", "_", ")", "").Replace(typeName)
}

func (g generator) expression(family string, depth int) string {
	if depth == 0 || g.IntN(6) == 0 {
		typeName := g.choose(strings.Fields(families[family]))
		switch value := exprtest.Quote(g.choose(sampleNamed("", typeName).Values)); g.IntN(12) {
		case 0:
			return value
		case 1, 2, 3:
			return value + "::" + typeName
		}
		return sampleColumnName(typeName)
	}
	form := g.choose(grammar[family])
	if g.IntN(4) == 0 {
		form = g.choose(anyFamily)
	}
	form = strings.NewReplacer("<X>", "<"+g.family()+">", "<Y>", "<"+family+">").Replace(form)
	return placeholder.ReplaceAllStringFunc(form, func(slot string) string { return "(" + g.expression(slot[1:2], depth-1) + ")" })
}

func TestRandomExpressionsMatchPostgreSQL(t *testing.T) {
	const rows = 24
	g := generator{rand.New(rand.NewPCG(*expressionSeed, 0))}
	var columns []exprtest.Column
	for _, sample := range samples {
		column := exprtest.Col(sampleColumnName(sample.Type), sample.Type)
		for range rows {
			column.Values = append(column.Values, g.choose(sample.Values))
		}
		columns = append(columns, column)
	}
	table, compared := exprtest.Start(t).Rows(t, columns...), 0
	for range *expressionCount {
		expression := g.expression(g.family(), 1+g.IntN(3))
		got, want := table.Ours(t, expression), table.Theirs(t, expression)
		if got.Rows[0] == "ERROR 0A000" && got.Column == "" {
			continue
		}
		for row, theirs := range want.Rows {
			if !strings.HasPrefix(theirs, "ERROR") {
				compared++
			} else if want.Column != "" && (got.Column != "" || strings.HasPrefix(got.Rows[row], "ERROR 22")) {
				// SQL leaves open which of two failures comes first, and whether one in a part that cannot
				// affect the result comes at all. The tests of single operations compare each failure.
				got.Rows[row] = theirs
			}
		}
		table.Compare(t, expression, got, want)
	}
	if total := rows * *expressionCount; compared < total/2 {
		t.Errorf("only %d of %d rows had a value to compare", compared, total)
	}
}
