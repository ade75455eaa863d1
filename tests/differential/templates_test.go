package differential

// A template is SQL with placeholders:
//
//	$int, $text, ...  an expression of that kind
//	$T, $U            one of the result's kind, and one of a kind that is chosen once for the template
//	$K                a constant of U's kind
//	$1, $2, ...       the template's first or second expression again
//	$op, $dir         a comparison operator, and a sort direction
//	$distinct         DISTINCT or nothing
//	$exact            a float that is not finite, or is a small multiple of 1/4, so that sums of it are exact
//	$small            one of those that is finite
//
// No template can fail, since SQL leaves open which rows an expression is computed for.

var anyScalar = []string{
	"coalesce($T, $T)", "CASE WHEN $bool THEN $T ELSE $T END", "CASE WHEN $bool THEN $T END", "nullif($T, $T)",
	"greatest($T, $T)", "least($T, $T)", "CASE $U WHEN $U THEN $T ELSE $T END",
}

// plainTests are those that an optimiser acts on.
var plainTests = []string{"($U $op $U)", "($U $op $K)", "($U $op $K)", "($int $op $int)", "($U IN ($K, $K))", "($U IS NULL)", "($U IS NOT NULL)"}

var scalars = map[kind][]string{
	kindBool: {
		"($U $op $U)", "($U $op $U)", "($U $op $K)", "($U $op $K)", "($U IS NULL)", "($U IS NOT NULL)",
		"($U IS DISTINCT FROM $U)", "($U IS NOT DISTINCT FROM $U)", "($U BETWEEN $K AND $K)", "($U IN ($K, $K, $U))", "($U NOT IN ($K, $K))",
		"($bool AND $bool)", "($bool OR $bool)", "($bool OR $bool)", "(NOT $bool)", "($bool IS NOT TRUE)", "($bool IS UNKNOWN)",
		"($int $op $bigint)", "($smallint $op $int)", "($int $op $cents)", "($numeric $op $cents)", "($int $op $float8)", "($date $op $timestamp)",
		"(($int, $U) $op ($int, $U))", "($text LIKE 'a%')", "($text ~ '^[ab]+$')", "($int = ANY ($ints))", "($text <> ALL ($texts))",
		"($ints && $ints)", "($jsonb ? 'a')", "($jsonb @> $jsonb)",
	},
	"smallint": {"($int % 5)::smallint"},
	kindInt: {
		"($int % 100 + $int % 100)", "($int % 3)", "($int / 2)", "abs($int % 10 - 2)", "length($text)", "cardinality($ints)", "($ints)[1]",
		"($bigint % 5)::int", "$smallint::int", "$bool::int", "octet_length($bytea)", "($int % 10 / nullif($int, 0))",
	},
	kindBig:       {"$int::bigint", "($int::bigint * $int)", "($bigint / 2 - $int)", "($bigint % 3)"},
	kindReal:      {"(- $real)", "$smallint::real"},
	kindFloat:     {"($float8 + $float8)", "($float8 * 0.5::float8)", "abs($float8)", "$int::float8", "$real::float8"},
	kindCents:     {"($cents + $cents)", "($cents * ($int % 10))", "(- $cents)", "round($int::numeric, 2)"},
	kindNumeric:   {"($numeric + $cents)", "($numeric * $cents)", "$bigint::numeric", "($cents / nullif($cents, 0))", "round($numeric, 1)"},
	kindText:      {"($text || $text)", "upper($text)", "left($text, 1)", "$int::text", "$cents::text", "concat($text, $int)", "($jsonb ->> 'b')", "jsonb_typeof($jsonb)", "($texts)[2]", "array_to_string($ints, '-')", "$uuid::text", "$date::text"},
	"date":        {"($date + $int % 3)", "$timestamp::date"},
	"time":        {"($time + interval '12 hours')"},
	"timestamp":   {"($timestamp + interval '1 day')", "date_trunc('month', $timestamp)", "$date::timestamp", "($timestamptz AT TIME ZONE 'UTC')"},
	"timestamptz": {"($timestamptz - interval '1 day')", "$timestamp::timestamptz"},
	"interval":    {"(- $interval)", "($interval + $interval)", "make_interval(days => $int % 3)"},
	kindJSON:      {"($jsonb -> 'a')", "($jsonb -> 0)", "to_jsonb($int)", "to_jsonb($texts)", "jsonb_build_object('a', $int, 'b', $text)", "jsonb_build_array($int, $bool)"},
	kindBytes:     {"($bytea || $bytea)", "convert_to($text, 'UTF8')"},
	kindUUID:      {"md5($text)::uuid"},
	kindInts:      {"ARRAY[$int, $int]", "array_append($ints, $int)", "($ints || $ints)", "array_remove($ints, $int)"},
	kindTexts:     {"ARRAY[$text::text]", "string_to_array($text, ',')", "($texts)[1:2]"},
}

// call is an aggregate, and what stands around it and its FILTER and OVER.
type call struct{ before, template, after string }

func calls(templates ...string) (made []call) {
	for _, template := range templates {
		made = append(made, call{template: template})
	}
	return made
}

// rounded hides the last digits of a float. The offset keeps results such as 0.0625 away from a tie.
func rounded(template string) call {
	return call{"round((", template, " + 0.0000123)::numeric, 3)::float8"}
}

var extremes = []string{"min($distinct$T)", "max($T)"}

// plainAggregates do not depend on the order of their rows, and can take OVER.
var plainAggregates = map[kind][]call{
	kindBool:   calls("bool_and($distinct$bool)", "bool_or($bool)", "every($bool)"),
	"smallint": calls(extremes...),
	kindInt: append(calls("min($int)", "max($int)", "bit_and($int)", "bit_or($int)", "bit_xor($distinct$int)"),
		call{"", "count(*)", "::int"}, call{"", "count($distinct$U)", "::int"}, call{"", "sum($distinct$int % 10)", "::int"}),
	kindBig:  calls("count(*)", "count($distinct$U)", "count($distinct$U)", "sum($distinct$int)", "sum($smallint)", "max($bigint)", "bit_xor($bigint)"),
	kindReal: calls(extremes...),
	kindFloat: append(calls("sum($distinct$exact)", "avg($distinct$exact)", "min($float8)", "max($float8)"),
		rounded("stddev($small)"), rounded("var_pop($distinct$small)")),
	kindCents: calls("sum($distinct$cents)", "min($cents)", "max($cents)"),
	kindNumeric: calls("sum($distinct$numeric)", "sum($bigint)", "avg($distinct$int)", "avg($bigint)", "avg($cents)", "min($numeric)", "max($numeric)",
		"variance($distinct$int)", "stddev_pop($cents)", "stddev_samp($smallint)", "var_pop($bigint)"),
	kindText:      calls(extremes...),
	"date":        calls(extremes...),
	"time":        calls(extremes...),
	"timestamp":   calls(extremes...),
	"timestamptz": calls(extremes...),
	"interval":    calls("min($interval)", "max($interval)", "sum($distinct$interval)"),
	kindInts:      calls(extremes...),
	kindTexts:     calls(extremes...),
}

var orderedAggregates = map[kind][]call{
	kindText:  calls("string_agg($text, ',' ORDER BY $U$dir, $1$dir)", "string_agg(DISTINCT $text::text, '' ORDER BY $1::text$dir)"),
	kindInts:  calls("array_agg($int ORDER BY $U$dir, $1$dir)", "array_agg(DISTINCT $int ORDER BY $1$dir)"),
	kindTexts: calls("array_agg($text::text ORDER BY $1$dir)"),
	kindBytes: calls("string_agg($bytea, ',' ORDER BY $1$dir)"),
	kindJSON: calls("jsonb_agg($int ORDER BY $U$dir, $1)", "jsonb_agg(DISTINCT $jsonb ORDER BY $1$dir)",
		"jsonb_object_agg(coalesce($text, ''), $int ORDER BY $2$dir)"),
	kindFloat: {rounded("percentile_cont(0.3) WITHIN GROUP (ORDER BY $small$dir)")},
}

var anyOrderedSet = calls("percentile_disc(0.5) WITHIN GROUP (ORDER BY $T$dir)", "percentile_disc(1) WITHIN GROUP (ORDER BY $T)")

// positionalFunctions and foldedOver depend on the order of peers, so their window needs a total order.
var (
	positionalFunctions = []string{"lag($T)", "lead($T, 2)", "lag($T, 1, $T)", "first_value($T)", "last_value($T)", "nth_value($T, 2)"}
	foldedOver          = map[kind]string{kindText: "string_agg($text, ',')", kindInts: "array_agg($int)", kindJSON: "jsonb_agg($text)"}
)

// rangeOffsets holds distances for RANGE frames.
var rangeOffsets = map[kind][]string{
	"smallint": {"1", "2"}, kindInt: {"0", "1", "2"}, kindBig: {"1", "3"}, kindFloat: {"1", "2.25"}, kindCents: {"0.5", "1.5"},
	kindNumeric: {"1.5"}, "date": {"interval '1 day'"}, "timestamp": {"interval '1 day'", "interval '12 hours'"},
	"timestamptz": {"interval '1 day'"}, "interval": {"interval '1 day'"},
}

const (
	someArray  = "jsonb_build_array($int, $jsonb)"
	onlyArray  = "CASE jsonb_typeof($jsonb) WHEN 'array' THEN $1 END"
	onlyObject = "CASE jsonb_typeof($jsonb) WHEN 'object' THEN $1 END"
)

var setFunctions = []struct {
	template string
	kinds    []kind
}{
	{"unnest($ints)", []kind{kindInt}},
	{"unnest($texts)", []kind{kindText}},
	{"unnest($ints, $texts)", []kind{kindInt, kindText}},
	{"generate_series(1, $int % 4)", []kind{kindInt}},
	{"jsonb_array_elements(" + onlyArray + ")", []kind{kindJSON}},
	{"jsonb_array_elements_text(" + someArray + ")", []kind{kindText}},
	{"jsonb_each(" + onlyObject + ")", []kind{kindText, kindJSON}},
	{"jsonb_each_text(" + onlyObject + ")", []kind{kindText, kindText}},
	{"jsonb_object_keys(" + onlyObject + ")", []kind{kindText}},
}
