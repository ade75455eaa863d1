// Package jsonl decodes JSON lines: one object a line, whose keys name the columns.
package jsonl

import (
	"bytes"

	"github.com/streamdb/streamdb/connectors/record"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Format reads JSON lines into the columns of a schema.
type Format struct {
	Schema *record.Schema
}

// Begin implements record.Format. It refuses the other layouts of JSON, a few of whose lines might
// pass for records.
func (f Format) Begin(head []byte, final bool) (record.Decoder, int, error) {
	const hint = "Write one object a line, as `jq -c` does."
	head = bytes.TrimLeft(head, " \t\r\n")
	end := record.LineEnd(head, 0)
	whole := final || bytes.HasSuffix(head[:end], []byte{'\n'})
	line := bytes.TrimSpace(head[:end])
	switch {
	case len(line) <= 1 && !whole:
		return nil, 0, nil
	case len(line) == 0:
	case line[0] == '[':
		if rest := bytes.TrimSpace(line[1:]); len(rest) == 0 || rest[0] == '{' {
			return nil, 0, sqlerr.Unsupported("a JSON array in place of JSON lines").WithHint(hint)
		}
	case string(line) == "{" && bytes.HasPrefix(bytes.TrimSpace(head[end:]), []byte{'"'}):
		return nil, 0, sqlerr.Unsupported("a JSON object that spans several lines").WithHint(hint)
	}
	return f, 0, nil
}

// Cut implements record.Decoder.
func (Format) Cut(data []byte) int { return len(record.WholeLines(data)) }

// Decode implements record.Decoder.
func (f Format) Decode(b *record.Builder) {
	d := newDecoder(f.Schema, b)
	for start, line := 0, 0; start < b.End; line++ {
		i := start
		if b.Data[i] != '{' {
			if i = skipSpace(b.Data, i); b.Data[i] == '\n' {
				start = i + 1
				continue
			}
		}
		end, err := d.object(i)
		if err != nil {
			end = record.LineEnd(b.Data, start)
			b.Reject(start, end, line, err)
		} else {
			b.EndRow(start, end, line)
		}
		start = end
	}
}
