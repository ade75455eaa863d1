package differential

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/tests/harness"
)

// shrinkTime bounds the search for a smaller reproduction. It has no bearing on whether the test passes.
const shrinkTime = 30 * time.Second

// shrinker changes a scenario in place, and undoes each change after which it no longer fails in the same way.
type shrinker struct {
	t        *testing.T
	postgres *harness.Conn
	*scenario
	failure  failure
	deadline time.Time
	// fails is replay, or something quicker.
	fails func() bool
}

func shrink(t *testing.T, postgres *harness.Conn, sc *scenario, f failure) failure {
	s := &shrinker{t: t, postgres: postgres, scenario: sc, failure: f, deadline: time.Now().Add(shrinkTime)}
	s.fails = s.replay
	s.steps = s.steps[:f.step+1]
	s.dropUnread()
	if strings.HasPrefix(f.class, "one-shot") {
		s.shrinkOneShot()
	}
	for before := ""; before != s.failure.script; {
		before = s.failure.script
		s.dropUnread()
		s.shrinkHistory()
		for _, each := range slices.Backward(s.subjects) {
			s.shrinkSubject(each)
		}
		for _, each := range s.steps {
			for _, statement := range each.statements {
				if s.shrinkTree(statement.sql); statement.data != nil {
					s.shrinkTree(statement.data)
				}
			}
		}
	}
	s.dropUnread()
	return s.failure
}

func (s *shrinker) replay() bool {
	p := play(s.t, s.postgres, s.scenario)
	defer p.close(s.t)
	return s.foundIn(p)
}

func (s *shrinker) foundIn(p *player) bool {
	for _, f := range p.failures {
		if f.subject == s.failure.subject && f.class == s.failure.class {
			s.failure = f
			return true
		}
	}
	return false
}

// try sets a place to a value, and keeps it if the failure stays.
func try[T any](s *shrinker, place *T, value T) bool {
	if time.Now().After(s.deadline) {
		return false
	}
	before := *place
	if *place = value; s.fails() {
		return true
	}
	*place = before
	return false
}

// dropUnread leaves out the subjects, tables and writes that the failing subject does not read. It is always tried.
func (s *shrinker) dropUnread() {
	small := *s.scenario
	small.subjects, small.steps = nil, slices.Clone(s.steps)
	var read []string
	if i := slices.IndexFunc(s.subjects, func(each *subject) bool { return each.name == s.failure.subject }); i >= 0 {
		needed := append(s.inputs(s.subjects[i]), s.subjects[i])
		small.subjects = slices.DeleteFunc(slices.Clone(s.subjects), func(each *subject) bool { return !slices.Contains(needed, each) })
		for _, each := range needed {
			read = append(read, reads(each.sql)...)
		}
	}
	for _, each := range s.steps {
		for _, statement := range each.statements {
			read = append(read, reads(statement.sql)...)
		}
	}
	small.tables = slices.DeleteFunc(slices.Clone(s.tables), func(table *relation) bool { return !slices.Contains(read, table.name) })
	whole := *s.scenario
	if *s.scenario = small; !s.replay() {
		*s.scenario = whole
	}
}

// shrinkOneShot shrinks a query against the tables as they were when it failed, with no replay.
func (s *shrinker) shrinkOneShot() {
	p := play(s.t, s.postgres, s.scenario)
	defer p.close(s.t)
	failing := s.subjects[len(s.subjects)-1]
	if failing.name != s.failure.subject {
		return
	}
	s.fails = func() bool {
		p.failures = nil
		p.checkOneShot(failing)
		return s.foundIn(p)
	}
	for before := ""; before != failing.sql.String(); {
		before = failing.sql.String()
		s.shrinkQuery(failing)
	}
	failing.form, s.fails = oneShotOnly, s.replay
	failing.paused = 0
}

func (s *shrinker) shrinkHistory() {
	s.steps = s.steps[:s.failure.step+1]
	for i := range slices.Backward(s.steps) {
		each := &s.steps[i]
		if each.ending == "" && !each.restart && len(each.statements) == 0 || try(s, each, step{}) {
			continue
		}
		for j := len(each.statements) - 1; j >= 0; j-- {
			try(s, &each.statements, slices.Delete(slices.Clone(each.statements), j, j+1))
		}
		if each.restart {
			try(s, &each.restart, false)
		}
		if each.ending != "" {
			try(s, &each.ending, "")
		}
	}
	if len(s.indexes) > 0 {
		try(s, &s.indexes, nil)
	}
}

func (s *shrinker) shrinkSubject(each *subject) {
	plain := *each
	plain.paused, plain.resumed, plain.partitions, plain.indexed = 0, 0, 1, false
	if plain != *each {
		try(s, each, plain)
	}
	s.shrinkQuery(each)
}

// shrinkQuery first tries each query within a subject in its place.
func (s *shrinker) shrinkQuery(each *subject) {
	var within []*node
	each.sql.walk(func(n *node) {
		if n.kinds != nil && n != each.sql && !slices.Contains(within, n) {
			within = append(within, n)
		}
	})
	for _, n := range slices.Backward(within) {
		if try(s, &each.sql, n) {
			break
		}
	}
	s.shrinkTree(each.sql)
}

func (s *shrinker) shrinkTree(root *node) {
	root.walk(func(n *node) {
		for i := 0; i < len(n.simpler); i++ {
			if simpler := n.simpler[i]; simpler.String() != n.String() && try(s, n, *simpler) {
				i = -1
			}
		}
	})
}
