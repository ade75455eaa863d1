package planner

import (
	"cmp"
	"math"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// orderBy returns sort keys whose columns are items. It adds those that the select list lacks.
func (s *selection) orderBy(clause []*pg.Node, distinct bool) ([]operators.SortKey, error) {
	keys := make([]operators.SortKey, len(clause))
	for i, node := range clause {
		by := node.GetSortBy()
		if by.SortbyDir == pg.SortByDir_SORTBY_USING {
			return nil, sqlerr.Unsupported("ORDER BY ... USING").WithHint("Use ASC or DESC.").At(by.Location)
		}
		column, err := s.sortItem(by.Node)
		if err != nil {
			return nil, err
		}
		if distinct && column >= s.visible {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference,
				"for SELECT DISTINCT, ORDER BY expressions must appear in select list").At(s.items[column].location)
		}
		descending := by.SortbyDir == pg.SortByDir_SORTBY_DESC
		nullsFirst := by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
			by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST && descending
		keys[i] = operators.SortKey{Column: column, Descending: descending, NullsFirst: nullsFirst}
	}
	return keys, nil
}

func (s *selection) sortItem(node *pg.Node) (int, error) {
	if i, err := s.findItem(node, "ORDER BY"); err != nil || i != absent {
		return i, err
	}
	hidden, err := s.unlisted(node, s)
	if err != nil {
		return 0, err
	}
	if i := indexOf(valuesOf(s.items), hidden.value); i != absent {
		return i, nil
	}
	s.items = append(s.items, hidden)
	return len(s.items) - 1, checkWidth(len(s.items), hidden.location)
}

func (s *selection) sortAndLimit(node operators.Node, order []operators.SortKey, stmt *pg.SelectStmt) (operators.Node, error) {
	offset, err := s.rowCount(stmt.LimitOffset, "OFFSET", sqlerr.InvalidRowCountInOffset, 0)
	if err != nil {
		return nil, err
	}
	count, err := s.rowCount(stmt.LimitCount, "LIMIT", sqlerr.InvalidRowCountInLimit, operators.NoLimit)
	if err != nil {
		return nil, err
	}
	if len(order) > 0 {
		sort := &operators.Sort{Input: node, Keys: order, Keep: operators.NoLimit}
		if count != operators.NoLimit && count <= math.MaxInt64-offset {
			sort.Keep = offset + count
		}
		node = sort
	}
	if offset > 0 || count != operators.NoLimit {
		node = &operators.Limit{Input: node, Offset: offset, Count: count}
	}
	return node, nil
}

// rowCount evaluates LIMIT or OFFSET. One that is left out or NULL gives otherwise.
func (s *selection) rowCount(node *pg.Node, clause string, negative sqlerr.Code, otherwise int64) (int64, error) {
	if node == nil {
		return otherwise, nil
	}
	location := scalar.Location(node)
	e, err := scalar.Bind(s.env, rowScope{s.tables, clause}, node)
	if err != nil {
		return 0, err
	}
	if e, err = scalar.Argument(s.env, e, types.Int8, clause, location); err != nil {
		return 0, err
	}
	if scalar.ReadsColumns(e) {
		return 0, sqlerr.New(sqlerr.InvalidColumnReference, "argument of %s must not contain variables", clause).At(location)
	}
	switch value, err := scalar.Value(s.env, e, types.Int8); {
	case err != nil:
		return 0, sqlerr.From(err).At(location)
	case value.IsNull(0):
		return otherwise, nil
	case value.Ints[0] < 0:
		return 0, sqlerr.New(negative, "%s must not be negative", clause).At(location)
	default:
		return value.Ints[0], nil
	}
}

// limitLocation places an error about LIMIT, OFFSET or FETCH, whose count may be implied.
func limitLocation(stmt *pg.SelectStmt) int32 {
	if location := scalar.Location(cmp.Or(stmt.LimitCount, stmt.LimitOffset)); location >= 0 {
		return location
	}
	return firstLocation(stmt)
}
