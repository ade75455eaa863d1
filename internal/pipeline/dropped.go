package pipeline

import (
	"errors"
	"fmt"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/operators"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

// Tally counts a view's late or rejected rows. The last operators.MaxListed of those listed are kept.
type Tally struct {
	Count  int64 `json:"count"`
	Listed int64 `json:"listed"`
}

// DroppedRow is a late or rejected row as it is stored.
type DroppedRow struct {
	Batch    int64   `json:"batch"`
	Source   string  `json:"source"`
	Position string  `json:"position"`
	Data     string  `json:"data"`
	Reason   Failure `json:"reason"`
}

// Cause gives the row's reason and place.
func (r *DroppedRow) Cause() *Failure {
	cause := r.Reason
	cause.Where = r.Position
	return &cause
}

// DropKind tells late rows from rejected ones.
type DropKind struct {
	// Name is "late" or "rejected".
	Name  string
	space checkpoint.Space
	tally func(*Progress) *Tally
}

// The kinds of dropped row.
var (
	Late     = DropKind{"late", checkpoint.SpaceLate, func(p *Progress) *Tally { return &p.Late }}
	Rejected = DropKind{"rejected", checkpoint.SpaceRejected, func(p *Progress) *Tally { return &p.Rejected }}
)

func (k DropKind) add(txn *checkpoint.Txn, view *catalog.Object, progress *Progress, source string, rows *operators.DropList) error {
	if rows.Count == 0 {
		return nil
	}
	tally := k.tally(progress)
	key := func(number int64) []byte { return view.ID.Numbered(k.space, max(number, 0)) }
	oldest := tally.Listed - operators.MaxListed
	err := txn.DeleteEach(key(oldest), key(oldest+int64(len(rows.Rows))))
	for _, row := range rows.Rows {
		stored := DroppedRow{progress.History.Next, source, row.Position, row.Data, *FailureOf(row.Reason)}
		err = errors.Join(err, txn.SetRecord(key(tally.Listed), stored))
		tally.Listed++
	}
	tally.Count += rows.Count
	return err
}

// Each visits a view's kept rows of this kind, from the one numbered from, until visit returns false.
func (k DropKind) Each(r checkpoint.Reader, view *catalog.Object, from int64, visit func(*DroppedRow) (more bool, err error)) error {
	return checkpoint.EachRecord(r, view.ID.Numbered(k.space, from), checkpoint.PrefixEnd(view.ID.Key(k.space)),
		func(_ []byte, row *DroppedRow) (bool, error) { return visit(row) })
}

// First returns the first kept row of this kind from the one numbered from, or nil.
func (k DropKind) First(r checkpoint.Reader, view *catalog.Object, from int64) (first *DroppedRow, err error) {
	err = k.Each(r, view, from, func(row *DroppedRow) (bool, error) {
		first = row
		return false, nil
	})
	return first, err
}

// Warning tells a statement that it, or what the subject names, set rows aside.
func (k DropKind) Warning(subject string, count int64, first *Failure) *sqlerr.Error {
	message := fmt.Sprintf("%s: %d rows were %s", subject, count, k.Name)
	if count == 1 {
		message = fmt.Sprintf("%s: 1 row was %s", subject, k.Name)
	}
	switch {
	case first == nil:
		return sqlerr.New(sqlerr.Warning, "%s", message)
	case count > 1:
		message += ", first"
	}
	return sqlerr.New(sqlerr.Warning, "%s: %s", message, first).WithHint("%s", first.Hint)
}
