package smtp

import (
	"errors"
	"io"

	"github.com/emersion/go-smtp"
)

// countedSession counts the replies that decide what happens to mail.
type countedSession struct{ *session }

func (s countedSession) Rcpt(to string, options *smtp.RcptOptions) error {
	return s.count("RCPT", s.session.Rcpt(to, options))
}

func (s countedSession) Data(r io.Reader) error { return s.count("DATA", s.session.Data(r)) }

func (s countedSession) count(command string, err error) error {
	code := 250
	if reply, ok := errors.AsType[*smtp.SMTPError](err); ok {
		code = reply.Code
	}
	s.Metrics.SMTPReply(command, code)
	return err
}
