package parser

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// Command names the statement for messages, as in "CREATE TABLE" or "UPDATE".
func (s *Statement) Command() string {
	tokens, _, _ := scan(s.Text) // It has been scanned before, without error.
	return (&cursor{text: s.Text, tokens: tokens}).command(s.Node)
}

// objectModifiers may stand between CREATE or DROP and the kind of object.
var objectModifiers = []string{
	"OR", "REPLACE", "GLOBAL", "LOCAL", "TEMP", "TEMPORARY", "UNLOGGED", "UNIQUE", "RECURSIVE", "TRUSTED", "PROCEDURAL", "CONSTRAINT",
}

// longNames are the commands and kinds of object that take several words.
var longNames = []string{
	"ACCESS METHOD", "DEFAULT CONVERSION", "DEFAULT PRIVILEGES", "EVENT TRIGGER", "FOREIGN DATA WRAPPER", "FOREIGN TABLE",
	"LARGE OBJECT", "MATERIALIZED VIEW", "OPERATOR CLASS", "OPERATOR FAMILY", "TEXT SEARCH CONFIGURATION",
	"TEXT SEARCH DICTIONARY", "TEXT SEARCH PARSER", "TEXT SEARCH TEMPLATE", "USER MAPPING",
	"COMMIT PREPARED", "IMPORT FOREIGN SCHEMA", "PREPARE TRANSACTION", "REASSIGN OWNED",
	"REFRESH MATERIALIZED VIEW", "ROLLBACK PREPARED", "ROLLBACK TO", "SECURITY LABEL", "SET CONSTRAINTS", "START TRANSACTION",
}

// command names the statement that the run was parsed to.
func (c *cursor) command(parsed any) string {
	// These may begin with WITH or a parenthesis.
	node, _ := parsed.(*pg.Node)
	switch node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return "SELECT"
	case *pg.Node_InsertStmt:
		return "INSERT"
	case *pg.Node_UpdateStmt:
		return "UPDATE"
	case *pg.Node_DeleteStmt:
		return "DELETE"
	case *pg.Node_MergeStmt:
		return "MERGE"
	}
	verb := c.phraseAt(0)
	if verb != "CREATE" && verb != "ALTER" && verb != "DROP" {
		return verb
	}
	i := 1
	for slices.Contains(objectModifiers, c.phraseAt(i)) {
		i++
	}
	return verb + " " + c.phraseAt(i)
}

func (c *cursor) phraseAt(i int) string {
	for _, name := range longNames {
		if c.hasAt(i, strings.Fields(name)...) {
			return name
		}
	}
	return strings.ToUpper(c.spelling(i))
}
