package outbound

import (
	"cmp"
	"context"
	"html"
	"maps"
	"mime"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/access"
	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/conversation"
	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// maxReferences keeps the first and the latest of a long thread's ids, as RFC 5537 section 3.4.4 does.
const maxReferences = 20

var (
	replyPrefix   = regexp.MustCompile(`(?i)^re ?:`)
	forwardPrefix = regexp.MustCompile(`(?i)^fwd? ?:`)
)

// ReplyRequest answers a message.
type ReplyRequest struct {
	Text           string `json:"text" maxLength:"1048576"`
	ReplyAll       bool   `json:"reply_all,omitempty"`
	QuoteHistory   bool   `json:"quote_history,omitempty" doc:"Quote the original below the reply."`
	AllowAutomated bool   `json:"allow_automated,omitempty" doc:"Reply even to an automatic reply or a bounce."`
	Common
}

// ForwardRequest passes a message on, with its attachments.
type ForwardRequest struct {
	To   []Mailbox `json:"to"`
	Text string    `json:"text" maxLength:"1048576"`
	Common
}

// original is the message that is being answered or forwarded.
type original struct {
	*message.Message
	mail *parse.Mail
}

// Reply accepts an answer to one of the agent's messages.
func (s *Service) Reply(ctx context.Context, caller access.Caller, ref message.Ref, request ReplyRequest, options Options) (SendResult, error) {
	return s.submitAbout(ctx, caller, ref, message.TypeReply, request.draft, options)
}

// Forward accepts a forward of one of the agent's messages.
func (s *Service) Forward(ctx context.Context, caller access.Caller, ref message.Ref, request ForwardRequest, options Options) (SendResult, error) {
	return s.submitAbout(ctx, caller, ref, message.TypeForward, request.draft, options)
}

func (s *Service) submitAbout(ctx context.Context, caller access.Caller, ref message.Ref, kind message.Type, write func(original) (draft, error), options Options) (SendResult, error) {
	sender, err := agent.Resolve(ctx, s.DB, caller, ref.Email)
	if err != nil {
		return SendResult{}, err
	}
	return s.submit(ctx, sender, kind, func() (draft, error) {
		m, err := message.FindOwn(ctx, s.DB, sender, ref.ID)
		switch {
		case err != nil:
			return draft{}, err
		case m.DeletedAt != nil || m.IsDraft():
			return draft{}, fault.NotFound.New("no such message")
		case m.Stage != message.Done:
			return draft{}, fault.MessageNotYetDelivered.New("that message has not left yet")
		}
		raw, err := message.Raw(ctx, s.DB, m.ID)
		if err != nil {
			return draft{}, err
		}
		d, err := write(original{m, parse.Read(raw)})
		if err != nil {
			return d, err
		}
		return d, d.check()
	}, options)
}

func (r ReplyRequest) draft(o original) (draft, error) {
	if kind := o.Envelope.Automated; (kind == parse.AutoReply || kind == parse.Bounce) && !r.AllowAutomated {
		return draft{}, fault.ReplyToAutomated.New("that message is automated (%s), and answering it can start a loop; set allow_automated to reply anyway", kind)
	}
	d, err := r.Common.draft(Edits{Text: &r.Text})
	if err != nil {
		return d, err
	}
	var others []address.Mailbox
	if d.To, others = usable(o.mail.To), usable(o.mail.Cc); o.Box != message.Outbound {
		others = slices.Concat(d.To, others)
		if d.To = usable(o.mail.ReplyTo); len(d.To) == 0 {
			d.To = usable(o.mail.From)
		}
	}
	if len(d.To) == 0 {
		return d, fault.InvalidRecipient.New("that message has no address to reply to")
	}
	if r.ReplyAll {
		d.Cc = slices.Concat(others, d.Cc)
	}
	d.dropRepeats(o.AgentEmail)

	d.Subject = prefixed(replyPrefix, "Re: ", o.Subject, "your message")
	d.InReplyTo, d.References = o.mail.MessageID, referencesOf(o.mail)
	d.answers = conversation.Of(o.Message)
	if r.QuoteHistory && d.Text != "" {
		d.quote(o)
	}
	return d, nil
}

// usable keeps the addresses of a stranger's header that can be written to.
func usable(header []address.Mailbox) (mailboxes []address.Mailbox) {
	for _, written := range header {
		if mailbox, err := address.Parse(written.Address); err == nil {
			mailboxes = append(mailboxes, address.Mailbox{Name: written.Name, Address: mailbox.Address})
		}
	}
	return mailboxes
}

// dropRepeats takes the agent itself out of Cc and Bcc, and whoever an earlier list has already.
func (d *draft) dropRepeats(self string) {
	seen := map[string]bool{}
	repeated := func(m address.Mailbox) bool {
		key := address.Key(m.Address)
		defer func() { seen[key] = true }()
		return seen[key]
	}
	redundant := func(m address.Mailbox) bool {
		key := address.Key(m.Address)
		return key == self || address.Untagged(key) == self || repeated(m)
	}
	d.To = slices.DeleteFunc(d.To, repeated)
	d.Cc = slices.DeleteFunc(d.Cc, redundant)
	d.bcc = slices.DeleteFunc(d.bcc, redundant)
}

func prefixed(has *regexp.Regexp, prefix, subject, ifEmpty string) string {
	if has.MatchString(subject) {
		return subject
	}
	return prefix + cmp.Or(subject, ifEmpty)
}

// referencesOf follows RFC 5322 section 3.6.4.
func referencesOf(parent *parse.Mail) []string {
	references := slices.Clone(parent.References)
	if len(references) == 0 {
		references = slices.Clone(parent.InReplyTo)
	}
	if parent.MessageID != "" && !slices.Contains(references, parent.MessageID) {
		references = append(references, parent.MessageID)
	}
	if surplus := len(references) - maxReferences; surplus > 0 {
		references = slices.Delete(references, 1, 1+surplus)
	}
	return references
}

func (o original) date() string { return cmp.Or(o.mail.Date, o.CreatedAt).Format(time.RFC1123Z) }

func (o original) html() string { return cmp.Or(o.mail.HTML, textAsHTML(o.mail.Text)) }

func textAsHTML(text string) string {
	return `<div style="white-space:pre-wrap">` + html.EscapeString(text) + `</div>`
}

func spell(mailboxes []address.Mailbox) string {
	spelt := make([]string, len(mailboxes))
	for i, m := range mailboxes {
		spelt[i] = strings.TrimSpace(m.Name + " <" + m.Address + ">")
	}
	return strings.Join(spelt, ", ")
}

func (d *draft) quote(o original) {
	attribution := "On " + o.date() + ", " + spell(o.mail.From) + " wrote:"
	d.Text = strings.TrimRight(d.Text, "\r\n") + "\n\n" + attribution + "\n> " + strings.ReplaceAll(strings.TrimRight(o.mail.Text, "\n"), "\n", "\n> ") + "\n"
	if d.HTML != "" {
		d.HTML += "<br>" + textAsHTML(attribution) + `<blockquote type="cite">` + o.html() + "</blockquote>"
	}
}

func (r ForwardRequest) draft(o original) (draft, error) {
	d, err := r.Common.draft(Edits{To: r.To, Text: &r.Text})
	if err != nil {
		return d, err
	}
	if err := requireWhole(o.mail, o.SizeBytes); err != nil {
		return d, err
	}
	d.dropRepeats(o.AgentEmail)
	d.Subject = prefixed(forwardPrefix, "Fwd: ", o.Subject, "(no subject)")
	header := "---------- Forwarded message ----------\nFrom: " + spell(o.mail.From) + "\nDate: " + o.date() +
		"\nSubject: " + o.Subject + "\nTo: " + spell(o.mail.To) + "\n"
	if len(o.mail.Cc) > 0 {
		header += "Cc: " + spell(o.mail.Cc) + "\n"
	}
	if d.HTML != "" || o.mail.HTML != "" {
		d.HTML = cmp.Or(d.HTML, textAsHTML(d.Text)) + "<br>" + textAsHTML(header) + "<br>" + o.html()
	}
	d.Text = strings.TrimLeft(strings.TrimRight(d.Text, "\r\n")+"\n\n", "\n") + header + "\n" + o.mail.Text
	if err := checkAttachmentCount(len(o.mail.Attachments) + len(d.Attachments)); err != nil {
		return d, err
	}
	d.Attachments = append(carried(o.mail), d.Attachments...)
	return d, nil
}

// requireWhole refuses to write out again a message of which only a part could be read.
func requireWhole(mail *parse.Mail, sizeBytes int64) error {
	if !mail.Truncated {
		return nil
	}
	return fault.PayloadTooLarge.New("the message has more text or parts than can be read, so a part would be lost; attach its raw_message instead").
		With(fault.PayloadTooLargeDetails{Scope: "composed_message", ActualBytes: sizeBytes, MaxBytes: parse.MaxHTMLBytes})
}

// carried returns a stored message's attachments, fit to be sent again.
func carried(mail *parse.Mail) []compose.Attachment {
	files := make([]compose.Attachment, len(mail.Attachments))
	for i, a := range mail.Attachments {
		parameters := map[string]string{"charset": a.Charset, "method": a.Method}
		maps.DeleteFunc(parameters, func(_, value string) bool { return value == "" })
		contentType := mime.FormatMediaType(a.ContentType, parameters)
		if !strings.Contains(contentType, "/") || len(contentType) > maxFilenameBytes || strings.HasPrefix(contentType, "multipart/") {
			contentType = "application/octet-stream"
		}
		name := strings.ToValidUTF8(a.Filename[max(0, len(a.Filename)-maxFilenameBytes):], "") // the end has the extension
		files[i] = compose.Attachment{Filename: name, ContentType: contentType, ContentID: a.ContentID, Data: a.Data()}
	}
	return files
}
