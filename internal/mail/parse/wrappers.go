package parse

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"mime"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/cms"
	"github.com/postmeter/postmeter/internal/mail/parse/tnef"
)

const octetStream = "application/octet-stream"

// attach lists an attachment or, if it is a wrapper that can be opened, reads what it holds instead.
func (r *bodyReader) attach(a Attachment) (found body) {
	replaced := false
	if r.wrapperDepth < MaxWrapperDepth {
		r.wrapperDepth++
		switch name := strings.ToLower(a.Filename); {
		case a.ContentType == "application/ms-tnef", a.ContentType == "application/vnd.ms-tnef", a.ContentType == "application/x-ms-tnef",
			name == "winmail.dat", name == "win.dat":
			found, replaced = r.openTNEF(a.content)
		case a.ContentType == "application/pkcs7-mime", a.ContentType == "application/x-pkcs7-mime", name == "smime.p7m":
			found, replaced = r.openSigned(a.content, name == "" || name == "smime.p7m")
		}
		r.wrapperDepth--
	}
	if !replaced {
		r.mail.keepVisible(&a.Filename)
		r.mail.Attachments = append(r.mail.Attachments, a)
	}
	return found
}

// openSigned reads opaque-signed S/MIME (RFC 8551 section 3.5.2), without checking the signature. A
// signed document, such as invoice.xml.p7m, is not a message, and its signature is what it was sent for.
func (r *bodyReader) openSigned(wrapper encoded, namedAsMail bool) (found body, opened bool) {
	ber := wrapper.view()
	entity, ok := cms.SignedContent(ber)
	if !ok || r.parts >= MaxParts {
		return body{}, false
	}
	s := splitter{raw: entity, parts: r.parts, outer: encoded{encoding: encodingSignedData, data: ber, outer: wrapper.path()}.path()}
	root := s.root()
	r.parts = s.parts
	isMail := root.header.has("content-type") && !root.header.irregular || namedAsMail && utf8.Valid(entity) && !bytes.Contains(entity, []byte{0})
	if s.truncated || !isMail {
		return body{}, false
	}
	if r.leaves == 1 { // the wrapper opened the message, so now its content does
		r.root, r.leaves = root, 0
	}
	return r.read(root, false), true
}

// openTNEF reads winmail.dat, and reports whether that gave all that it holds.
func (r *bodyReader) openTNEF(wrapper encoded) (found body, whole bool) {
	stream := wrapper.view()
	m, ok := tnef.Read(stream, MaxParts-r.parts)
	if !ok {
		return body{}, false
	}
	r.parts += len(m.Files)
	packed := m.Body(&r.rtfBudget)
	version := func(mediaType, text string) *part {
		return &part{mediaType: mediaType, parameters: parameters{"charset": "utf-8"}, content: encoded{data: []byte(text)}}
	}
	found = r.alternatives(&part{children: []*part{version("text/plain", packed.Text), version("text/html", packed.HTML)}})
	found.mayRepeat = true
	outer := wrapper.path()
	for _, f := range m.Files {
		found.add(r.attach(packedFile(f, encoded{data: stream[f.Start:f.End], start: f.Start, outer: outer})))
	}
	return found, !m.Partial && !packed.Partial
}

func packedFile(f tnef.File, content encoded) Attachment {
	a := Attachment{Filename: oneLine(f.Name, MaxNameBytes), ContentID: cleanID([]byte(f.ContentID)), content: content}
	bare := func(contentType string) string {
		declared, _, _ := strings.Cut(oneLine(contentType, maxTokenBytes), ";")
		return mediaType(strings.ToLower(strings.TrimSpace(declared)), "")
	}
	a.ContentType, a.Charset = bare(f.MediaType), readParameters(f.MediaType).get("charset")
	switch {
	case f.IsMessage:
		a.Filename = strings.TrimSuffix(cmp.Or(a.Filename, "message"), ".eml") + ".eml"
		a.ContentType, a.content.encoding = "message/rfc822", encodingTNEFMessage
	case strings.HasPrefix(a.ContentType, "multipart/"): // clear-signed mail, which Outlook keeps whole with its header
		a.ContentType = "message/rfc822"
	case a.ContentType == "" || a.ContentType == octetStream:
		a.ContentType = cmp.Or(bare(mime.TypeByExtension(path.Ext(a.Filename))), octetStream)
	}
	return a
}

// tnefMessageChunks makes a message that is attached inside winmail.dat into mail whose one part is its
// own TNEF stream, so that it loses nothing and is read like any other attached message.
// The index stores the size of the result, so its form must not change.
func tnefMessageChunks(stream []byte, yield func([]byte) bool) {
	var header []byte
	if m, ok := tnef.Read(stream, MaxParts); ok {
		words := func(text string) string {
			return strings.ReplaceAll(mime.BEncoding.Encode("utf-8", oneLine(text, 900)), "?= =?", "?=\r\n =?")
		}
		if sender, err := address.Parse(m.SenderAddress); err == nil {
			name := words(strings.Map(withoutSpecials, lex.Cut(Clean(m.SenderName), 200)))
			header = append(header, "From: "+name+" <"+sender.Address+">\r\n"...)
		}
		if !m.Sent.IsZero() {
			header = append(header, "Date: "+m.Sent.Format(time.RFC1123Z)+"\r\n"...)
		}
		header = append(header, "Subject: "+words(m.Subject)+"\r\n"...)
	}
	header = append(header, "MIME-Version: 1.0\r\nContent-Type: application/ms-tnef; name=winmail.dat\r\nContent-Transfer-Encoding: base64\r\n\r\n"...)
	if !yield(header) {
		return
	}
	var line []byte
	for piece := range slices.Chunk(stream, 57) {
		if line = append(base64.StdEncoding.AppendEncode(line[:0], piece), "\r\n"...); !yield(line) {
			return
		}
	}
}

// withoutSpecials drops what a display name would have to quote (RFC 5322 section 3.2.3).
func withoutSpecials(r rune) rune {
	if strings.ContainsRune(`()<>[]:;@\,"`, r) {
		return -1
	}
	return r
}
