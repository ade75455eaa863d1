package functions

import (
	"strconv"

	"github.com/streamdb/streamdb/sql/decimal"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	define("pg_size_pretty", takes(types.Numeric), types.Text, append1(appendSize))
	define("pg_size_pretty", takes(types.Int8), types.Text, append1(func(dst []byte, size int64) ([]byte, error) {
		return appendSize(dst, strconv.AppendInt(nil, size, 10))
	}))
}

var (
	sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}
	// A unit is used for sizes below the first limit, or in the units after bytes, the second.
	sizeLimits = [][]byte{[]byte("10240"), []byte("10239.5")}
)

// appendSize prints a count of bytes in the smallest unit that keeps it short.
func appendSize(dst, size []byte) (_ []byte, err error) {
	unit := 0
	for ; unit < len(sizeUnits)-1 && decimal.Compare(decimal.Abs(nil, size), sizeLimits[min(unit, 1)]) >= 0; unit++ {
		if size, err = decimal.Mul(nil, size, []byte("0.0009765625")); err != nil {
			return nil, err
		}
	}
	if unit == 0 {
		dst = append(dst, size...)
	} else if dst, err = decimal.Round(dst, size, 0); err != nil {
		return nil, err
	}
	return append(append(dst, ' '), sizeUnits[unit]...), nil
}
