package smtp

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/edge/door"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

// Submission is what a server's submission ports (RFC 6409) share.
type Submission struct {
	*door.Logins
	Sends *send.Service
}

// outgoing is a transaction that sends an agent's mail. A session can outlast its key, so each step
// checks the key again.
type outgoing struct {
	*Config
	client   string
	envelope send.Envelope
}

func (c *conn) beginOutgoing(via content.Via, from string) transaction {
	return &outgoing{c.cfg, via.ClientIP, send.Envelope{Caller: *c.login.caller, From: from}}
}

func (t *outgoing) rcpt(to string) reply {
	ctx := context.Background()
	err := t.Submission.Keys.MayStillChange(ctx, t.envelope.Caller)
	if err == nil {
		err = t.Submission.Sends.AddRecipient(ctx, &t.envelope, to)
	}
	r := replyOK
	if err != nil {
		r = t.refusal(err)
	}
	t.Metrics.SMTPReply("submission RCPT", r.code)
	return r
}

func (t *outgoing) data(message io.Reader) reply {
	r := t.accept(context.Background(), message)
	t.Metrics.SMTPReply("submission DATA", r.code)
	return r
}

func (t *outgoing) accept(ctx context.Context, message io.Reader) reply {
	raw, release, err := t.Intake.Read(t.envelope.Caller.AccountID, message, send.MaxSubmittedBytes)
	defer release()
	switch {
	case errors.Is(err, intake.ErrTooLarge):
		return replyTooLarge(send.MaxSubmittedBytes)
	case fault.LimitsUnavailable.Is(err):
		return t.refusal(err)
	case err != nil:
		return replyCutOff
	}
	if err := t.Submission.Keys.MayStillChange(ctx, t.envelope.Caller); err != nil {
		return t.refusal(err)
	}
	switch result, err := t.Submission.Sends.SendRaw(ctx, t.envelope, raw); {
	case err != nil:
		return t.refusal(err)
	case result.Held():
		return reply{250, "2.0.0 OK: held for review as " + result.MessageID}
	case result.Captured:
		return reply{250, "2.0.0 OK: captured, not delivered, as " + result.MessageID}
	default:
		return reply{250, "2.0.0 OK: queued as " + result.MessageID}
	}
}

// refusal gives the API's error code and message. What time may mend is temporary, and the rest permanent.
func (t *outgoing) refusal(err error) reply {
	e := fault.From(err)
	reason := door.Printable(e.Error())
	switch {
	case !fault.IsRefusal(err):
		e.Log(t.Log, "submitted mail deferred", "client", t.client, "account_id", t.envelope.Caller.AccountID)
		return reply{451, "4.3.0 The message cannot be taken just now; try again later"}
	case e.Code == fault.LimitExceeded:
		return reply{452, "4.7.0 " + reason}
	case e.Code == fault.RateLimited:
		return reply{451, fmt.Sprintf("4.7.0 %s; try again in %.0f seconds", reason, e.RetryAfter.Seconds())}
	case e.Code == fault.Unauthorized:
		return reply{530, "5.7.0 " + reason}
	case e.Code == fault.InvalidRecipient:
		return reply{553, "5.1.3 " + reason}
	case e.Code == fault.PayloadTooLarge:
		return reply{552, "5.3.4 " + reason}
	case e.Code == fault.InvalidRequest:
		return reply{554, "5.6.0 " + reason}
	default:
		return reply{550, "5.7.1 " + reason}
	}
}
