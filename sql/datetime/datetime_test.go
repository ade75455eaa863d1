package datetime

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

func TestCalendarMatchesGo(t *testing.T) {
	check := func(date int64) {
		want := time.Unix(date*secondsPerDay, 0).UTC()
		wantYear, wantWeek := want.ISOWeek()
		c := civilOf(date)
		year, week := isoWeek(date)
		if c != (civil{int64(want.Year()), int64(want.Month()), int64(want.Day())}) || c.date() != date || !c.valid() ||
			year != int64(wantYear) || week != int64(wantWeek) {
			t.Fatalf("day %d: got %v in week %d of %d, want %s", date, c, week, year, want)
		}
	}
	for date := int64(-daysPerEra); date < daysPerEra; date++ {
		check(date)
	}
	for date := MinDate; date < EndDate; date += 99_991 {
		check(date)
	}
}

// Whatever the quick reader accepts, with any one byte changed, the general reader must read alike.
func TestReadersAgree(t *testing.T) {
	for _, sample := range []string{"2024-02-29T23:59:59.123456789+05:30", "0001-01-31 00:00:00.5-1100", "9999-12-30 19:09:09Z", "1900-02-28 10:00:00+15"} {
		if _, _, _, ok := scanISOTimestamp([]byte(sample)); !ok {
			t.Errorf("the quick reader declines %s", sample)
		}
		for at := range len(sample) {
			for c := range 256 {
				whole := []byte(sample)
				whole[at] = byte(c)
				for _, text := range [][]byte{whole, whole[:at+1]} {
					wall, offset, _, ok := scanISOTimestamp(text)
					if !ok {
						continue
					}
					if want, err := readTimestamp(text, types.TimestampTZ, time.UTC); err != nil || wall-offset != want {
						t.Errorf("%q: got %d, want %d, %v", text, wall-offset, want, err)
					}
				}
			}
		}
	}
}

func TestUsualTimestampsDoNotAllocate(t *testing.T) {
	zone, err := LoadZone("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range []string{"2024-02-29 12:00:00", "2024-02-29T12:00:00.123456789Z"} {
		text := []byte(sample)
		if n := testing.AllocsPerRun(10, func() { _, err = ParseTimestampTZ(text, zone) }); n != 0 || err != nil {
			t.Errorf("%s: %v allocations, error %v", sample, n, err)
		}
	}
}

func TestRelativeValuesAreRefused(t *testing.T) {
	for _, text := range []string{"now", "Today", "tomorrow 12:00", " yesterday"} {
		_, dateErr := ParseDate([]byte(text))
		_, timeErr := ParseTime([]byte(text))
		_, timestampErr := ParseTimestampTZ([]byte(text), time.UTC)
		for _, err := range []error{dateErr, timeErr, timestampErr} {
			if err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
				t.Errorf("%s: got %v, want a refusal", text, err)
			}
		}
	}
}

func TestJumbledInputHasASQLState(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	pieces := append(strings.Fields(`0 1 12 2024 20240229 99999999999999999999 - + : . / , T t P Y M D e jan pm bc utc days ago " \ é
		YYYY MM DD HH12 TZH FM FX th Mon US DDD`), " ", "\x00", "\xff")
	jumble := func() (text []byte) {
		for range r.IntN(9) {
			text = append(text, pieces[r.IntN(len(pieces))]...)
		}
		return text
	}
	for range 30_000 {
		text, format := jumble(), string(jumble())
		var errs [5]error
		_, errs[0] = ParseDate(text)
		_, errs[1] = ParseTime(text)
		_, errs[2] = ParseTimestampTZ(text, time.UTC)
		_, errs[3] = ParseInterval(text)
		if template, err := ParseTemplate(format); err == nil {
			_, errs[4] = template.ParseTimestamp(text, time.UTC)
		}
		for _, err := range errs {
			if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatalf("%q with format %q: %v", text, format, err)
			}
		}
	}
}

func TestIntervalsSortByLength(t *testing.T) {
	var intervals []Interval
	for _, months := range []int32{math.MinInt32, -1, 0, 1, math.MaxInt32} {
		for _, days := range []int32{math.MinInt32, -30, 0, 29, math.MaxInt32} {
			for _, micros := range []int64{math.MinInt64, -Day, -1, 0, Day, math.MaxInt64} {
				intervals = append(intervals, Interval{months, days, micros})
			}
		}
	}
	length := func(i Interval) *big.Int {
		n := big.NewInt(30*int64(i.Months) + int64(i.Days))
		return n.Add(n.Mul(n, big.NewInt(Day)), big.NewInt(i.Micros))
	}
	for _, a := range intervals {
		for _, b := range intervals {
			if want := length(a).Cmp(length(b)); a.Compare(b) != want || bytes.Compare(a.AppendKey(nil), b.AppendKey(nil)) != want {
				t.Fatalf("%s and %s do not compare as %d", a, b, want)
			}
		}
	}
}

// PostgreSQL 15 loses the half day when the time comes first.
func TestIntervalKeepsFractionsAfterATime(t *testing.T) {
	if got, err := ParseInterval([]byte("1:00 1.5 days")); err != nil || got != (Interval{Days: 1, Micros: 13 * Hour}) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "200 ms": 200 * time.Millisecond, "1 day -1 hour": 23 * time.Hour, "1h30m": 90 * time.Minute} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"1 month": "months", "-1 s": "negative", "200000 days": "longer", "2000000000 days": "longer", "soon": "syntax"} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error about %q", text, err, want)
		}
	}
}

func BenchmarkParseTimestampTZ(b *testing.B) {
	for _, sample := range []string{"2024-02-19 12:34:56", "2024-02-19T12:34:56.789Z", "2024-02-19T12:34:56.789012+05:30", "Feb 19 2024 12:34 PM"} {
		b.Run(sample, func(b *testing.B) {
			text := []byte(sample)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ParseTimestampTZ(text, time.UTC); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
