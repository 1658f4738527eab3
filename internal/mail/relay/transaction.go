package relay

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/lex"
)

// RFC 5321 section 4.5.3.2 suggests five and ten minutes. A server that slow would hold a connection
// from other mail, and after the first limit the copy is only tried again.
const (
	commandTimeout = 2 * time.Minute
	dataTimeout    = 5 * time.Minute
)

// Verdict is what became of one recipient in one attempt.
type Verdict int

// The verdicts. Only Unknown leaves open whether the server has the message.
const (
	Deferred Verdict = iota + 1
	Accepted
	Refused
	Unknown
)

// Outcome is a verdict with the server's words, or ours.
type Outcome struct {
	Verdict Verdict
	Detail  string
	// Cause is why the copy was deferred or refused, if that is known.
	Cause diagnosis.Cause
	// Apart has the outcomes of those of several recipients who were turned away by themselves, by address.
	Apart map[string]Outcome
}

// Envelope is whom SMTP is told one copy of a message is from and to.
type Envelope struct {
	From string
	To   []string
}

// Takes says what a server takes beyond ASCII.
type Takes struct {
	UTF8     bool // in addresses and headers (RFC 6531)
	EightBit bool // in the body (RFC 6152)
}

// send runs one transaction and reports whether the connection can carry another. An error means
// that the connection failed or was turned away before any of the message was sent.
func (c *connection) send(envelope Envelope, raw []byte) (outcome Outcome, reusable bool, err error) {
	apart := map[string]Outcome{}
	defer func() { outcome.Apart = apart }()
	notASCII := Outcome{Verdict: Refused, Detail: "the server does not support non-ASCII addresses (SMTPUTF8)", Cause: diagnosis.Content}
	var recipients []string
	for _, to := range envelope.To {
		if c.takes.UTF8 || lex.IsASCII(envelope.From+to) {
			recipients = append(recipients, to)
		} else {
			apart[to] = notASCII
		}
	}
	switch {
	case len(recipients) == 0:
		return notASCII, true, nil
	case c.maxBytes > 0 && len(raw) > c.maxBytes:
		detail := fmt.Sprintf("the message has %d bytes as it is sent, and the server takes at most %d (SIZE)", len(raw), c.maxBytes)
		return Outcome{Verdict: Refused, Detail: detail, Cause: diagnosis.Content}, true, nil
	}
	international := !lex.IsASCII(envelope.From + strings.Join(recipients, ""))
	mail := "MAIL FROM:<" + envelope.From + ">"
	if c.takesSize {
		mail += fmt.Sprintf(" SIZE=%d", len(raw)) // RFC 1870
	}
	// SMTPUTF8 is asked for only if need be, because every later server must then have it too.
	switch header, body, _ := bytes.Cut(raw, []byte("\r\n\r\n")); {
	case c.takes.UTF8 && (international || !lex.IsASCII(header)):
		mail += " BODY=8BITMIME SMTPUTF8"
	case c.takes.EightBit && !lex.IsASCII(body):
		mail += " BODY=8BITMIME"
	}
	c.socket.Allow(maxReplyBytes)
	_ = c.socket.SetDeadline(time.Now().Add(commandTimeout)) // a closed socket fails the next write
	switch refusal, err := c.open(mail, recipients, apart); {
	case err != nil:
		return Outcome{}, false, err
	case refusal == nil:
	case refusal.closing(), refusal.command == diagnosis.Mail && refusal.rejectsLogin():
		// A login may have lapsed with its session. On a new one the reply is no outage, since it may
		// be about this sender alone.
		return Outcome{}, false, refusal
	default:
		return refusal.outcome(), c.client.Reset() == nil, nil
	}
	_ = c.socket.SetDeadline(time.Now().Add(dataTimeout))
	outcome, reusable = c.transmit(raw, recipients)
	return outcome, reusable, nil
}

// open sends MAIL, each RCPT and DATA, together where the server allows it (RFC 2920), and returns the refusal
// that ends the transaction. Without one, the server now waits for the message. A refusal that leaves other
// recipients goes into apart.
func (c *connection) open(mail string, recipients []string, apart map[string]Outcome) (refusal *Reply, err error) {
	type step struct {
		command     diagnosis.Command
		line        string
		wantedClass int
		about       []string
	}
	steps := []step{{diagnosis.Mail, mail, 2, recipients}}
	for _, to := range recipients {
		steps = append(steps, step{diagnosis.Rcpt, "RCPT TO:<" + to + ">", 2, []string{to}})
	}
	steps = append(steps, step{diagnosis.Data, "DATA", 3, recipients})
	left := len(recipients)
	for i, s := range steps {
		switch {
		case refusal != nil && (!c.pipelining || refusal.closing()):
			return refusal, nil
		case !c.pipelining:
			err = c.client.Text.PrintfLine("%s", s.line)
		case i == 0:
			for _, early := range steps {
				_, _ = c.client.Text.W.WriteString(early.line + "\r\n") // Flush returns any error.
			}
			err = c.client.Text.W.Flush()
		}
		var answer *Reply
		if err == nil {
			answer, err = c.readReply(s.command, s.about)
		}
		switch {
		case refusal != nil && (err != nil || answer.code == 354):
			c.close() // it has hung up, or wants a message for nobody
			return refusal, nil
		case refusal != nil:
		case err != nil:
			return nil, err
		case answer.code/100 == s.wantedClass:
		case s.command == diagnosis.Rcpt && left > 1 && !answer.closing():
			apart[s.about[0]] = answer.outcome()
			left--
		default:
			refusal = answer
		}
	}
	return refusal, nil
}

func (c *connection) transmit(raw []byte, recipients []string) (outcome Outcome, reusable bool) {
	if writeData(c.client.Text.W, raw) != nil {
		// Without the final dot the server cannot have taken the message.
		return Outcome{Verdict: Deferred, Detail: "the connection broke while the message was being sent"}, false
	}
	answer := &Reply{}
	if c.client.Text.PrintfLine(".") == nil {
		answer, _ = c.readReply(diagnosis.Data, recipients) // no answer has no code
	}
	switch answer.code / 100 {
	case 2:
		return Outcome{Verdict: Accepted, Detail: answer.Error()}, true
	case 4, 5:
		return answer.outcome(), !answer.closing()
	}
	return Outcome{Verdict: Unknown, Detail: "the server did not answer after receiving the message, which may have been sent"}, false
}

// writeData writes a message as DATA carries it: each line ends in CRLF, and a dot that begins one is doubled
// (RFC 5321 section 4.5.2). It passes on whole runs of lines, where textproto's writer takes a byte at a time.
func writeData(w *bufio.Writer, raw []byte) error {
	written, at := 0, 0
	writeUpTo := func(end int, extra string) {
		_, _ = w.Write(raw[written:end]) // The last write returns any error of an earlier one.
		_, _ = w.WriteString(extra)
	}
	for line := range bytes.Lines(raw) {
		if line[0] == '.' {
			writeUpTo(at, ".")
			written = at
		}
		if !bytes.HasSuffix(line, []byte("\r\n")) {
			writeUpTo(at+len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))), "\r\n")
			written = at + len(line)
		}
		at += len(line)
	}
	_, err := w.Write(raw[written:])
	return err
}
