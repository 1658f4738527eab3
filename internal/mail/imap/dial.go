// Package imap reads and changes a mailbox elsewhere, in few round trips.
//
// The server is a stranger's. Every command has a time limit and a bound on the bytes of its answer,
// past which the connection is closed. After an error a session is of no further use, unless that is a refusal.
package imap

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	goimap "github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/postmeter/postmeter/internal/mail/endpoint"
	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/oauth"
)

const (
	loginTimeout    = 20 * time.Second
	commandTimeout  = time.Minute
	transferTimeout = 5 * time.Minute
	// maxAnswerBytes fits the list of a million UIDs. Before the login, maxGreetingBytes applies.
	maxAnswerBytes   = 12 << 20
	maxGreetingBytes = 256 << 10
)

// ErrCredentials says that the server rejected the login.
var ErrCredentials = errors.New("the IMAP server rejected the login")

// ErrBusy says that the server turns the login away for now, whether it is right or not.
var ErrBusy = errors.New("the IMAP server takes no login just now")

// Config is a server and how to log in to it: with OAuth if that is set, else with the endpoint's password.
type Config struct {
	Endpoint endpoint.Endpoint
	OAuth    *oauth.Source
	Dialer   *net.Dialer
}

// Session is a connection that has logged in. It is not safe for concurrent use.
type Session struct {
	conn   *endpoint.BoundedConn
	client *imapclient.Client
	// changed is ready once the server has announced a change.
	changed     chan struct{}
	stopClosing func() bool
	// opened is the path of the open folder.
	opened string

	// These say how the server writes the paths of the user's own folders, and which belong to others.
	knowsNamespaces bool
	prefix          string
	delimiter       rune
	foreign         []goimap.NamespaceDescriptor
}

// Dial connects and logs in. The session ends when ctx does.
func Dial(ctx context.Context, cfg Config) (s *Session, err error) {
	if cfg.OAuth == nil {
		return connect(ctx, cfg, "")
	}
	err = cfg.OAuth.Login(ctx, ErrCredentials, func(token string) (err error) {
		s, err = connect(ctx, cfg, token)
		return err
	})
	return s, err
}

func connect(ctx context.Context, cfg Config, token string) (*Session, error) {
	security := cfg.Endpoint.Security
	s, err := open(ctx, cfg, security == endpoint.RequireStartTLS)
	if err == nil && security == endpoint.StartTLSIfOffered && s.client.Caps().Has(goimap.CapStartTLS) {
		s.Close() // TLS is started before the library is given a connection
		s, err = open(ctx, cfg, true)
	}
	if err != nil {
		return nil, err
	}
	err = s.do(loginTimeout, maxGreetingBytes, func() error {
		if err := s.login(cfg.Endpoint, token); err != nil {
			return err
		}
		return s.identify()
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func open(ctx context.Context, cfg Config, startTLS bool) (*Session, error) {
	dialling, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	socket, err := cfg.Dialer.DialContext(dialling, "tcp", cfg.Endpoint.String())
	if err != nil {
		return nil, err
	}
	s := &Session{conn: &endpoint.BoundedConn{Conn: socket}, changed: make(chan struct{}, 1)}
	s.stopClosing = context.AfterFunc(ctx, func() { _ = socket.Close() })
	options := &imapclient.Options{UnilateralDataHandler: s.announcements()}
	err = s.do(loginTimeout, maxGreetingBytes, func() error {
		var stream net.Conn = s.conn
		var greeting string
		if startTLS {
			if err := requestTLS(stream); err != nil {
				return fmt.Errorf("STARTTLS: %w", err)
			}
			greeting = "* OK TLS has started\r\n" // the library waits for one, and the server sends no second
		}
		if startTLS || cfg.Endpoint.Security == endpoint.ImplicitTLS {
			secured := tls.Client(stream, cfg.Endpoint.TLSConfig())
			if err := secured.HandshakeContext(dialling); err != nil {
				return fmt.Errorf("TLS: %w", err)
			}
			stream = secured
		}
		s.client = imapclient.New(newTidyConn(stream, greeting), options)
		return s.client.WaitGreeting()
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) login(e endpoint.Endpoint, token string) (err error) {
	if token != "" {
		err = s.client.Authenticate(xoauth2(oauth.XOAUTH2(e.User, token)))
	} else {
		err = s.client.Login(e.User, e.Password).Wait()
	}
	refusal, refused := errors.AsType[*goimap.Error](err)
	if !refused {
		return err
	}
	if IsTemporary(refusal) {
		return fmt.Errorf("%w: %.300s", ErrBusy, refusal.Text)
	}
	return fmt.Errorf("%w: %.300s", ErrCredentials, refusal.Text)
}

// busyPhrases are how servers speak of their limits where the code says nothing. Gmail's is ALERT, as for a wrong password.
var busyPhrases = []string{"simultaneous connections", "too many connections", "number of connections", "bandwidth limit"}

// IsTemporary reports whether an error is a refusal that says nothing against trying again later.
func IsTemporary(err error) bool {
	refusal, refused := errors.AsType[*goimap.Error](err)
	if !refused {
		return false
	}
	switch refusal.Code { // RFC 5530 section 3, and Gmail's own
	case goimap.ResponseCodeUnavailable, goimap.ResponseCodeInUse, goimap.ResponseCodeLimit, goimap.ResponseCodeServerBug,
		goimap.ResponseCodeOverQuota, "THROTTLED":
		return true
	default:
		return lex.ContainsAny(strings.ToLower(refusal.Text), busyPhrases)
	}
}

// identify sends ID (RFC 2971), before which NetEase opens no folder. A server is free to refuse it.
func (s *Session) identify() error {
	if !s.client.Caps().Has(goimap.CapID) {
		return nil
	}
	_, err := s.client.ID(&goimap.IDData{Name: "Postmeter"}).Wait()
	return UnlessRefusal(err)
}

// Refusal returns the server's words if it answered a command with NO or BAD, which leaves the session usable.
func Refusal(err error) (words string, refused bool) {
	refusal, refused := errors.AsType[*goimap.Error](err)
	if !refused {
		return "", false
	}
	return cmp.Or(fmt.Sprintf("%.300s", refusal.Text), "the server gave no reason"), true
}

// Refuse returns a refusal for what the server would not or cannot do, although it has not said so.
func Refuse(words string) error { return &goimap.Error{Type: goimap.StatusResponseTypeNo, Text: words} }

// UnlessRefusal returns an error, or nil in place of a refusal.
func UnlessRefusal(err error) error {
	if _, refused := Refusal(err); refused {
		return nil
	}
	return err
}

func (s *Session) has(capability goimap.Cap) (has bool) {
	_ = s.do(commandTimeout, maxGreetingBytes, func() error { // a failure shows at the next command
		has = s.client.Caps().Has(capability)
		return nil
	})
	return has
}

// xoauth2 is that SASL mechanism, with its initial response.
type xoauth2 []byte

func (x xoauth2) Start() (string, []byte, error) { return "XOAUTH2", x, nil }
func (xoauth2) Next([]byte) ([]byte, error)      { return []byte{}, nil }

// do runs commands within a time and an allowance of bytes.
func (s *Session) do(timeout time.Duration, allowance int64, commands func() error) error {
	s.conn.Allow(allowance)
	watchdog := time.AfterFunc(timeout, func() { _ = s.conn.Close() })
	err := commands()
	if !watchdog.Stop() {
		return fmt.Errorf("the IMAP server did not answer within %v", timeout)
	}
	return err
}

// Close ends the connection.
func (s *Session) Close() {
	s.stopClosing()
	_ = s.conn.Close()
}

// requestTLS reads the greeting and has the server agree to STARTTLS. The library could do that, but
// would leave no place for a tidyConn above TLS. Whatever else was sent in the clear is dropped.
func requestTLS(conn io.ReadWriter) error {
	lines := bufio.NewReader(conn)
	greeting, err := lines.ReadString('\n')
	if err != nil {
		return err
	}
	if !strings.HasPrefix(strings.ToUpper(greeting), "* OK") { // PREAUTH would rule TLS out (RFC 9051 section 7.1.4)
		return fmt.Errorf("the server's greeting is %.200q", strings.TrimSpace(greeting))
	}
	if _, err := io.WriteString(conn, "S STARTTLS\r\n"); err != nil {
		return err
	}
	for {
		switch line, err := lines.ReadString('\n'); {
		case err != nil:
			return err
		case strings.HasPrefix(strings.ToUpper(line), "S OK"):
			return nil
		case !strings.HasPrefix(line, "* "):
			return fmt.Errorf("the server answers %.200q", strings.TrimSpace(line))
		}
	}
}
