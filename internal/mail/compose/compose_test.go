package compose

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/mail/address"
)

// These tests read messages back with the standard library, which shares no code with the writer.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %.200q, want %.200q", what, got, want)
	}
}

// roundTrip writes a message, checks that every line is one that SMTP can carry, and parses it.
func roundTrip(t *testing.T, m Message) *mail.Message {
	t.Helper()
	m.From.Address = "from@example.test"
	raw := m.Bytes()
	if !bytes.HasSuffix(raw, []byte("\r\n")) {
		t.Error("the message does not end with CRLF")
	}
	for line := range strings.SplitSeq(string(raw), "\r\n") {
		if len(line) > 998 {
			t.Errorf("a line has %d bytes: %.60q", len(line), line)
		}
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' || r > '~' }) {
			t.Errorf("a line is not printable ASCII: %.60q", line)
		}
	}
	parsed, err := mail.ReadMessage(bytes.NewReader(raw))
	check(t, err)
	return parsed
}

func wantFields(t *testing.T, header mail.Header, names string) {
	t.Helper()
	wantEqual(t, "the list of fields", strings.Join(slices.Sorted(maps.Keys(header)), " "), names)
	for name, values := range header {
		if len(values) != 1 {
			t.Errorf("%s occurs %d times", name, len(values))
		}
	}
}

// partsOf returns the two parts of a multipart entity, still in their transfer encoding.
func partsOf(t *testing.T, entity *mail.Message, wantType string) (parts []*mail.Message) {
	t.Helper()
	mediaType, parameters, err := mime.ParseMediaType(entity.Header.Get("Content-Type"))
	check(t, err)
	wantEqual(t, "the media type", mediaType, wantType)
	reader := multipart.NewReader(entity.Body, parameters["boundary"])
	for {
		part, err := reader.NextRawPart()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		body, err := io.ReadAll(part)
		check(t, err)
		parts = append(parts, &mail.Message{Header: mail.Header(part.Header), Body: bytes.NewReader(body)})
	}
	if len(parts) != 2 {
		t.Fatalf("%s has %d parts, want 2", mediaType, len(parts))
	}
	return parts
}

func wantContent(t *testing.T, entity *mail.Message, encoding, content string) {
	t.Helper()
	wantEqual(t, "the transfer encoding", entity.Header.Get("Content-Transfer-Encoding"), encoding)
	body := entity.Body
	switch encoding {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	decoded, err := io.ReadAll(body)
	check(t, err)
	wantEqual(t, "the content", string(decoded), content)
}

func TestSubjectsAndNamesComeBackUnchanged(t *testing.T) {
	for name, value := range map[string]string{
		"plain":                 "Hello there",
		"CRLF":                  "a\r\nBcc: other@example.test",
		"bare LF":               "a\nBcc: other@example.test",
		"blank line":            "a\r\n\r\nbody",
		"specials":              `a" <other@example.test>, "b\`,
		"like an encoded word":  "=?utf-8?q?hi?=",
		"one long word":         strings.Repeat("a", 2000),
		"many words":            strings.Repeat("word ", 500) + "end",
		"a long run of spaces":  "a" + strings.Repeat(" ", 2000) + "b",
		"doubled by quoting":    strings.Repeat(`"`, 450),
		"too long once quoted":  strings.Repeat(`"`, 600),
		"multi-byte characters": strings.Repeat("é日😀", 300),
	} {
		t.Run(name, func(t *testing.T) {
			m := roundTrip(t, Message{Subject: value, ReplyTo: []address.Mailbox{{Name: value, Address: "a@example.test"}}, Text: "Text\n"})
			wantFields(t, m.Header, "Content-Transfer-Encoding Content-Type Date From Mime-Version Reply-To Subject")
			subject, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
			check(t, err)
			wantEqual(t, "the subject", subject, value)
			mailbox, err := mail.ParseAddress(m.Header.Get("Reply-To"))
			check(t, err)
			wantEqual(t, "the name", mailbox.Name, value)
			wantEqual(t, "the address", mailbox.Address, "a@example.test")
			wantContent(t, m, "7bit", "Text\r\n")
		})
	}
}

func TestFilenamesComeBackUnchanged(t *testing.T) {
	for _, filename := range []string{
		"a b.txt",
		"a\r\nContent-Type: text/html",
		`a"; name="b\`,
		strings.Repeat("日", 85), // 255 bytes, each of which is escaped as three
		strings.Repeat(`"`, 255),
		strings.Repeat("日 +;'%", 128), // 1,024 bytes
	} {
		data := strings.Repeat("\x00\xff", 1000)
		m := roundTrip(t, Message{Attachments: []Attachment{{Filename: filename, ContentType: "image/png", Data: []byte(data)}}})
		file := partsOf(t, m, "multipart/mixed")[1]
		wantFields(t, file.Header, "Content-Disposition Content-Transfer-Encoding Content-Type")
		_, parameters, err := mime.ParseMediaType(file.Header.Get("Content-Disposition"))
		check(t, err)
		wantEqual(t, "the filename", parameters["filename"], filename)
		wantContent(t, file, "base64", data)
	}
}

func TestTextIsEncodedOnlyIfItMustBe(t *testing.T) {
	longest := strings.Repeat("x", 998)
	for _, c := range []struct{ name, text, encoding, want string }{
		{"ASCII", "a=b \t\n.\n", "7bit", "a=b \t\r\n.\r\n"},
		{"mixed line ends", "a\rb\nc\r\n", "7bit", "a\r\nb\r\nc\r\n"},
		{"the longest line", longest, "7bit", longest},
		{"one byte more", longest + "x", "quoted-printable", longest + "x"},
		{"not ASCII", "café", "quoted-printable", "café"},
		{"a control character", "a\x00b", "quoted-printable", "a\x00b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, part := range partsOf(t, roundTrip(t, Message{Text: c.text, HTML: c.text}), "multipart/alternative") {
				wantContent(t, part, c.encoding, c.want)
			}
		})
	}
}

func TestAnAttachedMessageIsNeverLabelledAsOneInBase64(t *testing.T) {
	for _, c := range []struct{ name, data, mediaType, encoding string }{
		{"7bit", "Subject: a\r\n\r\nText\r\n", "message/rfc822", ""},
		{"8bit", "Subject: a\r\n\r\ncafé\r\n", "application/octet-stream", "base64"},
		{"bare LF", "Subject: a\n\nText\n", "application/octet-stream", "base64"},
		{"a long line", "Subject: a\r\n\r\n" + strings.Repeat("x", 999), "application/octet-stream", "base64"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := roundTrip(t, Message{Attachments: []Attachment{{ContentType: "message/rfc822", Data: []byte(c.data)}}})
			file := partsOf(t, m, "multipart/mixed")[1]
			wantEqual(t, "the media type", file.Header.Get("Content-Type"), c.mediaType)
			wantContent(t, file, c.encoding, c.data)
		})
	}
}

func TestMalformedIDsAreDropped(t *testing.T) {
	for _, bad := range []string{"", "a b", "a><b", "a\r\nBcc:other@example.test", "é@example.test", strings.Repeat("a", 1000)} {
		m := roundTrip(t, Message{
			MessageID: bad, InReplyTo: bad, References: []string{"1@example.test", bad, "2@example.test"},
			Attachments: []Attachment{{ContentType: "image/png", ContentID: bad}},
		})
		wantFields(t, m.Header, "Content-Type Date From Mime-Version References Subject")
		wantEqual(t, "References", m.Header.Get("References"), "<1@example.test> <2@example.test>")
		wantFields(t, partsOf(t, m, "multipart/mixed")[1].Header, "Content-Disposition Content-Transfer-Encoding Content-Type")
	}
}
