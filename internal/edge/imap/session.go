package imap

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-sasl"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/upkeep/mailview"
	"github.com/postmeter/postmeter/internal/edge/door"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

// freshFor is how long a look at the key and the folder serves the commands that came before it.
const freshFor = time.Second

// session is one connection's standing. It implements imapserver.Session.
type session struct {
	*Config
	stream *stream
	closed chan struct{}

	// mu is held by each command. go-imap does not wait for an IDLE that was ended badly.
	mu       sync.Mutex
	failures int
	desk     *mailview.Desk
	// These are its holdings of Sessions, Views and Answers.
	place, viewBytes, readBytes *intake.Holding
	selected                    *selection
	kept                        *keptMessage

	// The last look was at lookedAt, when the stream had counted lookedAfter arrivals.
	lookedAt    time.Time
	lookedAfter int64
}

var errNeedsTLS = no(imap.ResponseCodePrivacyRequired, "A key is taken only over TLS or from loopback")

func (s *session) AuthenticateMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Authenticate(mechanism string) (sasl.Server, error) {
	switch {
	case !s.stream.mayLogIn():
		return nil, errNeedsTLS
	case mechanism != sasl.Plain:
		return nil, no(imap.ResponseCodeCannot, "Use AUTHENTICATE PLAIN, or LOGIN")
	}
	return sasl.NewPlainServer(func(_, username, password string) error { return s.Login(username, password) }), nil
}

func (s *session) Login(username, password string) error {
	if !s.stream.mayLogIn() {
		return errNeedsTLS
	}
	ctx := s.context()
	var desk *mailview.Desk
	err := s.Logins.Check(ctx, s.stream.client, "IMAP", password, func(caller access.Caller) (err error) {
		if intake.CheckText("user name", []byte(username)) != nil {
			return fault.NotFound.New("no such agent")
		}
		desk, err = s.Services.MailViews.Open(ctx, caller, username)
		return err
	})
	switch {
	case fault.IsRefusal(err):
		if s.failures++; s.failures >= door.MaxFailedLogins {
			s.stream.end("Too many failed logins")
		}
		return no(imap.ResponseCodeAuthenticationFailed, "The user name must be an agent's address, and the password a key that reaches it and has not expired or been revoked")
	case err != nil:
		return no(imap.ResponseCodeUnavailable, "The key cannot be checked just now; try again later")
	}
	account := func() string { return desk.Caller.AccountID }
	place := s.Sessions.Hold(account)
	if place.Take(1) != nil {
		return no(imap.ResponseCodeLimit, "The account has as many IMAP sessions on this server as it may; close one first")
	}
	s.desk, s.place, s.viewBytes, s.readBytes = desk, place, s.Views.Hold(account), s.Answers.Hold(account)
	s.stream.loginBy = time.Time{}
	return nil
}

func (s *session) Close() error {
	defer close(s.closed)
	if s.desk != nil {
		_ = s.Unselect()
		s.place.Release()
	}
	return nil
}

func (s *session) context() context.Context {
	return access.WithClient(context.Background(), s.stream.client.Client)
}

// command runs a command with the session locked, and turns its error into an answer.
func (s *session) command(run func(context.Context) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answer(run(s.context()))
}

// readCommand runs a command that is one read.
func (s *session) readCommand(work func(context.Context) error) error {
	return s.command(func(ctx context.Context) error { return s.read(ctx, func() error { return work(ctx) }) })
}

// read does some work in one of the account's places, with the session up to date. The work must not write to the client, who may be slow.
func (s *session) read(ctx context.Context, work func() error) error {
	leave, err := s.Services.Cores.Read(ctx, s.desk.Caller.AccountID)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	return work()
}

// change is read for work that writes, and brings so many bytes.
func (s *session) change(ctx context.Context, bytes int, work func() error) error {
	leave, err := s.Services.Cores.Write(ctx, s.desk.Caller.AccountID, bytes)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if err := s.desk.MayChange(); err != nil {
		return err
	}
	s.lookedAt = time.Time{}
	return work()
}

// catchUp reads the key, the agent and the selected folder again, unless it has just done so after the command arrived.
// So the commands of a pipeline share one look.
func (s *session) catchUp(ctx context.Context) error {
	arrivals := s.stream.arrivals.Load()
	if arrivals == s.lookedAfter && time.Since(s.lookedAt) < freshFor {
		return nil
	}
	if s.stream.client.Draining() && s.lookedAfter == arrivals && !s.lookedAt.IsZero() { // A long command must not hold up the stop.
		s.stream.end(stopping)
		return no(imap.ResponseCodeUnavailable, "The server is shutting down")
	}
	err := s.desk.Recheck(ctx)
	if err == nil && s.selected != nil {
		err = s.desk.Refresh(ctx, s.selected.View)
	}
	if err == nil {
		s.lookedAt, s.lookedAfter = time.Now(), arrivals
	}
	return err
}

func no(code imap.ResponseCode, text string) error {
	return &imap.Error{Type: imap.StatusResponseTypeNo, Code: code, Text: text}
}

func bad(text string) error {
	return &imap.Error{Type: imap.StatusResponseTypeBad, Code: imap.ResponseCodeClientBug, Text: text}
}

// responseCodes are those of RFC 5530. Any other refusal is CANNOT.
var responseCodes = map[fault.Code]imap.ResponseCode{
	fault.NotFound: imap.ResponseCodeNonExistent, fault.LimitExceeded: imap.ResponseCodeOverQuota, fault.PayloadTooLarge: imap.ResponseCodeLimit,
	fault.Forbidden: imap.ResponseCodeNoPerm, fault.AccountSuspended: imap.ResponseCodeNoPerm, fault.MailboxReadOnly: imap.ResponseCodeNoPerm,
	fault.SendInProgress: imap.ResponseCodeInUse, fault.Unauthorized: imap.ResponseCodeAuthenticationFailed,
}

// answer gives a refusal the API's code and message. A key that has lost its access ends the session.
func (s *session) answer(err error) error {
	if _, isAnswer := errors.AsType[*imap.Error](err); err == nil || isAnswer || errors.Is(err, errHungUp) {
		return err
	}
	e := fault.From(err)
	if !fault.IsRefusal(err) {
		e.Log(s.Log, "IMAP command deferred", "client", s.stream.client.ClientIP(), "account_id", s.desk.Caller.AccountID)
		return no(imap.ResponseCodeUnavailable, "That cannot be done just now; try again later")
	}
	reason := door.Printable(strings.Replace(e.Error(), "body.", "", 1))
	if e.Code == fault.Unauthorized {
		s.stream.end(reason)
	}
	return no(cmp.Or(responseCodes[e.Code], imap.ResponseCodeCannot), reason)
}

// errHungUp stands for any failure to reach the client, which is no fault of the server's.
var errHungUp = errors.New("the client has gone")

func sent(err error) error {
	if err != nil {
		return errHungUp
	}
	return nil
}
