package parser

import (
	"reflect"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

// The text around one element of a table's definition.
const (
	beforeElement = "CREATE TABLE t ("
	afterElement  = ")"
)

// tableElement reads the rest of the run as a column, a constraint or LIKE.
func (c *cursor) tableElement() (*pg.Node, error) {
	run := c.takeUntil(',')
	if err := c.expectEnd(); err != nil {
		return nil, err
	}
	node, err := run.postgres(beforeElement, afterElement)
	if err != nil {
		return nil, err
	}
	return node.GetCreateStmt().TableElts[0], nil
}

// ParseColumn parses the definition of one column, such as "n int NOT NULL DEFAULT 0".
func ParseColumn(text string) (*pg.ColumnDef, error) {
	c, err := cursorOver(text)
	if err != nil {
		return nil, err
	}
	whole := *c
	element, err := c.tableElement()
	if err != nil {
		return nil, err
	}
	if element.GetColumnDef() == nil {
		return nil, whole.syntaxError(0)
	}
	return element.GetColumnDef(), nil
}

// ColumnText returns text from which ParseColumn makes the same definition.
func ColumnText(def *pg.ColumnDef) (string, error) {
	create := &pg.CreateStmt{
		Relation:  pg.MakeSimpleRangeVar("t", 0),
		TableElts: []*pg.Node{{Node: &pg.Node_ColumnDef{ColumnDef: def}}},
	}
	text, err := pg.Deparse(&pg.ParseResult{Stmts: []*pg.RawStmt{{Stmt: &pg.Node{Node: &pg.Node_CreateStmt{CreateStmt: create}}}}})
	text = strings.TrimSuffix(strings.TrimPrefix(text, beforeElement), afterElement)
	var again *pg.ColumnDef
	if err == nil {
		again, err = ParseColumn(text)
	}
	// The printer can lose parentheses, which would change what an expression computes.
	if err != nil || !proto.Equal(withoutLocations(def), withoutLocations(again)) {
		return "", sqlerr.Unsupported("adding a column with this definition").
			WithDetail("It cannot be stored as text that reads the same.").WithHint("Simplify its expression.").At(def.Location)
	}
	return text, nil
}

func withoutLocations(def *pg.ColumnDef) *pg.ColumnDef {
	def = proto.CloneOf(def)
	visitLocations(reflect.ValueOf(def), func(_ string, location *int32) { *location = 0 })
	return def
}

// ColumnOf reads the clauses of a column. One that is not supported is refused for the place, such as "on a table".
func ColumnOf(def *pg.ColumnDef, place string) (ColumnDefinition, error) {
	column := ColumnDefinition{Identifier: Identifier{Name: def.Colname, Location: def.Location}, Type: def.TypeName}
	if clause, location := unsupportedClause(def); clause != "" {
		return column, sqlerr.Unsupported("%s %s", clause, place).At(location)
	}
	nullable := false
	for _, node := range def.Constraints {
		constraint := node.GetConstraint()
		hadValue, conflict := column.Default != nil || column.Generated != nil, ""
		switch constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			column.NotNull = true
		case pg.ConstrType_CONSTR_PRIMARY:
			column.Keys = append(column.Keys, constraint)
		case pg.ConstrType_CONSTR_DEFAULT:
			column.Default = constraint.RawExpr
		case pg.ConstrType_CONSTR_GENERATED:
			// STORED and VIRTUAL give the same rows, because the expression is immutable.
			column.Generated = constraint.RawExpr
		default:
			return column, RefuseConstraint(constraint, place)
		}
		switch {
		case constraint.IsNoInherit:
			return column, sqlerr.Unsupported("NO INHERIT %s", place).At(constraint.Location)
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

func unsupportedClause(def *pg.ColumnDef) (clause string, location int32) {
	switch {
	case def.CollClause != nil:
		return "COLLATE", def.CollClause.Location
	case def.Compression != "":
		clause = "COMPRESSION"
	case def.StorageName != "":
		clause = "STORAGE"
	case len(def.Fdwoptions) > 0:
		clause = "OPTIONS for a column"
	}
	return clause, def.Location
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

// RefuseConstraint returns the error for a constraint that is not supported in a place, such as "on a table".
func RefuseConstraint(constraint *pg.Constraint, place string) error {
	return sqlerr.Unsupported("%s %s", constraintNames[constraint.Contype], place).At(constraint.Location)
}
