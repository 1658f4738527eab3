package message

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/parse"
)

// SentAs is the only way in which Postmeter sends: from the agent's own address.
const SentAs = "own_address"

// MessageSummary is a message as lists show it.
type MessageSummary struct { //nolint:revive // the name is the schema's in the OpenAPI document
	ID             string   `json:"id"`
	Direction      string   `json:"direction" enum:"inbound,outbound"`
	HeaderFrom     *string  `json:"header_from"`
	EnvelopeFrom   *string  `json:"envelope_from"`
	VerifiedDomain *string  `json:"verified_domain" doc:"The sender's domain, if it is proven."`
	To             []string `json:"to"`
	Cc             []string `json:"cc"`
	ReplyTo        []string `json:"reply_to"`
	DeliveredTo    string   `json:"delivered_to"`
	Subject        string   `json:"subject"`
	ConversationID string   `json:"conversation_id"`
	ReadStatus     string   `json:"read_status" doc:"unread or read; empty on outbound mail"`
	Labels         []string `json:"labels"`
	SizeBytes      int64    `json:"size_bytes"`

	DeliveryStatus Status       `json:"delivery_status,omitempty" doc:"That of the recipient who fared worst."`
	DeliveryDetail string       `json:"delivery_detail,omitempty"`
	SentAs         string       `json:"sent_as,omitempty"`
	ReviewStatus   ReviewStatus `json:"review_status,omitempty"`
	Flagged        bool         `json:"flagged,omitempty"`
	FlagReason     string       `json:"flag_reason,omitempty"`

	CreatedAt     time.Time  `json:"created_at"`
	ScheduledAt   *time.Time `json:"scheduled_at,omitempty"`
	DeferredUntil *time.Time `json:"deferred_until,omitempty" doc:"Set while a cap delays a scheduled send."`
	DeletedAt     *time.Time `json:"deleted_at,omitempty"`
}

// MessageView is a whole message.
type MessageView struct { //nolint:revive // the name is the schema's in the OpenAPI document
	MessageSummary
	Bcc               []string          `json:"bcc,omitempty"`
	Recipients        []RecipientStatus `json:"recipients,omitempty" doc:"On outbound mail, how each recipient stands."`
	HoldReason        *HoldReason       `json:"hold_reason,omitempty"`
	ApprovalExpiresAt *time.Time        `json:"approval_expires_at,omitempty"`
	RejectionReason   string            `json:"rejection_reason,omitempty"`
	Authentication    *struct{}         `json:"authentication"`
	Parsed            *Parsed           `json:"parsed,omitempty"`
	Body              *DraftBody        `json:"body,omitempty" doc:"Set on a draft that is held or was rejected."`
	Attachments       []AttachmentMeta  `json:"attachments"`
	RawMessage        *string           `json:"raw_message" contentEncoding:"base64" doc:"Null on a draft."`
}

// RecipientStatus is how one recipient of a send stands.
type RecipientStatus struct {
	Address string `json:"address"`
	Status  Status `json:"status"`
	Detail  string `json:"detail,omitempty"`
}

// Parsed is a message's body.
type Parsed struct {
	Text      string `json:"text"`
	HTML      string `json:"html,omitempty"`
	Truncated bool   `json:"truncated"`
}

// DraftBody is the body of a message that has not been sent.
type DraftBody struct {
	Text string `json:"text,omitempty"`
	HTML string `json:"html,omitempty"`
}

// AttachmentMeta describes an attachment.
type AttachmentMeta struct {
	Index       int    `json:"index"`
	Filename    string `json:"filename,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	ContentID   string `json:"content_id,omitempty"`
	SizeBytes   int    `json:"size_bytes" doc:"Decoded."`
}

// Summary returns the message as lists show it.
func (m *Message) Summary() MessageSummary {
	s := MessageSummary{
		ID: m.ID, Direction: "inbound", ReadStatus: string(m.Box),
		HeaderFrom: orNull(m.HeaderFrom), EnvelopeFrom: orNull(m.Envelope.From), VerifiedDomain: orNull(m.Envelope.VerifiedDomain),
		To: orEmpty(m.Envelope.To), Cc: orEmpty(m.Envelope.Cc), ReplyTo: orEmpty(m.Envelope.ReplyTo), DeliveredTo: m.Envelope.DeliveredTo,
		Subject: m.Subject, ConversationID: m.ConversationID, Labels: []string{}, SizeBytes: m.SizeBytes,
		ReviewStatus: m.Review.Status, Flagged: m.Review.FlagReason != "", FlagReason: m.Review.FlagReason,
		CreatedAt: m.CreatedAt, ScheduledAt: m.ScheduledAt, DeferredUntil: m.Delivery.DeferredUntil, DeletedAt: m.DeletedAt,
	}
	if m.Box == Outbound {
		s.Direction, s.ReadStatus = "outbound", ""
	}
	if m.Box == Outbound && !m.IsDraft() {
		s.SentAs = SentAs
		s.DeliveryStatus, s.DeliveryDetail = m.deliveryStatus()
	}
	return s
}

var bestToWorst = []Status{Sent, Failed, Accepted}

// deliveryStatus is that of the worst recipient, but is not final while any recipient waits.
func (m *Message) deliveryStatus() (Status, string) {
	worst := slices.MaxFunc(m.Delivery.Recipients, func(a, b Recipient) int {
		return slices.Index(bestToWorst, a.Status) - slices.Index(bestToWorst, b.Status)
	})
	if worst.Detail != "" && slices.ContainsFunc(m.Delivery.Recipients, func(r Recipient) bool { return r.Status != worst.Status }) {
		worst.Detail = worst.Address + ": " + worst.Detail
	}
	if worst.Pending() && m.Lease != "" {
		return Sending, worst.Detail
	}
	return worst.Status, worst.Detail
}

// RecipientStatuses returns how each recipient stands; none for a draft.
func (m *Message) RecipientStatuses() []RecipientStatus {
	if m.IsDraft() {
		return nil
	}
	var statuses []RecipientStatus
	for _, r := range m.Delivery.Recipients {
		statuses = append(statuses, RecipientStatus{r.Address, r.Status, r.Detail})
	}
	return statuses
}

// View returns the whole message.
func (m *Message) View(raw []byte) MessageView {
	mail := parse.Read(raw)
	v := MessageView{
		MessageSummary: m.Summary(), Bcc: m.Envelope.Bcc, Recipients: m.RecipientStatuses(),
		HoldReason: m.Review.Hold, RejectionReason: m.Review.RejectionReason, Attachments: []AttachmentMeta{},
	}
	for i, a := range mail.Attachments {
		v.Attachments = append(v.Attachments, AttachmentMeta{i, a.Filename, a.ContentType, a.ContentID, len(a.Data)})
	}
	if m.Stage == Held {
		v.ApprovalExpiresAt = m.GiveUpAt
	}
	text := strings.TrimRight(mail.Text, "\n")
	if m.IsDraft() {
		v.Body = &DraftBody{text, mail.HTML}
		return v
	}
	v.Parsed, v.RawMessage = &Parsed{Text: text, HTML: mail.HTML}, new(base64.StdEncoding.EncodeToString(raw))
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
