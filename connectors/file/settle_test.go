package file

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/streamdb/streamdb/connectors"
)

func TestAListingSettlesAsAWhole(t *testing.T) {
	f := newFixture(t, placed, "path", ".")
	f.write("old.csv", "v\n1\n")
	f.write("new.csv", "v\n2")
	f.touch("new.csv")
	f.expect()
	f.clock.Advance(900 * time.Millisecond)
	f.add("new.csv", "2\n")
	f.touch("new.csv")
	f.write("later.csv", "v\n3\n")
	f.touch("later.csv")
	f.expect()
	f.clock.Advance(999 * time.Millisecond)
	if f.expect(); f.cursor.Lag() == 0 {
		t.Error("unsettled files are no lag")
	}
	f.clock.Advance(time.Millisecond)
	f.expect("later.csv|2|3", "new.csv|2|22", "old.csv|2|1")
}

func TestAFutureTimeSettlesOnceSeenUnchanged(t *testing.T) {
	f := newFixture(t, placed, "path", ".", "settle_time", "200 ms")
	f.write("a.csv", "v\n1\n")
	f.must(os.Chtimes(f.path("a.csv"), time.Time{}, f.clock.Now().AddDate(1, 0, 0)))
	f.expect()
	f.clock.Advance(200 * time.Millisecond)
	f.expect("a.csv|2|1")
}

// stall appends to a file, has that seen, and lets some time pass.
func (f *fixture) stall(name, text string, pause time.Duration) {
	f.add(name, text)
	f.touch(name)
	f.scan()
	f.clock.Advance(pause)
}

func TestAnUnfinishedLineWaitsLonger(t *testing.T) {
	f := newFixture(t, placed, "path", ".")
	f.stall("a.csv", "k,v\nx,12", 9*time.Second)
	f.expect()
	f.stall("a.csv", "345\ny,1\n", time.Second)
	f.expect("a.csv|2|12345", "a.csv|3|1")

	f.stall("a.csv", "z,6", 0)
	f.expectUntil(f.markWhile(func() {}), "a.csv|4|6")
	f.stall("a.csv", "7\n", time.Second)
	f.expect("a.csv:4 " + errContinued.Message)

	f.write("old.csv", "v\n8")
	f.expect("old.csv|2|8")
}

func TestAWriterThatNeverEndsALineIsFollowed(t *testing.T) {
	f := newFixture(t, placed, "path", ".")
	f.stall("a.csv", "v\n1", 6*time.Second)
	f.stall("a.csv", "1\n2", 6*time.Second)
	f.expect()
	f.stall("a.csv", "2\n3", 6*time.Second)
	f.expect("a.csv|2|11", "a.csv|3|22")
	f.stall("a.csv", "3\n4", 6*time.Second)
	f.expect("a.csv|4|33")
	f.restart()
	f.expect()
	f.clock.Advance(4 * time.Second)
	if f.expect("a.csv|5|4"); f.cursor.Lag() != 0 {
		t.Errorf("the lag is %d", f.cursor.Lag())
	}
}

func TestAStalledHeaderIsNoError(t *testing.T) {
	for _, start := range []string{"\xef", "k", "k,", `k,"`} {
		f := newFixture(t, placed, "path", ".")
		f.stall("a.csv", start, time.Minute)
		f.must(f.source.Check())
		f.expect()
		f.stall("a.csv", map[string]string{"\xef": "\xbb\xbfk,v", "k": ",v", "k,": "v", `k,"`: `v"`}[start]+"\nx,1\n", time.Second)
		f.expect("a.csv|2|1")
	}
}

// markWhile calls Mark, and moves the clock by steps until that returns.
func (f *fixture) markWhile(step func()) connectors.Mark {
	marks := make(chan connectors.Mark)
	go func() {
		until, _ := f.source.Mark(f.Context())
		marks <- until
	}()
	for {
		select {
		case until := <-marks:
			return until
		case <-time.After(time.Millisecond):
			step()
			f.clock.Advance(400 * time.Millisecond)
		}
	}
}

func TestMarkWaitsButNotForEver(t *testing.T) {
	f := newFixture(t, placed, "path", ".")
	f.write("a.csv", "v\n1\n")
	f.write("log.csv", "v\n2\n")
	f.touch("log.csv")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := f.source.Mark(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}

	keepWriting := func() { f.touch("log.csv") }
	f.expectUntil(f.markWhile(keepWriting), "a.csv|2|1")
	f.expectRemarks(`file "log.csv" is still changing, and was left for later`)
	f.write("b.csv", "v\n3\n")
	until := f.markWhile(keepWriting)
	if !f.plan(until).LeavesBacklog() {
		t.Error("the unsettled file is no backlog")
	}
	f.expectUntil(until, "b.csv|2|3")
	f.expectUntil(f.markWhile(func() {}), "log.csv|2|2")
	f.expectRemarks()
}

// watch starts the watcher, and returns a function that waits for something to read.
func (f *fixture) watch() (await func() connectors.Mark) {
	notices := make(chan struct{}, 1)
	f.Cleanup(f.source.Watch(func() {
		select {
		case notices <- struct{}{}:
		default:
		}
	}))
	<-notices
	return func() connectors.Mark {
		for range notices {
			if until := f.source.Readable(); !f.cursor.Reached(until) {
				return until
			}
		}
		return nil
	}
}

// place writes a file as one step.
func (f *fixture) place(name, text string) {
	f.write(".new", text)
	f.must(os.Rename(f.path(".new"), f.path(name)))
}

func TestWatchNeedsNoPoll(t *testing.T) {
	f := newFixture(t, placed, "path", "not/yet")
	await := f.watch()
	f.must(os.MkdirAll(f.path("not/yet/deep"), 0o755))
	f.place("not/yet/deep/a.csv", "v\n1\n")
	f.expectUntil(await(), "not/yet/deep/a.csv|2|1")
	f.add("not/yet/deep/a.csv", "2\n")
	f.expectUntil(await(), "not/yet/deep/a.csv|3|2")

	f.must(os.RemoveAll(f.path("not")))
	f.write("other/yet/b.csv", "v\n3\n")
	f.must(os.Rename(f.path("other"), f.path("not")))
	f.expectUntil(await(), "not/yet/b.csv|2|3")
	f.place("not/yet/c.csv", "v\n4\n")
	f.expectUntil(await(), "not/yet/c.csv|2|4")
}

func TestThePollFindsWhatIsNotReported(t *testing.T) {
	f := newFixture(t, placed, "path", "in")
	f.write("elsewhere/a.csv", "")
	f.must(os.Mkdir(f.path("in"), 0o755))
	f.must(os.Symlink("../elsewhere/a.csv", f.path("in/a.csv")))
	await := f.watch()
	f.add("elsewhere/a.csv", "v\n1\n")
	for f.cursor.Reached(f.source.Readable()) {
		f.clock.Advance(slowPoll)
		time.Sleep(time.Millisecond)
	}
	f.expectUntil(await(), "in/a.csv|2|1")
}
