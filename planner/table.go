package planner

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

const (
	onTable = "on a table"
	// maxNameBytes is the longest that PostgreSQL lets a name be.
	maxNameBytes = 63
)

// Table binds the columns and the primary key of a table. Its name and IF NOT EXISTS are left to the caller.
func Table(env *scalar.Env, stmt *pg.CreateStmt) (*StreamPlan, error) {
	name, err := parser.NameOf(stmt.Relation)
	if err != nil {
		return nil, err
	}
	if clause, location := unsupportedInTable(stmt); clause != "" {
		return nil, sqlerr.Unsupported("%s", clause).At(location).At(name.Location)
	}
	columns, keys, err := tableElements(stmt.TableElts)
	if err != nil {
		return nil, err
	}
	plan := &StreamPlan{TimeColumn: absent, name: name, isTable: true}
	if err := plan.addColumns(env, columns); err != nil {
		return nil, err
	}
	for _, key := range keys {
		if err := plan.setKey(key); err != nil {
			return nil, err.At(key.Location)
		}
	}
	return plan, nil
}

// unsupportedInTable names a clause of CREATE TABLE that is not supported, if there is one.
func unsupportedInTable(stmt *pg.CreateStmt) (clause string, location int32) {
	location = -1
	switch {
	case stmt.Relation.Relpersistence == "t", stmt.Relation.Schemaname == "pg_temp":
		clause = "CREATE TEMPORARY TABLE"
	case stmt.Relation.Relpersistence == "u":
		clause = "CREATE UNLOGGED TABLE"
	case stmt.Partbound != nil:
		clause = "CREATE TABLE ... PARTITION OF"
	case stmt.OfTypename != nil:
		return "CREATE TABLE ... OF", stmt.OfTypename.Location
	case len(stmt.InhRelations) > 0:
		return "CREATE TABLE ... INHERITS", firstLocation(stmt.InhRelations[0])
	case stmt.Partspec != nil:
		return "CREATE TABLE ... PARTITION BY", stmt.Partspec.Location
	case stmt.AccessMethod != "":
		clause = "CREATE TABLE ... USING"
	case len(stmt.Options) > 0:
		return `the option "` + stmt.Options[0].GetDefElem().Defname + `" ` + onTable, firstLocation(stmt.Options[0])
	case stmt.Oncommit != pg.OnCommitAction_ONCOMMIT_NOOP:
		clause = "CREATE TABLE ... ON COMMIT"
	case stmt.Tablespacename != "":
		clause = "CREATE TABLE ... TABLESPACE"
	case len(stmt.TableElts) == 0:
		clause = "a table without columns"
	}
	return clause, location
}

// primaryKey is a PRIMARY KEY clause, of a column or of the table.
type primaryKey struct {
	*pg.Constraint
	columns []string
}

func tableElements(elements []*pg.Node) (columns []parser.ColumnDefinition, keys []primaryKey, _ error) {
	for _, element := range elements {
		switch constraint := element.GetConstraint(); {
		case constraint.GetContype() == pg.ConstrType_CONSTR_PRIMARY:
			keys = append(keys, primaryKey{constraint, words(constraint.Keys)})
		case constraint != nil:
			return nil, nil, parser.RefuseConstraint(constraint, onTable)
		case element.GetColumnDef() == nil:
			return nil, nil, sqlerr.Unsupported("LIKE in CREATE TABLE").At(firstLocation(element))
		default:
			column, err := parser.ColumnOf(element.GetColumnDef(), onTable)
			if err != nil {
				return nil, nil, err
			}
			columns = append(columns, column)
			for _, key := range column.Keys {
				keys = append(keys, primaryKey{key, []string{column.Name}})
			}
		}
	}
	return columns, keys, nil
}

func (s *StreamPlan) setKey(key primaryKey) *sqlerr.Error {
	if s.Key != nil {
		return sqlerr.New(sqlerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, s.name.Name)
	}
	if clause := unsupportedInKey(key.Constraint); clause != "" {
		return sqlerr.Unsupported("PRIMARY KEY ... %s", clause)
	}
	names := types.Names(s.Columns)
	for _, name := range key.columns {
		column := slices.Index(names, name)
		switch {
		case column == absent:
			return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" named in key does not exist`, name).Suggesting(name, names)
		case slices.Contains(s.Key, column):
			return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" appears twice in primary key constraint`, name)
		}
		s.Key, s.NotNull[column] = append(s.Key, column), true
	}
	if s.KeyName = key.Conname; s.KeyName == "" {
		s.KeyName = SuffixedName(s.name.Name, "_pkey")
	}
	return nil
}

// SuffixedName makes a name for an unnamed key or index, and shortens the stem so that the suffix fits.
func SuffixedName(stem, suffix string) string {
	return strings.ToValidUTF8(stem[:min(len(stem), maxNameBytes-len(suffix))], "") + suffix
}

func unsupportedInKey(key *pg.Constraint) string {
	switch {
	case key.Deferrable:
		return "DEFERRABLE"
	case key.WithoutOverlaps:
		return "WITHOUT OVERLAPS"
	case len(key.Including) > 0:
		return "INCLUDE"
	case len(key.Options) > 0:
		return "WITH"
	case key.Indexname != "", key.Indexspace != "":
		return "USING INDEX"
	default:
		return ""
	}
}
