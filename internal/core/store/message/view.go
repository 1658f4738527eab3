package message

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// SentAs is the only way in which Postmeter sends: from the agent's own address.
const SentAs = "own_address"

// MessageSummary is a message as lists show it.
type MessageSummary struct { //nolint:revive // the name is the schema's in the OpenAPI document
	ID             string   `json:"id"`
	Direction      string   `json:"direction" enum:"inbound,outbound"`
	HeaderFrom     *string  `json:"header_from"`
	FromName       string   `json:"from_name" doc:"The name beside header_from. A sender can choose any."`
	EnvelopeFrom   *string  `json:"envelope_from"`
	VerifiedDomain *string  `json:"verified_domain" doc:"The sender's domain, if it is proven."`
	To             []string `json:"to"`
	Cc             []string `json:"cc"`
	ReplyTo        []string `json:"reply_to"`
	DeliveredTo    string   `json:"delivered_to"`
	Subject        string   `json:"subject"`
	Preview        string   `json:"preview" doc:"The beginning of the new text, as one line."`
	Snippet        string   `json:"snippet,omitempty" doc:"In a list with q, the text around what matched."`
	ThreadID       string   `json:"thread_id" doc:"The mail that its headers tie it to. It never changes."`
	ConversationID string   `json:"conversation_id"`
	ReadStatus     string   `json:"read_status" doc:"unread or read; empty on outbound mail"`
	Automated      *string  `json:"automated" doc:"auto_reply, bounce, list or notification, if a program wrote it"`
	Labels         []string `json:"labels"`
	SizeBytes      int64    `json:"size_bytes"`
	Filing
	Attachments []content.AttachmentMeta `json:"attachments,omitempty" doc:"In a list, only with with_attachments=true."`

	State          State        `json:"state,omitempty" doc:"Where it stands, in words for a person, which may change. Absent on incoming mail that was never held."`
	DeliveryStatus Status       `json:"delivery_status,omitempty" doc:"That of the recipient who fared worst."`
	DeliveryDetail string       `json:"delivery_detail,omitempty"`
	SentAs         string       `json:"sent_as,omitempty"`
	SentBy         string       `json:"sent_by,omitempty" doc:"On a send that a person made, their address, or person if they are no member."`
	ReviewStatus   ReviewStatus `json:"review_status,omitempty"`
	Flagged        bool         `json:"flagged,omitempty"`
	FlagReason     string       `json:"flag_reason,omitempty"`

	Date          *time.Time `json:"date" doc:"That of its Date header, which its sender chose."`
	CreatedAt     time.Time  `json:"created_at"`
	ScheduledAt   *time.Time `json:"scheduled_at,omitempty"`
	DeferredUntil *time.Time `json:"deferred_until,omitempty" doc:"Set while a cap delays a scheduled send."`
	DeletedAt     *time.Time `json:"deleted_at,omitempty"`
}

// Filing is where a message is kept, and how it is marked.
type Filing struct {
	Folder     string     `json:"folder" doc:"inbox, sent, archive, junk, or another folder's path."`
	JunkReason JunkReason `json:"junk_reason,omitempty" enum:"dmarc,blocked_sender,provider,rspamd,moved" doc:"Set on incoming mail in junk."`
	Flags
}

// MessageView is a whole message.
type MessageView struct { //nolint:revive // the name is the schema's in the OpenAPI document
	MessageSummary
	Bcc               []string                 `json:"bcc,omitempty"`
	Headers           map[string]string        `json:"headers,omitempty" doc:"On outbound mail, the custom header fields that it was given."`
	Recipients        []RecipientStatus        `json:"recipients,omitempty" doc:"On outbound mail, how each recipient stands."`
	HoldReason        *HoldReason              `json:"hold_reason,omitempty"`
	Protection        []Finding                `json:"protection,omitempty" doc:"What the gates and scans noticed."`
	ApprovalExpiresAt *time.Time               `json:"approval_expires_at,omitempty"`
	RejectionReason   string                   `json:"rejection_reason,omitempty"`
	Note              string                   `json:"note,omitempty" doc:"What a person said in giving it back to the agent, such as why its reply was rejected."`
	Authentication    *auth.Authentication     `json:"authentication" doc:"Null unless the message came from outside."`
	ReceivedVia       *content.Via             `json:"received_via,omitempty" doc:"On inbound mail, how it arrived."`
	Parsed            *Parsed                  `json:"parsed,omitempty"`
	Body              *UnapprovedBody          `json:"body,omitempty" doc:"Set on a send that is held or was rejected."`
	Attachments       []content.AttachmentMeta `json:"attachments"`
	RawMessage        *string                  `json:"raw_message" contentEncoding:"base64" doc:"Null on a send that is held or was rejected, and with raw=false."`
}

// RecipientStatus is how one recipient of a send stands.
type RecipientStatus struct {
	Address   string `json:"address"`
	Status    Status `json:"status"`
	Detail    string `json:"detail,omitempty"`
	Captured  bool   `json:"captured,omitempty" doc:"Set if its copy is captured by --relay capture://, and never delivered."`
	cancelled bool
}

// Parsed is a message's body.
type Parsed struct {
	Text       string       `json:"text" doc:"The new text, without quoted history."`
	FullText   string       `json:"full_text" doc:"The whole body."`
	Codes      []string     `json:"codes" doc:"Likely one-time codes, best first."`
	Links      []parse.Link `json:"links"`
	HTML       string       `json:"html,omitempty"`
	Truncated  bool         `json:"truncated"`
	HiddenText string       `json:"hidden_text,omitempty" doc:"What the HTML holds but a person would not see; with hidden_text=true."`
}

// UnapprovedBody is the body of a send that is held or was rejected.
type UnapprovedBody struct {
	Text string `json:"text,omitempty"`
	HTML string `json:"html,omitempty"`
}

// Summary returns the message as lists show it.
func (m *Message) Summary() MessageSummary {
	s := MessageSummary{
		ID: m.ID, Direction: "inbound", ReadStatus: string(m.Box),
		HeaderFrom: orNull(m.HeaderFrom), EnvelopeFrom: orNull(m.Addressing.From), VerifiedDomain: orNull(m.Addressing.VerifiedDomain),
		To: orEmpty(m.Addressing.To), Cc: orEmpty(m.Addressing.Cc), ReplyTo: orEmpty(m.Addressing.ReplyTo), DeliveredTo: m.Addressing.DeliveredTo,
		FromName: m.Addressing.FromName, Automated: orNull(string(m.Addressing.Automated)), SentBy: m.Addressing.Author,
		Subject: m.Subject, Preview: m.Preview, Snippet: m.Snippet, SizeBytes: m.SizeBytes, Date: m.Date,
		ThreadID: m.ThreadID, ConversationID: m.ConversationID, Labels: orEmpty(m.Labels),
		Filing: Filing{cmp.Or(m.FolderName, string(m.Home())), m.JunkReason, m.Flags},
		State:  m.State(), ReviewStatus: m.Review.Status, Flagged: m.Review.FlagReason != "", FlagReason: m.Review.FlagReason,
		CreatedAt: m.CreatedAt, ScheduledAt: m.Send.ScheduledAt, DeferredUntil: m.Send.DeferredUntil, DeletedAt: m.DeletedAt,
	}
	if m.Box == Hidden {
		s.ReadStatus = string(Unread)
	}
	if m.Box == Outbound {
		s.Direction, s.ReadStatus = "outbound", ""
	}
	if m.Box == Outbound && !m.IsUnapproved() {
		status, detail := m.Send.status()
		s.SentAs, s.DeliveryStatus, s.DeliveryDetail = SentAs, status.Shown(), detail
		if m.Review.Status != ExpiredApproved {
			s.ReviewStatus = "sent" // the API's word for a send that was approved or never held, whatever became of it
		}
	}
	return s
}

// status is that of the worst recipient, but is not final while any recipient waits.
func (s Send) status() (Status, string) {
	if len(s.Recipients) == 0 {
		return Sent, "" // by the owner of a mailbox, and not through us
	}
	worst := s.Worst()
	detail := s.detailOf(worst)
	if detail != "" && slices.ContainsFunc(s.Recipients, func(r Recipient) bool { return r.Status.Shown() != worst.Status.Shown() }) {
		detail = worst.Address + ": " + detail
	}
	if worst.Pending() && s.Leased {
		return Sending, detail
	}
	return worst.Status, detail
}

// RecipientStatuses returns how each recipient stands; none until it is approved.
func (m *Message) RecipientStatuses() []RecipientStatus {
	if m.IsUnapproved() {
		return nil
	}
	var statuses []RecipientStatus
	for _, r := range m.Send.Recipients {
		statuses = append(statuses, RecipientStatus{r.Address, r.Status.Shown(), m.Send.detailOf(r), r.captured(), r.Status == Cancelled})
	}
	return statuses
}

func (m *Message) view(c content.Content, mail *parse.Mail, attachments []content.Attachment) MessageView {
	v := MessageView{
		MessageSummary: m.Summary(), Bcc: m.Addressing.Bcc, Headers: m.Addressing.Headers, Recipients: m.RecipientStatuses(), Authentication: c.Authentication,
		HoldReason: m.Review.Hold, Protection: m.Review.Findings, RejectionReason: m.Review.RejectionReason, Attachments: content.Describe(attachments),
		ApprovalExpiresAt: m.Hold.ExpiresAt, Note: m.Addressing.Note,
	}
	switch {
	case m.Box == Outbound:
	case c.Authentication == nil:
		v.ReceivedVia = &content.Via{Way: content.Locally}
	default:
		v.ReceivedVia = c.Via
	}
	text := strings.TrimRight(mail.Text, "\n")
	if m.IsUnapproved() {
		v.Body = &UnapprovedBody{text, mail.HTML}
		return v
	}
	v.Parsed = &Parsed{
		Text: strings.TrimRight(mail.NewText(), "\n"), FullText: text, Codes: mail.Codes(), Links: mail.Links(), HTML: mail.HTML, Truncated: mail.Truncated,
	}
	return v
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func orEmpty(list []string) []string {
	if list == nil {
		return []string{}
	}
	return list
}
