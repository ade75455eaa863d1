package engine

import (
	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/feed"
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
	lines := vector.OfStrings(types.Text, append(planner.Explain(plan), accessLines(plan)...)...)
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
		return planner.Query(c.env, c.relations(), statement.Query)
	case statement.Create != nil:
		view, err = c.bind(&parser.Statement{Node: statement.Create}, catalog.KindView, "", statement.Create.Name.Name)
	default:
		view, err = c.find(catalog.KindView, *statement.View)
	}
	if err != nil {
		return nil, err
	}
	return view.View.Plan, nil
}

// accessLines names the key or index of each scan that does not read all of its relation.
func accessLines(plan *planner.Plan) (lines []string) {
	for _, input := range plan.Inputs {
		object, stored := input.Relation.Source.(*catalog.Object)
		if !stored {
			continue
		}
		switch access := feed.ChooseAccess(object, input.Bounds, func(checkpoint.ID) bool { return true }); {
		case access.Index != nil:
			lines = append(lines, "Access: "+object.QualifiedName()+" by index "+access.Index.Name)
		case access.Narrows:
			lines = append(lines, "Access: "+object.QualifiedName()+" by its key")
		}
	}
	return lines
}
