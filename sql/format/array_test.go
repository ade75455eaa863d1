package format_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

func TestArraysThatWeLackAreRefused(t *testing.T) {
	typ := types.ArrayOf(types.Int4)
	for _, text := range split(`{{1},{2}}| { {1} }|[0:1]={1,2}|[1:1][1:1]={{1}}`) {
		if err := format.TextParser(typ, time.UTC)(vector.New(typ, 1), []byte(text)); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestBadBinaryArrays(t *testing.T) {
	typ := types.ArrayOf(types.Int2)
	const header = "00000001 00000000 00000015 "
	for words, want := range map[string]sqlerr.Code{
		"00000001 00000000":                           sqlerr.InvalidBinaryRepresentation,
		"00000000 00000000 00000017":                  sqlerr.DatatypeMismatch,
		"00000002 00000000 00000015":                  sqlerr.FeatureNotSupported,
		header + "00000001":                           sqlerr.InvalidBinaryRepresentation,
		header + "00000001 00000000 00000002 0007":    sqlerr.FeatureNotSupported,
		header + "7fffffff 00000001 00000002 0007":    sqlerr.InvalidBinaryRepresentation,
		header + "00000001 00000001 fffffffe 0007":    sqlerr.InvalidBinaryRepresentation,
		header + "00000001 00000001 00000001 07":      sqlerr.InvalidBinaryRepresentation,
		header + "00000001 00000001 00000002 0007 00": sqlerr.InvalidBinaryRepresentation,
	} {
		data, _ := hex.DecodeString(strings.ReplaceAll(words, " ", ""))
		v := vector.New(typ, 1)
		if err := format.BinaryParser(typ)(v, data); err == nil || sqlerr.From(err).Code != want || v.Len()+len(v.Data) > 0 {
			t.Errorf("%s: got %v, want %s and no value", words, err, want)
		}
	}
}
