// Command bench runs one windowed aggregation in streamdb, Spark and DuckDB on the same files,
// checks each result against the generator's own tally, and judges streamdb by its targets.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"
)

type benchmark struct {
	Systems  []string `default:"streamdb,spark,duckdb" enum:"streamdb,spark,duckdb" help:"The systems to run."`
	Files    int      `default:"6" help:"The number of files, each of which is one batch."`
	Rows     int      `default:"1000000" help:"The rows in each file."`
	Rounds   int      `default:"3" help:"The timed rounds of each system, after one that warms it up."`
	Seed     uint64   `default:"1" help:"The seed of the input."`
	Streamdb string   `required:"" type:"existingfile" help:"The streamdb binary."`
	Cache    string   `required:"" type:"path" help:"A folder on a real disk, for the peers and the files of a run."`
	Keep     bool     `help:"Keep the files of the run."`

	// dir holds the input, and what the systems write.
	dir string
}

// outcome is what one system did.
type outcome struct {
	Version string `json:"version"`
	// Seconds has the time of each round, the first being the warm-up.
	Seconds []float64 `json:"seconds"`
	// peakBytes is the most resident memory in any round, where it is measured.
	peakBytes int64
	// rows is the result of the last round, each as "window start in Unix seconds,auction,count,sum".
	rows []string
}

func main() {
	var b benchmark
	command := kong.Parse(&b, kong.Name("bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	command.FatalIfErrorf(err)
}

// Validate is called by kong.
func (b *benchmark) Validate() error {
	if min(b.Files, b.Rows, b.Rounds, len(b.Systems)) < 1 {
		return errors.New("--files, --rows and --rounds must be at least 1, and --systems must name a system")
	}
	return nil
}

func (b *benchmark) input() string { return filepath.Join(b.dir, "bids") }

func (b *benchmark) run(ctx context.Context) (err error) {
	if err := os.MkdirAll(b.Cache, 0o755); err != nil {
		return err
	}
	if err := b.installPeers(ctx); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(b.Cache, "bench-run-"); err != nil {
		return err
	}
	if b.Keep {
		fmt.Println("The files of this run stay in", b.dir)
	} else {
		defer os.RemoveAll(b.dir)
	}
	want, bytes, err := generate(b.input(), b.Files, b.Rows, b.Seed)
	if err != nil {
		return err
	}
	total := b.Files * b.Rows
	fmt.Printf("%d files of %d JSON lines, %.0f bytes a line; %d result rows; %d cores\n",
		b.Files, b.Rows, float64(bytes)/float64(total), len(want), runtime.NumCPU())
	outcomes := map[string]*outcome{}
	for _, system := range b.Systems {
		fmt.Fprintf(os.Stderr, "running %s\n", system)
		o, err := b.runSystem(ctx, system)
		if err == nil {
			err = compare(o.rows, want)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", system, err)
		}
		o.rows, outcomes[system] = nil, o
	}
	printRates(os.Stdout, b.Systems, outcomes, total)
	return judge(os.Stdout, outcomes)
}

func (b *benchmark) runSystem(ctx context.Context, system string) (*outcome, error) {
	if system == "streamdb" {
		return b.runStreamdb(ctx)
	}
	return b.runPeer(ctx, system)
}
