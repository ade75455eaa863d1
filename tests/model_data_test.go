package tests

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/streamdb/streamdb/tests/harness"
)

// traits say what a random query may do with a column, and still have one right answer.
type traits uint8

const (
	// ordered columns take min and max.
	ordered traits = 1 << iota
	// summable columns add up exactly, in any order.
	summable
	// varied columns hold equal values with different spellings, such as 1.0 and 1.00.
	varied
	// loose columns may show any of those spellings, as a group's key or its minimum may.
	loose
	// temporal columns can be cut into windows.
	temporal
	// watermarked is the one column of a relation whose watermark the model follows.
	watermarked

	number = ordered | summable
)

type modelColumn struct {
	name, sqlType string
	traits        traits
	// samples are values for the stream's rows and for comparisons.
	samples []string
}

func (c modelColumn) has(t traits) bool { return c.traits&t != 0 }

// chosen returns the traits of one value that stands for several equal ones.
func (c modelColumn) chosen() traits {
	if c.has(varied) {
		return c.traits | loose
	}
	return c.traits
}

// The stream's rows are numbered by idColumn, which tells the model in which batch each came.
const idColumn, timeColumn = "id", "t"

var (
	countSamples = []string{"1", "2", "3", "10"}
	timeSamples  = []string{"2020-01-01 00:00:20", "2020-01-01 00:01:00", "2020-01-01 00:00:07.5", "2019-12-31 23:59:59.999999"}
)

// payloadColumns has every type. Floats are multiples of a quarter, so that their sums are exact.
var payloadColumns = []modelColumn{
	{"flag", "boolean", 0, []string{"t", "f"}},
	{"small", "smallint", number, []string{"0", "1", "-1", "32767", "-32768"}},
	{"medium", "integer", number, []string{"7", "0", "-3", "2147483647", "-2147483648", "12", "256"}},
	{"big", "bigint", number, []string{"1", "-1", "9223372036854775807", "-9223372036854775808", "4294967296"}},
	{"single", "real", number, []string{"0.25", "-1.5", "2", "0", "8.75"}},
	{"double", "double precision", number, []string{"0.5", "-2.25", "1024", "3", "1000000.75"}},
	{"special", "double precision", number | varied, []string{"0", "-0", "1.5", "NaN", "Infinity", "-Infinity"}},
	{"price", "numeric(10,2)", number, []string{"1.10", "-0.01", "0", "99999999.99", "2.5"}},
	{"amount", "numeric", number, []string{"1.5", "-2", "0.001", "123456789012345678901234567890.12", "7.25", "NaN"}},
	{"scaled", "numeric", number | varied, []string{"1", "1.0", "1.00", "0", "0.0", "-10", "-10.000"}},
	{"label", "text", ordered, []string{"a", "", "b", "ab", "a b", "é", "B", strings.Repeat("long", 100)}},
	{"code", "varchar(3)", ordered, []string{"x", "xy", "x ", "日本語"}},
	{"day", "date", ordered, []string{"2020-01-01", "1969-12-31", "2000-02-29", "infinity", "-infinity"}},
	{"clock", "time", ordered, []string{"00:00:00", "12:30:00.5", "24:00:00"}},
	{"stamp", "timestamp", ordered | temporal, timeSamples},
	{"instant", "timestamptz", ordered | temporal, []string{"2020-01-01 00:00:03+00", "2020-01-01 01:00:03+01", "2020-01-01 00:00:31+00"}},
	{"span", "interval", number, []string{"1 second", "-3 hours", "2 days", "1 mon 1 day 00:00:00.5"}},
	{"period", "interval", number | varied, []string{"1 day", "24 hours", "1 mon", "30 days", "0"}},
	{"doc", "jsonb", varied, []string{`{"a": 1}`, `{"a": 1.0}`, "null", `"a"`, "[]", "[1, [2]]", "1", "1.00", "{}", "true"}},
}

// never is the watermark before any row.
const never = math.MinInt64

const second = int64(time.Second / time.Microsecond)

func timeLiteral(micros int64) string {
	if micros == never {
		return "-infinity"
	}
	return time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.999999")
}

// rowSource makes the rows of a stream: skewed, with NULLs, and out of order.
type rowSource struct {
	random  *rand.Rand
	columns []modelColumn
	// delay is the watermark's, and now is the event time that new rows are near.
	delay, now int64
	lastID     int
}

func newRowSource(random *rand.Rand) *rowSource {
	s := &rowSource{random: random, delay: harness.Pick(random, 0, 2*second, 9*second/2), now: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()}
	s.columns = []modelColumn{
		{idColumn, "integer", number, []string{"5", "50", "500"}},
		{timeColumn, harness.Pick(random, "timestamp", "timestamptz"), ordered | temporal | watermarked, timeSamples},
	}
	for _, i := range random.Perm(len(payloadColumns))[:6] {
		s.columns = append(s.columns, payloadColumns[i])
	}
	return s
}

func (s *rowSource) definition() string {
	var parts []string
	for _, column := range s.columns {
		parts = append(parts, column.name+" "+column.sqlType)
	}
	return strings.Join(parts, ", ")
}

// rows returns some rows, and the watermark that they give. Times are on a coarse grid, so that
// many fall exactly on the bound of a window or on the watermark.
func (s *rowSource) rows(count int) (rows [][]string, watermark int64) {
	s.now, watermark = s.now+s.random.Int64N(8)*second, never
	for range count {
		s.lastID++
		at := s.now - s.random.Int64N(harness.Pick[int64](s.random, 4, 12, 60))*second/2 - harness.Pick[int64](s.random, 0, 0, 0, 1)
		row := []string{strconv.Itoa(s.lastID), harness.Null}
		if s.random.IntN(20) > 0 {
			row[1], watermark = timeLiteral(at), max(watermark, at-s.delay)
		}
		for _, column := range s.columns[len(row):] {
			skewed := column.samples[s.random.IntN(1+s.random.IntN(len(column.samples)))]
			row = append(row, harness.Pick(s.random, harness.Null, skewed, skewed, skewed, skewed, skewed))
		}
		rows = append(rows, row)
	}
	return rows, watermark
}

func insertOf(relation string, rows [][]string) string {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = strings.ReplaceAll("('"+strings.Join(row, "', '")+"')", "'"+harness.Null+"'", "NULL")
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s", relation, strings.Join(tuples, ", "))
}

func copyRows(c *harness.Conn, relation string, rows [][]string) {
	var data strings.Builder
	for _, row := range rows {
		data.WriteString(strings.Join(row, "\t") + "\n")
	}
	c.Copy(fmt.Sprintf("COPY %s FROM STDIN (NULL '%s')", relation, harness.Null), data.String())
}
