package expr

import (
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// logic is AND or OR. Each row evaluates the arguments from the left until one decides.
type logic struct {
	// decisive is the value that settles the result: false for AND and true for OR.
	decisive bool
	args     []Expr
}

// And returns the conjunction of booleans, which for none is TRUE.
func And(args ...Expr) Expr { return newLogic(false, args) }

// Or returns the disjunction of booleans, which for none is FALSE.
func Or(args ...Expr) Expr { return newLogic(true, args) }

// Conjuncts returns the expressions whose And is e, in order. A nil e has none.
func Conjuncts(e Expr) []Expr {
	if e == nil {
		return nil
	}
	return appendTerms(nil, false, e)
}

func appendTerms(terms []Expr, decisive bool, e Expr) []Expr {
	l, ok := e.(*logic)
	if !ok || l.decisive != decisive {
		return append(terms, e)
	}
	for _, arg := range l.args {
		terms = appendTerms(terms, decisive, arg)
	}
	return terms
}

func newLogic(decisive bool, args []Expr) Expr {
	var terms []Expr
	var null Expr
	for _, arg := range args {
		switch {
		case isBool(arg, decisive):
			return arg
		case IsNull(arg):
			null = arg
		case ValueOf(arg) == nil:
			terms = appendTerms(terms, decisive, arg)
		}
	}
	if null != nil {
		terms = append(terms, null)
	}
	switch len(terms) {
	case 0:
		return Bool(!decisive)
	case 1:
		return terms[0]
	}
	return &logic{decisive, terms}
}

func isBool(e Expr, want bool) bool {
	value := ValueOf(e)
	return value != nil && !value.IsNull(0) && value.Ints[0] == Bit(want)
}

func (l *logic) Type() types.Type          { return types.Bool }
func (l *logic) Args() []Expr              { return l.args }
func (l *logic) WithArgs(args []Expr) Expr { return &logic{l.decisive, args} }

func (l *logic) Eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	return evalWhole(l, batch)
}

func (l *logic) eval(batch *vector.Batch) (*vector.Vector, []vector.RowError) {
	b, decisive := branches{batch: batch}, Bit(l.decisive)
	out := vector.OfInts(types.Bool, make([]int64, batch.Len)...)
	pending := vector.Sequence(0, batch.Len)
	var sawNull vector.Bitmap
	for _, arg := range l.args {
		if len(pending) == 0 {
			break
		}
		values, mask := b.eval(arg, pending)
		kept := 0
		for i, row := range pending {
			pending[kept] = row
			if !values.IsNull(i & mask) {
				kept += int(values.Ints[i&mask] ^ decisive)
			} else if !b.failed.Has(int(row)) {
				sawNull.Set(int(row))
				kept++
			}
		}
		pending = pending[:kept]
	}
	for row := range out.Ints {
		out.Ints[row] = decisive
	}
	for _, row := range pending {
		out.Ints[row] = decisive ^ 1
		if sawNull.Has(int(row)) {
			out.Nulls.Set(int(row))
		}
	}
	setFailed(out, b.failures)
	return out, firstFailures(b.failures)
}
