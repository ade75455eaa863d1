package record

import (
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/types"
)

func randomText(random *rand.Rand, alphabet string, length int) []byte {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return text
}

func TestDigitsAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for length := range 17 {
		for after := range 256 {
			if after >= '0' && after <= '9' && length < 16 {
				continue
			}
			digits := randomText(random, "0123456789", length)
			want, _ := strconv.ParseUint(string(digits), 10, 64)
			data := append(append(digits, byte(after)), randomText(random, "09\xff\x00,", Padding)...)
			value, count := Digits(Word(data, 0))
			if count == 8 {
				value, count = MoreDigits(value, Word(data, 8))
			}
			if value != want || count != length {
				t.Fatalf("%q: got %d in %d digits", data, value, count)
			}
		}
	}
}

func TestWholeNumbersAgreeWithExactArithmetic(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(2, 2)), 0
	decimal := regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	for range 50_000 {
		text := randomText(random, "0000011299..e-+", 1+random.IntN(7))
		want, whole := new(big.Rat), decimal.Match(text)
		if whole {
			want.SetString(string(text))
			whole = want.IsInt()
		}
		magnitude, negative, ok := wholeNumber(text)
		if m, n, plain := plainNumber(text); plain && (!ok || m != magnitude || n != negative) {
			t.Fatalf("%q: the quick way gives %d", text, m)
		}
		got := new(big.Rat).SetUint64(magnitude)
		if negative {
			got.Neg(got)
		}
		if ok && (!whole || got.Cmp(want) != 0) || !ok && whole && want.Num().IsInt64() {
			t.Fatalf("%q: got %v, %t", text, got, ok)
		}
		if ok {
			accepted++
		}
	}
	if accepted < 5000 {
		t.Errorf("only %d numbers were whole", accepted)
	}
}

func TestMatch(t *testing.T) {
	schema, err := NewSchema([]types.Column{
		{Name: "_line", Type: types.Int8}, {Name: "trip_id"}, {Name: "Fare"}, {Name: "fare"}, {Name: "größe"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{
		"trip_id": 0, "  Trip ID\t\t": 0, "TRIP-ID": 0, "tripid": -1, "Fare": 1, "fare": 2, "GRÖßE": 3, "_line": -1, "": -1,
	} {
		if got, _ := schema.Match([]byte(name)); got != want {
			t.Errorf("%q matches %d, want %d", name, got, want)
		}
	}
}

func TestExcerptIsShortValidText(t *testing.T) {
	if got := Excerpt([]byte("a\xffb\x00c\r\n")); got != "a\uFFFDb\uFFFDc" {
		t.Errorf("got %q", got)
	}
	got := Excerpt([]byte(strings.Repeat("€", 5000)))
	if len(got) > maxExcerpt+3 || !utf8.ValidString(got) || !strings.HasSuffix(got, "€...") {
		t.Errorf("got %q", got)
	}
}
