package smtp

import (
	"context"
	"errors"
	"io"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/edge/intake"
)

// incoming is a transaction that brings mail for agents.
type incoming struct {
	*Config
	transaction inbound.Transaction
}

func (cfg *Config) beginIncoming(via content.Via, from string) transaction {
	return &incoming{cfg, inbound.Transaction{Via: via, From: from, NullSender: from == ""}}
}

func (t *incoming) rcpt(to string) reply {
	r := t.replyTo("RCPT", t.Inbound.AddRecipient(context.Background(), &t.transaction, to))
	t.Metrics.SMTPReply("RCPT", r.code)
	return r
}

func (t *incoming) data(message io.Reader) reply {
	r := t.store(message)
	t.Metrics.SMTPReply("DATA", r.code)
	return r
}

func (t *incoming) store(message io.Reader) reply {
	raw, release, err := t.Intake.Read(t.transaction.AccountID(), message, inbound.MaxMessageBytes)
	defer release()
	switch {
	case errors.Is(err, intake.ErrTooLarge):
		return replyTooLarge(inbound.MaxMessageBytes)
	case fault.LimitsUnavailable.Is(err):
		return t.replyTo("DATA", err)
	case err != nil:
		return replyCutOff
	}
	return t.replyTo("DATA", t.Inbound.Receive(context.Background(), t.transaction, raw))
}

// replyTo converts an error to an SMTP reply. Any error not known to be permanent gets a 4xx code, so
// that the sender keeps the message and retries.
func (t *incoming) replyTo(command string, err error) reply {
	switch {
	case err == nil:
		return replyOK
	case errors.Is(err, inbound.ErrSeparately):
		return reply{452, "4.5.3 Send to this recipient in a separate transaction"}
	case errors.Is(err, inbound.ErrNotice):
		return reply{550, "5.7.1 Review notices are not delivered to agents"}
	case fault.NotFound.Is(err) && command == "RCPT", errors.Is(err, inbound.ErrOnlyReports):
		return reply{550, "5.1.1 No such recipient here"}
	case fault.LimitExceeded.Is(err):
		return reply{452, "4.2.2 The mailbox is full; try again later"}
	}
	fault.From(err).Log(t.Log, "incoming mail deferred", "command", command, "client", t.transaction.Via.ClientIP)
	return reply{451, "4.3.0 The message cannot be stored just now; try again later"}
}
