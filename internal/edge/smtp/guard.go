package smtp

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postmeter/postmeter/internal/core/inbound"
)

const (
	maxConnections = 1024
	// RFC 5321 section 4.5.3.2.7.
	idleTimeout = 5 * time.Minute
	// maxCommandBytes is what a client may send between messages.
	maxCommandBytes = 128 << 10
	// maxDataBytes is what it may send as one message, so that an oversized one still gets its 552.
	maxDataBytes = 4 * inbound.MaxMessageBytes
)

var errTooChatty = errors.New("the client sent too much")

// guardedListener bounds what clients can take: connections, time and bytes.
type guardedListener struct {
	net.Listener
	draining atomic.Bool
	mu       sync.Mutex
	conns    map[*guardedConn]struct{}
}

func guard(listener net.Listener) *guardedListener {
	return &guardedListener{Listener: listener, conns: map[*guardedConn]struct{}{}}
}

func (l *guardedListener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &guardedConn{Conn: raw, listener: l}
		c.allowance.Store(maxCommandBytes)
		if l.admit(c) {
			return c, nil
		}
		_, _ = io.WriteString(raw, "421 4.3.2 Too many connections; try again later\r\n") // a fresh socket's buffer takes it at once
		_ = raw.Close()
	}
}

func (l *guardedListener) admit(c *guardedConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) >= maxConnections {
		return false
	}
	l.conns[c] = struct{}{}
	return true
}

func (l *guardedListener) each(do func(*guardedConn)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		do(c)
	}
}

// drain times out every client that is not in the middle of a message.
func (l *guardedListener) drain() {
	l.draining.Store(true)
	l.each(func(c *guardedConn) {
		if !c.receiving.Load() {
			_ = c.SetReadDeadline(time.Now())
		}
	})
}

func (l *guardedListener) cut() { l.each(func(c *guardedConn) { _ = c.Conn.Close() }) }

type guardedConn struct {
	net.Conn
	listener  *guardedListener
	receiving atomic.Bool
	allowance atomic.Int64
	answered  atomic.Bool // whether the last message has had its answer
}

func guardOf(conn net.Conn) *guardedConn {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return conn.(*guardedConn)
}

// receiveMessage makes room for a message. Call the result when it has been dealt with.
func (c *guardedConn) receiveMessage() (done func()) {
	c.receiving.Store(true)
	c.allowance.Store(maxDataBytes)
	return func() {
		c.receiving.Store(false)
		c.answered.Store(false)
	}
}

func (c *guardedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	if c.listener.draining.Load() && !c.receiving.Load() {
		return 0, os.ErrDeadlineExceeded
	}
	if c.allowance.Load() <= 0 {
		return 0, errTooChatty
	}
	n, err := c.Conn.Read(p)
	c.allowance.Add(-int64(n))
	return n, err
}

// Write notices the answer to a message, before which the library reads what is left of a refused one.
func (c *guardedConn) Write(p []byte) (int, error) {
	if !c.receiving.Load() && !c.answered.Swap(true) {
		c.allowance.Store(maxCommandBytes)
	}
	return c.Conn.Write(p)
}

func (c *guardedConn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
