// Package parse reads messages. It never fails: what cannot be read is left empty.
package parse

import (
	"bytes"
	"strings"

	"github.com/jhillyerd/enmime/v2"

	"github.com/postmeter/postmeter/internal/mail/address"
)

// Mail is a message as a reader sees it. Its strings are valid UTF-8 without NUL.
type Mail struct {
	From            []address.Mailbox
	To, Cc, ReplyTo []address.Mailbox
	Subject         string
	MessageID       string
	Text, HTML      string
	Attachments     []Attachment
}

// Attachment is a part that is not the body.
type Attachment struct {
	Filename    string
	ContentType string
	ContentID   string
	Data        []byte
}

// Read parses a whole message.
func Read(raw []byte) *Mail {
	envelope, err := enmime.ReadEnvelope(bytes.NewReader(raw))
	if err != nil {
		return &Mail{}
	}
	m := &Mail{
		From: mailboxes(envelope, "From"), To: mailboxes(envelope, "To"),
		Cc: mailboxes(envelope, "Cc"), ReplyTo: mailboxes(envelope, "Reply-To"),
		Subject:   Clean(envelope.GetHeader("Subject")),
		MessageID: Clean(strings.Trim(envelope.GetHeader("Message-ID"), "<> ")),
		Text:      Clean(strings.ReplaceAll(envelope.Text, "\r\n", "\n")),
		HTML:      Clean(strings.ReplaceAll(envelope.HTML, "\r\n", "\n")),
	}
	for _, parts := range [][]*enmime.Part{envelope.Attachments, envelope.Inlines, envelope.OtherParts} {
		for _, part := range parts {
			m.Attachments = append(m.Attachments,
				Attachment{Clean(part.FileName), Clean(part.ContentType), Clean(part.ContentID), part.Content})
		}
	}
	return m
}

func mailboxes(envelope *enmime.Envelope, header string) []address.Mailbox {
	parsed, _ := envelope.AddressList(header) // an unreadable list is an empty one
	list := make([]address.Mailbox, len(parsed))
	for i, a := range parsed {
		list[i] = address.Mailbox{Name: Clean(a.Name), Address: Clean(address.Quote(a.Address))}
	}
	return list
}

// Clean makes text from the wire fit to store: valid UTF-8 without NUL.
func Clean(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "")
}
