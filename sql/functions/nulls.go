package functions

import (
	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	for name, null := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		register(overload{name: name, params: takes(anyType), variadic: true, result: types.Int4, readsNulls: true, kernel: func(f *expr.Frame) {
			counts := results[int64](f)
			for _, arg := range f.Args {
				for row := range counts {
					counts[row] += expr.Bit(isNullAt(arg, row) == null)
				}
			}
		}})
	}
}
