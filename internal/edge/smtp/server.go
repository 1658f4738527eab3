// Package smtp receives mail for agents and, on a port of its own, takes mail from them. The receiving
// port has no AUTH and takes no other recipient, so it cannot relay. A submission port takes nothing without an API key.
//
// conn speaks the protocol and stores nothing; a transaction decides what happens to each message. A
// message counts only once its end has been read, and 250 follows its commit.
//
// go-smtp is not used for this, because it takes an orderly TLS close for the end of a BDAT chunk, and
// misses the end of DATA after CR CR LF.
package smtp

import (
	"bufio"
	"crypto/tls"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/postmeter/postmeter/internal/base/metrics"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/edge/door"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

// Config is what the receiver is built from.
type Config struct {
	Inbound *inbound.Service
	// Submission makes this a submission port, which has no use for Inbound.
	Submission *Submission
	Intake     *intake.Budget
	Log        *slog.Logger
	Metrics    *metrics.Set
	Hostname   string
	TLS        *tls.Config // nil for no STARTTLS
	// ImplicitTLS begins each connection with the handshake (RFC 8314 section 3.3).
	ImplicitTLS bool
	IdleTimeout time.Duration
	door.Limits
}

// New returns a receiver for the connections of a listener.
func New(cfg Config, listener net.Listener) *door.Server {
	return &door.Server{
		Listener: listener, Limits: cfg.Limits, Log: cfg.Log, Session: cfg.serve,
		Refusal: "421 4.3.2 Too many connections; try again later\r\n",
	}
}

func (cfg *Config) serve(socket *door.Conn) {
	client := &guardedConn{Conn: socket, idleTimeout: cfg.IdleTimeout, remainingBytes: maxCommandBytes}
	c := &conn{cfg: cfg, begin: cfg.beginIncoming, guard: client, stream: client, in: bufio.NewReaderSize(client, maxLineBytes), via: content.Via{Way: content.BySMTP}}
	c.via.ClientIP = client.ClientIP()
	if cfg.Submission != nil {
		c.login = &login{check: c.checkKey}
		c.begin = c.beginOutgoing
	}
	defer func() {
		if cause := recover(); cause != nil {
			cfg.Log.Error("panic in an SMTP session", "client", c.via.ClientIP, "panic", cause, "stack", string(debug.Stack()))
			c.send(reply{421, "4.3.0 Internal error; closing the connection"})
		}
		_ = c.stream.Close()
	}()
	if cfg.ImplicitTLS {
		c.handshake()
	}
	if c.err == nil {
		c.serve()
	}
}
