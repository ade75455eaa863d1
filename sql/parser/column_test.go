package parser

import (
	"testing"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"
)

func TestAlterParsesToPostgresTrees(t *testing.T) {
	for sql, want := range map[string]*pg.RenameStmt{
		"ALTER STREAM s RENAME TO b":                   {RenameType: pg.ObjectType_OBJECT_FOREIGN_TABLE},
		"ALTER STREAM IF EXISTS x.s RENAME TO b":       {RenameType: pg.ObjectType_OBJECT_FOREIGN_TABLE, MissingOk: true},
		"ALTER STREAM s RENAME COLUMN a TO b":          {RenameType: pg.ObjectType_OBJECT_COLUMN, Subname: "a"},
		"ALTER MATERIALIZED VIEW s RENAME TO b":        {RenameType: pg.ObjectType_OBJECT_MATVIEW},
		"ALTER MATERIALIZED VIEW s RENAME rename TO b": {RenameType: pg.ObjectType_OBJECT_COLUMN, Subname: "rename"},
	} {
		node, _ := parseLast[*pg.Node](t, sql)
		got := node.GetRenameStmt()
		if got.RenameType != want.RenameType || got.Subname != want.Subname || got.MissingOk != want.MissingOk ||
			got.Newname != "b" || got.Relation.Relname != "s" {
			t.Errorf("%s: got %v", sql, got)
		}
	}
	node, text := parseLast[*pg.Node](t, "ALTER STREAM add ADD COLUMN a int, ADD IF NOT EXISTS b text")
	alter := node.GetAlterTableStmt()
	second := alter.Cmds[1].GetAlterTableCmd()
	if alter.Objtype != pg.ObjectType_OBJECT_FOREIGN_TABLE || !second.MissingOk || text[second.Def.GetColumnDef().Location:][:6] != "b text" {
		t.Errorf("got %v", alter)
	}
}

func TestColumnTextReadsTheSame(t *testing.T) {
	for _, text := range []string{
		`"A b" numeric(10,2) NOT NULL DEFAULT -1.5`,
		`"select" character varying(3)[] DEFAULT ARRAY['a', 'it''s', E'\\']`,
		"a timestamp(3) with time zone DEFAULT now() - INTERVAL '1' day",
		"a timestamp DEFAULT CURRENT_TIMESTAMP",
		"a date DEFAULT DATE '2020-01-01'",
		"a timestamp DEFAULT (now() AT TIME ZONE 'UTC')",
		"a double precision GENERATED ALWAYS AS (-(b + c) * (d - (e - 1))) STORED",
		"a int GENERATED ALWAYS AS (CAST(j -> 'a' ->> 'b' AS int))",
		"a boolean DEFAULT (1 IN (1, 2) AND NOT (true OR false))",
		"a boolean CONSTRAINT n NULL DEFAULT true",
		"a text GENERATED ALWAYS AS (CASE WHEN b IS NULL THEN substring(c FROM 2) ELSE coalesce(b, '') || 'x' END) STORED",
		"a int GENERATED ALWAYS AS (extract(year FROM b)) STORED",
	} {
		def, err := ParseColumn(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		stored, err := ColumnText(def)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if again, err := ParseColumn(stored); err != nil || !proto.Equal(withoutLocations(again), withoutLocations(def)) {
			t.Errorf("%s: stored as %s, which gives %v, %v", text, stored, again, err)
		}
	}
}

func TestParseColumnTakesOneColumn(t *testing.T) {
	for _, text := range []string{"", "a", "a int, b int", "a int) WITH (x = 1", "PRIMARY KEY (a)", "a int DEFAULT 'x"} {
		if def, err := ParseColumn(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, def)
		}
	}
}
