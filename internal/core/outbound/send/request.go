package send

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/postmeter/postmeter/internal/core/outbound/template"
)

// Limits on one send.
const (
	MaxRequestBytes     = 40 << 20
	maxRecipients       = 50
	maxReplyTo          = 5
	maxAttachments      = 10
	maxAttachmentBytes  = 10 << 20
	maxAttachmentsBytes = 25 << 20
	maxContentBytes     = 10 << 20
	maxFilenameBytes    = 1024
	maxParameterBytes   = 255 // of an attachment's type and id, which cannot be folded
	maxScheduleAhead    = 90 * 24 * time.Hour
)

// LimitsInWords says what one send may have, for the API reference.
func LimitsInWords() string {
	return fmt.Sprintf("%d recipients, %d attachments and %d MiB of content, and be scheduled up to %d days ahead",
		maxRecipients, maxAttachments, maxContentBytes>>20, maxScheduleAhead/(24*time.Hour))
}

// Mailbox is an address as typed, with or without a display name.
type Mailbox string

// ReplyTo is one mailbox or a list of them.
type ReplyTo []Mailbox

// UnmarshalJSON implements json.Unmarshaler.
func (r *ReplyTo) UnmarshalJSON(data []byte) error {
	var one Mailbox
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, (*[]Mailbox)(r))
	}
	if *r = nil; one != "" {
		*r = ReplyTo{one}
	}
	return nil
}

// UnsubscribeOptions ask for a footer and headers with which the one recipient can stop this agent's mail.
type UnsubscribeOptions struct {
	Mode string `json:"mode" enum:"managed"`
}

// Attachment is a file to send.
type Attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Data        string `json:"data" doc:"Base64."`
	ContentID   string `json:"content_id,omitempty" doc:"Shows it inline, where the html has cid: and this id."`
}

// Common is what every kind of send may carry.
type Common struct {
	HTML           string              `json:"html,omitempty" maxLength:"1048576"`
	Cc             []Mailbox           `json:"cc,omitempty"`
	Bcc            []Mailbox           `json:"bcc,omitempty"`
	ReplyTo        ReplyTo             `json:"reply_to,omitempty"`
	Attachments    []Attachment        `json:"attachments,omitempty"`
	ConversationID string              `json:"conversation_id,omitempty" maxLength:"200"`
	SendAt         *time.Time          `json:"send_at,omitempty" doc:"The earliest time to send, up to 90 days ahead. A past time means now."`
	Unsubscribe    *UnsubscribeOptions `json:"unsubscribe,omitempty"`
	CancelOnReply  bool                `json:"cancel_on_reply,omitempty" doc:"Cancel this scheduled send if a person replies in its conversation first."`
	RequireReview  bool                `json:"require_review,omitempty" doc:"Hold it until a person approves it."`
	Headers        map[string]string   `json:"headers,omitempty" doc:"Custom header fields."`
}

// SendRequest is a new message.
type SendRequest struct { //nolint:revive // it is the name of a schema in the API
	To      []Mailbox `json:"to"`
	Subject string    `json:"subject,omitempty" maxLength:"2000"`
	Text    string    `json:"text,omitempty" maxLength:"1048576"`
	template.Use
	Common
}

// Edits are a reviewer's changes to a held message. Each one given replaces that part whole.
type Edits struct {
	To          []Mailbox    `json:"to,omitempty"`
	Cc          []Mailbox    `json:"cc,omitempty"`
	Bcc         []Mailbox    `json:"bcc,omitempty"`
	Subject     *string      `json:"subject,omitempty" maxLength:"2000"`
	Text        *string      `json:"text,omitempty" maxLength:"1048576" doc:"Given without html, it also removes the HTML."`
	HTML        *string      `json:"html,omitempty" maxLength:"1048576" doc:"Given without text, it also replaces the text."`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// IsEmpty reports whether nothing is changed.
func (e Edits) IsEmpty() bool {
	return e.To == nil && e.Cc == nil && e.Bcc == nil && e.Subject == nil && e.Text == nil && e.HTML == nil && e.Attachments == nil
}
