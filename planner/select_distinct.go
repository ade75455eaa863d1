package planner

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// distinctness is what a SELECT says must not repeat.
type distinctness struct {
	// rows is plain DISTINCT.
	rows bool
	// on is the items of DISTINCT ON, or nil.
	on []int
}

func (s *selection) distinctClause(clause []*pg.Node, order []operators.SortKey) (distinctness, error) {
	switch {
	case len(clause) == 0:
		return distinctness{}, nil
	case clause[0].GetNode() != nil:
		on, err := s.distinctItems(clause, sortColumns(order))
		return distinctness{on: on}, err
	case len(s.items) > s.visible:
		return distinctness{}, sqlerr.New(sqlerr.InvalidColumnReference,
			"for SELECT DISTINCT, ORDER BY expressions must appear in select list").At(s.items[s.visible].location)
	default:
		return distinctness{rows: true}, nil
	}
}

// distinctItems binds DISTINCT ON. ORDER BY may sort by nothing else until it has sorted by all of it.
func (s *selection) distinctItems(clause []*pg.Node, sorted []int) ([]int, error) {
	var on []int
	var locations []int32
	for _, node := range clause {
		i, err := s.sortItem(node, "DISTINCT ON")
		if err != nil {
			return nil, err
		}
		if !slices.Contains(on, i) {
			on, locations = append(on, i), append(locations, scalar.Location(node))
		}
	}
	other := slices.IndexFunc(sorted, func(i int) bool { return !slices.Contains(on, i) })
	if other == absent {
		return on, nil
	}
	for _, i := range slices.Concat(sorted[other:], on) {
		if at := slices.Index(on, i); at != absent && !slices.Contains(sorted[:other], i) {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions").At(locations[at])
		}
	}
	return on, nil
}

// distinct groups by the whole select list.
func (s *selection) distinct() {
	var keys []item
	for i, item := range s.items {
		key := indexOf(valuesOf(keys), item.value)
		if key == absent || expr.IsVolatile(item.value) {
			key, keys = len(keys), append(keys, item)
		}
		s.items[i].value = &expr.Column{Index: key, ColumnType: item.value.Type()}
	}
	s.node = s.aggregate(keys, nil)
}

// distinctOn keeps the first row, in the given order, for each value of some projected items.
func (s *selection) distinctOn(on []int, order []operators.SortKey) {
	rest := slices.DeleteFunc(slices.Clone(order), func(key operators.SortKey) bool { return slices.Contains(on, key.Column) })
	s.node = &operators.TopN{Input: s.node, Partition: elements(sources(valuesOf(s.items)), on), Order: s.projected(rest), Limit: 1}
}
