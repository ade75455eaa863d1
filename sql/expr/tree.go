package expr

import (
	"slices"

	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Walk visits e's subexpressions and then e.
func Walk(e Expr, visit func(Expr)) {
	for _, arg := range e.Args() {
		Walk(arg, visit)
	}
	visit(e)
}

// Rewrite replaces each node, from the leaves up, with what replace returns for it.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	if args := e.Args(); len(args) > 0 {
		rewritten := make([]Expr, len(args))
		for i, arg := range args {
			rewritten[i] = Rewrite(arg, replace)
		}
		e = e.WithArgs(rewritten)
	}
	return replace(e)
}

// Comparable lets a node of another package say what it is Equal to. Any other such node is equal
// only under ==. Format shows one as fmt prints it.
type Comparable interface {
	// SameOperation compares the nodes without their types and Args.
	SameOperation(other Expr) bool
}

// Equal reports whether two expressions, bound in one time zone, are the same computation.
func Equal(a, b Expr) bool {
	return a.Type() == b.Type() && sameOperation(a, b) && slices.EqualFunc(a.Args(), b.Args(), Equal)
}

func sameOperation(a, b Expr) bool {
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && a.Index == b.Index
	case *Const:
		b, ok := b.(*Const)
		return ok && vector.Identical(a.Value, 0, b.Value, 0)
	case *Call:
		b, ok := b.(*Call)
		return ok && a.Name == b.Name && a.Syntax == b.Syntax
	case *logic:
		b, ok := b.(*logic)
		return ok && a.decisive == b.decisive
	case *caseWhen:
		return is[*caseWhen](b)
	case *coalesce:
		return is[*coalesce](b)
	case *let:
		return is[*let](b)
	case *shared:
		return is[*shared](b)
	case Comparable:
		return a.SameOperation(b)
	}
	return a == b
}

func is[T Expr](e Expr) bool {
	_, ok := e.(T)
	return ok
}

// mirrored maps a comparison to the one that holds with its operands exchanged.
var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// AsComparison recognises a column compared, either way round, with a constant that is not NULL
// and that the column's type can hold. It returns them as "column op value", with op one of
// = < <= > >= and value in the column's type.
func AsComparison(e Expr) (column int, op string, value *vector.Vector, ok bool) {
	call, ok := e.(*Call)
	if !ok || mirrored[call.Name] == "" {
		return 0, "", nil, false
	}
	left, right, op := call.Arguments[0], call.Arguments[1], call.Name
	if ValueOf(left) != nil {
		left, right, op = right, left, mirrored[op]
	}
	c, ok := left.(*Column)
	if value = ValueOf(right); !ok || value == nil || value.IsNull(0) || !fits(value, c.ColumnType) {
		return 0, "", nil, false
	}
	return c.Index, op, value.As(c.ColumnType), true
}

// AsMembership recognises a column IN a list of constants that its type can hold. It returns those
// that are not NULL, in that type.
func AsMembership(e Expr) (column int, values *vector.Vector, ok bool) {
	call, ok := e.(*Call)
	if !ok || call.Name != "IN" || call.Syntax != SyntaxList {
		return 0, nil, false
	}
	c, ok := call.Arguments[0].(*Column)
	if !ok {
		return 0, nil, false
	}
	values = vector.New(c.ColumnType, len(call.Arguments)-1)
	for _, item := range call.Arguments[1:] {
		switch value := ValueOf(item); {
		case IsNull(item):
		case value == nil || !fits(value, c.ColumnType):
			return 0, nil, false
		default:
			values.AppendFrom(value, 0)
		}
	}
	return c.Index, values, values.Len() > 0
}

// fits reports whether a value means the same when it is relabelled as t.
func fits(value *vector.Vector, t types.Type) bool {
	switch from := value.Type; {
	case from.IsInteger() && t.IsInteger():
		unused := 64 - 8*t.Size()
		return value.Ints[0]<<unused>>unused == value.Ints[0]
	case from.IsFloat() && t.IsFloat():
		return t.Kind == types.KindFloat8 || float64(float32(value.Floats[0])) == value.Floats[0]
	case from.Scaled() || t.Scaled():
		return from.Scaled() && t.Scaled() && from.Scale == t.Scale
	case from.IsArray():
		return from == t || from.Base() == t.Base() && from.HeldAsBase() && t.HeldAsBase()
	default:
		return from.Kind == t.Kind || from.IsText() && t.IsText()
	}
}
