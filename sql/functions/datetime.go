package functions

import (
	"time"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

// This file holds what the date and time functions share, and the clock.

var timestampTypes = takes(types.Timestamp, types.TimestampTZ)

func init() {
	register(overload{name: "clock_timestamp", result: types.TimestampTZ, volatile: true, kernel: func(f *expr.Frame) {
		fill(f, func(int) (int64, error) { return time.Now().UnixMicro(), nil })
	}})
}

// zoneOf returns the zone whose calendar applies to t. Only timestamptz follows the session.
func (c *Context) zoneOf(t types.Type) *time.Location {
	if t.Kind == types.KindTimestampTZ {
		return c.Zone
	}
	return time.UTC
}

// definePrepared registers a function or operator whose kernel depends on the zone or a constant.
func definePrepared(name string, params []types.Type, result types.Type, prepare func(*Context, []expr.Expr) (expr.Kernel, error)) {
	register(overload{name: name, params: params, result: result, prepare: prepare})
}

// flipOperands makes the kernel of b + a from that of a + b.
func flipOperands(kernel expr.Kernel) expr.Kernel {
	return func(f *expr.Frame) {
		f.Args[0], f.Args[1] = f.Args[1], f.Args[0]
		kernel(f)
	}
}

// intoInterval returns a function that appends an interval to dst, and passes on its error.
func intoInterval(dst []byte) func(datetime.Interval, error) ([]byte, error) {
	return func(i datetime.Interval, err error) ([]byte, error) { return i.Append(dst), err }
}

// intervalColumn is an interval argument of a Frame.
type intervalColumn struct {
	data    []byte
	offsets []uint32
	mask    int
}

func intervalsOf(f *expr.Frame, i int) intervalColumn {
	return intervalColumn{f.Args[i].Data, f.Args[i].Offsets, expr.Mask(f.Args[i].Len())}
}

func (c intervalColumn) at(row int) datetime.Interval {
	return datetime.IntervalOf(c.data[c.offsets[row&c.mask]:])
}

// namedArgument is a text argument that stands for a T, such as a unit, zone or template.
type namedArgument[T any] struct {
	index   int
	resolve func(string) (T, error)
	// value is what text stands for, if known. It saves resolving a constant or a repeat again.
	value           T
	text            string
	known, constant bool
}

// nameArgument resolves a constant at once, so that a mistake fails the statement and not each row.
func nameArgument[T any](args []expr.Expr, index int, resolve func(string) (T, error)) (a namedArgument[T], err error) {
	a = namedArgument[T]{index: index, resolve: resolve}
	if v := expr.ValueOf(args[index]); v != nil && !v.IsNull(0) {
		a.value, err = resolve(string(v.Bytes(0)))
		a.constant = true
	}
	return a, err
}

// at changes a, so each batch works on its own copy.
func (a *namedArgument[T]) at(f *expr.Frame, row int) (_ T, err error) {
	if a.constant {
		return a.value, nil
	}
	arg := f.Args[a.index]
	if text := arg.Bytes(row & expr.Mask(arg.Len())); !a.known || string(text) != a.text {
		a.text = string(text)
		a.value, err = a.resolve(a.text)
		a.known = err == nil
	}
	return a.value, err
}

// mapNamed is the kernel of a function of a named argument and one other.
func mapNamed[T any, V datum, R fixed](named namedArgument[T], compute func(T, V) (R, error)) expr.Kernel {
	return func(f *expr.Frame) {
		named, values := named, operandOf[V](f, 1-named.index)
		fill(f, func(row int) (R, error) {
			meaning, err := named.at(f, row)
			if err != nil {
				return 0, err
			}
			return compute(meaning, values.at(row))
		})
	}
}

// appendNamed is mapNamed for a result in the Bytes form.
func appendNamed[T any, V datum](named namedArgument[T], compute func([]byte, T, V) ([]byte, error)) expr.Kernel {
	return func(f *expr.Frame) {
		named, values := named, operandOf[V](f, 1-named.index)
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			meaning, err := named.at(f, row)
			if err != nil {
				return nil, err
			}
			return compute(dst, meaning, values.at(row))
		})
	}
}
