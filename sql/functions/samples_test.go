package functions_test

import (
	"strings"

	"github.com/streamdb/streamdb/internal/exprtest"
)

// samples holds ordinary and extreme values of each type.
var samples = []exprtest.Column{
	sampleOf("bool", "t|f"),
	sampleOf("int2", "0|1|-1|7|-32768|32767"),
	sampleOf("int4", "0|1|-1|2|33|-2147483648|2147483647|16777217"),
	sampleOf("int8", "0|1|-1|5|-9223372036854775808|9223372036854775807|3037000500|16777217"),
	sampleOf("float4", "0|-0|1.5|-2.5|0.1|16777216|3e38|1e-44|Infinity|NaN"),
	sampleOf("float8", "0|-0|1|-2.5|0.1|2147483647.5|9223372036854775807|1e308|5e-324|Infinity|-Infinity|NaN"),
	sampleOf("numeric", "0|1|1.00|-2.5|0.1|9223372036854775807|123456789012345678901234.5678|Infinity|NaN"),
	sampleOf("numeric(10,2)", "0|1|-2.5|0.1|99999999.99|NaN"),
	sampleOf("numeric(18,0)", "0|1|-3|999999999999999999|-999999999999999999|NaN"),
	sampleOf("numeric(18,17)", "0|1|-2.5|0.10000000000000001|NaN"),
	sampleOf("text", "|a|Ab|a |é|12|1.5|t|2024-02-29|12:30|{}"),
	sampleOf("varchar(4)", "|a|abcd|é日 |-7"),
	sampleOf("date", "2024-02-29|1969-12-31|0044-03-15 BC|infinity|-infinity"),
	sampleOf("time", "00:00|12:30:00.5|24:00"),
	sampleOf("timestamp", "2024-02-29|2024-02-29 12:30:00.5|1969-12-31 23:59:59.999999|infinity|-infinity"),
	sampleOf("timestamptz", "2024-02-29|2024-02-29 07:30:00.5-05|1900-01-01|infinity"),
	sampleOf("interval", "0|1 day|24 hours|1 mon|30 days|-1 year 2 days 00:00:03.5"),
	sampleOf("jsonb", `null|1|1.0|true|"a"|[]|[1, "a"]|{"a": 1}|{"a": {"b": 2.50}}`),
	sampleOf("bytea", "|a|ab|é"),
	sampleOf("uuid", "00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|00ffbc99-9c0b-4ef8-bb6d-6bb9bd380a00"),
}

func sampleOf(typeName, values string) exprtest.Column {
	return exprtest.Col("", typeName, append(strings.Split(values, "|"), exprtest.Null)...)
}

// sampleNamed returns a type's samples as a column.
func sampleNamed(name, typeName string) exprtest.Column {
	for _, column := range samples {
		if column.Type == typeName {
			return exprtest.Col(name, typeName, column.Values...)
		}
	}
	panic("no samples of " + typeName)
}

// forEachWord puts each word in the place of every ¤ in each template.
func forEachWord(words string, templates ...string) (expressions []string) {
	for word := range strings.FieldsSeq(words) {
		for _, template := range templates {
			expressions = append(expressions, strings.ReplaceAll(template, "¤", word))
		}
	}
	return expressions
}
