// Package differential compares streamdb with a real PostgreSQL on generated SQL.
//
// A seed makes a scenario: a schema, 50 queries, and a history of writes. After each step of the history,
// every query's materialized view, its one-shot answer and PostgreSQL's answer must agree. Every write must
// give the same command tag and rows in both, or break a constraint in both.
//
//	STREAMDB_TEST_QUERIES=5000 STREAMDB_TEST_FIRST_SEED=1 go test ./tests/differential -v -timeout 1h
//
// A failure prints its seed, and a shrunken scenario with PostgreSQL's answer, as a file for tests/slt.
// An error, a refusal or a rejected row is a failure too, unless skips in compare_test.go lists it.
//
// SQL determines the answer of every generated query. Orders are total wherever they choose rows, no
// expression can fail, and floats are summed only where the sum is exact. Values are compared as text, with
// three allowances: -0 is 0, an unconstrained numeric's trailing zeros are ignored, since either of 1.0 and
// 1.00 may stand for a group, and the query itself rounds a variance or percentile of floats to 3 places.
package differential
