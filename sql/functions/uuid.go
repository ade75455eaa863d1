package functions

import (
	"crypto/rand"

	"github.com/streamdb/streamdb/sql/expr"
	"github.com/streamdb/streamdb/sql/types"
)

func init() {
	register(overload{name: "gen_random_uuid", result: types.UUID, kernel: randomUUIDs, volatile: true})
}

// randomUUIDs makes UUIDs of version 4, which RFC 9562 defines.
func randomUUIDs(f *expr.Frame) {
	size := int(types.UUID.Size())
	random := make([]byte, size*f.Len)
	// Read never fails.
	_, _ = rand.Read(random)
	fillBytes(f, func(dst []byte, row int) ([]byte, error) {
		value := random[row*size:][:size]
		value[6], value[8] = value[6]&0x0f|0x40, value[8]&0x3f|0x80
		return append(dst, value...), nil
	})
}
