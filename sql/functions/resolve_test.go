package functions_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/streamdb/streamdb/internal/exprtest"
	"github.com/streamdb/streamdb/sql/functions"
)

var typedNulls = append(forEachWord(
	"bool int2 int4 int8 float4 float8 numeric text varchar date time timestamp timestamptz interval jsonb "+
		"bytea uuid int4[] int8[] text[] varchar[]", "NULL::¤"), "NULL")

// Every call that we accept has PostgreSQL's result type, and every other has PostgreSQL's error or is
// refused as unsupported. So an overload that we lack cannot be mistaken for one that we have.
func TestResolutionMatchesPostgreSQL(t *testing.T) {
	o := exprtest.Start(t)
	table, random := o.Table(t), rand.New(rand.NewPCG(1, 2))
	for _, name := range functions.Names() {
		failures := 0
		for _, call := range callsOf(t, o, name, random) {
			got, want := table.OurSignature(t, call), table.TheirSignature(t, call)
			if got != want && got != "ERROR 0A000" && !differsHarmlessly(name, call, got, want) {
				if failures++; failures <= 3 {
					t.Errorf("%s: got %s, want %s", call, got, want)
				}
			}
		}
	}
}

// differsHarmlessly allows for types that we lack, which PostgreSQL may choose for an unknown argument.
func differsHarmlessly(name, call, got, want string) bool {
	hasUnknown := strings.Count(call, "NULL") > strings.Count(call, "NULL::")
	switch {
	case slices.Contains([]string{"bit_count", "get_bit", "set_bit"}, name):
		// PostgreSQL may take these for the functions of a bit string.
		return strings.Contains(call, "(NULL,") || strings.Contains(call, "(NULL)")
	case name == "jsonb_build_object":
		// An odd number of arguments fails here when bound, and there when run.
		return got == "ERROR 22023" && strings.Count(call, "NULL")%2 == 1
	case got == "ERROR 42883":
		return hasUnknown && (want == "ERROR 42725" || name == "length" || name == "width_bucket")
	}
	// We have one reading of these, where PostgreSQL asks for a cast.
	return hasUnknown && (want == "ERROR 42725" || want == "ERROR 42804") &&
		slices.Contains([]string{"->", "->>", "@>", "<@", "?", "?|", "&&", "#>", "#>>", "age", "to_jsonb", "trunc"}, name)
}

func callsOf(t *testing.T, o *exprtest.Oracle, name string, random *rand.Rand) (calls []string) {
	if name[0] < 'a' || name[0] > 'z' {
		for _, a := range typedNulls {
			calls = append(calls, "OPERATOR("+name+") "+a)
			for _, b := range typedNulls {
				calls = append(calls, a+" "+name+" "+b)
			}
		}
		return calls
	}
	// Each of PostgreSQL's signatures is tried as it is, and then with arguments of other types.
	signatures := o.Query(t, "SELECT proargtypes::regtype[]::text FROM pg_proc WHERE proname = "+exprtest.Quote(name))
	if len(signatures) == 0 {
		t.Errorf("PostgreSQL has no function %s", name)
	}
	seen := map[string]bool{}
	for _, signature := range signatures {
		_, list, _ := strings.Cut(strings.TrimSuffix(string(signature[0]), "}"), "{")
		params := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		for range 60 {
			args := make([]string, len(params))
			for i, param := range params {
				args[i] = "NULL::" + strings.Trim(param, `"\`)
				if strings.Contains(param, "any") || random.IntN(len(params)+1) < 2 {
					args[i] = typedNulls[min(random.IntN(len(typedNulls)+3), len(typedNulls)-1)]
				}
			}
			if call := strconv.Quote(name) + "(" + strings.Join(args, ", ") + ")"; !seen[call] {
				seen[call], calls = true, append(calls, call)
			}
		}
	}
	return calls
}
