package format_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/streamdb/streamdb/internal/pgtest"
	"github.com/streamdb/streamdb/sql/datetime"
	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// describeFunction returns an input's text, JSON and binary forms, or the SQLSTATE that refuses it.
const describeFunction = `
CREATE OR REPLACE FUNCTION describe(input text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE value %s;
BEGIN
	value := input;
	RETURN concat_ws(' | ', value, to_jsonb(value), encode(%s(value), 'hex'));
EXCEPTION WHEN others THEN
	RETURN SQLSTATE;
END $$`

func TestFormatsMatchPostgres(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	r := rand.New(rand.NewPCG(1, 2))
	integers, floats, moments, intervals := integerInputs(r), floatInputs(r), momentInputs(r), intervalInputs(r)
	for _, c := range []struct {
		zone   string
		types  []types.Type
		inputs []string
	}{
		{"UTC", []types.Type{types.Bool}, boolInputs},
		{"UTC", []types.Type{types.Int2, types.Int4, types.Int8}, integers},
		{"UTC", []types.Type{types.Float4, types.Float8}, floats},
		{"UTC", []types.Type{types.Numeric, types.NumericOf(10, 2), types.NumericOf(30, 5)}, numericInputs},
		{"UTC", []types.Type{types.Text, types.Varchar, types.Varchar.WithPrecision(3)}, stringInputs},
		{"UTC", []types.Type{types.JSONB}, jsonInputs},
		{"UTC", []types.Type{types.Bytea}, byteaInputs},
		{"UTC", []types.Type{types.UUID}, uuidInputs},
		{"UTC", arraysOf(types.Text, types.Varchar.WithPrecision(1), types.Int2, types.Float4, types.NumericOf(3, 1), types.JSONB, types.Bytea), arrayInputs(r)},
		{"-3.5", arraysOf(types.TimestampTZ, types.Date, types.Interval, types.Bool, types.UUID), split(`{}|{2024-02-29,NULL,infinity}|{1,0}`)},
		{"UTC", []types.Type{types.Interval}, intervals},
		{"UTC", []types.Type{types.Date, types.Timestamp, types.Timestamp.WithPrecision(0), types.TimestampTZ}, moments},
		{"UTC", []types.Type{types.Time, types.Time.WithPrecision(2)}, clockInputs(r)},
		{"America/New_York", []types.Type{types.TimestampTZ.WithPrecision(3)}, moments},
		{"Australia/Lord_Howe", []types.Type{types.TimestampTZ}, moments},
		{"-3.5", []types.Type{types.TimestampTZ}, moments},
	} {
		for _, typ := range c.types {
			t.Run(typ.String()+" in "+c.zone, func(t *testing.T) { compare(t, conn, typ, c.zone, c.inputs) })
		}
	}
}

func arraysOf(elements ...types.Type) []types.Type {
	for i, element := range elements {
		elements[i] = types.ArrayOf(element)
	}
	return elements
}

func compare(t *testing.T, conn *pgx.Conn, typ types.Type, zoneName string, inputs []string) {
	zone, err := datetime.LoadZone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	var send string
	var want []string
	if err := conn.QueryRow(t.Context(), "SELECT typsend::text FROM pg_type WHERE oid = $1", typ.OID()).Scan(&send); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Exec(t.Context(), fmt.Sprintf("SET TIME ZONE '%s';"+describeFunction, zoneName, typ, send)); err != nil {
		t.Fatal(err)
	}
	if err := conn.QueryRow(t.Context(), "SELECT array(SELECT describe(unnest($1::text[])))", inputs).Scan(&want); err != nil {
		t.Fatal(err)
	}
	for i, input := range inputs {
		if got := describe(t, typ, zone, input); got != want[i] {
			t.Errorf("%q: got %s, want %s", input, got, want[i])
		}
	}
}

// describe also checks that a refusal appends nothing, and that the binary form reads back.
func describe(t *testing.T, typ types.Type, zone *time.Location, input string) string {
	v := vector.New(typ, 2)
	if err := format.TextParser(typ, zone)(v, []byte(input)); err != nil {
		if v.Len() != 0 || len(v.Data) != 0 {
			t.Errorf("%q was refused, but left something in the vector", input)
		}
		return string(sqlerr.From(err).Code)
	}
	binary := format.BinaryPrinter(typ)(nil, v, 0)
	if err := format.BinaryParser(typ)(v, binary); err != nil {
		t.Fatalf("%q: reading its binary form: %v", input, err)
	}
	return strings.Join([]string{
		string(format.TextPrinter(typ, zone)([]byte("x"), v, 1)[1:]),
		string(format.JSONPrinter(typ, zone)([]byte("x"), v, 1)[1:]),
		hex.EncodeToString(binary),
	}, " | ")
}
