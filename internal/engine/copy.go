package engine

import (
	"errors"
	"fmt"
	"io"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/connectors/file"
	"github.com/streamdb/streamdb/connectors/pgcopy"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func (c *call) prepareCopy(statement *pg.CopyStmt) (*prepared, error) {
	if statement.IsProgram {
		return nil, sqlerr.Unsupported("COPY with PROGRAM")
	}
	options, err := pgcopy.ParseOptions(statement)
	if err != nil {
		return nil, err
	}
	if statement.IsFrom {
		return c.prepareCopyFrom(statement, options)
	}
	return c.prepareCopyTo(statement, options)
}

func (c *call) prepareCopyFrom(statement *pg.CopyStmt, options pgcopy.Options) (*prepared, error) {
	stream, err := c.writableStream(statement.Relation)
	if err != nil {
		return nil, err
	}
	targets, err := planner.CopyColumns(statement, stream.Stream.StreamPlan)
	if err != nil {
		return nil, err
	}
	columns := make([]types.Column, len(targets))
	for i, target := range targets {
		columns[i] = stream.Columns[target]
	}
	return &prepared{run: func() (string, error) {
		write, err := c.writer(stream, "COPY "+stream.Name+", ")
		if err != nil {
			return "", err
		}
		input, err := c.openCopyInput(statement.Filename, len(columns), options.Binary)
		if err != nil {
			return "", err
		}
		defer func() { _ = input.Close() }()
		var rows int64
		err = pgcopy.Read(input, options, stream.Name, columns, c.Zone(), func(batch *vector.Batch) error {
			rows += int64(batch.Len)
			return errors.Join(write(withDefaults(stream, targets, batch)), c.ctx.Err())
		})
		return fmt.Sprint("COPY ", rows), err
	}}, options.Check(columns)
}

func (c *call) openCopyInput(path string, columns int, binary bool) (io.ReadCloser, error) {
	if path == "" {
		input, err := c.client.CopyIn(columns, binary)
		return io.NopCloser(input), err
	}
	return file.Open(c.engine.files, path)
}

// withDefaults spreads a batch's columns to the targets, and fills the stream's other columns.
func withDefaults(stream *catalog.Object, targets []int, batch *vector.Batch) *vector.Batch {
	columns := make([]*vector.Vector, len(stream.Columns))
	for i, target := range targets {
		columns[target] = batch.Columns[i]
	}
	for i, fallback := range stream.Stream.Defaults {
		switch {
		case columns[i] != nil:
		case fallback != nil:
			columns[i], _ = fallback.Eval(batch) // A constant cannot fail.
		default:
			columns[i] = vector.OfNulls(stream.Columns[i].Type, batch.Len)
		}
	}
	return batch.WithColumns(columns)
}

func (c *call) prepareCopyTo(statement *pg.CopyStmt, options pgcopy.Options) (*prepared, error) {
	if statement.Filename != "" {
		return nil, sqlerr.Unsupported("COPY TO a file on the server").WithHint(`Use COPY ... TO STDOUT, or psql's \copy.`)
	}
	source := statement.Query.GetSelectStmt()
	if statement.Relation != nil {
		source = selectFrom(statement.Relation, statement.Attlist)
	} else if source == nil {
		return nil, sqlerr.Unsupported("COPY of a statement other than a query")
	}
	plan, err := planner.Query(c.env, relations{c.engine}, source)
	if err != nil {
		return nil, err
	}
	columns := plan.Root.Columns()
	return &prepared{run: func() (string, error) {
		output, err := c.client.CopyOut(len(columns), options.Binary)
		if err != nil {
			return "", err
		}
		writer := pgcopy.NewWriter(output, options, columns, c.Zone())
		rows, err := c.query(plan, writer.Write)
		if err == nil {
			err = writer.Close()
		}
		if err == nil {
			err = output.Close()
		}
		return fmt.Sprint("COPY ", rows), err
	}}, options.Check(columns)
}

// selectFrom builds SELECT of the named columns, or of all, from a relation.
func selectFrom(relation *pg.RangeVar, names []*pg.Node) *pg.SelectStmt {
	statement := &pg.SelectStmt{
		FromClause: []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: relation}}},
		Op:         pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
	if len(names) == 0 {
		names = []*pg.Node{pg.MakeAStarNode()}
	}
	for _, name := range names {
		statement.TargetList = append(statement.TargetList, pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{name}, -1), -1))
	}
	return statement
}
