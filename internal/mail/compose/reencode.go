package compose

import (
	"bytes"
	"encoding/base64"
	"mime"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// maxReencodeDepth bounds how often each byte is looked at. Deeper parts stay as they are.
const maxReencodeDepth = 20

// To7Bit encodes a message's 8-bit parts, for a server without 8BITMIME (RFC 6152 section 3).
func To7Bit(raw []byte) []byte { return reencode(raw, lex.IsASCII) }

func hasShortLines(content []byte) bool {
	for line := range bytes.SplitSeq(content, crlf) {
		if len(line) > maxLineBytes {
			return false
		}
	}
	return true
}

// reencode writes as base64 each part whose content does not fit, and keeps all other bytes.
// Quoted-printable would be smaller, but its soft line breaks can put a boundary at the start of a line.
func reencode(raw []byte, fits func([]byte) bool) []byte {
	header, body := splitEntity(raw)
	if fits(body) {
		return raw
	}
	r := reencoder{fits: fits}
	if firstValue(header, "mime-version") == "" {
		r.field("MIME-Version", "1.0")
	}
	r.entity(raw, 0)
	if !bytes.HasSuffix(r.Bytes(), crlf) {
		r.Write(crlf)
	}
	return r.Bytes()
}

type reencoder struct {
	writer
	fits func([]byte) bool
}

func (r *reencoder) entity(entity []byte, depth int) {
	header, body := splitEntity(entity)
	head := entity[:len(entity)-len(body)]
	mediaType, parameters, _ := mime.ParseMediaType(firstValue(header, "content-type")) // without one it is text
	switch encoding := strings.ToLower(firstValue(header, "content-transfer-encoding")); {
	case depth > maxReencodeDepth || r.fits(body):
		r.Write(entity)
	case encoding == "base64":
		r.Write(head)
		r.wrapped(bytes.ReplaceAll(body, crlf, nil))
	case !slices.Contains([]string{"", "7bit", "8bit", "binary"}, encoding):
		r.Write(entity)
	case strings.HasPrefix(mediaType, "multipart/"):
		r.Write(head)
		r.parts(body, parameters["boundary"], depth+1)
	case mediaType == "message/rfc822": // RFC 2046 section 5.2.1 allows only its parts to be encoded.
		r.Write(head)
		r.entity(body, depth+1)
	default:
		for name, field := range fieldsOf(header) {
			if name != "content-transfer-encoding" {
				r.Write(field)
			}
		}
		r.WriteString("Content-Transfer-Encoding: base64\r\n\r\n")
		r.wrapped(base64.StdEncoding.AppendEncode(nil, body))
	}
}

// parts writes a multipart's body. The line end before a boundary belongs to it (RFC 2046 section 5.1.1).
func (r *reencoder) parts(body []byte, boundary string, depth int) {
	opening, closing := "--"+boundary, "--"+boundary+"--"
	written, position, inPart := 0, 0, false
	for line := range bytes.Lines(body) {
		start := position
		position += len(line)
		mark := bytes.TrimRight(line, " \t\r\n")
		if string(mark) != opening && string(mark) != closing {
			continue
		}
		if end := start - len(crlf); inPart && end > written {
			r.entity(body[written:end], depth)
			written = end
		}
		r.Write(body[written:position])
		written, inPart = position, string(mark) == opening
	}
	r.Write(body[written:])
}

// wrapped writes base64 in the lines of RFC 2045 section 6.8.
func (r *reencoder) wrapped(digits []byte) {
	for line := range slices.Chunk(digits, 76) {
		r.Write(line)
		r.Write(crlf)
	}
}
