package console

import (
	"encoding/base64"
	"mime"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// namedMailboxes writes addresses for a field, with their names, so that editing one drops no other's.
func namedMailboxes(mailboxes []address.Mailbox) string {
	return plain.Join(each.Map(mailboxes, func(m address.Mailbox) string {
		if m.Name == "" {
			return m.Address
		}
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(m.Name) + `" <` + m.Address + `>`
	}))
}

// edits holds only what differs from the held message, so that what was not touched leaves as it was.
func (f form) edits(held message.Opened) (edits send.Edits) {
	changed := func(name string, stored string) []send.Mailbox {
		if f.text(name) == stored {
			return nil
		}
		return f.mailboxes(name)
	}
	edits.To, edits.Cc, edits.Bcc = changed("to", namedMailboxes(held.Mail.To)), changed("cc", namedMailboxes(held.Mail.Cc)), changed("bcc", strings.Join(held.Bcc, ", "))
	if subject := f.text("subject"); subject != held.Subject {
		edits.Subject = &subject
	}
	if text := f.prose("text"); strings.TrimSpace(text) != strings.TrimSpace(held.Mail.Text) {
		edits.Text = &text
	}
	if f.ticked("drop_html") {
		edits.HTML = new("")
	}
	if !f.ticked("drop_attachment") {
		return edits
	}
	edits.Attachments = []send.Attachment{}
	for i, file := range held.Mail.Attachments {
		if f.drops(i) {
			continue
		}
		kept := send.Attachment{Filename: file.Filename, ContentType: file.ContentType, Data: base64.StdEncoding.EncodeToString(file.Data())}
		if file.Charset != "" {
			kept.ContentType = mime.FormatMediaType(file.ContentType, map[string]string{"charset": file.Charset})
		}
		edits.Attachments = append(edits.Attachments, kept)
	}
	return edits
}
