package differential

import (
	"maps"
	"slices"
	"strings"
)

// kind is the type of an expression, and its placeholder in templates.
type kind string

const (
	kindBool  kind = "bool"
	kindInt   kind = "int"
	kindBig   kind = "bigint"
	kindReal  kind = "real"
	kindFloat kind = "float8"
	// kindCents is a numeric that always has two decimal places, so its text is compared exactly.
	kindCents   kind = "cents"
	kindNumeric kind = "numeric"
	kindText    kind = "text"
	kindJSON    kind = "jsonb"
	kindUUID    kind = "uuid"
	kindBytes   kind = "bytea"
	kindInts    kind = "ints"
	kindTexts   kind = "texts"
)

// domains holds each kind's values, the common ones first. Only floats and kindNumeric have two spellings of a value.
var domains = map[kind][]string{
	kindBool:      {"true", "false"},
	"smallint":    {"1", "2", "0", "-1", "32767", "-32768"},
	kindInt:       {"1", "2", "0", "3", "4", "-1", "7", "2147483647", "-2147483648"},
	kindBig:       {"1", "2", "0", "3", "4294967297", "9223372036854775807", "-9223372036854775808"},
	kindReal:      {"1", "0.5", "0", "-0", "0.1", "1e30", "NaN", "-Infinity"},
	kindFloat:     {"1", "2", "0", "-0", "-2.25", "0.1", "1e100", "NaN", "Infinity", "-Infinity"},
	kindCents:     {"1.00", "2.50", "0.00", "-0.01", "2.00", "99999999.99", "-99999999.99"},
	kindNumeric:   {"1", "1.0", "2.50", "0", "2.5", "-0.000001", "123456789012345678901234567890.5", "NaN"},
	kindText:      {"a", "b", "", "ab", "A", "a ", "é", "1", "it's", "a,b", `\%_"`},
	"date":        {"2024-02-29", "2024-03-01", "1970-01-01", "0001-01-01", "9999-12-31", "infinity", "-infinity"},
	"time":        {"00:00:00", "12:30:00", "23:59:59.999999", "24:00:00"},
	"timestamp":   {"2024-02-29 00:00", "2024-02-29 12:30", "2024-03-01 00:00", "1969-12-31 23:59:59.999999", "infinity", "-infinity"},
	"timestamptz": {"2024-02-29 00:00Z", "2024-02-29 02:00+02", "2024-03-01 00:00Z", "1900-01-01 00:00:00.5Z", "infinity"},
	"interval":    {"0", "1 day", "1 second", "-1 day", "1000 years", "-0.000001 seconds"},
	kindJSON:      {`{"a": 1}`, `[1, 2, 2]`, `{"a": [1, null], "b": "a"}`, `null`, `{}`, `[]`, `"a"`, `1`, `true`, `[{"a": 2}, "", []]`},
	kindBytes:     {`\x61`, `\x`, `\x00`, `\x0000`, `\xff00`},
	kindUUID:      {"00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "ffffffff-ffff-ffff-ffff-ffffffffffff"},
	kindInts:      {"{1}", "{1,2}", "{}", "{2,2,NULL}", "{NULL}", "{3,0,-2147483648}"},
	kindTexts:     {"{a}", "{a,b}", "{}", `{"",NULL}`, `{b,b,"a,b"}`},
}

var allKinds = slices.Sorted(maps.Keys(domains))

func (k kind) typeName() string {
	switch k {
	case kindCents:
		return "numeric(10,2)"
	case kindInts:
		return "int[]"
	case kindTexts:
		return "text[]"
	}
	return string(k)
}

func (k kind) null() *node { return word("NULL::%s", k.typeName()) }

func (k kind) literal(text string) *node {
	if k == kindInt && !strings.HasPrefix(text, "-") {
		return word("%s", text)
	}
	return word("%s::%s", quote(text), k.typeName())
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// canonical gives one spelling to values that are equal.
func (k kind) canonical(text string) string {
	switch {
	case (k == kindFloat || k == kindReal) && text == "-0":
		return "0"
	case k == kindNumeric && strings.Contains(text, "."):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}
