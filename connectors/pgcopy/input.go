package pgcopy

import (
	"errors"
	"io"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

const (
	// MaxRowBytes is the most that one row of input may take.
	MaxRowBytes = 64 << 20

	readBytes = 64 << 10
	// lookahead is how far past a row's end the reader may have to look, to see `\.` and CRLF.
	lookahead = 4
)

var errRowTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "row of COPY data is longer than %d MB", MaxRowBytes>>20).
	WithHint("Check the format, and look for a quote that is never closed.")

// input is a window on a reader that keeps the current row contiguous.
type input struct {
	source io.Reader
	buffer []byte
	// unread is the tail of the filled part of buffer, from the start of the current row.
	unread []byte
	// err is why there is no more: io.EOF or a failure.
	err error
}

// has reads until there are n unread bytes, and reports whether there are. It may move them.
func (in *input) has(n int) bool {
	for len(in.unread) < n {
		if in.err != nil {
			return false
		}
		if n > MaxRowBytes+lookahead {
			in.err = errRowTooLong
			return false
		}
		in.fill()
	}
	return true
}

func (in *input) fill() {
	kept := len(in.unread)
	if kept == cap(in.unread) {
		if kept >= len(in.buffer)/2 {
			in.buffer = make([]byte, min(max(readBytes, 2*len(in.buffer)), MaxRowBytes+lookahead))
		}
		in.unread = in.buffer[:copy(in.buffer, in.unread)]
	}
	n, err := in.source.Read(in.unread[kept:cap(in.unread)])
	in.unread, in.err = in.unread[:kept+n], err
}

// at returns the unread byte at an offset, or -1 if there is none.
func (in *input) at(offset int) int {
	if !in.has(offset + 1) {
		return -1
	}
	return int(in.unread[offset])
}

// take consumes n bytes, which stay valid until the next read.
func (in *input) take(n int) []byte {
	taken := in.unread[:n:n]
	in.unread = in.unread[n:]
	return taken
}

// failure returns what stopped the input, unless that was its end.
func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// discardRest reads to the end, since the sender may yet call the copy off.
func (in *input) discardRest() {
	for in.has(1) {
		in.take(len(in.unread))
	}
}
