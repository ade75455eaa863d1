package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamdb/streamdb/sql/format"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
)

// result is the engine.Client of one statement: it sends what the statement produces.
type result struct {
	conn *conn
	ctx  context.Context
	// portal is nil in a simple query.
	portal   *portal
	printers []format.Printer
}

// Columns implements engine.Client.
func (r *result) Columns(columns []types.Column) error {
	var formats formatCodes
	if r.portal == nil {
		r.conn.out.send(rowDescription(columns, formats))
	} else {
		formats = r.portal.formats
		if !slices.EqualFunc(columns, r.portal.source.description.Columns, readsAlike) {
			// Drivers know this text, and prepare the statement again.
			return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
		}
	}
	r.printers = make([]format.Printer, len(columns))
	for i, column := range columns {
		if formats.of(i) == pgproto3.BinaryFormat {
			r.printers[i] = format.BinaryPrinter(column.Type)
		} else {
			r.printers[i] = format.TextPrinter(column.Type, r.conn.session.Zone())
		}
	}
	return r.conn.out.err
}

// readsAlike reports whether a client that was told of one column can read the other.
func readsAlike(a, b types.Column) bool { return a.Name == b.Name && a.Type.Base() == b.Type.Base() }

// Rows implements engine.Client.
func (r *result) Rows(batch *vector.Batch) error {
	for row := range batch.Len {
		if err := r.conn.out.sendRow(r.printers, batch, row); err != nil {
			return err
		}
		if r.portal != nil && !r.portal.countRow() {
			return context.Canceled
		}
	}
	return nil
}

// Notice implements engine.Client.
func (r *result) Notice(notice sqlerr.Notice) {
	r.conn.out.send((*pgproto3.NoticeResponse)(response(string(notice.Severity), notice.Report, r.conn.text)))
	r.conn.out.flush()
}

// formatCodes is a Bind message's list of formats: none for all text, one for all, or one each.
type formatCodes []int16

func (f formatCodes) of(i int) int16 {
	switch len(f) {
	case 0:
		return pgproto3.TextFormat
	case 1:
		return f[0]
	default:
		return f[i]
	}
}

func (f formatCodes) check() error {
	for _, code := range f {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

func rowDescription(columns []types.Column, formats formatCodes) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(column.Name), Format: formats.of(i),
			DataTypeOID: column.Type.OID(), DataTypeSize: column.Type.Size(), TypeModifier: column.Type.Modifier(),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
