package scalar

import (
	"cmp"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// ColumnName returns the name of an output column that has no alias.
func ColumnName(node *pg.Node) string {
	if name, _ := columnName(node); name != "" {
		return name
	}
	return "?column?"
}

// columnName also reports whether the name is firm, so that a cast or CASE around it keeps it.
func columnName(node *pg.Node) (name string, firm bool) {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		name = lastName(n.ColumnRef.Fields)
	case *pg.Node_AIndirection:
		if name = lastName(n.AIndirection.Indirection); name == "" {
			return columnName(n.AIndirection.Arg)
		}
	case *pg.Node_FuncCall:
		name = lastName(n.FuncCall.Funcname)
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			name = "nullif"
		}
	case *pg.Node_TypeCast:
		if name, firm = columnName(n.TypeCast.Arg); !firm {
			return lastName(n.TypeCast.TypeName.Names), false
		}
	case *pg.Node_CollateClause:
		return columnName(n.CollateClause.Arg)
	case *pg.Node_CaseExpr:
		if name, firm = columnName(n.CaseExpr.Defresult); !firm {
			return "case", false
		}
	case *pg.Node_CoalesceExpr:
		name = "coalesce"
	case *pg.Node_MinMaxExpr:
		name = strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
	case *pg.Node_SqlvalueFunction:
		name = keywordOf(n.SqlvalueFunction)
	case *pg.Node_AArrayExpr:
		name = "array"
	case *pg.Node_GroupingFunc:
		name = "grouping"
	case *pg.Node_SubLink:
		name = subqueryName(n.SubLink)
	}
	return name, name != ""
}

func subqueryName(link *pg.SubLink) string {
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "exists"
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "array"
	case pg.SubLinkType_EXPR_SUBLINK:
		return firstColumnName(link.Subselect.GetSelectStmt())
	default:
		return ""
	}
}

func firstColumnName(query *pg.SelectStmt) string {
	for query.GetLarg() != nil {
		query = query.Larg
	}
	if len(query.GetTargetList()) == 0 {
		return "column1"
	}
	target := query.TargetList[0].GetResTarget()
	return cmp.Or(target.GetName(), ColumnName(target.GetVal()))
}

// keywordOf returns the word, such as current_date, that stands for a value.
func keywordOf(f *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(f.Op.String(), "SVFOP_"), "_N"))
}

func lastName(parts []*pg.Node) string {
	name := ""
	for _, part := range parts {
		if s := part.GetString_(); s != nil {
			name = s.Sval
		}
	}
	return name
}

// Location returns the byte offset at which an expression starts, or -1.
func Location(node *pg.Node) int32 {
	own := ownLocation(node)
	var first *pg.Node
	switch n := node.GetNode().(type) {
	case *pg.Node_AExpr:
		first = n.AExpr.Lexpr
	case *pg.Node_BoolExpr:
		first = n.BoolExpr.Args[0]
	case *pg.Node_FuncCall:
		for _, arg := range n.FuncCall.Args {
			own = leftmost(own, Location(arg))
		}
	case *pg.Node_TypeCast:
		own, first = leftmost(own, n.TypeCast.TypeName.Location), n.TypeCast.Arg
	case *pg.Node_NullTest:
		first = n.NullTest.Arg
	case *pg.Node_BooleanTest:
		first = n.BooleanTest.Arg
	case *pg.Node_CollateClause:
		first = n.CollateClause.Arg
	case *pg.Node_AIndirection:
		first = n.AIndirection.Arg
	case *pg.Node_SubLink:
		first = n.SubLink.Testexpr
	}
	if first == nil {
		return own
	}
	return leftmost(own, Location(first))
}

// ownLocation returns the offset of a node's own token, such as its operator, or -1.
func ownLocation(node *pg.Node) int32 {
	if node.GetNode() == nil {
		return -1
	}
	message := node.ProtoReflect()
	inner := message.Get(message.WhichOneof(message.Descriptor().Oneofs().Get(0))).Message().Interface()
	if located, ok := inner.(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return -1
}

func leftmost(a, b int32) int32 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}
