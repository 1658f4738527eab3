package extract

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// readMail gives an attached message's main fields, its body, and the text of its own attachments.
func (r *reading) readMail(ctx context.Context, raw []byte, depth int) (Text, error) {
	if depth >= maxDepth {
		return Text{}, &Unreadable{TooComplex}
	}
	mail := parse.Read(raw)
	out := output{truncated: mail.Truncated}
	out.field("From", mailboxes(mail.From))
	out.field("To", mailboxes(mail.To))
	out.field("Cc", mailboxes(mail.Cc))
	if !mail.Date.IsZero() {
		out.field("Date", mail.Date.Format(time.RFC1123Z))
	}
	out.field("Subject", mail.Subject)
	out.write("\n")
	out.write(mail.Text)
	out.hidden.write(mail.HiddenText)

	for _, part := range mail.Attachments {
		if out.full() {
			break
		}
		file := File{Name: part.Filename, ContentType: part.ContentType, Charset: part.Charset, Data: part.Data()}
		text, err := r.readInner(ctx, file, depth)
		if err := out.include("Attachment: "+lex.Squeeze(cmp.Or(part.Filename, part.ContentType)), text, err); err != nil {
			return Text{}, err
		}
	}
	return out.finish()
}

// field writes a labelled line, unless the value is empty.
func (o *output) field(label, value string) {
	if value = lex.Squeeze(value); value != "" {
		o.write(label + ": " + value + "\n")
	}
}

func mailboxes(list []address.Mailbox) string {
	people := make([]string, len(list))
	for i, mailbox := range list {
		people[i] = person(mailbox.Name, mailbox.Address)
	}
	return strings.Join(people, ", ")
}

func person(name, email string) string {
	if name == "" || email == "" || name == email {
		return cmp.Or(email, name)
	}
	return name + " <" + email + ">"
}
