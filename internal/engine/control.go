package engine

import (
	pg "github.com/sqlc-dev/oliphant"

	"github.com/streamdb/streamdb/sql/sqlerr"
)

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
			c.txn.changedCatalog, c.txn.committedEarly = false, false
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
