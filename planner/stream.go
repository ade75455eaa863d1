package planner

import (
	"cmp"
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/parser"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Stream binds the columns and the watermark of a stream. Its options are left to the caller.
func Stream(env *scalar.Env, def *parser.CreateStream) (*StreamPlan, error) {
	env = stored(env)
	columns, err := streamColumns(def.Columns)
	if err != nil {
		return nil, err
	}
	plan := &StreamPlan{
		Columns:    columns,
		NotNull:    make([]bool, len(columns)),
		Defaults:   make([]expr.Expr, len(columns)),
		Generated:  make([]expr.Expr, len(columns)),
		TimeColumn: absent,
	}
	tables := namespace{newTable(cmp.Or(def.Name.Schema, defaultSchema), def.Name.Name, columns)}
	for i, column := range def.Columns {
		plan.NotNull[i] = column.NotNull
		switch {
		case column.Default != nil:
			plan.Defaults[i], err = bindDefault(env, column.Default, columns[i])
		case column.Generated != nil:
			scope := generationScope{rowScope{tables, "column generation expressions"}, def.Columns}
			plan.Generated[i], err = bindGenerated(env, scope, column.Generated, columns[i])
		}
		if err != nil {
			return nil, err
		}
	}
	if def.Watermark != nil {
		if err := plan.bindWatermark(env, tables, def.Watermark); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

func streamColumns(definitions []parser.ColumnDefinition) ([]types.Column, error) {
	if len(definitions) > maxColumns {
		return nil, tooManyColumns("streams").At(definitions[maxColumns].Location)
	}
	columns := make([]types.Column, len(definitions))
	for i, def := range definitions {
		if slices.ContainsFunc(columns[:i], func(earlier types.Column) bool { return earlier.Name == def.Name }) {
			return nil, duplicateColumn(def.Name).At(def.Location)
		}
		t, err := scalar.TypeOf(def.Type)
		if err != nil {
			return nil, err
		}
		columns[i] = types.Column{Name: def.Name, Type: t}
	}
	return columns, nil
}

// bindAssigned binds an expression whose value goes into a column.
func bindAssigned(env *scalar.Env, scope scalar.Scope, node *pg.Node, column types.Column) (expr.Expr, error) {
	e, err := scalar.Bind(env, scope, node)
	if err == nil {
		e, err = scalar.Assign(env, e, column, scalar.Location(node))
	}
	if err != nil {
		return nil, placed(err, node)
	}
	return e, nil
}

func bindGenerated(env *scalar.Env, scope scalar.Scope, node *pg.Node, column types.Column) (expr.Expr, error) {
	e, err := bindAssigned(env, scope, node, column)
	if err == nil {
		return e, nil
	}
	// What fails only because it is stored depends on more than its row.
	if _, otherwise := bindAssigned(&scalar.Env{Zone: env.Zone}, scope, node, column); otherwise == nil {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "generation expression is not immutable").
			WithDetail("%s.", err).At(int32(sqlerr.From(err).Position - 1))
	}
	return nil, err
}

func bindDefault(env *scalar.Env, node *pg.Node, column types.Column) (expr.Expr, error) {
	e, err := bindAssigned(env, defaultScope{rowScope{clause: "DEFAULT expressions"}}, node, column)
	if err != nil {
		return nil, err
	}
	value := vector.New(column.Type, 1)
	if err := appendValue(value, e); err != nil {
		return nil, placed(err, node)
	}
	return expr.NewConst(value), nil
}

func (s *StreamPlan) bindWatermark(env *scalar.Env, tables namespace, def *parser.Watermark) error {
	names := types.Names(s.Columns)
	if s.TimeColumn = slices.Index(names, def.Column.Name); s.TimeColumn == absent {
		return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" named in WATERMARK does not exist`, def.Column.Name).
			Suggesting(def.Column.Name, names).At(def.Column.Location)
	}
	column := s.Columns[s.TimeColumn]
	if !column.Type.IsTimestamp() {
		return notATimestamp("WATERMARK", column).
			WithHint("Add a column such as event_time %s, and put the WATERMARK on that.", conversionToTime(column)).At(def.Column.Location)
	}
	e, err := scalar.Bind(env, rowScope{tables, "WATERMARK"}, def.Expr)
	if err != nil {
		return err
	}
	if !e.Type().IsTimestamp() || !scalar.ReadsColumns(e) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the expression of WATERMARK must compute a timestamp from the row").
			WithHint("Write WATERMARK FOR %[1]s AS %[1]s - INTERVAL '10 seconds'.", column.Name).At(scalar.Location(def.Expr))
	}
	s.Watermark, err = scalar.Assign(env, e, column, scalar.Location(def.Expr))
	return err
}

// conversionToTime returns the definition of a generated column that would make a time of another.
func conversionToTime(column types.Column) string {
	if t := column.Type; t.IsInteger() || t.IsFloat() || t.Kind == types.KindNumeric {
		return "timestamptz GENERATED ALWAYS AS (to_timestamp(" + column.Name + ")) STORED"
	}
	if column.Type.IsText() || column.Type == types.Date {
		return "timestamp GENERATED ALWAYS AS (" + column.Name + "::timestamp) STORED"
	}
	return "timestamp GENERATED ALWAYS AS (...) STORED"
}

// defaultScope is the scope of a DEFAULT.
type defaultScope struct{ rowScope }

func (defaultScope) Column(ref *pg.ColumnRef) (expr.Expr, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression").At(ref.Location)
}

// generationScope is the scope of a generated column.
type generationScope struct {
	rowScope
	definitions []parser.ColumnDefinition
}

func (s generationScope) Column(ref *pg.ColumnRef) (expr.Expr, error) {
	column, err := s.tables.resolve(ref)
	if err != nil {
		return nil, err
	}
	if s.definitions[column.index].Generated != nil {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, column.Name).
			WithDetail("A generated column cannot reference another generated column.").At(ref.Location)
	}
	return column.reference(), nil
}
