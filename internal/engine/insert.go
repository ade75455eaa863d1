package engine

import (
	"fmt"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/feed"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/vector"
)

// writableStream finds the stream that INSERT or COPY FROM names.
func (c *call) writableStream(relation *pg.RangeVar) (*catalog.Object, error) {
	name, err := parser.NameOf(relation)
	if err != nil {
		return nil, err
	}
	object, err := c.engine.catalog.Find(name.Schema, name.Name)
	switch {
	case err != nil:
	case object.View != nil:
		err = sqlerr.New(sqlerr.WrongObjectType, "cannot change materialized view %q", object.Name)
	case object.Connector() != nil:
		err = sqlerr.New(sqlerr.WrongObjectType, "cannot write to stream %q, whose rows come from its connector", object.Name)
	}
	return object, at(name, err)
}

// at points an error, if any, at a name.
func at(name parser.Name, err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.From(err).At(name.Location)
}

// writer returns a function that completes rows and adds them to the transaction.
// The place of a bad row is wherePrefix and its position, if it has one.
func (c *call) writer(stream *catalog.Object, wherePrefix string) (func(*vector.Batch) error, error) {
	a, err := c.appendTo(stream)
	return func(batch *vector.Batch) error {
		batch, failures := feed.Complete(stream, batch)
		if failed := failures.Rows(); len(failed) > 0 {
			row := operators.Describe(batch, failed[0].Row, failed[0].Err)
			if row.Position != "" {
				row.Position = wherePrefix + row.Position
			}
			return row.Err()
		}
		return a.Rows.Add(batch)
	}, err
}

func (c *call) prepareInsert(statement *pg.InsertStmt) (*prepared, error) {
	stream, err := c.writableStream(statement.Relation)
	if err != nil {
		return nil, err
	}
	plan, err := planner.Insert(c.env, relations{c.engine}, statement, stream.Stream.StreamPlan)
	if err != nil {
		return nil, err
	}
	return &prepared{run: func() (string, error) {
		write, err := c.writer(stream, "")
		if err != nil {
			return "", err
		}
		rows, err := c.query(plan, write)
		return fmt.Sprint("INSERT 0 ", rows), err
	}}, nil
}

func (c *call) prepareAdvance(statement *parser.AdvanceWatermark) (*prepared, error) {
	stream, err := c.engine.catalog.FindStream(statement.Stream.Schema, statement.Stream.Name)
	if err == nil && stream.Stream.Watermark == nil {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "stream %q has no WATERMARK", stream.Name)
	}
	if err != nil {
		return nil, at(statement.Stream, err)
	}
	to, err := scalar.Constant(c.env, statement.To, stream.Columns[stream.Stream.TimeColumn].Type.Base())
	if err != nil {
		return nil, err
	}
	return &prepared{run: func() (string, error) {
		if to.IsNull(0) {
			return "", sqlerr.New(sqlerr.NullValueNotAllowed, "a watermark cannot be NULL").At(scalar.Location(statement.To))
		}
		a, err := c.appendTo(stream)
		if err != nil {
			return "", err
		}
		// Inside BEGIN it is one of the writes, so that it acts after the transaction's rows.
		if a.Advance = max(a.Advance, to.Ints[0]); c.status == Idle {
			err = c.commitWrites()
		}
		return c.statement.Command(), err
	}}, nil
}
