package differential

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

// failure is a disagreement. It has no subject if a write or a table's rows are at fault.
type failure struct {
	subject string
	step    int
	// class is what shrinking keeps.
	class, detail string
	// script leads to the failure, in the format of tests/slt.
	script string
}

// player runs one scenario on a new streamdb, and in a new schema of PostgreSQL.
type player struct {
	*scenario
	server       *harness.Server
	ours, theirs *harness.Conn
	schema       string
	step         int
	// script holds all that has changed streamdb so far.
	script []string
	// answers holds what each view must show, and ended the subjects that have failed or been skipped.
	answers  map[string]harness.Result
	ended    map[string]bool
	hadRows  map[string]bool
	failures []failure
	counts   counts
}

var schemas atomic.Int64

// play returns with both servers as the last step left them, or the first step that made their tables differ.
func play(t *testing.T, postgres *harness.Conn, sc *scenario) *player {
	p := &player{
		scenario: sc, theirs: postgres, schema: fmt.Sprint("scenario", schemas.Add(1)),
		answers: map[string]harness.Result{}, ended: map[string]bool{}, hadRows: map[string]bool{}, counts: counts{},
	}
	p.server = harness.Start(t, engine.Options{Dir: "data", FS: vfs.NewMem(), FilesRoot: ".", Memory: sc.memory})
	p.ours = p.server.Connect()
	postgres.Exec(fmt.Sprintf("CREATE SCHEMA %s; SET search_path = %[1]s", p.schema))
	for _, table := range sc.tables {
		postgres.Exec(table.definition(false))
		p.must("", table.definition(true))
		if columns := sc.indexes[table.name]; columns != "" {
			p.must("", fmt.Sprintf("CREATE INDEX ON %s (%s)", table.name, columns))
		}
	}
	for p.step = range sc.steps {
		if p.write(sc.steps[p.step]); p.ended[""] {
			return p
		}
		p.checkSubjects()
	}
	p.checkLaws()
	return p
}

func (p *player) close(t *testing.T) {
	p.ours.Close()
	if err := p.server.Stop(); err != nil {
		t.Errorf("stopping the server: %v", err)
	}
	p.theirs.Exec("ROLLBACK; DROP SCHEMA " + p.schema + " CASCADE")
}

func (p *player) fail(subject, class, detail string, records ...string) {
	p.ended[subject] = true
	p.failures = append(p.failures, failure{subject, p.step, class, detail, strings.Join(slices.Concat(p.script, records), "\n\n")})
}

// failWith fails for an error, unless it is one to skip.
func (p *player) failWith(subject, server, what string, err error, records ...string) {
	if reason := skipped(server, err); reason != "" {
		p.ended[subject] = true
		p.counts[reason]++
		return
	}
	p.fail(subject, fmt.Sprintf("%s: error %s from %s", what, codeOf(err), server), harness.Explain(err), records...)
}

// must runs a statement in streamdb alone.
func (p *player) must(subject, statement string) {
	p.script = append(p.script, "statement ok\n"+statement)
	if _, err := p.ours.Try(statement); err != nil {
		p.failWith(subject, "streamdb", strings.Fields(statement)[0], err)
	}
}

func (p *player) write(s step) {
	for _, view := range p.subjects {
		if view.paused == p.step && view.paused > 0 && !p.ended[view.name] {
			p.must(view.name, "ALTER MATERIALIZED VIEW "+view.name+" PAUSE")
			p.counts["pauses"]++
		}
	}
	if s.restart {
		p.ours.Close()
		p.server.Restart()
		p.ours, p.script = p.server.Connect(), append(p.script, "restart")
		p.counts["restarts"]++
	}
	statements := s.statements
	if s.ending != "" {
		statements = slices.Concat([]statement{{sql: sql("BEGIN")}}, statements, []statement{{sql: sql(s.ending)}})
	}
	for _, each := range statements {
		if !p.ended[""] {
			p.both(each)
		}
	}
	for _, table := range p.tables {
		if all := table.selectAll(); !p.ended[""] {
			p.compare("", "table", all, all.String(), p.theirs.Exec(all.String()))
		}
	}
}

func (s statement) run(conn *harness.Conn) (harness.Result, error) {
	if s.data == nil {
		return conn.Try(s.sql.String())
	}
	tag, err := conn.CopyIn(s.sql.String(), s.data.String())
	return harness.Result{Tag: tag}, err
}

func (p *player) both(s statement) {
	text := s.sql.String()
	if s.data != nil {
		text += "\n----\n" + strings.TrimSuffix(s.data.String(), "\n")
	}
	want, theirs := s.run(p.theirs)
	if theirs != nil && !slices.Contains(writeErrors, codeOf(theirs)) {
		p.failWith("", "PostgreSQL", "write", theirs, text)
		return
	}
	got, ours := s.run(p.ours)
	if theirs != nil {
		p.script = append(p.script, "statement error "+codeOf(theirs)+"\n"+text)
		if p.counts["statements that failed in both"]++; !slices.Contains(writeErrors, codeOf(ours)) {
			p.fail("", "write: no error", fmt.Sprintf("got %v and want %v", ours, theirs))
		}
		return
	}
	p.script = append(p.script, "statement ok "+want.Tag+"\n"+text)
	if p.counts["statements that agreed"]++; ours != nil {
		p.failWith("", "streamdb", "write", ours)
	} else if diff := difference(s.sql, got, want); diff != "" {
		p.fail("", "write: wrong answer", diff)
	}
}

// compare runs a query in streamdb, whose answer must be PostgreSQL's to n.
func (p *player) compare(subject, what string, n *node, text string, want harness.Result) {
	got, err := p.ours.Try(text)
	if err != nil {
		p.failWith(subject, "streamdb", what, err, queryRecord(text, n.ordered, want))
	} else if diff := difference(n, got, want); diff != "" {
		p.fail(subject, what+": wrong answer", diff, queryRecord(text, n.ordered, want))
	} else {
		p.counts[what+" answers that agreed"]++
	}
}

func queryRecord(text string, ordered bool, want harness.Result) string {
	lines := []string{"query rowsort", text, "----"}
	if ordered {
		lines[0] = "query"
	}
	for _, row := range want.Rows {
		row = slices.Clone(row)
		for i := range row {
			if row[i] == "" {
				row[i] = "(empty)"
			}
		}
		lines = append(lines, strings.Join(row, " | "))
	}
	return strings.Join(lines, "\n")
}
