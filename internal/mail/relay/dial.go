package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/smtp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/endpoint"
	"github.com/postmeter/postmeter/internal/mail/oauth"
)

const (
	handshakeTimeout = 20 * time.Second
	// maxReplyBytes bounds all that a server says in the handshake, or about one message.
	maxReplyBytes = 256 << 10
)

// ErrCredentials marks an outage that lasts until the operator corrects the login.
var ErrCredentials = errors.New("the SMTP server rejected the login")

var errStartTLS = errors.New("STARTTLS")

// connection is a session that is ready for MAIL.
type connection struct {
	socket     *endpoint.BoundedConn
	client     *smtp.Client
	pipelining bool
	takes      Takes
	takesSize  bool
	maxBytes   int       // zero if the server states no limit
	idleSince  time.Time // zero until it has been used
}

func (cfg Config) dial(ctx context.Context) (c *connection, err error) {
	h := handshake{dialer: cfg.Dialer, address: cfg.Endpoint.String(), server: cfg.Endpoint, hostname: cfg.Hostname, timeout: handshakeTimeout}
	if cfg.OAuth == nil {
		return h.run(ctx)
	}
	err = cfg.OAuth.Login(ctx, ErrCredentials, func(token string) (err error) {
		h.token = token
		c, err = h.run(ctx)
		return err
	})
	return c, err
}

// handshake is how to open a session with one server.
type handshake struct {
	dialer   *net.Dialer
	address  string
	server   endpoint.Endpoint
	hostname string // our name in EHLO
	token    string // for XOAUTH2
	timeout  time.Duration
}

func (h handshake) run(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	socket, err := h.dialer.DialContext(ctx, "tcp", h.address)
	if err != nil {
		return nil, err
	}
	c := &connection{socket: &endpoint.BoundedConn{Conn: socket}}
	c.socket.Allow(maxReplyBytes)
	stop := context.AfterFunc(ctx, c.close)
	if err = h.greet(ctx, c); err == nil {
		err = h.logIn(c)
	}
	if !stop() {
		err = fmt.Errorf("no answer from the server: %w", ctx.Err())
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (h handshake) greet(ctx context.Context, c *connection) error {
	security, tlsConfig := h.server.Security, h.server.TLSConfig()
	var stream net.Conn = c.socket
	if security == endpoint.ImplicitTLS {
		secured := tls.Client(c.socket, tlsConfig)
		if err := secured.HandshakeContext(ctx); err != nil {
			return fmt.Errorf("TLS: %w", err)
		}
		stream = secured
	}
	var err error
	if c.client, err = smtp.NewClient(stream, h.server.Host); err != nil {
		return fmt.Errorf("greeting: %w", asReply(diagnosis.Connect, err))
	}
	if err := c.client.Hello(h.hostname); err != nil {
		return fmt.Errorf("EHLO: %w", asReply(diagnosis.Connect, err))
	}
	switch offered := c.offers("STARTTLS"); {
	case security == endpoint.RequireStartTLS && !offered:
		return errors.New("the server does not offer STARTTLS; add ?tls=off to its URL to send in the clear")
	case security == endpoint.RequireStartTLS, security == endpoint.StartTLSIfOffered && offered:
		if err := c.client.StartTLS(tlsConfig); err != nil {
			return fmt.Errorf("%w: %w", errStartTLS, asReply(diagnosis.Connect, err))
		}
	}
	c.pipelining = c.offers("PIPELINING")
	// RFC 6531 section 3.1: SMTPUTF8 implies 8BITMIME.
	c.takes = Takes{UTF8: c.offers("SMTPUTF8"), EightBit: c.offers("SMTPUTF8") || c.offers("8BITMIME")}
	var limit string
	c.takesSize, limit = c.client.Extension("SIZE")
	c.maxBytes, _ = strconv.Atoi(strings.TrimSpace(limit)) // SIZE alone, like SIZE 0, states no limit (RFC 1870 section 4)
	return nil
}

func (h handshake) logIn(c *connection) error {
	if h.server.User == "" && h.server.Password == "" {
		return nil
	}
	err := asReply(diagnosis.Auth, c.client.Auth(&login{user: h.server.User, password: h.server.Password, token: h.token}))
	if reply, ok := errors.AsType[*Reply](err); ok && reply.rejectsLogin() {
		return fmt.Errorf("%w: %w", ErrCredentials, reply)
	}
	return err
}

func (c *connection) offers(extension string) bool {
	offered, _ := c.client.Extension(extension)
	return offered
}

func (c *connection) close() { _ = c.socket.Close() }

func (c *connection) quit() {
	_ = c.socket.SetDeadline(time.Now().Add(time.Second))
	_ = c.client.Quit() // a courtesy
	c.close()
}

// login speaks AUTH PLAIN (RFC 4616), or LOGIN for servers that offer only that. With a token it speaks XOAUTH2.
type login struct {
	user, password, token string
	answers               []string
}

func (l *login) Start(server *smtp.ServerInfo) (string, []byte, error) {
	offers := func(mechanism string) bool {
		return slices.ContainsFunc(server.Auth, func(m string) bool { return strings.EqualFold(m, mechanism) })
	}
	switch {
	case l.token != "" && offers("XOAUTH2"):
		l.answers = []string{""}
		return "XOAUTH2", oauth.XOAUTH2(l.user, l.token), nil
	case l.token != "":
		return "", nil, fmt.Errorf("%w: it does not offer AUTH XOAUTH2", ErrCredentials)
	case offers("PLAIN"):
		return "PLAIN", []byte("\x00" + l.user + "\x00" + l.password), nil
	case offers("LOGIN"):
		l.answers = []string{l.user, l.password}
		return "LOGIN", nil, nil
	}
	return "", nil, fmt.Errorf("%w: it offers neither AUTH PLAIN nor AUTH LOGIN", ErrCredentials)
}

func (l *login) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(l.answers) == 0 {
		return nil, errors.New("the server sent an unexpected AUTH challenge")
	}
	answer := l.answers[0]
	l.answers = l.answers[1:]
	return append([]byte{}, answer...), nil // net/smtp takes nil for the end
}
