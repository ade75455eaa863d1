package aggregates

import (
	"time"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/jsonb"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// object is jsonb_object_agg. Of rows with one key, the last wins.
type object struct {
	ordered
	key, value types.Type
	zone       *time.Location
}

func bindJSONBObject(args []types.Type, zone *time.Location) Function {
	return &object{ordered{"jsonb_object_agg", types.JSONB, true}, args[0], args[1], zone}
}

var (
	errNullKey      = sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
	errCompositeKey = sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
)

func (o *object) NewFold(limit int) Fold {
	f := &objectFold{object: o, limit: limit, printKey: format.TextPrinter(o.key, o.zone), printValue: jsonPrinter(o.value, o.zone)}
	if o.key == types.Bool || o.key.IsTimestamp() {
		// These are spelled as in JSON.
		asJSON := format.JSONPrinter(o.key, o.zone)
		var text []byte
		f.printKey = func(dst []byte, v *vector.Vector, row int) []byte {
			text = asJSON(text[:0], v, row)
			return jsonb.AppendText(dst, text)
		}
	}
	f.Reset(0)
	return f
}

// objectFold has a place in keys and values for each key, whose memory a later row reuses.
type objectFold struct {
	*object
	printKey, printValue format.Printer
	limit, size          int
	places               map[string]int
	keys, values         [][]byte
	text                 []byte
	err                  error
}

// memberBytes is roughly what a member costs beside its text.
const memberBytes = 96

func (f *objectFold) Reset(int64) {
	f.places, f.keys, f.values, f.size, f.err = map[string]int{}, nil, nil, 0, nil
}

func (f *objectFold) Add(args []*vector.Vector, rows []int32, _ []int64) {
	for _, row := range rows {
		switch {
		case f.err != nil:
			return
		case args[0].IsNull(int(row)):
			f.err = errNullKey
		case f.key == types.JSONB || f.key.IsArray():
			f.err = errCompositeKey
		default:
			f.set(args, int(row))
		}
	}
}

func (f *objectFold) set(args []*vector.Vector, row int) {
	f.text = f.printKey(f.text[:0], args[0], row)
	place, known := f.places[string(f.text)]
	if !known {
		place, f.size = len(f.keys), f.size+memberBytes+2*len(f.text)
		f.places[string(f.text)], f.keys, f.values = place, append(f.keys, append([]byte(nil), f.text...)), append(f.values, nil)
	}
	before := f.values[place]
	f.values[place] = f.printValue(before[:0], args[1], row)
	if f.size += cap(f.values[place]) - cap(before); f.size > f.limit {
		f.err = errTooLarge(f.name, f.limit)
	}
}

func (f *objectFold) AppendResult(out *vector.Vector) error {
	switch {
	case f.err != nil:
		return f.err
	case len(f.keys) == 0:
		out.AppendNull()
	default:
		out.Data = jsonb.AppendObject(out.Data, f.keys, f.values)
		out.EndBytes()
	}
	return nil
}
