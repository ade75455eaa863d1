package functions_test

import (
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
)

func TestJSONB(t *testing.T) {
	o := exprtest.Start(t)
	column := func(name, typeName, values string) exprtest.Column {
		return exprtest.Col(name, typeName, append(strings.Split(values, ";"), exprtest.Null)...)
	}
	const documents = `null;true;false;1;1.0;-2.5;1e10;1e400;"a";"";"q\"\n\u0001";[];{};[1];["a", "b", "a"];[null, [1, 2], {"a": null}];` +
		`[[], {}, "]", 1.00];{"a": 1};{"a": null};{"b": 2, "aa": [true]};{"a": {"b": [10, 20, {"a": "x\\y"}], "a": null}, "0": "zero"};` +
		`{"": 1, "\"": 2, "\n": null, "é": {}, "a b": 3, "null": 4, "a ": 5};{"a": [1, 2], "b": "}"};{"a": [2]}`
	j, names := column("j", "jsonb", documents), column("k", "text", "a;b;aa;;0;-1;+1; 1;1 ;-4;99999999999;\";\n;é;]")

	o.Table(t, j, names).Check(t, "j -> k", "j ->> k", "j ? k", "j - k", "jsonb_extract_path(j, k)", "jsonb_extract_path_text(j, 'a', k)",
		"jsonb_extract_path(j, 'a', 'b', k)", "jsonb_build_object(k, j, 'b', 1, 'aa', NULL)")
	o.Table(t, j, column("i", "int", "0;1;2;3;-1;-3;-4;2147483647;-2147483648")).Check(t, "j -> i", "j ->> i", "j - i")
	o.Table(t, j, column("k", "jsonb", documents)).Check(t, "j @> k", "j <@ k", "j || k")

	one := o.Table(t, j)
	for path := range strings.SplitSeq(`{};{ };{0};{a};{a,b};{a,b,-1,a}; { a , "b" , 0 } ;{1,0};{""};{"\""};{\"};{a b};{a\ };{"null"};{nul\l};`+
		`{a,NULL};{null};a;;{;{a;{a,};{,};{a}x;{a}};{"a"b};{a"b"};{"a};{a\};{a,{b}};`+exprtest.Null, ";") {
		for symbol := range strings.FieldsSeq("#> #>> ?| ?& #-") {
			one.Check(t, "j "+symbol+" "+exprtest.Quote(path))
		}
	}
	one.Refuses(t, "j #> '{{a},{b}}'", "j @? '$.a'")

	o.Messages = true
	paths := column("p", "text[]", `{};{a};{""};{"\n"};{c};{ab};{zzz};{0};{1};{3};{-1};{-3};{-4};{2147483647};{-2147483648};{2147483648};{a,b};{a,c};{a,0};{a,b,-1,a};`+
		`{a,b,9};{1,0};{2,a};{9,0};{-9,0};{0,0};{NULL};{a,NULL};{x,NULL};{a,b,a,c};{b,NULL}`)
	o.Table(t, j, paths).Check(t, "j #> p", "j #>> p", "j ?| p", "j ?& p", "j - p", "j #- p", "jsonb_set(j, p, '[7]')",
		"jsonb_set(j, p, j, create_if_missing => false)", "jsonb_insert(j, p, '7')", "jsonb_insert(j, p, 'null', true)")
	one.Check(t, "jsonb_pretty(j)", "j - ''")
	one.Check(t, "j -> 'a' -> 'b' ->> 0", "j - 'a'", "j - 0", `j @> '{"a": 1}'`, `j || '[1]'`, "jsonb_typeof(j)", "jsonb_array_length(j)",
		"jsonb_strip_nulls(j)", "to_jsonb(j)", "jsonb_build_array()", "jsonb_build_object()", "jsonb_build_array(j, NULL, 'a', 1)")
	for to := range strings.FieldsSeq("bool int2 int4 int8 float4 float8 numeric numeric(3,0) numeric(20,1)") {
		one.Check(t, "j::"+to)
	}

	o.Messages = false
	o.Table(t, paths, column("q", "text[]", `{};{1};{NULL,"\""}`)).Check(t, "jsonb_object(p)", "jsonb_object(p, q)")
	o.Check(t, "jsonb_build_object('a')", "jsonb_build_object('1'::jsonb, 1)")
	for typeName, values := range map[string]string{
		"bool": "t;f", "int8": "-5", "numeric": "NaN;-Infinity;1.50", "numeric(5,2)": "NaN;-0.5", "float4": "0.1;3e38",
		"float8": "NaN;-Infinity;-0;1e20;5e-324", "varchar(3)": "a\"\\", "date": "2024-02-29;infinity;0044-03-15 BC", "time": "01:02:03.5",
		"timestamp": "2024-02-29 01:02:03.5;-infinity", "timestamptz": "2024-02-29 01:02:03+02", "interval": "1 year 2 days 03:00",
	} {
		o.Table(t, column("x", typeName, values)).Check(t, "to_jsonb(x)", "jsonb_build_array(x, x)", "jsonb_build_object(x, x)")
	}
}
