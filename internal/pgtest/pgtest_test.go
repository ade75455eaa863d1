package pgtest

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestServerSortsBytewiseInUTC(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	var bytewise bool
	var zone string
	if err := conn.QueryRow(t.Context(), "SELECT 'B' < 'a', current_setting('TimeZone')").Scan(&bytewise, &zone); err != nil {
		t.Fatal(err)
	}
	if !bytewise || zone != "UTC" {
		t.Errorf("'B' < 'a' is %v and the zone is %s", bytewise, zone)
	}
}
