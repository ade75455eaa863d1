package engine

import (
	"github.com/streamdb/streamdb/internal/inspect"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// relations is the planner.Catalog of all that a statement can name.
type relations struct{ *Engine }

func (r relations) Relation(schema, name string) (*planner.Relation, error) {
	if schema == inspect.SystemSchema {
		return r.inspector.SystemView(name)
	}
	if schema == "pg_catalog" || schema == "information_schema" {
		return nil, sqlerr.Unsupported("the catalog %s.%s", schema, name).WithHint("sys.views lists the materialized views.")
	}
	return r.catalog.Relation(schema, name)
}

func (r relations) Function(env *scalar.Env, name string, args []planner.Argument) (*planner.Relation, error) {
	if name == seriesFunction {
		return generateSeries(env, args)
	}
	return r.inspector.Function(env, name, args)
}
