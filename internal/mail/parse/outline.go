package parse

import (
	"bytes"
	"iter"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
)

// maxAttachedDepth is how many messages within messages an outline opens.
const maxAttachedDepth = 10

// Entity is a message or one of its parts as it was written, for a reader that wants the structure and not the meaning.
type Entity struct {
	// Header includes its blank line. It and Body are slices of the message.
	Header, Body []byte
	// MediaType is multipart exactly if there are Parts, and message/rfc822 exactly if there is a Message.
	MediaType string
	Parts     []*Entity
	Message   *Entity

	part *part
	// charset is that in which a header that is not UTF-8 is read.
	charset string
}

// Outline splits a message as Read does, and the messages that are attached to it as well.
func Outline(raw []byte) *Entity { return outline(raw, new(0), 0) }

func outline(raw []byte, parts *int, depth int) *Entity {
	s := splitter{raw: raw, parts: *parts}
	root := s.root()
	*parts = s.parts
	return entityOf(root, headerCharset(root), parts, depth)
}

func entityOf(p *part, charset string, parts *int, depth int) *Entity {
	e := &Entity{Header: p.rawHeader, Body: p.rawBody, MediaType: p.mediaType, part: p, charset: charset}
	for _, child := range p.children {
		e.Parts = append(e.Parts, entityOf(child, charset, parts, depth))
	}
	switch isMessage := e.MediaType == "message/rfc822"; {
	case isMessage && depth < maxAttachedDepth:
		e.Message = outline(e.Body, parts, depth+1)
	case e.MediaType == "":
		e.MediaType = "text/plain"
	case isMessage, strings.HasPrefix(e.MediaType, "multipart/") && e.Parts == nil:
		e.MediaType = "application/octet-stream"
	}
	return e
}

// Fields yields each field of the header: its name, and all its lines. A line that is no field has no name.
func (e *Entity) Fields() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, lines []byte) bool) {
		for field := range lex.HeaderFields(e.Header) {
			if name, _ := fieldName(field); !yield(name, field) {
				return
			}
		}
	}
}

// named returns a header with only the fields of one lower-case name.
func (e *Entity) named(lowerName string) (h header) {
	for name, lines := range e.Fields() {
		if len(name) == len(lowerName) && name != nil && bytes.EqualFold(name, []byte(lowerName)) {
			_, value, _ := bytes.Cut(lines, []byte(":"))
			h.add([]byte(lowerName), value)
		}
	}
	return h
}

func (e *Entity) text(value string) string {
	return strings.ReplaceAll(headerText(value, e.charset), "\x00", "")
}

// Value returns the first field of a lower-case name, unfolded but not decoded.
func (e *Entity) Value(lowerName string) string { return e.text(e.named(lowerName).get(lowerName)) }

// Readable returns a field's lines as a person reads them.
func (e *Entity) Readable(lines []byte) string { return Clean(decodeWords(e.text(unfold(lines)))) }

// Mailboxes returns the addresses in the fields of a lower-case name.
func (e *Entity) Mailboxes(lowerName string) []address.Mailbox {
	return e.named(lowerName).mailboxes(lowerName, e.charset)
}

// Date returns that of the header in its own zone, or zero.
func (e *Entity) Date() time.Time { return readZonedDate(e.part.header.get("date")) }

// IDs returns the message's own id, and those in its In-Reply-To.
func (e *Entity) IDs() (messageID string, inReplyTo []string) {
	return e.part.header.id("message-id"), e.part.header.ids("in-reply-to")
}

// Keyword returns the first word of a Content field in lower case, and its parameters as they were written.
func (e *Entity) Keyword(lowerName string) (string, map[string]string) {
	written := map[string]string{}
	for name, value := range readParameters(e.part.header.get(lowerName)) {
		written[e.text(name)] = e.text(value)
	}
	return e.part.header.keyword(lowerName), written
}

// Text returns the decoded body of a text or a report, and "" of anything else.
func (e *Entity) Text() string {
	if kind, _, _ := strings.Cut(e.MediaType, "/"); kind != "text" && (kind != "message" || e.Message != nil) {
		return ""
	}
	return DecodeText(e.part.content.view(), e.part.parameters.get("charset"), e.MediaType == "text/html")
}
