// Package compose writes messages (RFC 5322 and MIME). No subject, display name, file name or message
// id can add a header field, and no line is longer than 998 bytes. Addresses, media types and extra
// fields are written as given, so the caller must validate them.
//
// It does not use github.com/emersion/go-message, because v0.18.2 alters some values: it inserts
// spaces into a word too long for one line, and leaves ASCII that looks like an encoded word for the
// recipient to decode. That library also writes malformed message ids as given, and by default
// encodes 7bit text as quoted-printable and a message/rfc822 attachment as base64, which RFC 2046
// forbids. Working around these would keep most of this package.
package compose

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
)

// maxLineBytes is the limit of RFC 5322 section 2.1.1.
const maxLineBytes = 998

// Message is what to write. There is no Bcc, since that never belongs in a header.
type Message struct {
	From        address.Mailbox
	To, Cc      []address.Mailbox
	ReplyTo     []address.Mailbox
	Subject     string
	Date        time.Time
	MessageID   string // message ids are given without their angle brackets
	InReplyTo   string
	References  []string
	Extra       []Field
	Text, HTML  string
	Attachments []Attachment
	// Seed, if there is one, makes the boundaries, so that the message is written alike each time.
	Seed string
}

// Field is an additional header field. It is not encoded, so it must be printable ASCII and each word
// of Value must fit on a line.
type Field struct{ Name, Value string }

// Attachment is an attached file. ContentType must be a valid media type. It must have at most 255 bytes, so that it
// fits on one line.
type Attachment struct {
	Filename    string
	ContentType string
	ContentID   string // without angle brackets; the file is inline if the HTML has a cid: URL for it
	Data        []byte
	// IsAlternative makes it the last version of the body, where mail programs look for a calendar to act on.
	IsAlternative bool
}

// Bytes returns the message with CRLF line ends.
func (m Message) Bytes() []byte {
	w := writer{seed: m.Seed}
	w.Grow(1024 + len(m.Text) + len(m.HTML))
	w.mailboxes("From", []address.Mailbox{m.From})
	w.mailboxes("To", m.To)
	w.mailboxes("Cc", m.Cc)
	w.mailboxes("Reply-To", m.ReplyTo)
	w.field("Subject", unstructured(m.Subject))
	w.field("Date", formatDate(m.Date))
	w.ids("Message-ID", m.MessageID)
	w.ids("In-Reply-To", m.InReplyTo)
	w.ids("References", m.References...)
	for _, extra := range m.Extra {
		w.field(extra.Name, extra.Value)
	}
	w.field("MIME-Version", "1.0")

	alternatives := slices.DeleteFunc(slices.Clone(m.Attachments), func(a Attachment) bool { return !a.IsAlternative })
	inline, files := splitInline(m.HTML, slices.DeleteFunc(slices.Clone(m.Attachments), func(a Attachment) bool { return a.IsAlternative }))
	body := func() { w.body(m.Text, m.HTML, alternatives) }
	// RFC 2387 section 3.1 requires the type of the first part.
	related := func() { w.multipart(`related; type="multipart/alternative"`, w.followedBy(body, "inline", inline)...) }
	w.multipart("mixed", w.followedBy(related, "attachment", files)...)
	if !bytes.HasSuffix(w.Bytes(), []byte("\r\n")) {
		w.WriteString("\r\n")
	}
	return w.Bytes()
}

type writer struct {
	bytes.Buffer
	seed string
}

// multipart writes the parts in a multipart container. A single part needs no container.
func (w *writer) multipart(subtype string, parts ...func()) {
	if len(parts) == 1 {
		parts[0]()
		return
	}
	// Neither base64 nor quoted-printable can produce "=_", and 7bit text cannot guess the rest.
	boundary := "=_" + rand.Text()
	if w.seed != "" {
		boundary = fmt.Sprintf("=_%.13x", sha256.Sum256([]byte(w.seed+subtype)))
	}
	w.field("Content-Type", "multipart/"+subtype+`; boundary="`+boundary+`"`)
	for _, part := range parts {
		w.WriteString("\r\n--" + boundary + "\r\n")
		part()
	}
	w.WriteString("\r\n--" + boundary + "--\r\n")
}

// followedBy lists a first part and then one for each attachment.
func (w *writer) followedBy(first func(), disposition string, attachments []Attachment) []func() {
	parts := []func(){first}
	for _, a := range attachments {
		parts = append(parts, func() { w.attachment(a, disposition) })
	}
	return parts
}

func (w *writer) body(text, html string, alternatives []Attachment) {
	parts := []func(){func() { w.text("text/plain", text) }}
	if html != "" {
		parts = append(parts, func() { w.text("text/html", html) })
	}
	for _, a := range alternatives {
		parts = append(parts, func() { w.attachment(a, "") })
	}
	w.multipart("alternative", parts...)
}

// withCRLF turns every kind of line end into CRLF.
func withCRLF(text string) string { return strings.ReplaceAll(lex.UnixLineEnds(text), "\n", "\r\n") }

func (w *writer) text(mediaType, text string) {
	w.field("Content-Type", mediaType+"; charset=utf-8")
	content := []byte(withCRLF(text))
	if is7Bit(content) {
		w.WriteString("Content-Transfer-Encoding: 7bit\r\n\r\n")
		w.Write(content)
		return
	}
	w.WriteString("Content-Transfer-Encoding: quoted-printable\r\n\r\n")
	encoder := quotedprintable.NewWriter(w)
	_, _ = encoder.Write(content) // a buffer cannot fail
	_ = encoder.Close()
}

func (w *writer) attachment(a Attachment, disposition string) {
	// RFC 2046 section 5.2.1 forbids base64 for message/rfc822, so a message that is not 7bit is
	// attached as an ordinary file.
	isMessage := strings.HasPrefix(a.ContentType, "message/rfc822")
	verbatim := isMessage && is7Bit(a.Data)
	if isMessage && !verbatim {
		a.ContentType = "application/octet-stream"
	}
	w.field("Content-Type", a.ContentType)
	if disposition != "" {
		w.field("Content-Disposition", withFilename(disposition, a.Filename))
	}
	w.ids("Content-ID", a.ContentID)
	if verbatim {
		w.WriteString("\r\n")
		w.Write(a.Data)
		return
	}
	w.WriteString("Content-Transfer-Encoding: base64\r\n\r\n")
	const bytesPerLine = 57 // This encodes to 76 characters, the limit of RFC 2045 section 6.8.
	w.Grow((len(a.Data)/bytesPerLine + 2) * 78)
	for line := range slices.Chunk(a.Data, bytesPerLine) {
		w.Write(base64.StdEncoding.AppendEncode(w.AvailableBuffer(), line))
		w.WriteString("\r\n")
	}
}

// withFilename adds a name to a disposition. One that might not fit on a line is cut into sections (RFC 2231 section 3).
func withFilename(disposition, name string) string {
	const maxWholeBytes, sectionRunes = 255, 16
	switch {
	case name == "":
		return disposition
	case len(name) <= maxWholeBytes:
		return mime.FormatMediaType(disposition, map[string]string{"filename": name})
	}
	parameters, charset := []string{disposition}, "utf-8''"
	for section := range slices.Chunk([]rune(name), sectionRunes) {
		escaped := strings.ReplaceAll(url.QueryEscape(string(section)), "+", "%20")
		parameters, charset = append(parameters, fmt.Sprintf("filename*%d*=%s%s", len(parameters)-1, charset, escaped)), ""
	}
	return strings.Join(parameters, "; ")
}

// is7Bit reports whether content can travel unencoded (RFC 2045 section 2.7).
func is7Bit(content []byte) bool {
	for line := range bytes.SplitSeq(content, []byte("\r\n")) {
		if len(line) > maxLineBytes {
			return false
		}
		for _, c := range line {
			if (c < ' ' && c != '\t') || c > '~' {
				return false
			}
		}
	}
	return true
}
