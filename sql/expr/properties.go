package expr

import "slices"

// Contains reports whether e or any of its subexpressions is wanted.
func Contains(e Expr, wanted func(Expr) bool) bool {
	return wanted(e) || slices.ContainsFunc(e.Args(), func(arg Expr) bool { return Contains(arg, wanted) })
}

// IsVolatile reports whether e may give different results on equal rows.
func IsVolatile(e Expr) bool {
	return Contains(e, func(node Expr) bool {
		call, ok := node.(*Call)
		return ok && call.Volatile
	})
}

// ReadsRow reports whether e reads a column, or has a node that another package defines.
func ReadsRow(e Expr) bool {
	return Contains(e, func(node Expr) bool {
		switch node.(type) {
		case *Const, *Call, *logic, *caseWhen, *coalesce, *let, *shared:
			return false
		}
		return true
	})
}

// NullWhen reports whether e is sure to be NULL on a row in which all the given columns are.
func NullWhen(e Expr, given func(column int) bool) bool { return nulls{given: given}.isNull(e) }

// RejectsNulls reports whether a condition is sure to be FALSE or NULL on a row in which all the
// given columns are NULL.
func RejectsNulls(condition Expr, given func(column int) bool) bool {
	return nulls{given: given}.rejects(condition)
}

// nulls says which columns are NULL, and whether the value of the innermost let is.
type nulls struct {
	given  func(column int) bool
	shared bool
}

func (n nulls) within(l *let) nulls { return nulls{n.given, n.isNull(l.value)} }

func (n nulls) isNull(e Expr) bool {
	switch e := e.(type) {
	case *Column:
		return n.given(e.Index)
	case *Const:
		return IsNull(e)
	case *Call:
		if e.Syntax == SyntaxList {
			return n.isNull(e.Arguments[0])
		}
		return !e.ReadsNulls && slices.ContainsFunc(e.Arguments, n.isNull)
	case *logic, *coalesce:
		return every(e.Args(), n.isNull)
	case *caseWhen:
		args := e.args
		for ; len(args) > 1; args = args[2:] {
			if !n.rejects(args[0]) && !n.isNull(args[1]) {
				return false
			}
		}
		return n.isNull(args[0])
	case *let:
		return n.within(e).isNull(e.body)
	case *shared:
		return n.shared
	}
	return false
}

func (n nulls) rejects(e Expr) bool {
	switch e := e.(type) {
	case *Const:
		return !isBool(e, true)
	case *Call:
		if e.Syntax == SyntaxPostfix {
			return slices.Contains([]string{"IS NOT NULL", "IS TRUE", "IS FALSE"}, e.Name) && n.isNull(e.Arguments[0])
		}
	case *logic:
		if e.decisive {
			return every(e.args, n.rejects)
		}
		return slices.ContainsFunc(e.args, n.rejects)
	case *let:
		return n.within(e).rejects(e.body)
	}
	return n.isNull(e)
}

func every(args []Expr, holds func(Expr) bool) bool {
	return !slices.ContainsFunc(args, func(arg Expr) bool { return !holds(arg) })
}
