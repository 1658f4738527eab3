// Package message stores mail in both directions and reads it back.
//
// A message is one email in one folder of one agent. Its row holds what lists show, and its bytes are in
// package content. Its hold and its send have tables and owners of their own, and are only read with it.
// Rows are written under their account's lock, except that reading one marks it read.
package message

import (
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Box is the list that a message appears in.
type Box string

// The boxes.
const (
	Unread   Box = "unread"
	Read     Box = "read"
	Outbound Box = "outbound"
	// Hidden is inbound mail that is held or was blocked, which its agent cannot see.
	Hidden Box = "hidden"
)

// Visible are the boxes that an agent can see, and AllBoxes every one.
var (
	Visible  = []Box{Unread, Read, Outbound}
	AllBoxes = []Box{Unread, Read, Outbound, Hidden}
)

// Message is a stored message without its raw bytes.
type Message struct {
	ID             string
	AccountID      string
	AgentID        string
	AgentEmail     string
	Box            Box
	CreatedAt      time.Time
	DeletedAt      *time.Time
	SizeBytes      int64
	ContentID      string
	ConversationID string
	ThreadID       string
	Folder         folder.ID
	// FolderName is empty on a message in the trash whose folder has been deleted.
	FolderName string
	// JunkReason is set on incoming mail in the junk folder.
	JunkReason JunkReason
	// UID and Change are its numbers where it is shown, and 0 if that is nowhere. Lists read neither them nor Marks.
	UID, Change int64
	Flags
	Marks Marks
	// Date is that of its header, if it has one.
	Date       *time.Time
	Preview    string
	Subject    string
	HeaderFrom string
	Labels     []string
	Addressing Addressing
	Review     Review
	// Hold is zero unless the message is held. Lists do not read it.
	Hold hold.Hold
	// Send is zero on incoming mail.
	Send Send
	// Snippet is set on what a search has found.
	Snippet string
}

// Addressing is a message's addresses, bare, and what is known of its sender.
type Addressing struct {
	To             []string `json:"to,omitempty"`
	Cc             []string `json:"cc,omitempty"`
	Bcc            []string `json:"bcc,omitempty"`
	ReplyTo        []string `json:"reply_to,omitempty"`
	From           string   `json:"from,omitempty"`
	FromName       string   `json:"from_name,omitempty"`
	DeliveredTo    string   `json:"delivered_to,omitempty"`
	VerifiedDomain string   `json:"verified_domain,omitempty"`
	// Headers are a send's custom header fields, before they were encoded.
	Headers map[string]string `json:"headers,omitempty"`

	Automated parse.Automation `json:"automated,omitempty"`
	// Unannounced is set on what is no news: a mailbox's history, and its mail outside INBOX.
	Unannounced bool `json:"unannounced,omitempty"`
	// IsHistory is set on what a mailbox had before it was connected.
	IsHistory bool `json:"is_history,omitempty"`
	// Diverted is set on mail that went straight to junk, until it first enters the inbox.
	Diverted bool `json:"diverted,omitempty"`
	// Note is what a person said in giving incoming mail back to the agent.
	Note string `json:"note,omitempty"`
	Authorship
	// EventID is that of the message's email.received.
	EventID string `json:"event_id,omitempty"`
}

// IsUnapproved reports whether an outbound message is held or was rejected, and so has never been sent.
func (m *Message) IsUnapproved() bool { return m.Box == Outbound && m.wasStopped() }

// ServerMailbox is the sender of the mail that the server writes in its own name.
func ServerMailbox(sharedDomain string) address.Mailbox {
	return address.Mailbox{Name: "Postmeter", Address: "noreply@" + sharedDomain}
}

// Scope returns the place in the ledger of the message's agent.
func (m *Message) Scope() ledger.Scope {
	return ledger.Scope{AccountID: m.AccountID, Agent: m.AgentEmail}
}

// IDs returns those of some messages.
func IDs(messages []*Message) []string {
	return each.Map(messages, func(m *Message) string { return m.ID })
}

// ByAccount groups messages by their account, keeping their order.
func ByAccount(messages []*Message) map[string][]*Message {
	groups := map[string][]*Message{}
	for _, m := range messages {
		groups[m.AccountID] = append(groups[m.AccountID], m)
	}
	return groups
}
