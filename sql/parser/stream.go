package parser

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

func (c *cursor) createStream() (*CreateStream, error) {
	stream := &CreateStream{IfNotExists: c.accept("IF", "NOT", "EXISTS")}
	var err error
	if stream.Name, err = c.name(); err != nil {
		return nil, err
	}
	if err := c.refuse("CREATE STREAM ...", "AS"); err != nil {
		return nil, err
	}
	err = c.list(func(item *cursor) error {
		// FOR is reserved, so it cannot be the type of a column named watermark.
		if item.hasAt(0, "WATERMARK", "FOR") {
			return item.watermark(stream)
		}
		column, err := item.column()
		stream.Columns = append(stream.Columns, column)
		return err
	})
	if err != nil {
		return nil, err
	}
	if stream.Options, err = c.options(); err != nil {
		return nil, err
	}
	return stream, c.expectEnd()
}

func (c *cursor) watermark(stream *CreateStream) error {
	if stream.Watermark != nil {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a stream can have only one WATERMARK").At(c.location())
	}
	c.accept("WATERMARK", "FOR")
	column, err := c.identifier()
	if err != nil {
		return err
	}
	if err := c.expect("AS"); err != nil {
		return err
	}
	stream.Watermark = &Watermark{Column: column}
	stream.Watermark.Expr, err = c.expression()
	return err
}

func (c *cursor) column() (ColumnDefinition, error) {
	location := c.location()
	node, err := c.postgres("CREATE TABLE t (", ")")
	if err != nil {
		return ColumnDefinition{}, err
	}
	element := node.GetCreateStmt().TableElts[0]
	def, refused := element.GetColumnDef(), ""
	switch {
	case element.GetConstraint() != nil:
		return ColumnDefinition{}, refuseConstraint(element.GetConstraint())
	case def == nil:
		refused = "LIKE"
	case def.CollClause != nil:
		refused, location = "COLLATE", def.CollClause.Location
	case def.Compression != "":
		refused = "COMPRESSION"
	case def.StorageName != "":
		refused = "STORAGE"
	case len(def.Fdwoptions) > 0:
		refused = "OPTIONS on a column"
	default:
		return columnOf(def)
	}
	return ColumnDefinition{}, sqlerr.Unsupported("%s in CREATE STREAM", refused).At(location)
}

func columnOf(def *pg.ColumnDef) (ColumnDefinition, error) {
	column := ColumnDefinition{Identifier: Identifier{Name: def.Colname, Location: def.Location}, Type: def.TypeName}
	nullable := false
	for _, node := range def.Constraints {
		constraint := node.GetConstraint()
		hadValue, conflict := column.Default != nil || column.Generated != nil, ""
		switch constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			column.NotNull = true
		case pg.ConstrType_CONSTR_DEFAULT:
			column.Default = constraint.RawExpr
		case pg.ConstrType_CONSTR_GENERATED:
			// STORED and VIRTUAL give the same rows, because the expression is immutable.
			column.Generated = constraint.RawExpr
		default:
			return column, refuseConstraint(constraint)
		}
		switch {
		case constraint.IsNoInherit:
			return column, sqlerr.Unsupported("NO INHERIT on a stream").At(constraint.Location)
		case nullable && column.NotNull:
			conflict = "conflicting NULL/NOT NULL declarations"
		case hadValue && constraint.RawExpr != nil:
			conflict = "more than one default or generation expression"
		default:
			continue
		}
		return column, sqlerr.New(sqlerr.SyntaxError, "%s for column %q", conflict, column.Name).At(constraint.Location)
	}
	return column, nil
}

var constraintNames = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_NOTNULL:             "NOT NULL as a table constraint",
	pg.ConstrType_CONSTR_IDENTITY:            "GENERATED AS IDENTITY",
	pg.ConstrType_CONSTR_CHECK:               "CHECK",
	pg.ConstrType_CONSTR_PRIMARY:             "PRIMARY KEY",
	pg.ConstrType_CONSTR_UNIQUE:              "UNIQUE",
	pg.ConstrType_CONSTR_EXCLUSION:           "EXCLUDE",
	pg.ConstrType_CONSTR_FOREIGN:             "FOREIGN KEY",
	pg.ConstrType_CONSTR_ATTR_DEFERRABLE:     "DEFERRABLE",
	pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE: "NOT DEFERRABLE",
	pg.ConstrType_CONSTR_ATTR_DEFERRED:       "INITIALLY DEFERRED",
	pg.ConstrType_CONSTR_ATTR_IMMEDIATE:      "INITIALLY IMMEDIATE",
	pg.ConstrType_CONSTR_ATTR_ENFORCED:       "ENFORCED",
	pg.ConstrType_CONSTR_ATTR_NOT_ENFORCED:   "NOT ENFORCED",
}

func refuseConstraint(constraint *pg.Constraint) error {
	return sqlerr.Unsupported("%s on a stream", constraintNames[constraint.Contype]).At(constraint.Location)
}
