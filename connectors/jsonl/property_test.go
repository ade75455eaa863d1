package jsonl

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/streamdb/streamdb/connectors/record/recordtest"
	"github.com/streamdb/streamdb/sql/types"
)

// The two long names share their first shortLead bytes, which is all that a guess compares at first.
var modelColumns = []types.Column{
	col("_line", types.Int8), col("n", types.Int8), col("s", types.Text),
	col("a_very_long_name_indeed_1", types.Int4), col("a_very_long_name_indeed_2", types.Text),
}

type writer struct{ *rand.Rand }

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) space() string {
	if w.IntN(15) > 0 {
		return ""
	}
	return w.pick(" ", "\t", "  ", "\r")
}

func (w writer) number() string {
	number := fmt.Sprint(w.Int64() >> w.IntN(64))
	if w.IntN(4) > 0 {
		return number
	}
	return w.pick("", "-") + number + w.pick("", ".0", ".5", "e2", ".50E+1", "e-1")
}

func (w writer) text() string {
	text := `"`
	for range w.IntN(6) {
		text += w.pick("x", "word ", "longer words", "é", "😀", "!#", ",", "}", `\"`, `\\`, `\n`, `\/`, `\u20ac`, "\x7f")
	}
	return text + `"`
}

func (w writer) value(depth int) string {
	switch kind := w.IntN(6); {
	case kind == 0:
		return w.number()
	case kind == 1:
		return w.pick("null", "true", "false", "[]", "{}", "[ ]")
	case kind == 2 && depth < 3:
		return "[" + w.space() + w.value(depth+1) + w.space() + "," + w.value(depth+1) + "]"
	case kind == 3 && depth < 3:
		return `{"n":` + w.space() + w.value(depth+1) + "," + w.space() + w.text() + ":" + w.value(depth+1) + "}"
	}
	return w.text()
}

func (w writer) line() string {
	members := [][2]string{
		{`"n"`, w.number()}, {`"extra"`, w.value(0)}, {w.pick(`"s"`, `"s"`, `"\u0073"`), w.value(0)},
		{`"a_very_long_name_indeed_1"`, fmt.Sprint(w.IntN(1000))}, {`"a_very_long_name_indeed_2"`, w.text()},
	}
	if w.IntN(4) == 0 {
		members = append(members, [2]string{`"s"`, w.value(0)}, [2]string{w.text(), "null"})
		w.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		members = members[:w.IntN(len(members)+1)]
	}
	var written []string
	for _, m := range members {
		written = append(written, w.space()+m[0]+w.space()+":"+w.space()+m[1]+w.space())
	}
	line := w.space() + "{" + strings.Join(written, ",") + "}" + w.space()
	if i := w.IntN(len(line)); w.IntN(4) == 0 {
		line = line[:i] + w.pick("", `"`, `\`, ",", ":", "{", "}", "]", "0", "-", ".", "\x00", "\x01", "\xff") + line[i+w.IntN(2):]
	}
	return line
}

// modelRow is what encoding/json makes of a line.
func modelRow(line string, number int) (string, bool) {
	var object map[string]json.RawMessage
	if !utf8.ValidString(line) || json.Unmarshal([]byte(line), &object) != nil || object == nil {
		return "", false
	}
	// A damaged name may have a hyphen in place of an underscore.
	for name, value := range object {
		object[strings.ReplaceAll(name, "-", "_")] = value
	}
	row := fmt.Sprint(number)
	for _, column := range modelColumns[1:] {
		raw := object[column.Name]
		text := string(raw)
		switch {
		case text == "" || text == "null":
			text = recordtest.Null
		case column.Type.IsInteger():
			value, ok := new(big.Rat).SetString(text)
			if !ok || !value.IsInt() || !value.Num().IsInt64() {
				return "", false
			}
			text = value.Num().String()
		case raw[0] == '"':
			if json.Unmarshal(raw, &text) != nil {
				return "", false
			}
		}
		row += "|" + text
	}
	return row, true
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	schema, kept, rejected := recordtest.Schema(modelColumns...), 0, 0
	for seed := range uint64(400) {
		w := writer{rand.New(rand.NewPCG(seed, 1))}
		var lines, rows, bad []string
		for number := 1; number <= 60; number++ {
			line := w.line()
			lines = append(lines, line)
			if row, ok := modelRow(line, number); ok {
				rows = append(rows, row)
			} else {
				bad = append(bad, fmt.Sprint("f:", number))
			}
		}
		got, err := recordtest.Decode(schema, Format{schema}, strings.Join(lines, "\n"), 1<<w.IntN(14), nil)
		var positions []string
		for _, r := range got.Rejected {
			positions = append(positions, r.Position)
		}
		if err != nil || !slices.Equal(positions, bad) || !slices.Equal(got.Rows, rows) {
			t.Fatalf("seed %d: %v\nrejected %q\nwant %q\nrows %q\nwant %q", seed, err, got.Causes(), bad, got.Rows, rows)
		}
		kept, rejected = kept+len(rows), rejected+len(bad)
	}
	if kept < 10_000 || rejected < 2000 {
		t.Errorf("the cases are lopsided: %d kept and %d rejected", kept, rejected)
	}
}
