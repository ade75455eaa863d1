package jsonb

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomJSON draws on few scalars, so that values often repeat keys and contain one another.
func randomJSON(r *rand.Rand, depth int) string {
	text := func() string {
		return pick(r, `""`, `"a"`, `"a"`, `"\u0061"`, `"b"`, `"aa"`, `"é"`, `"\n"`, `"\u001F"`, `"\""`, `"\\"`, `"\/"`, `"], {"`, `"\ud83d\uDE00"`)
	}
	space := pick(r, "", "", " ", "\n\t\r")
	kind := r.IntN(4)
	switch {
	case depth == 0 || kind == 0:
		return space + pick(r, text(), text(), pick(r, "null", "true", "false"), pick(r, "0", "-0.0", "1", "1.0", "10e-1", "-0.5", "1E+2", "-12"))
	case kind == 1:
		var parts []string
		for range r.IntN(4) {
			parts = append(parts, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(parts, ",") + space + "]"
	default:
		var parts []string
		for range r.IntN(5) {
			parts = append(parts, text()+space+":"+randomJSON(r, depth-1))
		}
		return "{" + space + strings.Join(parts, ","+space) + "}" + space
	}
}

func mustParse(tb testing.TB, text string) []byte {
	tb.Helper()
	value, err := Parse(nil, []byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return value
}

// The operators that take values apart and build them are compared with PostgreSQL's in package functions.
func TestAgainstPostgres(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	ask := func(query string, parameters ...[]byte) string {
		answer := conn.ExecParams(t.Context(), query, parameters, nil, nil, nil).Read()
		if failure, ok := errors.AsType[*pgconn.PgError](answer.Err); ok {
			return "error " + failure.Code
		} else if answer.Err != nil {
			t.Fatal(answer.Err)
		}
		return string(answer.Rows[0][0])
	}
	r := rand.New(rand.NewPCG(1, 2))

	inputs := strings.Split(`| |nul|nulll|True|NaN|01|-|1.|.5|1e|1e+|+1|1x|1 2|[1,]|[,1]|{"a"}|{"a":1,}|{a:1}|{1:1}|[1}|"a|"\|"\x"|"\é"|"\u12"|`+
		`"\u0000"|"\\u0000"|"\ud83d"|"\ud83dx"|"\ude00"|"\ud83d\ud83d"|"\ud83d\u0041"|"\ufffd"|"\u007f\b\f"|1e131072|1e-16384|0e999999999|`+
		"\"\t\"|\"\xff\"|\v1|\ufeff1|1"+strings.Repeat("0", 131072), "|")
	for range 2000 {
		text := randomJSON(r, 3)
		at := r.IntN(len(text))
		inputs = append(inputs, text, text[:at]+pick(r, "", "", ",", `"`, "]", "}", ":", "0", `\`, "e")+text[at+r.IntN(2):])
	}
	for _, text := range inputs {
		got, err := Parse([]byte("kept"), []byte(text))
		if err != nil {
			got = fmt.Appendf(got, "error %s", sqlerr.From(err).Code)
		}
		if want := "kept" + ask("SELECT $1::jsonb", []byte(text)); string(got) != want {
			t.Errorf("%.100q:\n got %.100s\nwant %.100s", text, got, want)
		}
	}

	// Neighbours in the order of the keys are the pairs most likely to be equal or wrongly ordered.
	var values [][]byte
	for range 2500 {
		values = append(values, mustParse(t, randomJSON(r, r.IntN(4))))
	}
	slices.SortFunc(values, func(a, b []byte) int { return bytes.Compare(AppendKey(nil, a), AppendKey(nil, b)) })
	for i, b := range values[1:] {
		a := values[i]
		aKey, bKey := AppendKey(nil, a), AppendKey(nil, b)
		if len(aKey) < len(bKey) && bytes.HasPrefix(bKey, aKey) {
			t.Errorf("the key of %s starts with that of %s", b, a)
		}
		other := pick(r, values...)
		got := fmt.Sprint(bytes.Compare(aKey, bKey), Contains(a, b), Contains(other, a))
		want := ask("SELECT concat_ws(' ', sign(jsonb_cmp($1, $2)), ($1 @> $2)::text, ($3::jsonb @> $1)::text)", a, b, other)
		if got != want {
			t.Errorf("%s, %s and %s: got %s, want %s", a, b, other, got, want)
		}
	}
}

func TestDepthIsLimited(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat(`{"a": [`, depth/2) + strings.Repeat("]}", depth/2) }
	if deepest := nest(MaxDepth); string(mustParse(t, deepest)) != deepest {
		t.Error("the deepest value changed")
	}
	for _, text := range []string{"[" + nest(MaxDepth) + "]", strings.Repeat("[", 1<<20)} {
		if _, err := Parse(nil, []byte(text)); !errors.Is(err, errTooDeep) {
			t.Errorf("%.20s gave %v", text, err)
		}
	}
}

func TestSizeIsLimited(t *testing.T) {
	p := parser{text: []byte("[1e600, 1e600, 1e600]"), limit: 1000}
	if err := p.value(0); !errors.Is(err, errTooLarge) || len(p.out) > 1300 {
		t.Errorf("got %d bytes and %v", len(p.out), err)
	}
}

func TestErrorNamesThePlace(t *testing.T) {
	_, err := Parse(nil, []byte("{\n \"é\": tru}"))
	if got, want := sqlerr.From(err).Detail, `Expected JSON value, but found "tru". (JSON line 2, character 7)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const event = `{"user":{"name":"Ada \"L\"","id":12345},"tags":["a","b"],"amount":12.50,"ok":true,"note":null}`

func TestReadingDoesNotAllocate(t *testing.T) {
	dst, value, wanted := make([]byte, 0, 256), mustParse(t, event), mustParse(t, `{"tags":["b"],"amount":12.5}`)
	allocations := testing.AllocsPerRun(10, func() {
		AppendText(dst, Field(Field(value, []byte("user")), []byte("name")))
		Step(Field(value, []byte("tags")), []byte("-1"))
		Contains(value, wanted)
		AppendKey(dst, value)
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkParse(b *testing.B) {
	dst, text := make([]byte, 0, 256), []byte(event)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		_, _ = Parse(dst, text)
	}
}
