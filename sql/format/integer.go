package format

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// safeDigits is the most digits that cannot overflow an int64.
const safeDigits = 18

func integerParser(t types.Type) Parser {
	bits := 8 * int(t.Size())
	largest := int64(math.MaxInt64) >> (64 - bits)
	return func(dst *vector.Vector, text []byte) error {
		if n, ok := scanShortInteger(text); ok && n <= largest && n >= -largest {
			dst.AppendInt(n)
			return nil
		}
		n, err := strconv.ParseInt(string(bytes.Trim(text, spaces)), 10, bits)
		if errors.Is(err, strconv.ErrRange) {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "value %s is out of range for type %s", datetime.Quote(string(text)), t)
		}
		if err != nil {
			return errSyntax(t, text)
		}
		dst.AppendInt(n)
		return nil
	}
}

// scanShortInteger accepts only an optional minus and up to safeDigits digits.
func scanShortInteger(text []byte) (n int64, ok bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = 10*n + int64(c)
	}
	return sign * n, len(text) > 0 && len(text) <= safeDigits
}
