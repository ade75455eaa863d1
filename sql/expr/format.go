package expr

import (
	"fmt"
	"strings"
	"time"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// Format returns SQL-like text for e that shows every cast and every constant's type.
// It is stored with a view to detect a change of meaning, so its spelling must stay the same.
// A column with no name is shown as #index.
func Format(e Expr, columnNames []string) string {
	args := make([]string, len(e.Args()))
	for i, arg := range e.Args() {
		args[i] = Format(arg, columnNames)
	}
	switch e := e.(type) {
	case *Column:
		if e.Index < len(columnNames) && columnNames[e.Index] != "" {
			return columnNames[e.Index]
		}
		return fmt.Sprintf("#%d", e.Index)
	case *Const:
		return formatValue(e.Value)
	case *Call:
		return formatCall(e, args)
	case *logic:
		if e.decisive {
			return "(" + strings.Join(args, " OR ") + ")"
		}
		return "(" + strings.Join(args, " AND ") + ")"
	case *caseWhen:
		parts := []string{"CASE"}
		for ; len(args) > 1; args = args[2:] {
			parts = append(parts, "WHEN", args[0], "THEN", args[1])
		}
		return strings.Join(append(parts, "ELSE", args[0], "END"), " ")
	case *coalesce:
		return "COALESCE(" + strings.Join(args, ", ") + ")"
	case *let:
		return fmt.Sprintf("(LET VALUE = %s IN %s)", args[0], args[1])
	case *shared:
		return "VALUE"
	}
	return fmt.Sprint(e)
}

func formatCall(c *Call, args []string) string {
	switch c.Syntax {
	case SyntaxOperator:
		if len(args) == 1 {
			return fmt.Sprintf("(%s %s)", c.Name, args[0])
		}
		return fmt.Sprintf("(%s %s %s)", args[0], c.Name, args[1])
	case SyntaxPostfix:
		return fmt.Sprintf("(%s %s)", args[0], c.Name)
	case SyntaxList:
		return fmt.Sprintf("(%s %s (%s))", args[0], c.Name, strings.Join(args[1:], ", "))
	case SyntaxCast:
		return fmt.Sprintf("%s(%s AS %s)", c.Name, args[0], c.Result)
	default:
		return fmt.Sprintf("%s(%s)", c.Name, strings.Join(args, ", "))
	}
}

func formatValue(v *vector.Vector) string {
	if v.IsNull(0) {
		return "NULL::" + v.Type.String()
	}
	if v.Type == types.Bool {
		return fmt.Sprint(v.Ints[0] != 0)
	}
	text := string(format.TextPrinter(v.Type, time.UTC)(nil, v, 0))
	if v.Type == types.Int4 {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'::" + v.Type.String()
}
