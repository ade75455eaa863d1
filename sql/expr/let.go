package expr

import (
	"slices"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// let evaluates value once, and gives it to body as an extra, last column.
type let struct{ value, body Expr }

// shared reads the value of the innermost let.
type shared struct{ valueType types.Type }

// Let returns the expression that build makes, in which value is computed once however often
// it is used. Build must not pass its argument into the body of another Let.
func Let(value Expr, build func(Expr) (Expr, error)) (Expr, error) {
	switch value.(type) {
	case *Column, *Const:
		return build(value)
	}
	body, err := build(&shared{value.Type()})
	if err != nil || ValueOf(body) != nil {
		return body, err
	}
	return &let{value, body}, nil
}

func (l *let) Type() types.Type          { return l.body.Type() }
func (l *let) Args() []Expr              { return []Expr{l.value, l.body} }
func (l *let) WithArgs(args []Expr) Expr { return &let{args[0], args[1]} }

func (l *let) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	return evalWhole(l, batch)
}

func (l *let) eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	value, inherited := evalPart(l.value, batch)
	out, failures := evalPart(l.body, batch.WithColumns(append(slices.Clip(batch.Columns), value)))
	if len(inherited) == 0 {
		return out, failures
	}
	masked := *out
	masked.Nulls = slices.Clone(out.Nulls)
	setFailed(&masked, inherited)
	return &masked, firstFailures(append(inherited, failures...))
}

func (s *shared) Type() types.Type     { return s.valueType }
func (s *shared) Args() []Expr         { return nil }
func (s *shared) WithArgs([]Expr) Expr { return s }

func (s *shared) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	return batch.Columns[len(batch.Columns)-1], nil
}
