package functions_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func TestByteaMatchesPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	values := []string{"", `\x00`, `\x0001ff00`, `a\\b`, "é", `\xe9`, strings.Repeat("x", 56), strings.Repeat("x", 57), strings.Repeat("y", 120), exprtest.Null}
	a := exprtest.Col("a", "bytea", values...)
	o.Table(t, a).Check(t, forEachWord("length octet_length bit_length bit_count md5 sha224 sha256 sha384 sha512 to_jsonb concat", "¤(a)", "¤('ab'::bytea)")...)
	o.Table(t, a).Check(t, forEachWord("hex BASE64 escape nope", "encode(a, '¤')", "decode(encode(a, '¤'), '¤')")...)
	o.Table(t, a).Check(t, forEachWord("UTF8 utf-8 Latin1", "convert_from(a, '¤')")...)
	o.Table(t, a, exprtest.Col("b", "bytea", values...)).Check(t,
		"a || b", `a || '\x00'`, "a || b::text", "a < b", "a = b", "position(b IN a)", "btrim(a, b)", "ltrim(a, b)", "trim(TRAILING b FROM a)", `a IN ('', '\x00')`)

	o.Messages = true
	positions := []string{"-2147483648", "-1", "0", "1", "3", "4", "31", "32", "511", "2147483647"}
	o.Table(t, exprtest.Col("a", "bytea", values[:3]...), exprtest.Col("i", "int", positions...), exprtest.Col("j", "int", positions...)).Check(t,
		"substring(a FROM i)", "substr(a, i, j)", "get_byte(a, i)", "set_byte(a, i, j)", "get_bit(a, i)", "set_bit(a, i, j)")

	o.Messages = false
	texts := o.Table(t, exprtest.Col("s", "text", "", "0A ff", "0 a", "abc", "zz", "YQ==", "Y Q=\n=", "YQ=", "YWI", "=", "Y===", "YR==", `\101\\`, `\400`, `\`, "é", "日"))
	texts.Check(t, forEachWord("hex base64 escape", "decode(s, '¤')")...)
	texts.Check(t, "convert_to(s, 'UTF8')", "convert_to(s, 'LATIN1')", "s::bytea", "s::bytea::uuid", "s::bytea::jsonb")
	texts.Refuses(t, "convert_to(s, 'EUC_JP')", "s::bytea LIKE 'a'")
}

func TestRandomUUIDsAreDistinctAndOfVersion4(t *testing.T) {
	table := exprtest.Start(t).Table(t, sampleNamed("a", "int4"), sampleNamed("b", "int4"))
	valid, seen := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`), map[string]bool{}
	for _, value := range table.Ours(t, "gen_random_uuid()").Rows {
		if !valid.MatchString(value) || seen[value] {
			t.Errorf("got %s", value)
		}
		seen[value] = true
	}
}
