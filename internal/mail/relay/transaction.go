package relay

import (
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Shorter than RFC 5321 section 4.5.3.2 suggests for strangers, because a relay is ours.
const (
	commandTimeout = time.Minute
	dataTimeout    = 5 * time.Minute
	maxDetailBytes = 400
)

// Verdict is what became of one recipient in one attempt.
type Verdict int

// The verdicts. Only Unknown leaves open whether the relay has the message.
const (
	Deferred Verdict = iota + 1
	Accepted
	Refused
	Unknown
)

// Outcome is a verdict with the relay's words, or ours.
type Outcome struct {
	Verdict Verdict
	Detail  string
}

// Envelope is whom SMTP is told a message is from and to.
type Envelope struct {
	From string
	To   []string
}

// transaction is one MAIL…DATA exchange. A recipient keeps the first outcome that it is given.
type transaction struct {
	*connection
	outcomes []Outcome
}

func (t *transaction) decideRest(verdict Verdict, detail string) {
	for i := range t.outcomes {
		if t.outcomes[i].Verdict == 0 {
			t.outcomes[i] = Outcome{verdict, detail}
		}
	}
}

// send returns an outcome for each recipient and whether the connection can carry another message.
// An error means that the connection failed or was turned away before any of the message was sent.
func (c *connection) send(envelope Envelope, raw []byte) (outcomes []Outcome, reusable bool, err error) {
	t := &transaction{c, make([]Outcome, len(envelope.To))}
	_ = c.socket.SetDeadline(time.Now().Add(commandTimeout)) // a closed socket fails the next write
	switch proceed, err := t.open(envelope, raw); {
	case err != nil:
		return nil, false, err
	case !proceed:
		return t.outcomes, c.client.Reset() == nil, nil
	}

	_ = c.socket.SetDeadline(time.Now().Add(dataTimeout))
	body := c.client.Text.DotWriter()
	if _, err := body.Write(raw); err != nil {
		// Without the final dot the relay cannot have taken the message.
		t.decideRest(Deferred, "the connection to the relay broke while sending")
		return t.outcomes, false, nil //nolint:nilerr // the failure is the outcome
	}
	var answer reply
	if err = body.Close(); err == nil {
		answer, err = t.readReply()
	}
	switch {
	case err != nil, answer.code/100 != 2 && answer.code < 400:
		t.decideRest(Unknown, "the relay did not answer after receiving the message, which may have been sent")
		return t.outcomes, false, nil //nolint:nilerr // the failure is the outcome
	case answer.code/100 == 2:
		t.decideRest(Accepted, answer.String())
	default:
		t.decideRest(answer.refusal(), answer.String())
	}
	return t.outcomes, answer.code != 421, nil
}

// open sends MAIL, RCPT and DATA, together where the relay allows it (RFC 2920), and reports
// whether the relay now waits for the message.
func (t *transaction) open(envelope Envelope, raw []byte) (bool, error) {
	mail := "MAIL FROM:<" + envelope.From + ">"
	if t.utf8 && !(isASCII(string(raw)) && isASCII(strings.Join(envelope.To, ""))) {
		mail += " SMTPUTF8"
		if t.eightBit {
			mail += " BODY=8BITMIME"
		}
	}
	commands, asked := []string{mail}, []int{}
	for i, to := range envelope.To {
		if !t.utf8 && !isASCII(to) {
			t.outcomes[i] = Outcome{Refused, "the relay does not support non-ASCII addresses (SMTPUTF8)"}
			continue
		}
		commands, asked = append(commands, "RCPT TO:<"+to+">"), append(asked, i)
	}
	commands = append(commands, "DATA")

	undecided := func() bool { return slices.ContainsFunc(t.outcomes, func(o Outcome) bool { return o.Verdict == 0 }) }
	for i := range commands {
		if !t.pipelining && !undecided() {
			return false, nil
		}
		answer, err := t.exchange(commands, i)
		switch isData := i == len(commands)-1; {
		case err != nil:
			return false, err
		case answer.code == 530 || answer.code == 535:
			return false, fmt.Errorf("%w: %s", ErrCredentials, answer)
		case answer.code == 421:
			return false, fmt.Errorf("the relay is closing the connection: %s", answer)
		case isData && answer.code == 354 && undecided():
			return true, nil
		case isData && answer.code == 354:
			t.close() // it wants a message for nobody
		case isData, i == 0 && answer.code/100 != 2:
			t.decideRest(answer.refusal(), answer.String())
		case answer.code/100 != 2 && t.outcomes[asked[i-1]].Verdict == 0:
			t.outcomes[asked[i-1]] = Outcome{answer.refusal(), answer.String()}
		}
	}
	return false, nil
}

func (t *transaction) exchange(commands []string, i int) (reply, error) {
	var err error
	switch {
	case !t.pipelining:
		err = t.client.Text.PrintfLine("%s", commands[i])
	case i == 0:
		err = t.client.Text.PrintfLine("%s", strings.Join(commands, "\r\n"))
	}
	if err != nil {
		return reply{}, err
	}
	return t.readReply()
}

type reply struct {
	code int
	text string
}

func (t *transaction) readReply() (reply, error) {
	code, text, err := t.client.Text.ReadResponse(0)
	if answer, ok := errors.AsType[*textproto.Error](err); ok {
		return reply{answer.Code, answer.Msg}, nil
	}
	return reply{code, text}, err
}

func (r reply) refusal() Verdict {
	// RFC 5321 section 4.5.3.1.10: "too many recipients" is temporary whatever its code.
	if r.code/100 == 5 && !strings.HasPrefix(r.text, "5.5.3 ") {
		return Refused
	}
	return Deferred
}

// String returns the reply as one short line of valid text.
func (r reply) String() string {
	text := strings.ToValidUTF8(r.text[:min(len(r.text), maxDetailBytes)], "")
	return fmt.Sprintf("%d %s", r.code, strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
