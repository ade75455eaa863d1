package pgcopy

import (
	"time"

	"github.com/streamdb/streamdb/sql/format"
)

// textColumn is how one column is read from text or CSV.
type textColumn struct {
	parse                   format.Parser
	forceNull, forceNotNull bool
}

// textDecoder turns the lines of text or CSV input into rows.
type textDecoder struct {
	*loader
	lines    *lineReader
	splitter splitter
	readers  []textColumn
}

func readText(in *input, opts *Options, zone *time.Location, l *loader) error {
	d := &textDecoder{loader: l, lines: newLineReader(in, opts), splitter: splitter{opts: opts}}
	for _, column := range l.columns {
		d.readers = append(d.readers, textColumn{
			parse:        format.TextParser(column.Type, zone),
			forceNull:    opts.forceNull.has(column.Name),
			forceNotNull: opts.forceNotNull.has(column.Name),
		})
	}
	if opts.header != headerAbsent {
		line, _, err := d.nextLine()
		if err != nil {
			return err
		}
		if opts.header == headerMatched {
			if err := d.matchHeader(line); err != nil {
				return d.lineError(err, line)
			}
		}
	}
	for {
		line, ok, err := d.nextLine()
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		if err := d.decodeRow(line); err != nil {
			return err
		}
	}
	in.discardRest()
	if err := in.failure(); err != nil {
		return d.locate(err, d.lines.number, "")
	}
	return nil
}

func (d *textDecoder) nextLine() ([]byte, bool, error) {
	line, ok, err := d.lines.next()
	if err == nil {
		err = format.CheckText(line)
	}
	if err != nil {
		return nil, false, d.locate(err, d.lines.number, "")
	}
	return line, ok, nil
}

func (d *textDecoder) matchHeader(line []byte) error {
	fields, err := d.splitter.split(line)
	if err != nil {
		return err
	}
	if len(fields) != len(d.columns) {
		return badFormat("wrong number of fields in header line: got %d, expected %d", len(fields), len(d.columns))
	}
	for i, f := range fields {
		switch name := d.columns[i].Name; {
		case f.null:
			return badFormat(`column name mismatch in header line field %d: got null value ("%s"), expected "%s"`, i+1, f.data, name)
		case string(f.data) != name:
			return badFormat(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, f.data, name)
		}
	}
	return nil
}

func (d *textDecoder) decodeRow(line []byte) error {
	fields, err := d.splitter.split(line)
	if err != nil {
		return d.lineError(err, line)
	}
	// An empty line is one empty field, and also a row of no columns.
	if len(fields) > len(d.readers) && len(line) > 0 {
		return d.lineError(badFormat("extra data after last expected column"), line)
	}
	for i, reader := range d.readers {
		if i == len(fields) {
			return d.lineError(badFormat("missing data for column %q", d.columns[i].Name), line)
		}
		f, column := fields[i], d.batch.Columns[i]
		if f.null && !reader.forceNotNull || !f.null && reader.forceNull && string(f.data) == d.splitter.opts.null {
			column.AppendNull()
		} else if err := reader.parse(column, f.data); err != nil {
			return d.locate(err, d.lines.number, ", column "+d.columns[i].Name+excerpt(f.data))
		}
	}
	return d.endRow(d.lines.number, line, len(line))
}

func (d *textDecoder) lineError(err error, line []byte) error {
	return d.locate(err, d.lines.number, excerpt(line))
}
