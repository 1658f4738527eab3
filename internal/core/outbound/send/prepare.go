package send

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// Prepared is a send with all the work done that needs no lock: checked, written out and routed.
type Prepared struct {
	template message.Message
	content  content.Content
	keys     message.SearchKeys
	sendAt   *time.Time
	screened protection.Report
	ties     thread.Ties
	handling handling
	home     protection.Home
	sentBy   string
	// edited is the content of a held message that a reviewer has changed.
	edited *content.Packed
	// requireReview is set if the sender asked for a hold.
	requireReview bool
	source        Source
	// thread is the conversation that a reply joins, and rate the count of replies there.
	thread conversation.Thread
	rate   ledger.Rate
	// ownCopy is set for a self-send, which is delivered in the transaction that reserves its unit.
	ownCopy *inbound.Copy
}

// newMessage returns a copy that a transaction may change without affecting a second try.
func (p *Prepared) newMessage() *message.Message {
	m := p.template
	m.Send.Recipients = slices.Clone(m.Send.Recipients)
	return &m
}

func (s *Service) prepareNew(ctx context.Context, sender agent.Agent, kind message.Type, d outgoing) (*Prepared, error) {
	m := message.Message{
		ID: id.New("msg"), AccountID: sender.AccountID, AgentID: sender.ID, AgentEmail: sender.Email, Box: message.Outbound,
		ConversationID: cmp.Or(d.conversationID, d.answers.ID, id.New("conv")),
		Send:           message.Send{Type: kind, CancelOnReply: d.cancelOnReply, Unsubscribe: d.unsubscribe},
	}
	if d.submitted != nil {
		return s.prepareSubmitted(ctx, sender, m, d)
	}
	if d.From.Address == "" {
		d.From = address.Mailbox{Name: sender.Name, Address: sender.Email}
	}
	d.MessageID = m.ID + "@" + address.DomainOf(d.From.Address)
	// Some relays replace the Message-ID. Replies echo References, so it is there too.
	d.References = append(d.References, d.MessageID)
	d.Date = dateOf(d.sendAt)
	m.ContentID = m.ID
	p, err := s.prepare(ctx, sender, m, d, s.compose(m.ContentID, sender, d))
	if err == nil && sender.ScansOutbound {
		mail := parse.Read(p.content.Raw)
		mail.CustomHeaders = d.headers
		p.screened = s.Screener.Outbound(ctx, mail)
	}
	return p, err
}

// compose writes a message out as content with an id.
func (s *Service) compose(contentID string, sender agent.Agent, d outgoing) content.Content {
	d.Extra = headerFields(d.headers)
	if d.unsubscribe {
		s.Unsubscribe.Offer(&d.Message, sender, d.distinctRecipients()[0])
	}
	c := content.Content{ID: contentID, Raw: d.Bytes()}
	if len(d.Attachments) > 0 {
		c.Attachments = content.Index(parse.Attachments(c.Raw))
	}
	return c
}

func (s *Service) prepare(ctx context.Context, sender agent.Agent, m message.Message, d outgoing, c content.Content) (*Prepared, error) {
	if d.directory == nil {
		directory, err := s.Agents.Look(ctx, d.distinctRecipients()...)
		if err != nil {
			return nil, err
		}
		d.directory = &directory
	}
	recipients, err := s.route(ctx, sender, d)
	if err != nil {
		return nil, err
	}
	// A send that was held for capture is still captured if a live server lets it go.
	captures := s.Captures || m.Send.Captured()
	for i := range recipients {
		if captures && recipients[i].Transport != string(queue.Local) {
			recipients[i].Transport = string(queue.Capture)
		}
		recipients[i].Outside = !d.directory.IsOwn(sender.AccountID, recipients[i].Address)
	}
	m.Subject, m.HeaderFrom, m.SizeBytes = d.Subject, d.From.Address, int64(len(c.Raw))
	m.Preview, m.Date = (&parse.Mail{Subject: d.Subject, Text: d.Text, References: d.cites()}).Preview(), nil
	if !d.Date.IsZero() {
		m.Date = new(d.Date.UTC().Truncate(time.Second))
	}
	m.Addressing = message.Addressing{
		FromName: fmt.Sprintf("%.80s", d.From.Name),
		To:       address.Bare(d.To), Cc: address.Bare(d.Cc), Bcc: address.Bare(d.bcc), ReplyTo: address.Bare(d.ReplyTo),
		DeliveredTo: recipients[0].Address, Headers: d.headers,
	}
	m.Send.Recipients = recipients
	m.Send.Loopback = m.Send.Type != message.TypeTest && sender.ReceivesHere() &&
		len(d.To) == 1 && len(d.Cc)+len(d.bcc) == 0 && address.Key(d.To[0].Address) == m.AgentEmail
	text := words.Text{Subject: d.Subject, Body: d.Text, From: []address.Mailbox{d.From}, To: d.To, Cc: d.Cc, Bcc: d.bcc, ReplyTo: d.ReplyTo}
	keys := message.SearchKeysOf(text, c.Attachments)
	p := &Prepared{template: m, content: c, keys: keys, sendAt: d.sendAt, handling: d.handling}
	p.ties = thread.TiesOf(sender.ID, d.MessageID, d.cites())
	p.ties.Parent = d.parentThread
	p.requireReview = d.requireReview
	p.home = s.Agents.Home(*d.directory, sender, m.Send.Addresses())
	if d.answers.ID != "" {
		// Replies are counted in their parent's conversation, whatever the caller names theirs.
		p.rate = ledger.Replies(d.answers.ID)
	}
	if d.answers.ID == m.ConversationID {
		p.thread = d.answers
	}
	if m.Send.Loopback {
		self := inbound.Recipient{Agent: sender, Address: m.AgentEmail}
		arrival := inbound.FromAgent(c)
		if err := arrival.Screen(ctx, s.Screener, s.Texts, sender); err != nil {
			return nil, err
		}
		p.ownCopy, err = arrival.For(ctx, s.DB, self, m.ConversationID)
	}
	return p, err
}

// load queues the reads that letting the message go needs.
func (p *Prepared) load(tx *db.Tx) suppression.Matches {
	if p.ownCopy != nil {
		p.ownCopy.Load(tx, outbox.LoadFollowUps)
	}
	return suppression.Load(tx, p.template.Scope(), p.template.Send.Addresses()...)
}

func newRecipient(to string, transport queue.Transport) message.Recipient {
	return message.Recipient{Address: to, Transport: string(transport), Status: message.Accepted, Unsaved: true}
}

// route chooses each recipient's transport. An address on the shared domain never goes to the relay,
// even if no agent has it. One on a domain that has lapsed does, since only DNS knows whose it is now.
func (s *Service) route(ctx context.Context, sender agent.Agent, d outgoing) ([]message.Recipient, error) {
	addresses := d.distinctRecipients()
	if err := sender.RequireProven(); err != nil {
		return nil, err
	}
	if sender.Connected {
		return s.routeByMailbox(ctx, sender, addresses)
	}
	recipients := make([]message.Recipient, len(addresses))
	for i, a := range addresses {
		recipients[i] = newRecipient(a, queue.Local)
		if to, reached := d.directory.Reached(a); reached && !to.Lapsed || address.DomainOf(a) == s.SharedDomain {
			continue
		}
		if !s.HasRelay {
			return nil, fault.ExternalSendingNotEnabled.New(
				"%s is not an agent on this server, and mail can leave only if the server is started with --relay", a)
		}
		recipients[i] = newRecipient(a, queue.Relay)
	}
	return recipients, nil
}

// routeByMailbox sends everything of a connected agent through its mailbox, even to agents here. By
// any other way we would vouch for an address that nobody has proved.
func (s *Service) routeByMailbox(ctx context.Context, sender agent.Agent, addresses []string) ([]message.Recipient, error) {
	switch connected, err := s.Connected(ctx, sender.ID); {
	case err != nil:
		return nil, err
	case len(connected) == 0:
		return nil, fault.MailboxDisconnected.New("the mailbox of %s has been disconnected; connect it again to send", sender.Email)
	}
	return each.Map(addresses, func(a string) message.Recipient { return newRecipient(a, queue.Mailbox.For(sender.ID)) }), nil
}
