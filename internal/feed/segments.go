package feed

import (
	"slices"
	"strconv"

	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/parallel"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/rowcodec"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/sql/vector"
	"github.com/streamdb/streamdb/state"
)

// maxJoinedBytes stops the joining of small segments into one batch, if their rows are wide.
const maxJoinedBytes = 256 << 10

// Segments reads stored rows, before which the relation's log has rowsBefore rows.
func (r *Reader) Segments(segments state.Segments, rowsBefore int64) error {
	var (
		pending     []*storedOrigin
		rows, bytes int
	)
	flush := func() error {
		pieces, err := parallel.Map(pending, func(o *storedOrigin) (piece, error) {
			batch, err := o.decode(r.needed)
			if err != nil {
				return piece{}, err
			}
			batch.Origin = o
			return r.pieceOf(batch, nil), nil
		})
		if pending = nil; err != nil || len(pieces) == 0 {
			return err
		}
		return r.deliver(pieces)
	}
	err := segments(func(segment []byte) error {
		if len(pending) == 0 || rows >= vector.BatchRows/2 || bytes >= maxJoinedBytes {
			if len(pending) == operators.RoundBatches {
				if err := flush(); err != nil {
					return err
				}
			}
			pending, rows, bytes = append(pending, &storedOrigin{object: r.object, rowsBefore: rowsBefore}), 0, 0
		}
		last, added := pending[len(pending)-1], rowcodec.SegmentRows(segment)
		last.segments = append(last.segments, slices.Clone(segment))
		rows, bytes, rowsBefore = rows+added, bytes+len(segment), rowsBefore+int64(added)
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// storedOrigin describes rows of a stream or view as JSON. Those of a log go by their number in it.
type storedOrigin struct {
	object     *catalog.Object
	rowsBefore int64
	// rows has every column. If it is nil, it is decoded from segments when a row is described.
	rows     *vector.Batch
	segments [][]byte
}

func (o *storedOrigin) decode(needed []bool) (*vector.Batch, error) {
	batches, columns := make([]*vector.Batch, len(o.segments)), types.Of(o.object.Columns)
	for i, segment := range o.segments {
		stored := min(rowcodec.SegmentColumns(segment), len(columns))
		batch, err := rowcodec.DecodeSegment(segment, columns[:stored], needed)
		if err != nil {
			return nil, err
		}
		batch.Columns = append(batch.Columns, make([]*vector.Vector, len(columns)-stored)...)
		for added := stored; added < len(columns); added++ {
			if needed == nil || needed[added] {
				batch.Columns[added] = o.object.Fill(added, batch.Len)
			}
		}
		batches[i] = batch
	}
	return vector.Concat(batches), nil
}

// Describe implements vector.Origin.
func (o *storedOrigin) Describe(row int) (position, data string) {
	if o.object.AppendOnly {
		position = "row " + strconv.FormatInt(o.rowsBefore+int64(row)+1, 10) + " of " + o.object.QualifiedName()
	}
	if o.rows == nil {
		var err error
		if o.rows, err = o.decode(nil); err != nil {
			return position, err.Error()
		}
	}
	_, data = operators.RowsOrigin{Columns: o.object.Columns, Rows: o.rows}.Describe(row)
	return position, data
}
