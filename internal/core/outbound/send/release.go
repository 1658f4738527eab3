package send

import (
	"context"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/unsubscribe"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Revise prepares a held message for leaving. Without edits, the very bytes that were reviewed leave.
func (s *Service) Revise(ctx context.Context, held *message.Message, edits Edits) (*Prepared, error) {
	sender, err := agent.Resolve(ctx, s.DB, access.Caller{AccountID: held.AccountID}, held.AgentEmail)
	if err != nil {
		return nil, err
	}
	c, err := s.Contents.Read(ctx, held.ID)
	if err != nil {
		return nil, err
	}
	mail := parse.ReadAsWritten(c.Raw)
	d := reopen(held, mail)
	if !edits.IsEmpty() {
		if held.Send.Type == message.TypeTest {
			return nil, fault.Invalid("body", "a test message speaks in the server's name and cannot be edited")
		}
		if err := requireWhole(mail, held.SizeBytes); err != nil {
			return nil, err
		}
		if err := d.apply(edits); err != nil {
			return nil, err
		}
		if d.unsubscribe {
			unsubscribe.Withdraw(&d.Message)
		}
		if err := d.check(); err != nil {
			return nil, err
		}
		c = s.compose(id.New("content"), sender, d)
	}
	p, err := s.prepare(ctx, sender, *held, d, c)
	if err == nil && !edits.IsEmpty() {
		p.edited, err = s.Contents.Pack(ctx, c)
	}
	return p, err
}

// Close gives up what Revise stored for an edit, unless Release has used it.
func (p *Prepared) Close(ctx context.Context) {
	if p.edited != nil {
		p.edited.Close(ctx)
	}
}

// named returns addresses with the names that a header gives them. The envelope alone says who the recipients are.
func named(addresses []string, header []address.Mailbox) []address.Mailbox {
	return each.Map(addresses, func(a string) address.Mailbox {
		if at := slices.IndexFunc(header, func(h address.Mailbox) bool { return strings.EqualFold(h.Address, a) }); at >= 0 {
			return address.Mailbox{Name: header[at].Name, Address: a}
		}
		return address.Mailbox{Address: a}
	})
}

// reopen turns a stored message back into an outgoing one.
func reopen(m *message.Message, mail *parse.Mail) outgoing {
	d := outgoing{bcc: named(m.Addressing.Bcc, nil), sendAt: m.Send.ScheduledAt, Message: compose.Message{
		From: named([]string{m.HeaderFrom}, mail.From)[0],
		To:   named(m.Addressing.To, mail.To), Cc: named(m.Addressing.Cc, mail.Cc), ReplyTo: named(m.Addressing.ReplyTo, mail.ReplyTo),
		Subject: m.Subject, Date: dateOf(m.Send.ScheduledAt), MessageID: mail.MessageID, References: mail.References,
		Text: mail.Text, HTML: mail.HTML, Attachments: carried(mail),
	}}
	for i, a := range mail.Attachments {
		d.Attachments[i].IsAlternative = a.Method == "REPLY" && a.Filename == "" // It is the answer to an invitation.
	}
	d.unsubscribe = m.Send.Unsubscribe
	d.headers = m.Addressing.Headers
	if len(mail.InReplyTo) > 0 {
		d.InReplyTo = mail.InReplyTo[0]
	}
	return d
}

// Release lets a locked, held message go as it was prepared, to the queue or to wait for its time.
// If the ledger refuses, nothing is written.
func Release(ctx context.Context, tx *ledger.Tx, sender *agent.Current, m *message.Message, p *Prepared, status message.ReviewStatus) error {
	revised := p.newMessage()
	suppressed := p.load(tx.Tx)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	if err := suppressed.Check(); err != nil {
		return err
	}
	revised.Addressing.Authorship = m.Addressing.Authorship
	revised.Review, revised.Labels, revised.Flags = m.Review, m.Labels, m.Flags
	revised.Folder, revised.FolderName, revised.UID, revised.Change = m.Folder, m.FolderName, m.UID, m.Change
	revised.Review.Edited = p.edited != nil
	if err := checkSchedule(revised, tx.Now); err != nil {
		return err
	}
	if err := scheduleOrQueue(tx, sender, revised, revised.SizeBytes-m.SizeBytes); err != nil {
		return err
	}
	*m = *revised
	message.EndHold(tx, m, status)
	m.Emit(tx, event.ReviewApproved, message.EventDetail{})
	outbox.Delete(tx, m) // its recipients may have changed
	saveAdmitted(tx, m)
	if err := p.show(ctx, tx, m); err != nil {
		return err
	}
	p.deliverOwnCopy(tx, m)
	return nil
}

// show gives a message that has been approved its first UID, and the content of any edit.
func (p *Prepared) show(ctx context.Context, tx *ledger.Tx, m *message.Message) error {
	if p.edited == nil {
		return message.Renumber(ctx, tx, m)
	}
	return message.ReplaceContent(ctx, tx, m, p.edited, p.keys)
}
