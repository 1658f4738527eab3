package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

const notifyTimeout = 30 * time.Second

// Notify sends the server's own message to one of an account's people, at no cost to the account. It never
// goes to an agent, who could use what is in it.
func (s *Service) Notify(ctx context.Context, accountID string, mail compose.Message) error {
	to := mail.To[0].Address
	switch why, err := account.WhyUnreachable(ctx, s.Agents, s.Relay != nil || s.MX != nil || s.Captures, to); {
	case err != nil:
		return err
	case why != "":
		return fmt.Errorf("%w: %s", account.ErrUnreachable, why)
	}
	mail.From, mail.Date = message.ServerMailbox(s.SharedDomain), time.Now()
	raw, err := s.Domains.SignAsServer(ctx, mail.Bytes())
	if err != nil {
		return err
	}
	if s.Captures {
		return s.DB.Write(ctx, func(tx *db.Tx) error {
			capture.Add(tx, accountID, capture.CapturedCopy{EnvelopeFrom: mail.From.Address, Recipient: to, Subject: mail.Subject}, raw)
			return nil
		})
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	pool := s.Relay
	if s.MX != nil {
		pool = s.MX.Pool(address.DomainOf(to))
		defer pool.Close()
	}
	outcome, err := pool.Send(ctx, relay.Envelope{From: mail.From.Address, To: []string{to}}, func(relay.Takes) ([]byte, error) { return raw, nil })
	switch blocked := s.MX == nil && outcome.Cause.Blame() == diagnosis.OurSide; {
	case err != nil || blocked || outcome.Verdict == relay.Deferred || outcome.Verdict == relay.Unknown:
		return account.ErrNotNow
	case outcome.Verdict == relay.Refused:
		return fmt.Errorf("%w: %s", account.ErrUnreachable, outcome.Detail)
	}
	return nil
}
