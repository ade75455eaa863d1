package exprtest

import (
	"slices"
	"sync"
	"testing"

	"github.com/streamdb/streamdb/internal/pgtest"
)

// server is the PostgreSQL that a package's tests share, since starting one takes about a second.
var server struct {
	sync.Mutex
	inMain   bool
	url      string
	cleanups []func()
}

// Main runs a package's tests, and then stops PostgreSQL if any of them started it.
func Main(m *testing.M) {
	server.inMain = true
	m.Run()
	for _, cleanup := range slices.Backward(server.cleanups) {
		cleanup()
	}
}

// lasting is a test whose cleanups wait for the end of Main.
type lasting struct{ testing.TB }

func (lasting) Cleanup(cleanup func()) { server.cleanups = append(server.cleanups, cleanup) }

func serverURL(tb testing.TB) string {
	tb.Helper()
	server.Lock()
	defer server.Unlock()
	if !server.inMain {
		tb.Fatal("TestMain must call exprtest.Main, or PostgreSQL would outlive the tests")
	}
	if server.url == "" {
		server.url = pgtest.Start(lasting{tb})
	}
	return server.url
}
