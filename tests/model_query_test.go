package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/streamdb/streamdb/tests/harness"
)

// modelQuery is a random query over one relation. Only its FROM differs between the two systems.
type modelQuery struct {
	columns []modelColumn
	selects []string
	// clauses follow FROM.
	clauses string
	window  *modelWindow
	onClose bool
}

// modelWindow is a TUMBLE or a HOP. Its lengths are in microseconds.
type modelWindow struct {
	column              modelColumn
	slide, size, offset int64
}

func interval(micros int64) string { return fmt.Sprintf("INTERVAL '%d microseconds'", micros) }

func (w *modelWindow) inStreamdb(relation string) string {
	if w.slide == w.size {
		return fmt.Sprintf("TUMBLE(%s, %s, %s, %s)", relation, w.column.name, interval(w.size), interval(w.offset))
	}
	return fmt.Sprintf("HOP(%s, %s, %s, %s, %s)", relation, w.column.name, interval(w.slide), interval(w.size), interval(w.offset))
}

// inPostgres returns a query with a row for each window of each row of the input.
func (w *modelWindow) inPostgres(input string) string {
	return fmt.Sprintf(`SELECT *, window_start + %[4]s AS window_end, window_start + %[4]s - %[6]s AS window_time FROM (%[1]s) AS input,
		generate_series(date_bin(%[3]s, %[2]s, '%[5]s'), %[2]s - %[4]s + %[6]s, -%[3]s) AS window_start`,
		input, w.column.name, interval(w.slide), interval(w.size), timeLiteral(w.offset), interval(1))
}

// firstOpenTime returns the window_time of the first window that ends after the watermark.
func (w *modelWindow) firstOpenTime(watermark int64) int64 {
	if watermark == never {
		return never
	}
	return watermark - (watermark-w.size-w.offset)%w.slide + w.slide - 1
}

func (q *modelQuery) over(from string) string {
	return "SELECT " + strings.Join(q.selects, ", ") + " FROM " + from + q.clauses
}

func (q *modelQuery) add(expression string, column modelColumn) {
	q.selects, q.columns = append(q.selects, expression+" AS "+column.name), append(q.columns, column)
}

// addNew adds a column under a name that means nothing to the model.
func (q *modelQuery) addNew(expression string, t traits, samples []string) {
	q.add(expression, modelColumn{name: fmt.Sprint("c", len(q.columns)), traits: t &^ watermarked, samples: samples})
}

func randomQuery(random *rand.Rand, input []modelColumn) *modelQuery {
	q := &modelQuery{}
	times := slices.DeleteFunc(slices.Clone(input), func(c modelColumn) bool { return !c.has(temporal) })
	if len(times) > 0 && random.IntN(5) < 3 {
		lengths := harness.Pick(random, [2]int64{5, 5}, [2]int64{10, 10}, [2]int64{3, 3}, [2]int64{2, 6}, [2]int64{4, 10}, [2]int64{10, 20})
		q.window = &modelWindow{harness.Pick(random, times[0], harness.Pick(random, times...)),
			lengths[0] * second, lengths[1] * second, harness.Pick(random, 0, 0, second/2, second)}
		q.add("window_time", modelColumn{name: timeColumn, traits: q.window.column.traits, samples: timeSamples})
	}
	if random.IntN(10) < 3 || q.window == nil && random.IntN(4) == 0 {
		q.project(random, input)
	} else {
		q.aggregate(random, input)
	}
	return q
}

// project keeps some columns, so often none that is a key, and without a window filters the rows.
func (q *modelQuery) project(random *rand.Rand, input []modelColumn) {
	always := random.IntN(len(input))
	for i, column := range input {
		switch {
		case q.window == nil && (column.name == idColumn || column.has(watermarked)):
			q.add(column.name, column)
		case i == always || random.IntN(2) == 0:
			q.addNew(column.name, column.traits&^timeIfWatermarked(column), column.samples)
		}
	}
	if q.window == nil && random.IntN(4) > 0 {
		q.clauses = " WHERE " + randomCondition(random, input)
	}
}

// timeIfWatermarked keeps windows off a second copy of an event time, whose watermark the model does not follow.
func timeIfWatermarked(column modelColumn) traits {
	if column.has(watermarked) {
		return temporal
	}
	return 0
}

func (q *modelQuery) aggregate(random *rand.Rand, input []modelColumn) {
	var keys []string
	if q.window != nil {
		keys = harness.Pick(random, []string{"window_time"}, []string{"window_start", "window_end", "window_time"})
		q.onClose = q.window.column.has(watermarked) && random.IntN(2) == 0
	} else if random.IntN(4) == 0 {
		q.clauses = " WHERE " + randomCondition(random, input)
	}
	for _, i := range random.Perm(len(input))[:min(len(input), harness.Pick(random, 0, 1, 1, 1, 2, 3))] {
		// The name is qualified, since GROUP BY also knows the names of the output.
		keys = append(keys, "input."+input[i].name)
		q.addNew(input[i].name, input[i].chosen(), input[i].samples)
	}
	var calls []modelColumn
	for range 1 + random.IntN(4) {
		call := randomCall(random, harness.Pick(random, input...))
		calls = append(calls, call)
		q.addNew(call.name, call.traits, call.samples)
	}
	if len(keys) > 0 {
		q.clauses += " GROUP BY " + strings.Join(keys, ", ")
	}
	if random.IntN(3) == 0 {
		q.clauses += " HAVING " + harness.Pick(random, "count(*) % 2 = 1", "count(*) < 4", "count(*) > 1", randomCondition(random, calls))
	}
}

// randomCall returns an aggregate of a column, with the call as its name.
func randomCall(random *rand.Rand, column modelColumn) modelColumn {
	call := func(function string, t traits, samples []string) modelColumn {
		return modelColumn{name: function + "(" + column.name + ")", traits: t, samples: samples}
	}
	choices := []modelColumn{harness.Pick(random, call("count", number, countSamples), modelColumn{name: "count(*)", traits: number, samples: countSamples})}
	if column.has(ordered) {
		choices = append(choices, call("min", column.chosen(), column.samples), call("max", column.chosen(), column.samples))
	}
	if column.has(summable) {
		choices = append(choices, call("sum", column.traits|varied, column.samples))
	}
	if column.has(summable) && !column.has(loose) {
		choices = append(choices, call("avg", ordered|varied, column.samples))
	}
	return harness.Pick(random, choices...)
}

func randomCondition(random *rand.Rand, columns []modelColumn) string {
	column := harness.Pick(random, columns...)
	operator := "<>"
	if column.has(ordered) {
		operator = harness.Pick(random, "<>", "<>", ">=", "<=")
	}
	comparison := fmt.Sprintf("%s %s '%s'", column.name, operator, harness.Pick(random, column.samples...))
	return harness.Pick(random, comparison, comparison+" OR "+column.name+" IS NULL", column.name+" IS NOT NULL")
}
