package expr

import (
	"testing"

	"github.com/streamdb/streamdb/sql/types"
)

// outside is a node of another package.
type outside struct {
	Column
	name string
}

func (o *outside) WithArgs([]Expr) Expr { return o }
func (o *outside) String() string       { return o.name }

func (o *outside) SameOperation(other Expr) bool {
	same, ok := other.(*outside)
	return ok && same.name == o.name
}

func TestNodesOfOtherPackagesPassThrough(t *testing.T) {
	build := func(name string) Expr {
		node := &outside{Column{ColumnType: types.Int4}, name}
		e, _ := Let(node, func(value Expr) (Expr, error) { return Fold(less(value, integer(types.Int4, 1))), nil })
		return Rewrite(e, func(node Expr) Expr { return node })
	}
	e := build("a")
	if got := Format(e, nil); got != "(LET VALUE = a IN (VALUE < 1))" {
		t.Errorf("got %s", got)
	}
	if !Equal(e, build("a")) || Equal(e, build("b")) {
		t.Error("Equal does not follow SameOperation")
	}
	if !ReadsRow(e) || NullWhen(e, func(int) bool { return true }) || CertainFailure(e) != nil {
		t.Error("the node was taken for a constant or a column")
	}
}
