package send

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// MaxSubmittedBytes bounds a message that comes written out. It is maxContentBytes in base64, rounded up.
const MaxSubmittedBytes = 14 << 20

// isRemoved reports whether a field would reveal blind copies, is for the servers on the way to write, or
// gives orders to a relay.
func isRemoved(field string) bool {
	return isAmong("bcc resent-bcc return-path dkim-signature authentication-results x-postmeter-", field) || isAmong(relayHeaders, field)
}

// SendRaw accepts a message that a program wrote out itself, for the envelope's recipients. If it has
// a Message-ID, the same bytes to the same recipients get the first answer again and cost nothing.
func (s *Service) SendRaw(ctx context.Context, e Envelope, raw []byte) (result SendResult, err error) {
	leave, err := s.Cores.Write(ctx, e.Caller.AccountID, len(raw))
	if err != nil {
		return result, err
	}
	defer leave()
	submitted, keepWaiting, err := readSubmitted(raw)
	if err != nil {
		return result, err
	}
	if len(e.recipients) == 0 {
		return result, fault.InvalidRequest.New("a message needs at least one recipient")
	}
	sender, err := s.author(ctx, e.Caller, submitted)
	if err != nil {
		return result, err
	}
	var options Options
	// Without a Message-ID, equal bytes may well be two messages, such as one alarm raised twice.
	if parse.MessageID(raw) != "" {
		options.Once = retryKey(raw, e.recipients)
		if len(e.suppressed) > 0 {
			// The first try may have gone to them all, and its bounce be why one is now suppressed.
			err := retryKey(raw, slices.Concat(e.recipients, e.suppressed)).ReplayOr(ctx, s.DB, sender.AccountID, &result, nil)
			if err != nil || result.MessageID != "" {
				return result, err
			}
		}
	}
	return s.submit(ctx, e.Caller, sender, message.TypeSend, func() (outgoing, error) {
		d := outgoing{submitted: &submitted, bcc: named(e.recipients, nil), handling: handling{keepWaiting: keepWaiting}}
		d.handling.by(e.Caller.InMailProgram(), options)
		return d, nil
	}, options)
}

// author returns the agent that From names. Every other field that a reader may be shown as the
// sender must name it too.
func (s *Service) author(ctx context.Context, caller access.Caller, submitted compose.Submitted) (agent.Agent, error) {
	values := submitted.Values("from")
	if len(values) == 0 {
		return agent.Agent{}, fault.InvalidRequest.New("the message needs a From field with an agent's address")
	}
	from, ok := parse.SoleAddress(values[0])
	if !ok {
		return agent.Agent{}, fault.InvalidRequest.New("From must hold exactly one well-formed address, and no group")
	}
	sender, err := s.agentWritingAs(ctx, caller, from)
	if err != nil {
		return sender, err
	}
	for _, field := range []string{"Sender", "Resent-From", "Resent-Sender"} {
		for _, value := range submitted.Values(strings.ToLower(field)) {
			if other, ok := parse.SoleAddress(value); !ok || lowerASCII(other) != sender.Email && lowerASCII(other) != lowerASCII(from) {
				return sender, fault.Forbidden.New("%s must name the same agent as From, or be left out", field)
			}
		}
	}
	return sender, nil
}

// agentWritingAs allows any case and a tag, so long as answers would reach the same agent. The address
// leaves as it is written, so one that only normalises to an agent's is not that agent's.
func (s *Service) agentWritingAs(ctx context.Context, caller access.Caller, from string) (agent.Agent, error) {
	directory, err := s.Agents.Look(ctx, from)
	if err != nil {
		return agent.Agent{}, err
	}
	email := lowerASCII(from)
	sender, err := directory.Resolve(caller, email)
	if reached, ok := directory.Reached(email); fault.NotFound.Is(err) && (!ok || reached.Email != email) {
		email = address.Untagged(email)
		sender, err = directory.Resolve(caller, email)
	}
	if err != nil || sender.Email != email {
		return agent.Agent{}, fault.Forbidden.New("From is %s, which is not an agent that this key reaches", from)
	}
	return sender, nil
}

// lowerASCII leaves other letters alone, since some of them have an ASCII letter as their lower case.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}

// prepareSubmitted is prepareNew for a message that has only its bytes and, in bcc, its recipients.
func (s *Service) prepareSubmitted(ctx context.Context, sender agent.Agent, m message.Message, d outgoing) (*Prepared, error) {
	raw := d.submitted.Bytes(m.ID+"@"+sender.Domain, time.Now())
	if len(raw) > MaxSubmittedBytes {
		return nil, fault.PayloadTooLarge.New("the message may be %d bytes as it leaves, not %d", MaxSubmittedBytes, len(raw))
	}
	mail := parse.Read(raw)
	if mail.AmbiguousFrom {
		return nil, fault.InvalidRequest.New("the header can be read in more than one way, so its From is uncertain")
	}
	d.describe(mail)
	if err := s.threadSubmitted(ctx, &m, &d, mail); err != nil {
		return nil, err
	}
	m.ContentID = m.ID
	p, err := s.prepare(ctx, sender, m, d, content.Content{ID: m.ContentID, Raw: raw, Attachments: content.Index(mail.Attachments)})
	if err != nil {
		return nil, err
	}
	if mail.MessageID != "" {
		p.keys.MessageKey = message.KeyOf([]byte(mail.MessageID))
	}
	if sender.ScansOutbound {
		mail.CustomHeaders = d.submitted.Fields()
		p.screened = s.Screener.Outbound(ctx, mail)
	}
	return p, nil
}

// describe fills a message from its bytes. The recipients whom To or Cc names move there from bcc. An
// address that is only in the header gets no copy, and is not recorded.
func (d *outgoing) describe(mail *parse.Mail) {
	take := func(header []address.Mailbox) (taken []address.Mailbox) {
		for _, named := range header {
			key := address.Key(named.Address)
			if i := slices.IndexFunc(d.bcc, func(m address.Mailbox) bool { return address.Key(m.Address) == key }); i >= 0 {
				taken = append(taken, address.Mailbox{Name: named.Name, Address: d.bcc[i].Address})
				d.bcc = slices.Delete(d.bcc, i, i+1)
			}
		}
		return taken
	}
	d.To = take(mail.To)
	d.Cc = take(mail.Cc)
	d.From = address.Mailbox{Name: mail.From[0].Name, Address: lowerASCII(mail.From[0].Address)}
	d.ReplyTo = usable(mail.ReplyTo)
	d.Subject, d.Date = mail.Subject, mail.Date
	d.MessageID, d.References = mail.MessageID, slices.Concat(mail.References, mail.InReplyTo)
	d.Text = mail.Text
	d.Attachments = carried(mail)
}

// threadSubmitted makes a message that cites one of the agent's a reply. Any other joins an earlier
// send of its own Message-ID, because an answer could not tell the two apart.
func (s *Service) threadSubmitted(ctx context.Context, m *message.Message, d *outgoing, mail *parse.Mail) (err error) {
	cited := slices.DeleteFunc(slices.Concat(mail.InReplyTo, mail.References), func(id string) bool { return id == mail.MessageID })
	if d.answers, err = conversation.Find(ctx, s.DB, m.AgentID, cited); err != nil {
		return err
	}
	if d.answers.ID != "" {
		m.ConversationID = d.answers.ID
		m.Send.Type = message.TypeReply
		if d.handling.originals, err = message.ReceivedAs(ctx, s.DB, m.AgentID, mail.Answers()); err == nil {
			d.handling.threadID, err = thread.TiesOf(m.AgentID, "", d.cites()).Find(ctx, s.DB)
		}
		return err
	}
	earlier, err := conversation.Find(ctx, s.DB, m.AgentID, []string{mail.MessageID})
	if earlier.ID != "" {
		m.ConversationID = earlier.ID
	}
	return err
}
