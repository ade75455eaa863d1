package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// shownDifferences is how many lines Diff shows from each side.
const shownDifferences = 8

// Diff describes how two multisets of lines differ. It returns "" if they are equal.
func Diff(got, want []string) string {
	surplus := make(map[string]int, len(got))
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var extra, missing []string
	for line, n := range surplus {
		extra = append(extra, slices.Repeat([]string{"+ " + line}, max(n, 0))...)
		missing = append(missing, slices.Repeat([]string{"- " + line}, max(-n, 0))...)
	}
	if len(extra)+len(missing) == 0 {
		return ""
	}
	slices.Sort(extra)
	slices.Sort(missing)
	shown := slices.Concat(extra[:min(len(extra), shownDifferences)], missing[:min(len(missing), shownDifferences)])
	return fmt.Sprintf("got %d rows and want %d: %d are extra (+) and %d are missing (-)\n%s",
		len(got), len(want), len(extra), len(missing), strings.Join(shown, "\n"))
}

// SameRows ends the test unless it got the lines that it wants, in any order.
func SameRows(tb testing.TB, subject string, got, want []string) {
	tb.Helper()
	if diff := Diff(got, want); diff != "" {
		tb.Fatalf("%s: %s", subject, diff)
	}
}

// Int returns the one value of a query, which must be an integer.
func (c *Conn) Int(sql string) int {
	c.tb.Helper()
	n, err := strconv.Atoi(strings.Join(c.Query(sql), "\n"))
	if err != nil {
		c.tb.Fatalf("%s\nwant one integer: %v", sql, err)
	}
	return n
}

// Copy is CopyIn for data that must be accepted.
func (c *Conn) Copy(sql, data string) {
	c.tb.Helper()
	if _, err := c.CopyIn(sql, data); err != nil {
		c.tb.Fatalf("%s\n%s", sql, Explain(err))
	}
}
