package imap

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/edge/door"
)

const (
	// maxCommandBytes leaves out the message of an APPEND. It and maxStringBytes are within go-imap's own bounds.
	maxCommandBytes = 48 << 10
	maxStringBytes  = 4096
	// maxOperators bounds the ORs and NOTs of a command, for each of which go-imap recurses, even before a login.
	maxOperators = 1000
	// maxSkippedBytes is how much is read of a message that is too large, so that the session can go on after the refusal.
	maxSkippedBytes = 4 * inbound.MaxMessageBytes
	loginTimeout    = time.Minute
	writeTimeout    = 2 * time.Minute
	writeBytes      = 32 << 10
)

var (
	literalAhead  = regexp.MustCompile(`\{(\d+)(\+?)\} ?\r?\n$`)
	appendCommand = regexp.MustCompile(`(?i)^\S+ APPEND `)
	operator      = regexp.MustCompile(`(?i)\b(OR|NOT)\b`)
	capability    = regexp.MustCompile(`(?i)^\S+ CAPABILITY`)
	startTLS      = regexp.MustCompile(`(?i)^([!-~]+) STARTTLS ?\r?\n$`)
)

// stream stands between a client and go-imap, and hands over one line or one literal at a time.
//
// When go-imap refuses a command before its literal, it goes on to read a literal that came unasked (RFC 7888) as
// commands. That is untrusted mail, so the stream drops it. To see it, the stream has to do TLS itself. It also
// bounds a command's size, and sends the answers to pipelined commands together.
type stream struct {
	net.Conn // the client's, or TLS over it
	client   *door.Conn
	tls      *tls.Config
	isSecure bool
	// loginBy is zero once the client has logged in.
	loginBy time.Time
	// arrivals counts the reads from the client. While it stays the same, no new command has come.
	arrivals atomic.Int64
	// listsCapabilities is set while the answer may have them, and cannot have mail.
	listsCapabilities atomic.Bool

	in       *bufio.Reader
	line     []byte // what is left of the line that is being handed over
	deadline time.Time
	readErr  error

	mu        sync.Mutex // An IDLE writes while its DONE is awaited.
	out       *bufio.Writer
	command   command
	isWaiting bool
	farewell  string
	hasEnded  bool
}

// command is how far the reading of a command has got.
type command struct {
	bytes     int64
	operators int
	isAppend  bool
	// goesOn is set from a line that announces a literal until the line after that.
	goesOn, isUnasked, isRefused bool
	literalBytes, literalLeft    int64
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func newStream(client *door.Conn, config *tls.Config) *stream {
	s := &stream{Conn: client, client: client, tls: config, loginBy: time.Now().Add(loginTimeout)}
	s.in, s.out = bufio.NewReader(readerFunc(s.receive)), bufio.NewWriterSize(writerFunc(s.send), writeBytes)
	s.listsCapabilities.Store(true)
	return s
}

func (s *stream) mayLogIn() bool { return s.client.MayLogIn(s.isSecure) }

// handshake drops whatever came before it in the clear (RFC 9051 section 6.2.1).
func (s *stream) handshake() error {
	secured := tls.Server(s.client, s.tls)
	s.Conn, s.isSecure = secured, true
	s.in.Reset(readerFunc(s.receive))
	if err := secured.SetDeadline(s.loginBy); err != nil || s.client.Draining() {
		return cmp.Or(err, os.ErrDeadlineExceeded)
	}
	return secured.Handshake()
}

// end closes the session with a BYE, once the command that is under way has been answered.
func (s *stream) end(farewell string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.farewell = cmp.Or(s.farewell, farewell)
	_ = s.Conn.SetReadDeadline(time.Now())
}

// Read reports every end of the session as io.EOF, which alone go-imap takes for one.
func (s *stream) Read(p []byte) (n int, err error) {
	for n == 0 && s.readErr == nil {
		if n, s.readErr = s.read(p); s.readErr != nil {
			s.sayFarewell()
		}
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (s *stream) read(p []byte) (n int, err error) {
	if len(s.line) > 0 {
		n = copy(p, s.line)
		s.line = s.line[n:]
		return n, nil
	}
	s.mu.Lock()
	c, isEnding := s.command, s.farewell != ""
	s.mu.Unlock()
	switch {
	case isEnding:
		return 0, io.EOF
	case c.isRefused && !c.isUnasked:
		c = command{}
	case c.isRefused && c.literalLeft > 0:
		_, err = io.CopyN(io.Discard, s.in, c.literalLeft)
		c.literalLeft = 0
	case c.literalLeft > 0:
		n, err = s.in.Read(p[:min(int64(len(p)), c.literalLeft)])
		c.literalLeft -= int64(n)
	default:
		c, err = s.readLine(c)
	}
	s.client.Receiving.Store(c.isAppend && c.goesOn && !c.isRefused)
	s.mu.Lock()
	s.command = c
	s.mu.Unlock()
	return n, err
}

// readLine begins a command or goes on with one. Unless that has been refused, the line is handed over next.
func (s *stream) readLine(c command) (command, error) {
	var line []byte
	for err := bufio.ErrBufferFull; err != nil; {
		var piece []byte
		if piece, err = s.in.ReadSlice('\n'); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return c, err
		}
		if line = append(line, piece...); c.bytes+int64(len(line)) > maxCommandBytes {
			return c, s.refuse("[TOOBIG] A command may have %d bytes", maxCommandBytes)
		}
	}
	if c.operators += len(operator.FindAllIndex(line, maxOperators+1)); c.operators > maxOperators {
		return c, s.refuse("[TOOBIG] A command may have %d ORs and NOTs", maxOperators)
	}
	s.listsCapabilities.Store(!s.loginBy.IsZero() || !c.goesOn && capability.Match(line))
	if !c.goesOn && s.loginBy.IsZero() {
		c.isAppend = appendCommand.Match(line)
	} else if found := startTLS.FindSubmatch(line); !c.goesOn && found != nil && s.tls != nil && !s.isSecure {
		if _, err := fmt.Fprintf(s, "%s OK Begin TLS\r\n", found[1]); err != nil || s.flush() != nil {
			return c, io.EOF
		}
		return c, s.handshake()
	}
	if !c.isRefused {
		s.line = line
	}
	found := literalAhead.FindSubmatch(line[max(0, len(line)-32):])
	if found == nil {
		return command{}, nil
	}
	size, _ := strconv.ParseInt(string(found[1]), 10, 64) // One that overflows gives the largest.
	c.goesOn, c.isUnasked, c.literalBytes, c.literalLeft = true, len(found[2]) > 0, size, size
	switch c.bytes += int64(len(line)); {
	case c.isAppend && c.isUnasked && size > maxSkippedBytes:
		return c, s.refuse("[TOOBIG] A message may have %d bytes", inbound.MaxMessageBytes)
	case !c.isAppend && size > maxStringBytes:
		return c, s.refuse("[TOOBIG] A string may have %d bytes", maxStringBytes)
	case !c.isAppend:
		c.bytes += size
	}
	return c, nil
}

func (s *stream) refuse(format string, limit int) error {
	s.end(fmt.Sprintf(format, limit))
	return io.EOF
}

// receive waits for the client, who has by then been sent everything.
func (s *stream) receive(p []byte) (int, error) {
	s.mu.Lock()
	s.isWaiting = true
	deadline := s.deadline
	if !s.loginBy.IsZero() {
		deadline = s.loginBy
	}
	err := cmp.Or(s.out.Flush(), s.Conn.SetReadDeadline(deadline))
	if s.farewell != "" || s.client.Draining() && !s.client.Receiving.Load() {
		err = os.ErrDeadlineExceeded
	}
	s.mu.Unlock()
	n := 0
	if err == nil {
		n, err = s.Conn.Read(p)
	}
	s.arrivals.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isWaiting = false
	return n, err
}

const stopping = "[UNAVAILABLE] The server is shutting down"

func (s *stream) sayFarewell() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.farewell != "":
	case s.client.Draining():
		s.farewell = stopping
	case errors.Is(s.readErr, os.ErrDeadlineExceeded):
		s.farewell = "Nothing has come for too long"
	}
	if s.farewell != "" && !s.hasEnded {
		_, _ = s.out.WriteString("* BYE " + s.farewell + "\r\n")
	}
	s.hasEnded = true
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hasEnded {
		return 0, net.ErrClosed
	}
	answer := p
	if s.listsCapabilities.Load() {
		answer = []byte(s.trueCapabilities(string(p)))
	}
	_, err := s.out.Write(answer)
	if c := &s.command; c.goesOn && !bytes.HasPrefix(p, []byte("+ ")) {
		// If go-imap has some of the literal already, it must not read on.
		c.isRefused, s.hasEnded = true, c.literalLeft < c.literalBytes
	}
	switch {
	case s.hasEnded:
		return 0, net.ErrClosed
	case err == nil && s.isWaiting:
		err = s.out.Flush()
	}
	return len(p), err
}

// trueCapabilities corrects those that go-imap always lists.
func (s *stream) trueCapabilities(line string) string {
	if strings.Contains(line, " LITERAL+") { // RFC 7888 section 5 allows only one of the two.
		line = strings.Replace(line, " LITERAL-", "", 1)
	}
	offers := " IDLE" // Some programs look for it only before they log in.
	if s.tls != nil && !s.isSecure {
		offers += " STARTTLS"
	}
	if s.mayLogIn() {
		offers += " AUTH=PLAIN"
	} else {
		offers += " LOGINDISABLED"
	}
	// With UTF8=ACCEPT, go-imap would still read and write each & in a folder's name as UTF-7.
	return strings.NewReplacer(" AUTH=PLAIN", offers, " UTF8=ACCEPT", "").Replace(line)
}

// send gives a slow client writeTimeout for each MiB.
func (s *stream) send(p []byte) (sent int, err error) {
	for n := 0; sent < len(p) && err == nil; sent += n {
		_ = s.Conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // If that fails, so does the write.
		n, err = s.Conn.Write(p[sent:min(sent+1<<20, len(p))])
	}
	return sent, err
}

func (s *stream) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Flush()
}

func (s *stream) Close() error { return errors.Join(s.flush(), s.Conn.Close()) }

// SetReadDeadline keeps go-imap's deadline for when the stream has to wait.
func (s *stream) SetReadDeadline(t time.Time) error {
	s.deadline = t
	return nil
}

// SetWriteDeadline leaves that to send.
func (s *stream) SetWriteDeadline(time.Time) error { return nil }
