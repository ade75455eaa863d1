package inspect

import (
	"slices"
	"strconv"
	"time"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

const oldPrefix = "old_"

var partitionColumn = column("partition_id", types.Int4)

// distinct renames the columns whose names are taken, by a fixed column or by an earlier one.
func distinct(columns, fixed []types.Column) []types.Column {
	taken, renamed := types.Names(fixed), slices.Clone(columns)
	for i, c := range columns {
		for n := 1; slices.Contains(taken, renamed[i].Name); n++ {
			renamed[i].Name = c.Name + "_" + strconv.Itoa(n)
		}
		taken = append(taken, renamed[i].Name)
	}
	return renamed
}

// stateColumns lays out a state function: before, the keys, the values, the old values if asked for, after.
func (c *chosen) stateColumns(before []types.Column, withOld bool, after []types.Column) []types.Column {
	keys, values := c.Schema.Keys, c.Schema.Values
	if c.asJSON {
		keys, values = []types.Column{column("key", types.JSONB)}, []types.Column{column("value", types.JSONB)}
	}
	fixed := slices.Concat(before, after)
	own := distinct(slices.Concat(keys, values), fixed)
	if withOld {
		for _, value := range own[len(keys):] {
			own = append(own, column(oldPrefix+value.Name, value.Type))
		}
	}
	return slices.Concat(before, distinct(own, fixed), after)
}

// show returns keys or values as the call asked for them. As JSON, a row that present denies is NULL.
func (c *chosen) show(declared []types.Column, columns []*vector.Vector, rows int, zone *time.Location, present func(row int) bool) []*vector.Vector {
	if !c.asJSON {
		return columns
	}
	objects := format.JSONObjects(types.Names(distinct(declared, nil)), columns, rows, zone)
	for row := range rows {
		if !present(row) {
			objects.Nulls.Set(row)
		}
	}
	return []*vector.Vector{objects}
}

func always(int) bool { return true }

// conditions returns the bounds on the key columns, the first of which is at the given position.
func (c *chosen) conditions(scan Scan, firstKey int) (conditions []state.Condition) {
	for _, bound := range scan.Bounds {
		if key := bound.Column - firstKey; !c.asJSON && key >= 0 && key < len(c.Schema.Keys) {
			conditions = append(conditions, state.Condition{Key: key, Op: bound.Op, Value: bound.Value})
		}
	}
	return conditions
}

// selection narrows a read to the keys and partitions that the query can want.
func (c *chosen) selection(scan Scan, firstKey, partitionAt, partitions int) state.Selection {
	first, last := c.partitions(scan, partitionAt, partitions)
	if first > last {
		return state.Selection{}
	}
	return state.Selection{
		FirstGroup: state.FirstGroup(first, partitions), EndGroup: state.FirstGroup(last+1, partitions),
		Conditions: c.conditions(scan, firstKey),
	}
}

func partitionIDs(groups []uint8, partitions int) *vector.Vector {
	ids := vector.New(partitionColumn.Type, len(groups))
	for _, group := range groups {
		ids.AppendInt(int64(state.PartitionOf(int(group), partitions)))
	}
	return ids
}
