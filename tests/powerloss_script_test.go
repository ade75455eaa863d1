package tests

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/tests/harness"
)

// action is a part of a script that must outlive a power loss whole, or not at all.
type action struct {
	sql string
	// data is written to file before the SQL runs. Without a file it is the input of a COPY.
	file, data string
	restart    bool
}

// scripted is a server that takes actions.
type scripted struct {
	t      *testing.T
	server *harness.Server
	conn   *harness.Conn
}

func startScripted(t *testing.T, files vfs.FS, memory int64) *scripted {
	server := harness.Start(t, engine.Options{Dir: memoryDir, FS: files, Memory: memory})
	return &scripted{t, server, server.Connect()}
}

func (s *scripted) take(a action) {
	switch {
	case a.restart:
		s.server.Restart()
		s.conn = s.server.Connect()
	case a.file != "":
		s.server.WriteFile(a.file, a.data)
		s.conn.Exec(a.sql)
	case a.data != "":
		s.conn.Copy(a.sql, a.data)
	default:
		s.conn.Exec(a.sql)
	}
}

// dump adds to the Dump which of the scripts' streams exist, and the rows of those that store them.
func (s *scripted) dump() []string {
	s.conn.Exec("FLUSH")
	lines := s.conn.Dump()
	for _, query := range []string{"orders", "tickets", "bids LIMIT 0", "order_files LIMIT 0"} {
		result, err := s.conn.Try("SELECT * FROM " + query)
		lines = append(append(lines, fmt.Sprint(query, ": ", err)), result.Lines()...)
	}
	return lines
}

// cutPowerAtEveryWrite runs a script, and recovers from every image that a power loss could leave
// on the way. Each must show all the acknowledged actions and all or nothing of the one under way,
// and then go on as if nothing had happened.
func cutPowerAtEveryWrite(t *testing.T, random *rand.Rand, memory int64, script []action) *watchedDisk {
	dumps := uninterruptedDumps(t, memory, script)
	disk := newWatchedDisk(random)
	go func() {
		defer close(disk.images)
		t.Run("script", func(t *testing.T) {
			s := startScripted(t, disk.fileSystem(), memory)
			for i, a := range script {
				disk.reach(i, i+1)
				s.take(a)
				disk.reach(i+1, i+1)
			}
		})
	}()
	images := 0
	for image := range disk.images {
		if images++; !t.Failed() {
			t.Run("recovery", func(t *testing.T) { checkRecovery(t, image, memory, script, dumps) })
		}
	}
	if disk.err != nil || disk.writes < len(script) {
		t.Fatalf("the disk saw %d writes, and its error is %v", disk.writes, disk.err)
	}
	t.Logf("%d writes and syncs left %d different images", disk.writes, images)
	return disk
}

// uninterruptedDumps returns the dump before the first action and after each.
func uninterruptedDumps(t *testing.T, memory int64, script []action) [][]string {
	s := startScripted(t, vfs.NewMem(), memory)
	dumps := [][]string{s.dump()}
	for _, a := range script {
		s.take(a)
		dumps = append(dumps, s.dump())
		for _, view := range s.conn.Query("SELECT view_name FROM sys.views WHERE status = 'running' AND blocked_by IS NULL") {
			s.conn.CheckLaw(view)
			if query := orderViews[view]; query != "" {
				harness.SameRows(t, view+" against its query", s.conn.Query("SELECT * FROM "+view), s.conn.Query(query))
			}
		}
	}
	return dumps
}

func checkRecovery(t *testing.T, image crashImage, memory int64, script []action, dumps [][]string) {
	defer func() {
		if t.Failed() {
			t.Logf("the power failed before %s, with %d actions acknowledged and %d started, and %d%% of what was unsynced survived:\n%s",
				image.before, image.acknowledged, image.started, image.survived, image.files)
		}
	}()
	// The input files are missing at first, so that a lost batch is not hidden by being read again.
	s := startScripted(t, image.files, memory)
	got, done := s.dump(), image.started
	if diff := harness.Diff(got, dumps[done]); diff != "" {
		done = image.acknowledged
		if without := harness.Diff(got, dumps[done]); without != "" {
			t.Fatalf("against the acknowledged actions: %s\nagainst the started ones: %s", without, diff)
		}
	}
	if done == len(script) {
		return
	}
	for _, a := range script[:done] {
		if a.file != "" {
			s.server.WriteFile(a.file, a.data)
		}
	}
	s.take(script[done])
	harness.SameRows(t, fmt.Sprintf("action %d after recovery", done), s.dump(), dumps[done+1])
}
