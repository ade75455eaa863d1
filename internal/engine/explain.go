package engine

import (
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/planner"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func (c *call) prepareExplain(statement *parser.Explain) (*prepared, error) {
	plan, err := c.explained(statement)
	if err != nil {
		return nil, err
	}
	lines := vector.OfStrings(types.Text, planner.Explain(plan)...)
	return c.constantRows("EXPLAIN", []types.Column{{Name: "QUERY PLAN", Type: types.Text}},
		&vector.Batch{Len: lines.Len(), Columns: []*vector.Vector{lines}}), nil
}

func (c *call) explained(statement *parser.Explain) (*planner.Plan, error) {
	var (
		view *catalog.Object
		err  error
	)
	switch {
	case statement.Query != nil:
		return planner.Query(c.env, relations{c.engine}, statement.Query)
	case statement.Create != nil:
		view, err = c.bind(&parser.Statement{Node: statement.Create})
	default:
		view, err = c.engine.catalog.FindView(statement.View.Schema, statement.View.Name)
		err = at(*statement.View, err)
	}
	if err != nil {
		return nil, err
	}
	return view.View.Plan, nil
}
