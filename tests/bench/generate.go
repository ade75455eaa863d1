package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	auctions        = 10_000
	eventsPerSecond = 10_000
	maxDisorder     = 2 * time.Second
	windowSeconds   = 10
)

var firstEvent = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

type group struct{ windowStart, auction int64 }

type totals struct{ count, sum int64 }

// generator makes bids, and tallies what the query must return for them.
type generator struct {
	random *rand.Rand
	events int64
	bytes  int64
	tally  map[group]totals
}

// generate writes the files, and returns the query's right result and their size.
func generate(dir string, files, rows int, seed uint64) (result []string, bytes int64, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, 0, err
	}
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), tally: map[group]totals{}}
	now := time.Now()
	for i := range files {
		path := filepath.Join(dir, fmt.Sprintf("%06d.json", i))
		// Spark takes files in the order of their times, and streamdb waits for fresh ones to settle.
		written := now.Add(time.Duration(i-files) * time.Minute)
		if err := errors.Join(g.writeFile(path, rows), os.Chtimes(path, written, written)); err != nil {
			return nil, 0, err
		}
	}
	for key, t := range g.tally {
		result = append(result, fmt.Sprintf("%d,%d,%d,%d", key.windowStart, key.auction, t.count, t.sum))
	}
	return result, g.bytes, nil
}

// writeFile syncs, so that no system is timed while the kernel writes the input back.
func (g *generator) writeFile(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	for range rows {
		g.writeBid(out)
	}
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

func (g *generator) writeBid(out *bufio.Writer) {
	arrival := time.Duration(g.events) * (time.Second / eventsPerSecond)
	at := firstEvent.Add(maxDisorder + arrival - time.Duration(g.random.Int64N(int64(maxDisorder))))
	auction, price := 10_000+g.random.Int64N(auctions), 100+g.random.Int64N(10_000_000)
	// The writer keeps an error until Flush.
	n, _ := fmt.Fprintf(out, `{"auction":%d,"bidder":%d,"price":%d,"channel":"partner-portal-%04d","date_time":"%s"}`+"\n",
		auction, g.random.IntN(1_000_000), price, g.random.IntN(10_000), at.Format("2006-01-02T15:04:05.000"))
	g.events++
	g.bytes += int64(n)
	key := group{at.Unix() - at.Unix()%windowSeconds, auction}
	t := g.tally[key]
	g.tally[key] = totals{t.count + 1, t.sum + price}
}
