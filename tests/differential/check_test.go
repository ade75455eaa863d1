package differential

import (
	"fmt"
	"slices"
	"strings"
)

func (p *player) isPaused(s *subject) bool {
	return s.paused > 0 && s.paused <= p.step && p.step < s.resumed
}

// inputs returns the subjects that s reads, directly or not.
func (sc *scenario) inputs(s *subject) (inputs []*subject) {
	read := reads(s.sql)
	for _, other := range sc.subjects {
		if slices.Contains(read, other.name) {
			inputs = append(append(inputs, sc.inputs(other)...), other)
		}
	}
	return inputs
}

func (p *player) checkSubjects() {
	for _, s := range p.subjects {
		if s.resumed == p.step && s.paused > 0 && !p.ended[s.name] {
			p.must(s.name, "ALTER MATERIALIZED VIEW "+s.name+" RESUME; FLUSH")
		}
	}
	for _, s := range p.subjects {
		if s.created > p.step || p.ended[s.name] {
			continue
		}
		inputs := p.inputs(s)
		if slices.ContainsFunc(inputs, func(input *subject) bool { return p.ended[input.name] }) {
			p.ended[s.name] = true
			p.counts["skipped, reads a view that was skipped or failed"]++
			continue
		}
		held := slices.ContainsFunc(inputs, p.isPaused)
		if held {
			// No answer is known for a view that is paused now.
			delete(p.answers, s.name)
			p.counts["answers not compared, as an input was paused"]++
		} else {
			p.checkOneShot(s)
		}
		if s.created == p.step && !p.ended[s.name] {
			p.create(s)
		}
		if want, known := p.answers[s.name]; known && s.form != oneShotOnly && !p.ended[s.name] {
			p.compare(s.name, "view", s.sql, "SELECT * FROM "+s.name, want)
		}
	}
	const troubled = "SELECT view_name, status, error, rejected_rows FROM sys.views WHERE status = 'failed' OR rejected_rows + late_rows > 0"
	for _, row := range p.ours.Exec(troubled).Rows {
		if !p.ended[row[0]] {
			reasons := p.ours.Query("SELECT reason FROM sys.rejected_rows WHERE view_name = " + quote(row[0]))
			p.fail(row[0], "view: failed or dropped rows", fmt.Sprint(row, reasons), "query\n"+troubled+"\n----")
		}
	}
}

// checkOneShot also notes what the view must show. A paused one keeps its last answer.
func (p *player) checkOneShot(s *subject) {
	text := s.sql.String()
	// A query that takes PostgreSQL seconds has millions of rows midway, which would take minutes here with
	// the little memory that a scenario has. It is skipped, and counted.
	want, err := p.theirs.Try("SET LOCAL statement_timeout = '1s'; " + text)
	if err != nil {
		p.failWith(s.name, "PostgreSQL", "one-shot", err, text)
		return
	}
	if !p.isPaused(s) {
		p.answers[s.name] = want
	}
	if len(want.Rows) > 0 {
		p.hadRows[s.name] = true
		p.counts["one-shot answers with rows"]++
	}
	p.compare(s.name, "one-shot", s.sql, text, want)
}

func (p *player) create(s *subject) {
	plain := fmt.Sprintf("CREATE VIEW %s AS %s", s.name, s.sql)
	if s.shared {
		if _, err := p.theirs.Try(plain); err != nil {
			p.failWith(s.name, "PostgreSQL", "CREATE", err, plain)
			return
		}
	}
	switch s.form {
	case plainView:
		p.must(s.name, plain)
		p.counts["plain views"]++
	case materializedView:
		p.must(s.name, fmt.Sprintf("CREATE MATERIALIZED VIEW %s WITH (partitions = %d) AS %s", s.name, s.partitions, s.sql))
		if p.counts["materialized views"]++; s.indexed && !p.ended[s.name] {
			p.must(s.name, "CREATE INDEX ON "+s.name+" (c1)")
		}
	}
}

func (p *player) checkLaws() {
	for _, s := range p.subjects {
		if !s.checkLaw || s.form != materializedView || s.created > p.step || p.ended[s.name] {
			continue
		}
		for _, history := range p.ours.Histories(s.name) {
			if err := history.Check(); err != nil {
				p.fail(s.name, "the law of state", fmt.Sprintf("(%s): %v", history.Store, err))
				break
			}
			p.counts["stores that obeyed the law"]++
		}
	}
}

// countQueries counts the subjects that were compared to the end.
func (p *player) countQueries() {
	for _, s := range p.subjects {
		if p.counts[generated]++; p.ended[s.name] || p.ended[""] {
			continue
		}
		if p.counts[completed]++; p.hadRows[s.name] {
			p.counts[withRows]++
		}
		if len(p.inputs(s)) > 0 {
			p.counts["queries that read a view"]++
		}
		text := s.sql.String()
		for _, feature := range features {
			if strings.Contains(text, feature) {
				p.counts[featureName(feature)]++
			}
		}
	}
}

const generated, completed, withRows = "queries generated", "queries compared to the end", "queries that had rows"

func featureName(feature string) string { return "with " + strings.TrimSpace(feature) }
