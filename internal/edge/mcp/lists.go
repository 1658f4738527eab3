package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/parse/history"
)

// listed is a page of a list. The types of this file pick fields from the API's answers, and leave out empty ones.
type listed[T any] struct {
	NotCovered string `json:"not_covered,omitempty"`
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor,omitempty"`
}

// listedMessage is what a model needs to choose among messages. get_message has the rest.
type listedMessage struct {
	ID             string       `json:"id"`
	ThreadID       string       `json:"thread_id,omitempty"`
	ConversationID string       `json:"conversation_id,omitempty"`
	Direction      string       `json:"direction"`
	HeaderFrom     string       `json:"header_from,omitempty"`
	FromName       string       `json:"from_name,omitempty"`
	VerifiedDomain string       `json:"verified_domain,omitempty"`
	To             []string     `json:"to,omitempty"`
	Cc             []string     `json:"cc,omitempty"`
	CreatedAt      time.Time    `json:"created_at"`
	Date           time.Time    `json:"date,omitzero"`
	Subject        string       `json:"subject,omitempty"`
	Preview        string       `json:"preview,omitempty"`
	Snippet        string       `json:"snippet,omitempty"`
	Text           string       `json:"text,omitempty"`
	TextTruncated  bool         `json:"text_truncated,omitempty"`
	Attachments    []listedFile `json:"attachments,omitempty"`

	Folder         folder.ID `json:"folder,omitempty"`
	ReadStatus     string    `json:"read_status,omitempty"`
	Labels         []string  `json:"labels,omitempty"`
	Seen           bool      `json:"seen,omitempty"`
	Starred        bool      `json:"starred,omitempty"`
	Answered       bool      `json:"answered,omitempty"`
	Automated      string    `json:"automated,omitempty"`
	FlagReason     string    `json:"flag_reason,omitempty"`
	State          string    `json:"state,omitempty"`
	DeliveryStatus string    `json:"delivery_status,omitempty"`
	ScheduledAt    time.Time `json:"scheduled_at,omitzero"`
	DeletedAt      time.Time `json:"deleted_at,omitzero"`
}

type listedFile struct {
	Index       int    `json:"index"`
	Filename    string `json:"filename,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	SizeBytes   int    `json:"size_bytes"`
}

type listedThread struct {
	ID           string          `json:"id"`
	Subject      string          `json:"subject,omitempty"`
	Participants []string        `json:"participants,omitempty"`
	Handler      message.Handler `json:"handler,omitempty"`
	MessageCount int             `json:"message_count"`
	UnreadCount  int             `json:"unread_count,omitempty"`
	Snippet      string          `json:"snippet,omitempty"`
	Messages     []listedMessage `json:"messages"`
	NextCursor   string          `json:"next_cursor,omitempty"`
}

// compact clears what goes without saying, or is said twice.
func (m *listedMessage) compact() {
	if m.Direction == "inbound" {
		m.To, m.Cc = nil, nil
	}
	if m.Folder == folder.Inbox || m.Folder == folder.Sent {
		m.Folder = ""
	}
	if m.Date.Sub(m.CreatedAt).Abs() < 24*time.Hour {
		m.Date = time.Time{}
	}
	m.CreatedAt = m.CreatedAt.Truncate(time.Second)
	if m.Text != "" || m.Snippet != "" && strings.Contains(m.Snippet, strings.TrimSuffix(m.Preview, "…")) {
		m.Preview = ""
	}
	if text := []rune(m.Text); len(text) > pageChars {
		m.Text, m.TextTruncated = string(text[:pageChars]), true
	}
	for i, file := range m.Attachments {
		if strings.Contains(file.Filename, ".") {
			m.Attachments[i].ContentType = ""
		}
	}
}

func (t *listedThread) compact() {
	if t.Handler == message.ByAgent {
		t.Handler = ""
	}
	for i := range t.Messages {
		m := &t.Messages[i]
		m.compact()
		m.ThreadID, m.ConversationID = "", ""
		if history.IsReply(m.Subject) && strings.HasSuffix(m.Subject, t.Subject) || m.Subject == t.Subject {
			m.Subject = ""
		}
	}
}

// listsMail returns the options of a tool that lists messages or, if asked, their threads.
func listsMail() option {
	return all(rename("from", "from_"), untrusted, fix("with_attachments", "true"), hide("wait", "handler"), runs(fitted(callForList)),
		flag("by_thread", "List their threads instead, each with its newest message."))
}

func callForList(ctx context.Context, c call) (json.RawMessage, error) {
	byThread, err := c.flag("by_thread")
	if err != nil {
		return nil, err
	}
	if byThread {
		c.request.Path = append(slices.Clone(c.request.Path[:len(c.request.Path)-1]), "threads")
		return callForThreads(ctx, c)
	}
	return callAndEdit(ctx, c, func(messages *listed[listedMessage]) {
		for i := range messages.Items {
			messages.Items[i].compact()
		}
	})
}

// callForThreads keeps only the newest message of each thread, so that a page has room for many.
func callForThreads(ctx context.Context, c call) (json.RawMessage, error) {
	return callAndEdit(ctx, c, func(threads *listed[listedThread]) {
		for i := range threads.Items {
			t := &threads.Items[i]
			t.Messages, t.Participants = t.Messages[max(0, len(t.Messages)-1):], nil
			t.compact()
		}
	})
}

func callForThread(ctx context.Context, c call) (json.RawMessage, error) {
	return callAndEdit(ctx, c, (*listedThread).compact)
}

// callForRecords is for a list whose items are short already, but have empty fields.
func callForRecords(ctx context.Context, c call) (json.RawMessage, error) {
	return callAndEdit(ctx, c, func(records *listed[map[string]json.RawMessage]) {
		for _, item := range records.Items {
			maps.DeleteFunc(item, func(_ string, value json.RawMessage) bool {
				return slices.Contains([]string{`null`, `""`, `[]`, `{}`}, string(value))
			})
		}
	})
}
