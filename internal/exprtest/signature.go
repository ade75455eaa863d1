package exprtest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamdb/streamdb/planner/scalar"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
)

// OurSignature describes an expression without evaluating it. It returns the types of the
// parameters and the result, or "ERROR" and a SQLSTATE.
func (t *Table) OurSignature(tb testing.TB, expression string) string {
	tb.Helper()
	env := &scalar.Env{Zone: t.oracle.zone, Describing: true}
	e, err := scalar.Output(env, t, Parse(tb, expression))
	var parameters []types.Type
	if err == nil {
		parameters, err = env.FinishParameters()
	}
	if err != nil {
		return "ERROR " + string(sqlerr.From(err).Code)
	}
	oids := make([]uint32, len(parameters))
	for i, parameter := range parameters {
		oids[i] = parameter.OID()
	}
	return describeSignature(oids, e.Type().OID())
}

// TheirSignature is OurSignature as PostgreSQL has it.
func (t *Table) TheirSignature(tb testing.TB, expression string) string {
	tb.Helper()
	description, err := t.oracle.Conn.Prepare(tb.Context(), "", "SELECT "+expression+" FROM "+t.name, nil)
	if report, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "ERROR " + report.Code
	} else if err != nil {
		tb.Fatalf("%s: %v", expression, err)
	}
	return describeSignature(description.ParamOIDs, description.Fields[0].DataTypeOID)
}

func describeSignature(parameters []uint32, result uint32) string {
	names := make([]string, len(parameters))
	for i, oid := range parameters {
		names[i] = typeName(oid)
	}
	return fmt.Sprintf("%q -> %s", names, typeName(result))
}

func typeName(oid uint32) string {
	if t, ok := types.ByOID(oid); ok {
		return t.String()
	}
	return fmt.Sprintf("type %d", oid)
}

func describeColumn(name string, oid uint32, modifier int32) string {
	return fmt.Sprintf("column %s of type %s with modifier %d", name, typeName(oid), modifier)
}
