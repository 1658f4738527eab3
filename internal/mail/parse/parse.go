// Package parse reads messages (RFC 5322 and MIME). It never fails: what cannot be read is left
// empty, and what exceeds a limit is cut. Time and memory are linear in the size of the message.
//
// It does not use enmime, which decodes every attachment at once, and did not finish a message of
// 1,000 levels in 40 seconds.
package parse

import (
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse/codes"
	"github.com/postmeter/postmeter/internal/mail/parse/history"
)

// Mail is a message as a reader sees it. Its strings are valid UTF-8 without NUL.
type Mail struct {
	From, To, Cc, ReplyTo []address.Mailbox
	// AmbiguousFrom means that other software might see another author: there is not exactly one
	// well-formed From address in a well-formed header. DMARC must not pass (RFC 7489 section 6.6.1).
	AmbiguousFrom bool

	Subject    string
	MessageID  string // message ids are given without their angle brackets
	InReplyTo  []string
	References []string
	Date       time.Time // zero if missing or unreadable
	Automated  Automation
	// Relayed is true if a server has added a Received field. OriginalTo is the address by which the last of them says that it came.
	Relayed    bool
	OriginalTo string

	Text       string // the whole body, made from the HTML where there is no plain text
	HTML       string // not sanitised
	HiddenText string // what the HTML holds but does not show, and a placeholder that Text leaves out
	Truncated  bool   // a limit cut the text or the parts
	// Originals are for screening: the texts that were changed or passed over because they hide something.
	Originals []string
	// Alternatives are the plain parts that a mail program does not show, since it shows their HTML.
	Alternatives []string

	Attachments []Attachment
	// CustomHeaders are those that a send was given, for screening. Parsing leaves it empty.
	CustomHeaders map[string]string

	root       *part
	nullSender bool
}

// Attachment is a part that is not the body, or a file that a wrapper holds.
type Attachment struct {
	Filename    string // as the sender wrote it, so not safe as a path
	ContentType string // a bare media type in lower case
	Charset     string
	Method      string // of a calendar part (RFC 6047 section 2.4)
	ContentID   string
	Extracted   Extracted

	content encoded
}

// Extracted is the text of an attachment. Parsing leaves it empty, because reading a file takes far longer.
type Extracted struct {
	Text, Hidden string
	Partial      bool // a limit kept some of the file from being read
}

// Data undoes the transfer encoding and nothing else. The result is the caller's own copy.
func (a Attachment) Data() []byte { return a.content.bytes() }

// Size is the length of Data, counted without making the copy.
func (a Attachment) Size() int { return a.content.size() }

// Attachments returns those that Read would, without the work of reading the text.
func Attachments(raw []byte) []Attachment {
	s := splitter{raw: raw}
	root := s.root()
	// It has no budget for text.
	r := bodyReader{mail: &Mail{}, root: root, headerCharset: headerCharset(root), parts: s.parts, rtfBudget: MaxRTFBytes}
	r.read(root, false)
	return r.mail.Attachments
}

// Read parses a whole message. The result refers to raw, which must not change while it is in use.
func Read(raw []byte) *Mail { return readMail(raw, false) }

// ReadAsWritten is Read for mail of our own that may be edited. Its plain part is its text, even if
// that is a placeholder.
func ReadAsWritten(raw []byte) *Mail { return readMail(raw, true) }

func readMail(raw []byte, asWritten bool) *Mail {
	s := splitter{raw: raw}
	root := s.root()
	h, charset := root.header, headerCharset(root)
	references := h.ids("references")
	m := &Mail{
		From:       h.mailboxes("from", charset),
		To:         h.mailboxes("to", charset),
		Cc:         h.mailboxes("cc", charset),
		ReplyTo:    h.mailboxes("reply-to", charset),
		Subject:    oneLine(decodeWords(headerText(h.get("subject"), charset)), MaxSubjectBytes),
		MessageID:  h.id("message-id"),
		InReplyTo:  h.parents(references),
		References: references,
		Date:       readDate(h.get("date")),
		Truncated:  s.truncated,
		root:       root,
	}
	m.Relayed, m.OriginalTo = h.has("received"), strings.Trim(Clean(h.get("x-original-to")), "<> ")
	m.AmbiguousFrom = !hasOneAuthor(h, m.From, charset)
	m.SetNullSender(strings.ReplaceAll(h.get("return-path"), " ", "") == "<>")
	r := bodyReader{
		mail: m, root: root, headerCharset: charset, parts: s.parts, asWritten: asWritten,
		plainBudget: MaxTextBytes, htmlBudget: MaxHTMLBytes, renderBudget: MaxTextBytes, rtfBudget: MaxRTFBytes,
	}
	found := r.read(root, false)
	m.Text, m.HTML, m.HiddenText = r.join(found.text), r.join(found.html), r.join(r.hidden)
	if !asWritten {
		m.dropInvisibles()
	}
	return m
}

// NewText is Text without the quoted history. When unsure, it keeps the text.
func (m *Mail) NewText() string { return m.withoutHistory(m.Text) }

func (m *Mail) withoutHistory(text string) string {
	return history.Strip(history.Message{
		Subject:      m.Subject,
		Text:         text,
		HasReference: len(m.InReplyTo)+len(m.References) > 0,
	})
}

// Codes lists the likely one-time codes in the subject and the new text, best first. It is never nil.
func (m *Mail) Codes() []string {
	subject := m.Subject
	if history.IsReply(subject) {
		subject = "" // it repeats an older message, and that message's code
	}
	if !codes.MayBeIn(subject, m.Text) {
		return []string{} // which spares most mail the search for its history
	}
	return codes.Find(subject, m.NewText())
}

// Clean makes text from the wire fit to store: valid UTF-8 without NUL.
func Clean(text string) string {
	return strings.ReplaceAll(validUTF8(text), "\x00", "")
}
