package rig

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// HangUp is the reply that closes the connection instead of answering.
const HangUp = "hang up"

// RelayOptions vary the relay.
type RelayOptions struct {
	TLS          string // "", "starttls", "implicit", or "broken" for a STARTTLS that fails
	Auth         string // the mechanism that it demands: "", "PLAIN", "LOGIN" or "XOAUTH2"
	NoPipelining bool   // nor SMTPUTF8
	SevenBit     bool   // no 8BITMIME
	// Size is the limit that it announces.
	Size int
	// MessagesPerSession has a further MAIL answered with 452.
	MessagesPerSession int
	// addr is where it listens.
	addr  string
	Query string // appended to its URL
	// MaxConnections has further connections greeted with 421.
	MaxConnections int64
	// Tokens says which tokens XOAUTH2 takes.
	Tokens *TokenServer
}

// Relay is an SMTP server that keeps what it is given and misbehaves on request.
type Relay struct {
	URL string
	// Connections counts those that it has served.
	Connections atomic.Int64

	t        testing.TB
	options  RelayOptions
	tls      *tls.Config
	conns    connections
	open     atomic.Int64
	down     atomic.Bool
	rejected atomic.Bool
	onLogin  atomic.Pointer[func() string]
	onMail   atomic.Pointer[func(string) string]
	onRcpt   atomic.Pointer[func(string) string]
	onData   atomic.Pointer[func(Mail) string]

	mu   sync.Mutex
	mail []Mail
}

// Mail is one SMTP transaction.
type Mail struct {
	From    string
	To      []string
	Raw     []byte
	Secured bool
}

// Header returns one of the message's headers, undecoded.
func (m Mail) Header(name string) string {
	message, err := mail.ReadMessage(bytes.NewReader(m.Raw))
	if err != nil {
		return ""
	}
	return message.Header.Get(name)
}

func newRelay(t testing.TB, options RelayOptions) *Relay {
	certificate, err := tls.LoadX509KeyPair(certificateFiles(trustedDir))
	Check(t, err)
	r := &Relay{t: t, options: options, tls: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	scheme, login := "smtp", ""
	if options.TLS == "implicit" {
		scheme = "smtps"
	}
	if options.Auth != "" {
		login = "gateway:s3cr%2Ft@"
	}
	if options.Tokens != nil {
		login = "gateway@"
	}
	r.URL = scheme + "://" + login + acceptEachAt(t, cmp.Or(options.addr, "127.0.0.1:0"), &r.conns, r.serve) + options.Query
	return r
}

// MXPort returns a port for mail exchangers, which all share one.
func MXPort(t testing.TB) string {
	_, port, _ := net.SplitHostPort(reservePort(t))
	return port
}

// NewMX returns the same server as a mail exchanger on an address of the loopback network.
func NewMX(t testing.TB, ip, port string, options RelayOptions) *Relay {
	options.addr = net.JoinHostPort(ip, port)
	return newRelay(t, options)
}

// SetDown has the relay drop every connection, or ends that.
func (r *Relay) SetDown(down bool) {
	if r.down.Store(down); down {
		r.conns.cut()
	}
}

// DropConnections closes the connections that are open.
func (r *Relay) DropConnections() { r.conns.cut() }

// RejectLogins has the relay refuse the right password, or ends that.
func (r *Relay) RejectLogins(reject bool) { r.rejected.Store(reject) }

// OnLogin sets the reply to each AUTH; "" lets the credentials decide.
func (r *Relay) OnLogin(reply func() string) { r.onLogin.Store(&reply) }

// OnMail sets the reply to each envelope sender; "" accepts.
func (r *Relay) OnMail(reply func(from string) string) { r.onMail.Store(&reply) }

// OnRcpt sets the reply to each recipient; "" accepts.
func (r *Relay) OnRcpt(reply func(to string) string) { r.onRcpt.Store(&reply) }

// OnData sets the reply to each message; "" accepts. A message is kept unless the reply refuses it.
func (r *Relay) OnData(reply func(Mail) string) { r.onData.Store(&reply) }

// Mail returns what the relay has kept.
func (r *Relay) Mail() []Mail {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.mail)
}

// Await waits until the relay has kept n messages, and fails if it has more.
func (r *Relay) Await(n int) []Mail {
	r.t.Helper()
	Eventually(r.t, fmt.Sprintf("the relay has %d messages", n), func() bool { return len(r.Mail()) >= n })
	kept := r.Mail()
	if len(kept) != n {
		r.t.Fatalf("the relay has %d messages, want %d", len(kept), n)
	}
	return kept
}

// AwaitCopies waits until the relay has kept one copy for each recipient, and returns them in that
// order. They travel side by side, so they can arrive in any.
func (r *Relay) AwaitCopies(recipients ...string) []Mail {
	r.t.Helper()
	kept, copies := r.Await(len(recipients)), make([]Mail, len(recipients))
	for i, to := range recipients {
		at := slices.IndexFunc(kept, func(m Mail) bool { return slices.Equal(m.To, []string{to}) })
		if at < 0 {
			r.t.Fatalf("the relay has no copy for %s", to)
		}
		copies[i] = kept[at]
	}
	return copies
}

type relaySession struct {
	*Relay
	conn          net.Conn
	text          *textproto.Conn
	secured       bool
	authenticated bool
	current       Mail
	messages      int
}

func (r *Relay) serve(conn net.Conn) {
	if r.down.Load() {
		return
	}
	s := &relaySession{Relay: r, conn: conn, text: textproto.NewConn(conn), authenticated: r.options.Auth == ""}
	defer r.open.Add(-1)
	if open := r.open.Add(1); r.options.MaxConnections > 0 && open > r.options.MaxConnections {
		s.say("421 too many connections")
		return
	}
	r.Connections.Add(1)
	if r.options.TLS == "implicit" {
		s.secure()
	}
	for reply := "220 relay.test"; reply != HangUp; {
		s.say(reply)
		if strings.HasPrefix(reply, "421") {
			return
		}
		line, err := s.text.ReadLine()
		if err != nil {
			return
		}
		verb, argument, _ := strings.Cut(line, " ")
		reply = s.answer(verb, argument)
	}
}

func (s *relaySession) say(reply string) {
	if reply != "" {
		_ = s.text.PrintfLine("%s", reply)
	}
}

func (s *relaySession) secure() {
	s.text, s.secured = textproto.NewConn(tls.Server(s.conn, s.tls)), true
}

func (s *relaySession) answer(verb, argument string) string {
	_, path, _ := strings.Cut(argument, "<")
	path = path[:max(0, strings.LastIndex(path, ">"))]
	switch {
	case verb == "EHLO":
		return s.extensions()
	case verb == "STARTTLS":
		s.say("220 go ahead")
		if s.options.TLS == "broken" {
			return HangUp
		}
		s.secure()
		return ""
	case verb == "AUTH":
		return s.login(argument)
	case verb == "QUIT":
		s.say("221 bye")
		return HangUp
	case !s.authenticated:
		return "530 5.7.0 authentication required"
	case verb == "MAIL" && s.options.MessagesPerSession > 0 && s.messages == s.options.MessagesPerSession:
		s.current = Mail{}
		return "452 4.5.3 Too many messages in this session"
	case verb == "MAIL", verb == "RSET":
		s.current = Mail{From: path, Secured: s.secured}
		if hook := s.onMail.Load(); hook != nil && verb == "MAIL" {
			if reply := (*hook)(path); reply != "" {
				return reply
			}
		}
		return "250 ok"
	case verb == "RCPT":
		if hook := s.onRcpt.Load(); hook != nil {
			if reply := (*hook)(path); reply != "" {
				return reply
			}
		}
		s.current.To = append(s.current.To, path)
		return "250 ok"
	case verb == "DATA" && len(s.current.To) > 0:
		return s.data()
	}
	return "503 5.5.1 not now"
}

func (s *relaySession) extensions() string {
	reply := "250-relay.test\r\n"
	if !s.options.NoPipelining {
		reply += "250-PIPELINING\r\n250-SMTPUTF8\r\n"
	}
	if s.options.Size > 0 {
		reply += fmt.Sprintf("250-SIZE %d\r\n", s.options.Size)
	}
	if (s.options.TLS == "starttls" || s.options.TLS == "broken") && !s.secured {
		reply += "250-STARTTLS\r\n"
	} else if s.options.Auth != "" {
		reply += "250-AUTH " + s.options.Auth + "\r\n"
	}
	if s.options.SevenBit {
		return reply + "250 HELP"
	}
	return reply + "250 8BITMIME"
}

func (s *relaySession) login(argument string) string {
	decode := func(text string) string {
		plain, _ := base64.StdEncoding.DecodeString(text)
		return string(plain)
	}
	mechanism, initial, _ := strings.Cut(argument, " ")
	given := decode(initial)
	if hook := s.onLogin.Load(); hook != nil {
		if reply := (*hook)(); reply != "" {
			return reply
		}
	}
	if s.options.Tokens != nil {
		if s.authenticated = mechanism == "XOAUTH2" && s.options.Tokens.accepts(given); s.authenticated {
			return "235 welcome"
		}
		s.say("334 e30=")
		_, _ = s.text.ReadLine()
		return "535 5.7.8 bad token"
	}
	if mechanism == "LOGIN" {
		for _, prompt := range []string{"VXNlcm5hbWU6", "UGFzc3dvcmQ6"} {
			s.say("334 " + prompt)
			line, _ := s.text.ReadLine()
			given += "\x00" + decode(line)
		}
	}
	if s.authenticated = given == "\x00gateway\x00s3cr/t" && mechanism == s.options.Auth && !s.rejected.Load(); !s.authenticated {
		return "535 5.7.8 bad credentials"
	}
	return "235 welcome"
}

func (s *relaySession) data() string {
	s.messages++
	s.say("354 go ahead")
	for {
		line, err := s.text.R.ReadBytes('\n')
		if err != nil {
			return HangUp
		}
		if string(line) == ".\r\n" {
			break
		}
		s.current.Raw = append(s.current.Raw, bytes.TrimPrefix(line, []byte("."))...)
	}
	reply := "250 2.0.0 queued"
	if hook := s.onData.Load(); hook != nil {
		if chosen := (*hook)(s.current); chosen != "" {
			reply = chosen
		}
	}
	if reply == HangUp || reply[0] == '2' {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mail = append(s.mail, s.current)
	}
	return reply
}
