package format

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/streamdb/streamdb/sql/array"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The errors for the arrays that PostgreSQL has and we lack.
var (
	ErrDimensions = sqlerr.Unsupported("an array of more than one dimension").WithHint("Use jsonb for nested lists.")
	errLowerBound = sqlerr.Unsupported("an array whose lower bound is not 1")
)

// workspace is what converting one array needs.
type workspace struct {
	elements *vector.Vector
	text     []byte
}

// workspaces keeps an array's conversion safe for concurrent use, and free of allocation.
type workspaces struct{ pool sync.Pool }

func newWorkspaces(t types.Type) *workspaces {
	return &workspaces{sync.Pool{New: func() any { return &workspace{elements: vector.New(t.Element(), 0)} }}}
}

func (ws *workspaces) get() *workspace {
	w, _ := ws.pool.Get().(*workspace)
	w.elements.Truncate(0)
	return w
}

// arrayParser takes a function that appends the elements in its input to the workspace.
func arrayParser(t types.Type, read func(w *workspace, input []byte) error) Parser {
	ws := newWorkspaces(t)
	return func(dst *vector.Vector, input []byte) error {
		w := ws.get()
		defer ws.pool.Put(w)
		if err := read(w, input); err != nil {
			return err
		}
		return endBytes(dst, array.AppendAll(dst.Data, w.elements), nil)
	}
}

// arrayPrinter takes a function that prints the elements in the workspace.
func arrayPrinter(t types.Type, write func(dst []byte, w *workspace) []byte) Printer {
	ws := newWorkspaces(t)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		w := ws.get()
		defer ws.pool.Put(w)
		array.Decode(w.elements, v.Bytes(row))
		return write(dst, w)
	}
}

func jsonArrayPrinter(t types.Type, printElement Printer) Printer {
	return arrayPrinter(t, func(dst []byte, w *workspace) []byte {
		dst = append(dst, '[')
		for i := range w.elements.Len() {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			if w.elements.IsNull(i) {
				dst = append(dst, "null"...)
			} else {
				dst = printElement(dst, w.elements, i)
			}
		}
		return append(dst, ']')
	})
}

// The binary format is of 32-bit words: the count of dimensions, whether there is a NULL, the
// element's OID, each dimension's length and lower bound, and each element after its size.
const (
	wordSize   = 4
	nullLength = math.MaxUint32
)

func binaryArrayPrinter(t types.Type) Printer {
	order, printElement := binary.BigEndian, BinaryPrinter(t.Element())
	return arrayPrinter(t, func(dst []byte, w *workspace) []byte {
		count, hasNull := uint32(w.elements.Len()), uint32(0)
		if w.elements.Nulls.Any() {
			hasNull = 1
		}
		dst = order.AppendUint32(order.AppendUint32(order.AppendUint32(dst, min(count, 1)), hasNull), t.Element().OID())
		if count > 0 {
			dst = order.AppendUint32(order.AppendUint32(dst, count), 1)
		}
		for i := range int(count) {
			start := len(dst)
			if dst = order.AppendUint32(dst, nullLength); !w.elements.IsNull(i) {
				dst = printElement(dst, w.elements, i)
				order.PutUint32(dst[start:], uint32(len(dst)-start-wordSize))
			}
		}
		return dst
	})
}

var errBinaryArray = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format: the lengths in an array do not add up")

func binaryArrayParser(t types.Type) Parser {
	parseElement := BinaryParser(t.Element())
	return arrayParser(t, func(w *workspace, data []byte) error {
		count, data, err := cutArrayHeader(t, data)
		if err != nil {
			return err
		}
		for range count {
			if len(data) < wordSize {
				return errBinaryArray
			}
			size := binary.BigEndian.Uint32(data)
			switch data = data[wordSize:]; {
			case size == nullLength:
				w.elements.AppendNull()
			case uint64(size) > uint64(len(data)):
				return errBinaryArray
			default:
				if err := parseElement(w.elements, data[:size]); err != nil {
					return err
				}
				data = data[size:]
			}
		}
		if len(data) > 0 {
			return errBinaryArray
		}
		return nil
	})
}

func cutArrayHeader(t types.Type, data []byte) (count uint32, rest []byte, err error) {
	word := func(i int) uint32 { return binary.BigEndian.Uint32(data[i*wordSize:]) }
	switch {
	case len(data) < 3*wordSize || word(1) > 1 || int32(word(0)) < 0:
		return 0, nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format: invalid array header")
	case word(2) != t.Element().OID():
		return 0, nil, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)",
			word(2), t.Element().OID(), t.Element().Base())
	case word(0) == 0:
		return 0, data[3*wordSize:], nil
	case word(0) > 1:
		return 0, nil, ErrDimensions
	case len(data) < 5*wordSize:
		return 0, nil, errBinaryArray
	case word(3) > 0 && word(4) != 1:
		return 0, nil, errLowerBound
	}
	return word(3), data[5*wordSize:], nil
}
