package functions

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// The functions here can return more text than they are given, so each checks its result's size.

// maxTextBytes bounds one result. It is below PostgreSQL's 1 GB, since several are held at once.
const maxTextBytes = 64 << 20

var errTextTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
	WithDetail("A function may build a text of up to %d MB.", maxTextBytes>>20)

func init() {
	for _, params := range [][]types.Type{twoTexts, takes(types.Text, anyNonArray), takes(anyNonArray, types.Text)} {
		register(overload{name: "||", params: params, result: types.Text, prepare: joiner{spellBools: true}.prepare})
	}
	register(overload{
		name: "concat", params: takes(anyType), variadic: true, result: types.Text, readsNulls: true, prepare: joiner{}.prepare,
	})
	register(overload{
		name: "concat_ws", params: takes(types.Text, anyType), variadic: true, result: types.Text, readsNulls: true,
		prepare: joiner{separated: true}.prepare,
	})
	defineCast(types.Bool, types.Text, printValues(printBoolWord))
	defineCast(types.Bool, types.Varchar, printValues(printBoolWord))
	define("replace", threeTexts, types.Text, append3(appendReplaced))
	define("repeat", takes(types.Text, types.Int4), types.Text, append2(appendRepeated))
	for name, pad := range map[string]padder{"lpad": {before: true}, "rpad": {}} {
		space := []byte(" ")
		define(name, takes(types.Text, types.Int4, types.Text), types.Text, append3(pad.append))
		define(name, takes(types.Text, types.Int4), types.Text, append2(func(dst, s []byte, length int64) ([]byte, error) {
			return pad.append(dst, s, length, space)
		}))
	}
}

// printBoolWord spells a boolean as a cast does, where output has only its first letter.
func printBoolWord(dst []byte, v *vector.Vector, row int) []byte {
	return strconv.AppendBool(dst, v.Ints[row] != 0)
}

// joiner concatenates the text forms of the arguments that are not NULL.
type joiner struct {
	spellBools bool
	// separated says that the first argument goes between the others.
	separated bool
}

func (j joiner) prepare(c *Context, args []expr.Expr) (expr.Kernel, error) {
	first, printers := int(expr.Bit(j.separated)), make([]format.Printer, len(args))
	for i, arg := range args {
		if printers[i] = format.TextPrinter(arg.Type(), c.Zone); j.spellBools && arg.Type() == types.Bool {
			printers[i] = printBoolWord
		}
	}
	return func(f *expr.Frame) {
		masks := make([]int, len(f.Args))
		for i, arg := range f.Args {
			masks[i] = expr.Mask(arg.Len())
		}
		fillBytes(f, func(dst []byte, row int) ([]byte, error) {
			if j.separated && f.Args[0].IsNull(row&masks[0]) {
				return nil, errNull
			}
			start := len(dst)
			var separator []byte
			for i := first; i < len(f.Args); i++ {
				if f.Args[i].IsNull(row & masks[i]) {
					continue
				}
				if dst = printers[i](append(dst, separator...), f.Args[i], row&masks[i]); len(dst)-start > maxTextBytes {
					return nil, errTextTooLong
				}
				if j.separated {
					separator = f.Args[0].Bytes(row & masks[0])
				}
			}
			return dst, nil
		})
	}, nil
}

func appendReplaced(dst, s, from, to []byte) ([]byte, error) {
	if len(from) == 0 {
		return append(dst, s...), nil
	}
	if growth := len(to) - len(from); growth > 0 && len(s)+growth*bytes.Count(s, from) > maxTextBytes {
		return nil, errTextTooLong
	}
	for {
		before, after, found := bytes.Cut(s, from)
		if dst = append(dst, before...); !found {
			return dst, nil
		}
		dst, s = append(dst, to...), after
	}
}

func appendRepeated(dst, s []byte, times int64) ([]byte, error) {
	if times*int64(len(s)) > maxTextBytes {
		return nil, errTextTooLong
	}
	if times <= 0 {
		return dst, nil
	}
	start, size := len(dst), int(times)*len(s)
	dst = append(slices.Grow(dst, size), s...)
	for done := len(s); done < size; done = len(dst) - start {
		dst = append(dst, dst[start:start+min(done, size-done)]...)
	}
	return dst, nil
}

// padder cuts or fills a text to a number of characters.
type padder struct{ before bool }

func (p padder) append(dst, s []byte, length int64, filler []byte) ([]byte, error) {
	s = s[:charOffset(s, length)]
	missing, unit := length-int64(utf8.RuneCount(s)), int64(utf8.RuneCount(filler))
	if missing <= 0 || unit == 0 {
		return append(dst, s...), nil
	}
	if !p.before {
		dst = append(dst, s...)
	}
	dst, err := appendRepeated(dst, filler, missing/unit)
	if err != nil {
		return nil, err
	}
	if dst = append(dst, filler[:charOffset(filler, missing%unit)]...); p.before {
		dst = append(dst, s...)
	}
	return dst, nil
}
