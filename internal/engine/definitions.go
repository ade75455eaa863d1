package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/inspect"
	"github.com/streamdb/streamdb/internal/pipeline"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// definition prepares a statement that changes the catalog.
func (c *call) definition(run func() error) (*prepared, error) {
	return c.immediate(func() error {
		err := run()
		c.txn.changedCatalog = c.txn.changedCatalog || err == nil
		return err
	})
}

// changeCatalog runs one change at a time.
func (e *Engine) changeCatalog(ctx context.Context, change func() error) error {
	select {
	case e.definitions <- struct{}{}:
		defer func() { <-e.definitions }()
		return change()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *call) bind(statement *parser.Statement) (*catalog.Object, error) {
	zone, _ := c.settings.Lookup("TimeZone")
	return c.engine.catalog.Bind(statement, catalog.Origin{Zone: zone, Created: c.engine.now()}, relations{c.engine})
}

// create runs CREATE STREAM or CREATE MATERIALIZED VIEW.
func (c *call) create(name parser.Name, ifNotExists, catchUp bool) error {
	var (
		object *catalog.Object
		wait   pipeline.Wait
	)
	err := c.engine.changeCatalog(c.ctx, func() (err error) {
		if exists, err := c.checkName(name, ifNotExists); exists || err != nil {
			return at(name, err)
		}
		if object, err = c.bind(c.statement); err != nil {
			return err
		}
		if source := object.Connector(); source != nil {
			if err := source.Check(); err != nil {
				return err
			}
		}
		c.engine.catalog.Number(object)
		if wait, err = c.engine.scheduler.Add(c.ctx, object); err == nil {
			c.engine.catalog.Publish(object)
		}
		return err
	})
	if err != nil || object == nil || !catchUp {
		return err
	}
	warnings, err := wait(c.ctx)
	if err == nil {
		err = c.checkFirstRead(object)
	}
	if err != nil {
		return errors.Join(err, c.engine.discard(object))
	}
	return c.report(warnings, nil)
}

// checkName reports whether a name is taken and IF NOT EXISTS lets that pass.
func (c *call) checkName(name parser.Name, ifNotExists bool) (exists bool, err error) {
	if name.Schema == inspect.SystemSchema {
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "cannot create %q in the system schema", name.Name)
	}
	if err := catalog.CheckSchema(name.Schema); err != nil {
		return false, err
	}
	switch existing := c.engine.catalog.Lookup(name.Name); {
	case existing == nil:
		return false, nil
	case !ifNotExists:
		return true, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name.Name)
	case existing.DefinedAs(c.statement.Text):
		c.notice(sqlerr.SeverityNotice, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists, skipping", name.Name))
	default:
		c.notice(sqlerr.SeverityWarning, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists with a different definition, skipping", name.Name).
			WithDetail("It is: %s", existing.SQL()).WithHint("Drop it to define it anew."))
	}
	return true, nil
}

// checkFirstRead fails a new view whose input has rows, none of which could be read.
func (c *call) checkFirstRead(view *catalog.Object) error {
	snapshot := c.engine.db.Snapshot()
	defer snapshot.Close()
	progress, err := pipeline.ReadProgress(snapshot, view)
	if err != nil || progress.Inputs[0].Rows > 0 {
		return err
	}
	first, err := pipeline.Rejected.First(snapshot, view, 0)
	if first == nil {
		return err
	}
	return sqlerr.New(first.Reason.Code, "no row of stream %q could be read: %s", first.Source, first.Cause()).
		WithDetail("All %d rows were rejected.", progress.Rejected.Count)
}

// discard removes a view whose first catch-up has failed, and whatever has been built on it meanwhile.
func (e *Engine) discard(view *catalog.Object) error {
	return e.changeCatalog(context.Background(), func() error {
		if e.catalog.Lookup(view.Name) != view {
			return nil
		}
		return e.remove(context.Background(), append(e.catalog.Dependants([]*catalog.Object{view}), view))
	})
}

func (e *Engine) remove(ctx context.Context, objects []*catalog.Object) error {
	if len(objects) == 0 {
		return nil
	}
	err := e.scheduler.Remove(ctx, objects)
	if err == nil {
		e.catalog.Withdraw(objects)
	}
	return err
}

func (c *call) drop(statement *parser.Drop) error {
	return c.engine.changeCatalog(c.ctx, func() error {
		objects, err := c.findDropped(statement)
		if err != nil {
			return err
		}
		dependants := c.engine.catalog.Dependants(objects)
		if len(dependants) > 0 && !statement.Cascade {
			var lines []string
			for _, view := range dependants {
				lines = append(lines, view.Kind()+" "+view.Name+" depends on "+view.View.Input.Kind()+" "+view.View.Input.Name)
			}
			needed := dependants[0].View.Input
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s %s because other objects depend on it", needed.Kind(), needed.Name).
				WithDetail("%s", strings.Join(lines, "\n")).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
		}
		if err := c.engine.remove(c.ctx, slices.Concat(objects, dependants)); err != nil {
			return err
		}
		for _, view := range dependants {
			c.notice(sqlerr.SeverityNotice, sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %s %s", view.Kind(), view.Name))
		}
		c.txn.writes.forget(objects)
		return nil
	})
}

func (c *call) findDropped(statement *parser.Drop) (objects []*catalog.Object, err error) {
	find := c.engine.catalog.FindStream
	if statement.View {
		find = c.engine.catalog.FindView
	}
	for _, name := range statement.Names {
		switch object, err := find(name.Schema, name.Name); {
		case err != nil && statement.IfExists && sqlerr.From(err).Code == sqlerr.UndefinedTable:
			c.notice(sqlerr.SeverityNotice, sqlerr.New(sqlerr.SuccessfulCompletion, "%s %q does not exist, skipping", catalog.KindName(statement.View), name))
		case err != nil:
			return nil, at(name, err)
		case !slices.Contains(objects, object):
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (c *call) alterView(statement *parser.AlterView) error {
	var wait pipeline.Wait
	err := c.engine.changeCatalog(c.ctx, func() error {
		view, err := c.engine.catalog.FindView(statement.Name.Schema, statement.Name.Name)
		if err != nil {
			return at(statement.Name, err)
		}
		wait, err = c.engine.scheduler.SetPaused(c.ctx, view, statement.Pause)
		return err
	})
	if err != nil || statement.Pause {
		return err
	}
	return c.report(wait(c.ctx))
}

func (c *call) refresh(statement *parser.RefreshView) error {
	view, err := c.engine.catalog.FindView(statement.Name.Schema, statement.Name.Name)
	if err != nil {
		return at(statement.Name, err)
	}
	return c.report(c.engine.scheduler.Refresh(c.ctx, view))
}
