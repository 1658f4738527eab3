package compose

import (
	"bytes"
	"html"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

var crlf = []byte("\r\n")

// splitEntity divides a message or a part, whose lines end in CRLF, at its first empty line. The
// header keeps the end of its last line.
func splitEntity(entity []byte) (header, body []byte) {
	if body, ok := bytes.CutPrefix(entity, crlf); ok {
		return nil, body
	}
	if end := bytes.Index(entity, []byte("\r\n\r\n")); end >= 0 {
		return entity[:end+2], entity[end+4:]
	}
	return entity, nil
}

// fieldsOf yields each field's name in lower case, and its whole text with the lines that continue it.
func fieldsOf(header []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for field := range lex.HeaderFields(header) {
			name, _, _ := bytes.Cut(field, []byte(":"))
			if !yield(strings.ToLower(strings.TrimRight(string(name), " \t")), field) {
				return
			}
		}
	}
}

// valueOf returns what follows a field's name, unfolded.
func valueOf(field []byte) string {
	_, value, _ := strings.Cut(string(field), ":")
	return strings.TrimSpace(strings.ReplaceAll(value, "\r\n", ""))
}

// firstValue returns the value of the first field with a name, which is in lower case.
func firstValue(header []byte, name string) string {
	for found, field := range fieldsOf(header) {
		if found == name {
			return valueOf(field)
		}
	}
	return ""
}

var cidURL = regexp.MustCompile(`(?i)cid:([^\s"'<>()]+)`)

// splitInline separates the attachments that an HTML document refers to (RFC 2392) from the others.
// Those stay ordinary files, because readers may hide a related part that nothing shows.
func splitInline(document string, attachments []Attachment) (inline, files []Attachment) {
	if !slices.ContainsFunc(attachments, func(a Attachment) bool { return a.ContentID != "" }) {
		return nil, attachments
	}
	shown := map[string]bool{}
	for _, match := range cidURL.FindAllStringSubmatch(html.UnescapeString(document), -1) {
		shown[match[1]] = true // some senders do not escape a percent sign
		if id, err := url.PathUnescape(match[1]); err == nil {
			shown[id] = true
		}
	}
	for _, a := range attachments {
		if shown[a.ContentID] && IsWritableID(a.ContentID) {
			inline = append(inline, a)
		} else {
			files = append(files, a)
		}
	}
	return inline, files
}
