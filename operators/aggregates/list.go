package aggregates

import (
	"slices"
	"time"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// list is string_agg, array_agg and jsonb_agg, whose results are their items one after another.
type list struct {
	ordered
	open, close string
	newPrinter  func() itemPrinter
}

// itemPrinter appends a row's item, after its separator unless it is the first.
type itemPrinter func(dst []byte, args []*vector.Vector, row int, first bool) []byte

func stringTypes(args []types.Type) []types.Type {
	if slices.Contains(args, types.Bytea) {
		return literalsAs(types.Bytea)(args)
	}
	return literalsAs(types.Text)(args)
}

func bindString(args []types.Type, _ *time.Location) Function {
	switch {
	case args[0].IsText() && args[1].IsText():
		return &list{ordered: ordered{"string_agg", types.Text, false}, newPrinter: func() itemPrinter { return appendString }}
	case args[0] == types.Bytea && args[1] == types.Bytea:
		return &list{ordered: ordered{"string_agg", types.Bytea, false}, newPrinter: func() itemPrinter { return appendString }}
	default:
		return nil
	}
}

func appendString(dst []byte, args []*vector.Vector, row int, first bool) []byte {
	if !first && !args[1].IsNull(row) {
		dst = append(dst, args[1].Bytes(row)...)
	}
	return append(dst, args[0].Bytes(row)...)
}

func bindArray(arg types.Type) Function {
	return &list{ordered: ordered{"array_agg", types.ArrayOf(plainType(arg)), true}, newPrinter: func() itemPrinter {
		return func(dst []byte, args []*vector.Vector, row int, _ bool) []byte {
			return array.Append(dst, args[0], row)
		}
	}}
}

func bindJSONBArray(args []types.Type, zone *time.Location) Function {
	return &list{ordered{"jsonb_agg", types.JSONB, true}, "[", "]", func() itemPrinter {
		printer := jsonPrinter(args[0], zone)
		return func(dst []byte, args []*vector.Vector, row int, first bool) []byte {
			if !first {
				dst = append(dst, ", "...)
			}
			return printer(dst, args[0], row)
		}
	}}
}

// jsonPrinter prints as to_jsonb does, and NULL as null.
func jsonPrinter(t types.Type, zone *time.Location) format.Printer {
	printer := format.JSONPrinter(t, zone)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		if v.IsNull(row) {
			return append(dst, "null"...)
		}
		return printer(dst, v, row)
	}
}

func (l *list) NewFold(limit int) Fold {
	return &listFold{list: l, limit: limit, print: l.newPrinter()}
}

// listFold stops growing once its items have passed the limit.
type listFold struct {
	*list
	limit   int
	print   itemPrinter
	items   []byte
	started bool
}

func (f *listFold) Reset(int64) { f.items, f.started = f.items[:0], false }

func (f *listFold) Add(args []*vector.Vector, rows []int32, copies []int64) {
	for _, row := range rows {
		if !f.readsNulls && args[0].IsNull(int(row)) {
			continue
		}
		for n := copiesOf(copies, row); n > 0 && len(f.items) <= f.limit; n-- {
			f.items, f.started = f.print(f.items, args, int(row), !f.started), true
		}
	}
}

func (f *listFold) AppendResult(out *vector.Vector) error {
	switch {
	case len(f.items) > f.limit:
		return errTooLarge(f.name, f.limit)
	case f.started:
		out.Data = append(append(append(out.Data, f.open...), f.items...), f.close...)
		out.EndBytes()
	default:
		out.AppendNull()
	}
	return nil
}
