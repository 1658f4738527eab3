package inbound

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/core/event"

	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/conversation"
	"github.com/postmeter/postmeter/internal/core/id"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/protection"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Arrival is what has been read of a message, outside any transaction. It holds none of its bytes.
type Arrival struct {
	template       message.Message
	words          []string
	references     []string
	key, digest    string
	envelopeFrom   string
	verifiedDomain string
	facts          message.Facts
}

func read(mail *parse.Mail, sizeBytes int) *Arrival {
	a := &Arrival{
		template: message.Message{
			Box: message.Unread, SizeBytes: int64(sizeBytes), Subject: mail.Subject,
			Envelope: message.Envelope{
				To: address.Bare(mail.To), Cc: address.Bare(mail.Cc), ReplyTo: address.Bare(mail.ReplyTo), Automated: mail.Automated,
			},
		},
		facts: message.NewFacts(mail, nil),
		words: message.Words(mail.Subject, mail.Text, slices.Concat(mail.From, mail.To, mail.Cc, mail.ReplyTo)),
		// Our own mail names itself in References, which does not make it an answer.
		references: slices.DeleteFunc(slices.Concat(mail.InReplyTo, mail.References), func(id string) bool { return id == mail.MessageID }),
	}
	if len(mail.From) > 0 {
		a.template.HeaderFrom = mail.From[0].Address
	}
	if mail.MessageID != "" {
		a.key = message.KeyOf([]byte(mail.MessageID))
	}
	return a
}

// FromAgent reads mail that was sent on this server, whose sender we vouch for ourselves.
func FromAgent(raw []byte) *Arrival {
	a := read(parse.Read(raw), len(raw))
	a.envelopeFrom, a.verifiedDomain = a.template.HeaderFrom, address.DomainOf(a.template.HeaderFrom)
	return a
}

// Copy is an arrival on its way into one inbox.
type Copy struct {
	*Arrival
	to     Recipient
	thread conversation.Thread
	terms  []string

	agent     *agent.Current
	stored    *bool
	followUps *FollowUps
}

// For prepares the copy for one recipient. It joins conversationID, or else the thread that it refers to.
func (a *Arrival) For(ctx context.Context, q db.Querier, to Recipient, conversationID string) (c *Copy, err error) {
	c = &Copy{Arrival: a, to: to, thread: conversation.Thread{ID: conversationID}, terms: message.Terms(to.Agent.ID, a.words)}
	if conversationID == "" {
		c.thread, err = conversation.Find(ctx, q, to.Agent.ID, a.references)
	}
	return c, err
}

// AccountID returns the recipient's account, which the transaction must lock.
func (c *Copy) AccountID() string { return c.to.Agent.AccountID }

// Load queues the reads that storing the copy needs.
func (c *Copy) Load(tx *db.Tx) {
	agentID := c.to.Agent.ID
	c.agent, c.stored, c.followUps = agent.Load(tx, agentID), new(bool), LoadFollowUps(tx, agentID, c.thread.ID)
	if c.digest != "" {
		c.stored = db.Shared(tx, agentID+c.digest, func(stored *bool) {
			tx.Load(func(row db.Row) error { return row.Scan(stored) },
				`SELECT TRUE FROM messages WHERE agent_id = $1 AND message_key <> '' AND message_key = $2 AND digest = $3`, agentID, c.key, c.digest)
		})
	}
}

// Deliverable reports whether the recipient is still there.
func (c *Copy) Deliverable() bool { return c.agent.Live() }

// Stored reports whether the recipient has this message already.
func (c *Copy) Stored() bool { return *c.stored }

// Store applies the recipient's gate and stores the copy, whose bytes the ledger has counted.
func (c *Copy) Store(b *quota.Book, content message.Content) *message.Message {
	m := new(c.template)
	m.ID, m.AccountID, m.AgentID, m.AgentEmail, m.ConversationID = id.New("msg"), c.agent.AccountID, c.agent.ID, c.agent.Email, c.thread.ID
	m.Envelope.From, m.Envelope.DeliveredTo, m.Envelope.VerifiedDomain = c.envelopeFrom, address.Key(c.to.Address), c.verifiedDomain

	dnsFailed := c.facts.Authentication != nil && c.facts.Authentication.DMARC.Status == auth.DMARCTempError
	verdict := c.agent.Protection.Inbound.Gate.JudgeSender(m.HeaderFrom, c.verifiedDomain, dnsFailed)
	reason := message.HoldReason{Type: "gate", Code: "sender_gate", Summary: verdict.Reason}
	switch verdict.Action {
	case protection.Block:
		// Hidden, and in the trash, which frees its storage in time.
		m.Box, m.DeletedAt, m.Review = message.Hidden, &b.Now, message.Review{Status: message.Blocked, Hold: &reason}
	case protection.Review:
		m.Box = message.Hidden
		m.Hold(b.Now.Add(c.agent.Protection.Holds.TTL()), reason)
	case protection.Flag, protection.Pass:
		m.Review.FlagReason = verdict.Reason
	}
	content.Authentication, content.Terms, content.Key, content.Digest = c.facts.Authentication, c.terms, c.key, c.digest
	m.CreatedAt = b.Now
	if m.Box == message.Hidden {
		m.EmitHold(b, c.facts)
	} else {
		m.Envelope.EventID = m.Emit(b, event.Received, message.EventDetail{Inbound: c.facts})
	}
	if m.Review.FlagReason != "" {
		m.Emit(b, event.Flagged, message.EventDetail{Reason: m.Review.FlagReason, Policy: string(c.agent.Protection.Inbound.Gate.Policy), Inbound: c.facts})
	}
	message.Insert(b, m, content)
	*c.stored = true
	if m.Box != message.Hidden {
		c.thread.Join(b)
		c.followUps.AnsweredBy(b, m)
	}
	return m
}

// Release lets a locked inbound message out of review and into its inbox.
func Release(ctx context.Context, b *quota.Book, m *message.Message, facts message.Facts, status message.ReviewStatus) error {
	followUps := LoadFollowUps(b.Tx, m.AgentID, m.ConversationID)
	if err := b.Tx.Flush(ctx); err != nil {
		return err
	}
	m.Box, m.Review.Status, m.Review.DecidedAt = message.Unread, status, &b.Now
	m.Finish()
	m.Emit(b, event.ReviewApproved, message.EventDetail{Inbound: facts})
	m.Envelope.EventID = m.Emit(b, event.Received, message.EventDetail{Inbound: facts})
	message.Reveal(b, m)
	followUps.AnsweredBy(b, m)
	return nil
}
