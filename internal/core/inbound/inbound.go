// Package inbound puts mail into inboxes, whether it came by SMTP or from another agent here.
package inbound

import (
	"context"
	"errors"
	"fmt"

	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/id"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Limits on one SMTP transaction.
const (
	MaxMessageBytes = 25 << 20
	MaxRecipients   = 50
)

// ErrOtherAccount defers a recipient to a transaction of its own, so that DATA has one verdict.
var ErrOtherAccount = errors.New("the recipient belongs to another account")

// Service receives mail from SMTP.
type Service struct {
	DB     *db.DB
	Ledger *quota.Ledger
}

// Recipient is an agent and the address by which it was reached.
type Recipient struct {
	Agent   agent.Agent
	Address string
}

// Envelope is one SMTP transaction so far.
type Envelope struct {
	From       string
	recipients []Recipient
}

// AddRecipient accepts an address that reaches a live agent. Nothing else is ever accepted.
func (s *Service) AddRecipient(ctx context.Context, envelope *Envelope, to string) error {
	to = parse.Clean(to)
	reached, err := agent.Receiving(ctx, s.DB, to)
	if err != nil {
		return fmt.Errorf("look up the recipient: %w", err)
	}
	a, ok := reached[to]
	if !ok {
		return fault.NotFound.New("no such agent")
	}
	for _, earlier := range envelope.recipients {
		if earlier.Agent.AccountID != a.AccountID {
			return ErrOtherAccount
		}
		if earlier.Agent.ID == a.ID {
			return nil
		}
	}
	envelope.recipients = append(envelope.recipients, Recipient{a, to})
	return nil
}

// Receive stores a copy for every recipient, or for none.
func (s *Service) Receive(ctx context.Context, envelope Envelope, raw []byte) error {
	arrival := Read(raw)
	arrival.EnvelopeFrom = parse.Clean(envelope.From)
	accountID := envelope.recipients[0].Agent.AccountID
	agents := make([]*agent.Current, len(envelope.recipients))
	return s.Ledger.Grouped(ctx, quota.Op{
		Scopes: []quota.Scope{{AccountID: accountID}},
		Bytes:  len(raw) * len(agents),
		Load: func(tx *db.Tx) {
			for i, r := range envelope.recipients {
				agents[i] = agent.Load(tx, r.Agent.ID)
			}
		},
		Apply: func(_ context.Context, b *quota.Book) error {
			for _, a := range agents {
				if !a.Live() {
					return fault.Conflict.New("a recipient was deleted during the transaction")
				}
			}
			if err := b.Take(accountID, quota.StorageBytes, int64(len(raw)*len(agents))); err != nil {
				return err
			}
			content := &message.Content{Raw: raw}
			for i, r := range envelope.recipients {
				arrival.Store(b, agents[i], r.Address, content)
			}
			return nil
		},
	})
}

// Arrival is a message that has been read and is ready to store. Reading happens outside transactions.
type Arrival struct {
	mail           *parse.Mail
	sizeBytes      int64
	EnvelopeFrom   string
	VerifiedDomain string
	ConversationID string
}

// Read parses a message for storing.
func Read(raw []byte) Arrival { return Arrival{mail: parse.Read(raw), sizeBytes: int64(len(raw))} }

// Store puts a copy in an agent's inbox. The ledger must have counted its bytes in this transaction.
func (a Arrival) Store(b *quota.Book, to *agent.Current, deliveredTo string, content *message.Content) {
	m := &message.Message{
		ID: id.New("msg"), AccountID: to.AccountID, AgentID: to.ID, AgentEmail: to.Email, Box: message.Unread,
		SizeBytes: a.sizeBytes, ConversationID: a.ConversationID, Subject: a.mail.Subject,
		Envelope: message.Envelope{
			To: address.Bare(a.mail.To), Cc: address.Bare(a.mail.Cc), ReplyTo: address.Bare(a.mail.ReplyTo),
			From: a.EnvelopeFrom, DeliveredTo: address.Key(deliveredTo), VerifiedDomain: a.VerifiedDomain,
		},
	}
	if len(a.mail.From) > 0 {
		m.HeaderFrom = a.mail.From[0].Address
	}
	message.Insert(b, m, content)
}
