// Package pgwire serves an engine over version 3.0 of PostgreSQL's frontend/backend protocol.
//
// Each connection has one goroutine and one engine session. Other goroutines touch a connection
// only to interrupt it, for a cancel request or a shutdown.
package pgwire

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"sync"
	"time"

	"github.com/streamdb/streamdb/internal/engine"
	"github.com/streamdb/streamdb/internal/settings"
	"github.com/streamdb/streamdb/sql/sqlerr"
)

const (
	// maxMessageBytes bounds one message from a client, such as a query or a set of parameters.
	maxMessageBytes = 64 << 20
	// startupTimeout bounds the time from connecting to sending the start-up message.
	startupTimeout = 60 * time.Second
	// shutdownGrace is how long a client has to read its last messages.
	shutdownGrace = time.Second
	// acceptPause is the wait after a failed accept, which usually means too many open files.
	acceptPause = 100 * time.Millisecond
)

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

// Listen opens a TCP listener on HOST:PORT. The host must be localhost or a loopback address.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: give HOST:PORT, such as 127.0.0.1:5544", address)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("cannot listen on %q: streamdb has no authentication or TLS, so anyone who reached it could "+
			"read and change its data; use a loopback address such as 127.0.0.1, and an SSH tunnel from other machines", address)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// URL returns what a client such as psql connects to, for a server that listens on HOST:PORT.
func URL(address string) string {
	return fmt.Sprintf("postgres://%s@%s/%[1]s", settings.Database, address)
}

// Server accepts connections for an engine.
type Server struct {
	engine *engine.Engine
	logger *slog.Logger

	// running ends at Shutdown. It is cancelled under mu, so that no connection is added later.
	running     context.Context
	stop        context.CancelCauseFunc
	active      sync.WaitGroup
	mu          sync.Mutex
	connections map[uint32]*conn
	lastID      uint32
}

// NewServer returns a server that is not yet listening. A nil logger logs nothing.
func NewServer(e *engine.Engine, logger *slog.Logger) *Server {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{engine: e, logger: logger, connections: map[uint32]*conn{}}
	s.running, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve accepts connections until Shutdown, when it closes the listener and returns nil.
func (s *Server) Serve(listener net.Listener) error {
	defer func() { _ = listener.Close() }()
	defer context.AfterFunc(s.running, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case s.running.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

// Shutdown cancels running statements, ends every connection, and waits until their sessions
// are closed. The engine may be closed after it.
func (s *Server) Shutdown() {
	s.mu.Lock()
	s.stop(errShutdown)
	for _, c := range s.connections {
		c.wakeReader()
		_ = c.socket.SetWriteDeadline(time.Now().Add(shutdownGrace))
	}
	s.mu.Unlock()
	s.active.Wait()
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running.Err() != nil {
		_ = socket.Close()
		return
	}
	// Set under mu, so that it cannot replace the deadline by which Shutdown wakes the reader.
	_ = socket.SetDeadline(time.Now().Add(startupTimeout))
	c := newConn(s, socket, s.nextID())
	s.connections[c.id] = c
	s.active.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, c.id)
	})
}

// nextID returns an unused process id. Clients read it as a positive int32.
func (s *Server) nextID() uint32 {
	for {
		s.lastID = s.lastID%math.MaxInt32 + 1
		if s.connections[s.lastID] == nil {
			return s.lastID
		}
	}
}

// endStartup lifts a connection's start-up timeout, unless Shutdown has set deadlines of its own.
func (s *Server) endStartup(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running.Err() == nil {
		_ = c.socket.SetDeadline(time.Time{})
	}
}

// cancelStatement answers a cancel request. A wrong key is ignored, as the protocol has no reply.
func (s *Server) cancelStatement(id uint32, secret []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.connections[id]; c != nil && subtle.ConstantTimeCompare(c.secret[:], secret) == 1 {
		c.cancelStatement()
	}
}
