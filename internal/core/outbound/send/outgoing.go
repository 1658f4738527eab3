package send

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/parse/htmltext"
)

// outgoing is a message that has been checked but not yet written out.
type outgoing struct {
	compose.Message
	bcc            []address.Mailbox
	conversationID string
	sendAt         *time.Time
	unsubscribe    bool
	cancelOnReply  bool
	requireReview  bool
	headers        map[string]string
	// answers is the thread of the message that this replies to.
	answers conversation.Thread
	// parentThread is set if the sender named that message.
	parentThread string
	handling     handling
	// directory is set if the recipients have been looked up already.
	directory *agent.Directory
	// submitted is set for a message that came written out, and is then what leaves.
	submitted *compose.Submitted
}

// fillFromTemplate renders the template that the request names, if any, into its subject and bodies.
func (r *SendRequest) fillFromTemplate(ctx context.Context, q db.Querier, accountID string) error {
	if !r.NamesTemplate() {
		return nil
	}
	if r.Subject+r.Text+r.HTML != "" {
		return fault.Invalid("body.template_id", "a send takes a template or subject, text and html, not both")
	}
	rendered, err := r.Render(ctx, q, accountID)
	r.Subject, r.Text, r.HTML = rendered.Subject, rendered.Text, rendered.HTML
	return err
}

// outgoing checks each of the request's fields, but not yet whether they make a whole message.
func (r SendRequest) outgoing(ctx context.Context, q db.Querier, accountID string) (outgoing, error) {
	if err := r.fillFromTemplate(ctx, q, accountID); err != nil {
		return outgoing{}, err
	}
	return r.Common.outgoing(Edits{To: r.To, Subject: &r.Subject, Text: &r.Text})
}

func (c Common) outgoing(rest Edits) (d outgoing, err error) {
	d.conversationID = strings.TrimSpace(c.ConversationID)
	if strings.ContainsFunc(c.ConversationID, unicode.IsControl) {
		return d, fault.Invalid("body.conversation_id", "it cannot hold a line break (CR or LF) or another control character")
	}
	d.sendAt = storable(c.SendAt)
	if d.cancelOnReply = c.CancelOnReply; c.CancelOnReply && c.SendAt == nil {
		return d, fault.Invalid("body.cancel_on_reply", "it needs send_at: only a scheduled send can be cancelled")
	}
	if len(c.ReplyTo) > maxReplyTo {
		return d, fault.Invalid("body.reply_to", "it may have %d addresses", maxReplyTo)
	}
	for _, typed := range c.ReplyTo {
		mailbox, err := address.Parse(string(typed))
		if err != nil {
			return d, fault.Invalid("body.reply_to", "%v", err)
		}
		d.ReplyTo = append(d.ReplyTo, mailbox)
	}
	d.unsubscribe = c.Unsubscribe != nil
	d.requireReview = c.RequireReview
	if d.headers, err = checkHeaders(c.Headers, d.unsubscribe); err != nil {
		return d, err
	}
	rest.Cc, rest.Bcc, rest.HTML, rest.Attachments = c.Cc, c.Bcc, &c.HTML, c.Attachments
	return d, d.apply(rest)
}

// storable returns a send_at as the database keeps it.
func storable(sendAt *time.Time) *time.Time {
	if sendAt == nil {
		return nil
	}
	return new(sendAt.UTC().Truncate(time.Microsecond))
}

// dateOf returns the Date of a message: the time for which it is scheduled, or else now.
func dateOf(sendAt *time.Time) time.Time {
	now := time.Now()
	if sendAt != nil && sendAt.After(now) {
		return *sendAt
	}
	return now
}

func (d *outgoing) apply(e Edits) (err error) {
	if err := checkRecipientCount(len(e.To) + len(e.Cc) + len(e.Bcc)); err != nil {
		return err
	}
	for _, list := range []struct {
		name  string
		typed []Mailbox
		into  *[]address.Mailbox
	}{{"to", e.To, &d.To}, {"cc", e.Cc, &d.Cc}, {"bcc", e.Bcc, &d.bcc}} {
		if list.typed == nil {
			continue
		}
		if *list.into, err = parseMailboxes(list.name, list.typed); err != nil {
			return err
		}
	}
	if e.Subject != nil {
		if strings.ContainsAny(*e.Subject, "\r\n") {
			return fault.Invalid("body.subject", "a subject cannot hold a line break (CR or LF)")
		}
		d.Subject = strings.TrimSpace(*e.Subject)
	}
	if e.Text != nil {
		// Most readers show the HTML, which would still say what the reviewer took out.
		d.Text, d.HTML = *e.Text, ""
	}
	if e.HTML != nil {
		d.HTML = *e.HTML
	}
	if e.HTML != nil && d.HTML != "" && (e.Text == nil || strings.TrimSpace(*e.Text) == "") {
		d.Text = htmltext.Render(d.HTML, htmltext.Limits{TextBytes: parse.MaxTextBytes}).Text // likewise
	}
	if e.Attachments != nil {
		d.Attachments, err = decodeAttachments(e.Attachments, d.Attachments)
	}
	return err
}

func parseMailboxes(field string, typed []Mailbox) ([]address.Mailbox, error) {
	mailboxes := make([]address.Mailbox, len(typed))
	for i, text := range typed {
		var err error
		if mailboxes[i], err = address.Parse(string(text)); err != nil {
			return nil, fault.InvalidRecipient.New("body.%s[%d]: %q is not a valid recipient: %v", field, i, text, err)
		}
	}
	return mailboxes, nil
}

// TooManyRecipientsDetails are the details of too_many_recipients.
type TooManyRecipientsDetails struct {
	MaxRecipients int `json:"max_recipients"`
	Provided      int `json:"provided"`
}

func checkRecipientCount(count int) error {
	if count > maxRecipients {
		return fault.TooManyRecipients.New("a message may have %d recipients in to, cc and bcc together; this has %d", maxRecipients, count).
			With(TooManyRecipientsDetails{maxRecipients, count})
	}
	return nil
}

// check applies the rules that concern the message as a whole.
func (d *outgoing) check() error {
	count := len(d.To) + len(d.Cc) + len(d.bcc)
	switch {
	case count == 0:
		return fault.Invalid("body.to", "a message needs at least one recipient")
	case d.unsubscribe && len(d.distinctRecipients()) != 1:
		return fault.Invalid("body.unsubscribe", "managed unsubscribe needs exactly one recipient")
	case d.Subject == "":
		return fault.Invalid("body.subject", "a message needs a subject")
	case !d.hasBody():
		return fault.Invalid("body.text", "a message needs text or html")
	}
	if err := checkRecipientCount(count); err != nil {
		return err
	}
	return d.checkSize()
}

// hasBody allows HTML from which no text comes, such as one picture.
func (d *outgoing) hasBody() bool { return d.Text != "" || strings.TrimSpace(d.HTML) != "" }

func (d *outgoing) checkSize() error {
	tooLarge := func(scope, what, filename string, size, limit int) error {
		return fault.PayloadTooLarge.New("%s may be %d bytes, not %d", what, limit, size).
			With(fault.PayloadTooLargeDetails{Scope: scope, ActualBytes: int64(size), MaxBytes: int64(limit), Filename: filename})
	}
	total := 0
	for _, file := range d.Attachments {
		if len(file.Data) > maxAttachmentBytes {
			return tooLarge("attachment", "an attachment", file.Filename, len(file.Data), maxAttachmentBytes)
		}
		total += len(file.Data)
	}
	if total > maxAttachmentsBytes {
		return tooLarge("attachments_total", "the attachments together", "", total, maxAttachmentsBytes)
	}
	if total += len(d.Subject) + len(d.Text) + len(d.HTML); total > maxContentBytes {
		return tooLarge("composed_message", "subject, text, html and attachments together", "", total, maxContentBytes)
	}
	return nil
}

// distinctRecipients returns one address for each unit.
func (d *outgoing) distinctRecipients() []string {
	var distinct []string
	for _, mailbox := range slices.Concat(d.To, d.Cc, d.bcc) {
		if !slices.ContainsFunc(distinct, func(seen string) bool { return strings.EqualFold(seen, mailbox.Address) }) {
			distinct = append(distinct, mailbox.Address)
		}
	}
	return distinct
}

// cites returns the ids of the other messages that it refers to, the oldest first.
func (d *outgoing) cites() []string {
	return slices.DeleteFunc(append(slices.Clone(d.References), d.InReplyTo), func(id string) bool { return id == "" || id == d.MessageID })
}
