package main

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/streamdb/streamdb/internal/script"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// readScript reads a file, or standard input for "-".
func readScript(ctx context.Context, path string) (script.Script, error) {
	if path == "-" {
		text, err := io.ReadAll(standardInput(ctx))
		return script.New("<stdin>", string(text)), err
	}
	text, err := os.ReadFile(path)
	return script.New(path, string(text)), err
}

// standardInput returns a reader that a signal interrupts, as it would not a read of a terminal.
// Input is left alone until the first Read, since it may be meant for a calling shell loop.
func standardInput(ctx context.Context) io.Reader {
	return lazyReader(sync.OnceValue(func() io.Reader {
		reader, writer := io.Pipe()
		context.AfterFunc(ctx, func() { writer.CloseWithError(sqlerr.From(ctx.Err())) })
		go func() {
			_, err := io.Copy(writer, os.Stdin)
			writer.CloseWithError(err)
		}()
		return reader
	}))
}

type lazyReader func() io.Reader

func (open lazyReader) Read(p []byte) (int, error) { return open().Read(p) }
