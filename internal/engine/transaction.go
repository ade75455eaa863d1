package engine

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/checkpoint"
	"github.com/streamdb/streamdb/internal/catalog"
	"github.com/streamdb/streamdb/internal/pipeline"
	"github.com/streamdb/streamdb/sql/sqlerr"
	"github.com/streamdb/streamdb/sql/types"
	"github.com/streamdb/streamdb/state"
)

// transaction is what a session has read and written since it last committed. Streams only grow,
// so transactions never conflict.
type transaction struct {
	started int64
	// snapshot is what a transaction that BEGIN started reads. It is nil until the first read.
	snapshot *checkpoint.Snapshot
	writes   *writeSet
	// changedCatalog says that a statement has taken effect that a ROLLBACK cannot undo.
	changedCatalog bool
}

// writeSet is a transaction's appends. A suspended query may read them after the transaction has ended.
type writeSet struct {
	appends []*pipeline.Append
	dropped []*catalog.Object
	users   int
}

func (w *writeSet) retain() *writeSet {
	w.users++
	return w
}

func (w *writeSet) release() {
	if w.users--; w.users == 0 {
		for _, a := range w.appends {
			a.Rows.Close()
		}
	}
}

func (w *writeSet) find(stream *catalog.Object) *pipeline.Append {
	if i := slices.IndexFunc(w.appends, func(a *pipeline.Append) bool { return a.Stream == stream }); i >= 0 {
		return w.appends[i]
	}
	return nil
}

// forget leaves out of the commit what was written to streams that the transaction has dropped.
func (w *writeSet) forget(dropped []*catalog.Object) { w.dropped = append(w.dropped, dropped...) }

func (s *Session) transaction() *transaction {
	if s.txn == nil {
		s.txn = &transaction{started: s.engine.now(), writes: new(writeSet).retain()}
	}
	return s.txn
}

func (s *Session) endTransaction(committed bool) {
	if s.txn != nil {
		s.txn.forgetSnapshot()
		s.txn.writes.release()
	}
	s.txn, s.status = nil, Idle
	s.settings.EndTransaction(committed)
}

func (t *transaction) forgetSnapshot() {
	if t.snapshot != nil {
		t.snapshot.Close()
		t.snapshot = nil
	}
}

// snapshot returns the commit that the statement reads. The caller closes it.
func (s *Session) snapshot() *checkpoint.Snapshot {
	if s.status == Idle {
		return s.engine.db.Snapshot()
	}
	if s.txn.snapshot == nil {
		s.txn.snapshot = s.engine.db.Snapshot()
	}
	return s.txn.snapshot.Retain()
}

func (c *call) checkWritable() error {
	switch {
	case c.engine.options.ReadOnly:
		return checkpoint.ErrReadOnly
	case c.settings.ReadOnly():
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", c.statement.Command())
	default:
		return nil
	}
}

// appendTo returns the transaction's append to a stream.
func (c *call) appendTo(stream *catalog.Object) (*pipeline.Append, error) {
	if err := c.checkWritable(); err != nil {
		return nil, err
	}
	writes := c.txn.writes
	a := writes.find(stream)
	if a == nil {
		a = &pipeline.Append{Stream: stream, Rows: state.NewSpool(c.engine.db, c.engine.budget), Advance: types.MinusInfinity}
		writes.appends = append(writes.appends, a)
	}
	return a, nil
}

// commitWrites makes the writes so far durable. The transaction goes on without them.
func (c *call) commitWrites() error {
	writes := c.txn.writes
	c.txn.writes = new(writeSet).retain()
	defer writes.release()
	appends := slices.DeleteFunc(slices.Clone(writes.appends), func(a *pipeline.Append) bool {
		return a.Rows.Rows() == 0 && a.Advance == types.MinusInfinity || slices.Contains(writes.dropped, a.Stream)
	})
	if len(appends) == 0 {
		return nil
	}
	return c.report(c.engine.scheduler.Commit(c.ctx, appends))
}

func (c *call) commit() error {
	err := c.commitWrites()
	c.endTransaction(err == nil)
	return err
}

// immediate prepares a statement that takes effect at once. Outside BEGIN, the writes before it are
// committed first, so that it comes after them. Inside, later reads see its effect.
func (c *call) immediate(run func() error) (*prepared, error) {
	return &prepared{run: func() (string, error) {
		err := c.checkWritable()
		if err == nil && c.status == Idle {
			err = c.commitWrites()
		}
		if err == nil {
			err = run()
			c.txn.forgetSnapshot()
		}
		return c.statement.Command(), err
	}}, nil
}

func endsTransaction(statement *pg.TransactionStmt) bool {
	return statement.GetKind() == pg.TransactionStmtKind_TRANS_STMT_COMMIT || statement.GetKind() == pg.TransactionStmtKind_TRANS_STMT_ROLLBACK
}

func (c *call) controlTransaction(statement *pg.TransactionStmt) (tag string, err error) {
	switch {
	case statement.Chain:
		return "", sqlerr.Unsupported("AND CHAIN")
	case statement.Kind == pg.TransactionStmtKind_TRANS_STMT_BEGIN, statement.Kind == pg.TransactionStmtKind_TRANS_STMT_START:
		if c.status != Idle {
			c.notice(sqlerr.SeverityWarning, sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
		} else {
			c.txn.changedCatalog = false
		}
		if err := c.settings.SetTransaction(statement.Options); err != nil {
			return "", err
		}
		c.status = InTransaction
		return c.statement.Command(), nil
	case !endsTransaction(statement):
		return "", sqlerr.Unsupported("%s", c.statement.Command())
	case c.status == Idle:
		c.notice(sqlerr.SeverityWarning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	if statement.Kind == pg.TransactionStmtKind_TRANS_STMT_COMMIT && c.status != FailedTransaction {
		return "COMMIT", c.commit()
	}
	if c.txn.changedCatalog {
		c.notice(sqlerr.SeverityWarning, sqlerr.New(sqlerr.Warning, "the transaction's CREATE, ALTER and DROP statements are not rolled back").
			WithDetail("They take effect at once."))
	}
	c.endTransaction(false)
	return "ROLLBACK", nil
}
