// Package demo fills an empty engine with simulated river sensors, and tells the user what to try.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/internal/pgwire"
	"github.com/streamdb/streamdb/internal/script"
)

//go:embed river.sql
var definitions string

// warmUp is how long the sensors run before the view's first rows are shown.
const warmUp = time.Second

const introduction = `Simulated sensors in a river report 50 fish a second to the stream fish.
The view fish_counts counts them by segment, species and sex, in windows of 10 seconds.
Its first rows:

`

const firstRows = "SELECT * FROM fish_counts ORDER BY window_start, segment, species, sex LIMIT 6"

const suggestions = `  -- The latest windows. End it with \watch 1 instead of the semicolon to see them grow.
  SELECT window_start, species, sum(fish) AS fish FROM fish_counts GROUP BY 1, 2 ORDER BY 1 DESC, 2 LIMIT 9;

  -- The state behind the view: only the windows that are still open.
  SELECT * FROM state_store('fish_counts');

  -- How one count has changed, batch by batch.
  SELECT batch_id, change_type, cause, window_start, old_fish, fish FROM state_changes('fish_counts')
  WHERE segment = 'upper' AND species = 'chinook' AND sex = 'F' ORDER BY batch_id DESC, seq DESC LIMIT 15;

  -- The life of each window in state: inserted, updated, and evicted once the watermark has passed it.
  SELECT window_start, change_type, cause, count(*), min(batch_id), max(batch_id) FROM state_changes('fish_counts')
  GROUP BY 1, 2, 3 ORDER BY 1 DESC, 5 LIMIT 9;

  -- The stores, and the batches at which state_store(..., batch_id => n) can read them.
  SELECT view_name, operator_name, num_rows, min_batch_id, max_batch_id FROM state_metadata();

  -- How far the view has come.
  SELECT view_name, status, last_batch_id, watermark, late_rows FROM sys.views;
`

// Start creates the stream and the view, prints the view's first rows, and says how to connect to
// the server that listens at address.
func Start(ctx context.Context, e *engine.Engine, address net.Addr, out io.Writer) error {
	var rows strings.Builder
	runner, err := script.NewRunner(e, script.Table, script.Streams{Out: &rows, Messages: io.Discard})
	if err != nil {
		return err
	}
	defer runner.Close()
	if err := runner.Run(ctx, script.New("river.sql", definitions)); err != nil {
		return err
	}
	select {
	case <-time.After(warmUp):
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := runner.Run(ctx, script.New("the first query", firstRows)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%sConnect from another terminal:\n\n  psql %s\n\nThen try:\n\n%s\n"+
		"Ctrl-C stops the demo and deletes its data.\n", introduction, &rows, pgwire.URL(address.String()), suggestions)
	return err
}
