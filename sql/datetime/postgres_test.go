package datetime

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Input and output are compared on many more values in package format, and arithmetic in package functions.
func TestMatchesPostgres(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	// ask returns the first column of the last statement's rows, or a SQLSTATE.
	ask := func(sql string) (column []string) {
		results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return []string{refusal.Code}
		} else if err != nil {
			t.Fatal(err)
		}
		for _, row := range results[len(results)-1].Rows {
			column = append(column, string(row[0]))
		}
		return column
	}
	expect := func(sql, got string, err error) {
		t.Helper()
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if want := ask(sql)[0]; got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}

	for _, name := range ask("SELECT name FROM pg_timezone_names WHERE name !~ '^(posix|right|localtime)'") {
		if zone, err := LoadZone(strings.ToUpper(name)); err != nil || zone.String() != name {
			t.Errorf("%s: got %v, %v", name, zone, err)
		}
	}

	for name, zone := range abbreviations {
		for _, year := range []int64{1950, 2020} {
			wall := civil{year, 7, 1}.date() * Day
			expect(fmt.Sprintf("SELECT timestamptz '%d-07-01 %s' AT TIME ZONE 'UTC'", year, name),
				string(AppendTimestamp(nil, instantAt(wall, zone), StyleISO)), nil)
		}
	}

	for name := range strings.SplitSeq("utc|0|3|-7.5|+03:00|gmt+3|GMT-05:30|<+03>-03|est5edt|Z|PST|Local||168|UTC+168|nan|Europe|Europe/../UTC", "|") {
		var got string
		zone, err := LoadZone(name)
		if err == nil {
			got = zone.String() + " " + string(AppendTimestampTZ(nil, 0, zone, StyleISO))
		}
		expect("SET TIME ZONE '"+name+"'; SELECT current_setting('TimeZone') || ' ' || timestamptz 'epoch'", got, err)
	}

	for qualifier, fields := range map[string]Fields{
		"year": FieldYear, "month": FieldMonth, "day": FieldDay, "hour": FieldHour, "minute": FieldMinute, "second": FieldSecond,
		"year to month": FieldYear | FieldMonth, "day to hour": FieldDay | FieldHour, "hour to minute": FieldHour | FieldMinute,
		"day to second": FieldDay | FieldHour | FieldMinute | FieldSecond, "minute to second": FieldMinute | FieldSecond,
	} {
		for text := range strings.SplitSeq("1|-1.75|1 2|1-2|2:03|70:03|1 2:03|-1 2:03:04.5678|1 year 14 mons 3 days 4:05:06.7|P1Y2M3DT4H5M6S", "|") {
			got, err := ParseIntervalFields([]byte(text), fields)
			expect(fmt.Sprintf("SELECT interval '%s' %s", text, qualifier), got.String(), err)
		}
	}
	for _, micros := range []int64{1_234_500, -1_234_500, 999_999} {
		got, err := Interval{Micros: micros}.Round(3)
		expect(fmt.Sprintf("SELECT interval(3) '%d us'", micros), got.String(), err)
	}
}
