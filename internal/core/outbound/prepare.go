package outbound

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/id"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Prepared is a send with all the work done that needs no lock: checked, written out and routed.
type Prepared struct {
	template message.Message
	raw      []byte
	sendAt   *time.Time
	edited   bool
	// ownCopy is set for a self-send, which is delivered in the transaction that reserves its unit.
	ownCopy inbound.Arrival
}

// fresh returns a message that a transaction may change without affecting a second try.
func (p *Prepared) fresh() *message.Message {
	m := p.template
	m.Delivery.Recipients = slices.Clone(m.Delivery.Recipients)
	return &m
}

func (s *Service) prepareNew(ctx context.Context, sender agent.Agent, kind message.Type, d draft) (*Prepared, error) {
	m := message.Message{
		ID: id.New("msg"), AccountID: sender.AccountID, AgentID: sender.ID, AgentEmail: sender.Email, Box: message.Outbound,
		ConversationID: d.conversationID, Delivery: message.Delivery{Type: kind},
	}
	if m.ConversationID == "" {
		m.ConversationID = id.New("conv")
	}
	if d.From.Address == "" {
		d.From = address.Mailbox{Name: sender.Name, Address: sender.Email}
	}
	d.MessageID = m.ID + "@" + address.DomainOf(d.From.Address)
	if d.Date = time.Now(); d.sendAt != nil && d.sendAt.After(d.Date) {
		d.Date = *d.sendAt
	}
	return s.prepare(ctx, m, d, d.Bytes())
}

// Revise prepares a held message for leaving. Without edits, the very bytes that were reviewed leave.
func (s *Service) Revise(ctx context.Context, held *message.Message, edits Edits) (*Prepared, error) {
	raw, err := message.Raw(ctx, s.DB, held.ID)
	if err != nil {
		return nil, err
	}
	d := reopen(held, parse.Read(raw))
	if !edits.isEmpty() {
		if err := d.apply(edits); err != nil {
			return nil, err
		}
		if err := d.check(); err != nil {
			return nil, err
		}
		raw = d.Bytes()
	}
	p, err := s.prepare(ctx, *held, d, raw)
	if err == nil {
		p.edited = !edits.isEmpty()
	}
	return p, err
}

// reopen turns a stored message back into a draft.
func reopen(m *message.Message, mail *parse.Mail) draft {
	// The envelope says who the recipients are; the headers only add their names.
	named := func(addresses []string, header []address.Mailbox) []address.Mailbox {
		mailboxes := make([]address.Mailbox, len(addresses))
		for i, a := range addresses {
			mailboxes[i].Address = a
			if at := slices.IndexFunc(header, func(h address.Mailbox) bool { return strings.EqualFold(h.Address, a) }); at >= 0 {
				mailboxes[i].Name = header[at].Name
			}
		}
		return mailboxes
	}
	d := draft{bcc: named(m.Envelope.Bcc, nil), sendAt: m.ScheduledAt, Message: compose.Message{
		From: named([]string{m.HeaderFrom}, mail.From)[0],
		To:   named(m.Envelope.To, mail.To), Cc: named(m.Envelope.Cc, mail.Cc), ReplyTo: named(m.Envelope.ReplyTo, mail.ReplyTo),
		Subject: m.Subject, Date: time.Now(), MessageID: mail.MessageID, Text: mail.Text, HTML: mail.HTML,
	}}
	if m.ScheduledAt != nil && m.ScheduledAt.After(d.Date) {
		d.Date = *m.ScheduledAt
	}
	for _, a := range mail.Attachments {
		d.Attachments = append(d.Attachments, compose.Attachment(a))
	}
	return d
}

func (s *Service) prepare(ctx context.Context, m message.Message, d draft, raw []byte) (*Prepared, error) {
	recipients, err := s.route(ctx, d.distinctRecipients())
	if err != nil {
		return nil, err
	}
	m.Subject, m.HeaderFrom, m.SizeBytes = d.Subject, d.From.Address, int64(len(raw))
	m.Envelope = message.Envelope{
		To: address.Bare(d.To), Cc: address.Bare(d.Cc), Bcc: address.Bare(d.bcc), ReplyTo: address.Bare(d.ReplyTo),
		DeliveredTo: recipients[0].Address,
	}
	m.Delivery.Recipients = recipients
	m.Delivery.Loopback = m.Delivery.Type != message.TypeTest &&
		len(d.To) == 1 && len(d.Cc)+len(d.bcc) == 0 && address.Key(d.To[0].Address) == m.AgentEmail
	p := &Prepared{template: m, raw: raw, sendAt: d.sendAt}
	if m.Delivery.Loopback {
		p.ownCopy = arrivalOf(&m, raw)
	}
	return p, nil
}

// route sends nothing to the relay that belongs here, and refuses what has no way out.
func (s *Service) route(ctx context.Context, addresses []string) ([]message.Recipient, error) {
	agents, err := agent.Receiving(ctx, s.DB, addresses...)
	if err != nil {
		return nil, err
	}
	recipients := make([]message.Recipient, len(addresses))
	for i, a := range addresses {
		recipients[i] = message.Recipient{Address: a, Route: message.Local, Status: message.Accepted}
		if _, here := agents[a]; here || address.DomainOf(a) == s.SharedDomain {
			continue
		}
		if s.Relay == nil {
			return nil, fault.ExternalSendingNotEnabled.New(
				"%s is not an agent on this server, and mail can leave only if the server is started with --relay", a)
		}
		recipients[i].Route = message.Relay
	}
	return recipients, nil
}

// arrivalOf is an outbound message as an inbox here receives it. We vouch for the sender ourselves.
func arrivalOf(m *message.Message, raw []byte) inbound.Arrival {
	arrival := inbound.Read(raw)
	arrival.EnvelopeFrom, arrival.VerifiedDomain = m.HeaderFrom, address.DomainOf(m.HeaderFrom)
	arrival.ConversationID = m.ConversationID
	return arrival
}
