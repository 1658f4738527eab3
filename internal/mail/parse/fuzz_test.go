package parse

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/rtf"
	"github.com/postmeter/postmeter/internal/mail/parse/tnef"
)

func FuzzRead(f *testing.F) {
	for _, raw := range samples(f) {
		f.Add(raw)
	}
	f.Add([]byte(nested(3)))
	f.Add([]byte("To: \"a (b <c@d>, =?x?q?e?= <@f:\"g\"@h\nContent-Type: text/plain; format=flowed; name*0*=a'b'%4\n\n> a \nhttp://b)"))
	f.Add([]byte("Received: by a\nX-Original-To: <a@b>\nReferences: <1@a> <2@a>\n" + typed("text/calendar; method=request", "BEGIN:VCALENDAR")))
	f.Add([]byte(multipart("alternative", "\nplain \U000e0041", typed("text/html",
		`<style>.a{display:none}</style><p class=a>plain<table><td style="color:#fff;font-size:0">b</table><ol><li><a href="http://c">d</a>`))))
	f.Add([]byte(multipart("report", "\nspam", typed("message/feedback-report", "Feedback-Type: abuse"), typed("message/rfc822", "To: a@b\n\nc"))))
	for _, c := range wrapperCases() {
		f.Add([]byte(c.message))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		checkRead(t, raw)
		checkOutline(t, Outline(raw))
		checkAllocation(t, len(raw), func() { Read(raw) })
	})
}

func FuzzTNEF(f *testing.F) {
	f.Add(packedOrder())
	f.Add(withRTF(richHTML))
	f.Add(tnefStream(messageProperties(property(0x1009, binaryType, compressedExample))))
	f.Add(tnefStream(messageProperties(property(0x1009, binaryType, rtfBomb(300)))))
	f.Add(tnefStream(attribute(1, 0x8004, "a\x00"), messageProperties(le16(0x40)+le16(0x39)+"\x00\x80\x3e\xd5\xde\xb1\x9d\x01")))
	f.Fuzz(func(t *testing.T, stream string) {
		const maxFiles, maxRTFBytes = 5, 1000
		raw := []byte(asWinmail(stream))
		checkRead(t, raw)
		checkAllocation(t, len(raw), func() { Read(raw) })
		m, ok := tnef.Read([]byte(stream), maxFiles)
		if !ok {
			return
		}
		left := maxRTFBytes
		for _, text := range stringsIn(m, m.Body(&left)) {
			expect(t, fmt.Sprintf("%q is UTF-8", text), utf8.ValidString(text), true)
		}
		expect(t, "within the limits", len(m.Files) <= maxFiles && left >= 0, true)
		end := 0
		for _, file := range slices.DeleteFunc(m.Files, func(file tnef.File) bool { return file.Start == file.End }) {
			expect(t, "files lie apart, within the stream", end <= file.Start && file.Start < file.End && file.End <= len(stream), true)
			end = file.End
		}
		// Attached to another, the stream becomes a message whose header is sound whatever its properties hold.
		outer := tnefStream(packed("", "", property(0x3701, objectType, strings.Repeat("i", 16)+stream)))
		attached := Read([]byte(asWinmail(outer))).Attachments[0].Data()
		root := Read(attached).root
		expect(t, "the attached message", []any{root.header.irregular, root.mediaType, string(root.content.bytes())},
			[]any{false, "application/ms-tnef", stream})
	})
}

func FuzzRTF(f *testing.F) {
	f.Add(richText)
	f.Add(richHTML)
	f.Add(`{\rtf1\uc2\u233 ab{\v c}{\deleted d}\intbl e\cell\row{\footnote f}{\pict\bin1 }}\~\_` +
		`{\field{\*\fldinst FORMDROPDOWN{\*\formfield\fftype2\ffres1{\*\ffl g}{\*\ffl h}}}}}`)
	f.Fuzz(func(t *testing.T, document string) {
		checkRead(t, []byte(asWinmail(withRTF(document))))
		var read rtf.Document
		checkAllocation(t, len(document), func() { read = rtf.Read([]byte(document), 0) })
		expect(t, "is UTF-8", utf8.ValidString(read.Text) && utf8.ValidString(read.Hidden), true)
		expect(t, "a byte makes at most one character", len(read.Text)+len(read.Hidden) <= 3*len(document), true)

		text := Clean(document)
		expect(t, "escaped text", rtf.Read([]byte(`{\rtf1 `+escapeRTF(text)+`{\v `+escapeRTF(text)+`}}`), 0), rtf.Document{Text: text, Hidden: text})
	})
}

func escapeRTF(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '\\', unit == '{', unit == '}':
			fmt.Fprintf(&out, `\%c`, unit)
		case unit < ' ':
			fmt.Fprintf(&out, `\'%02x`, unit)
		case unit > '~':
			fmt.Fprintf(&out, `\u%d?`, int16(unit))
		default:
			out.WriteByte(byte(unit))
		}
	}
	return out.String()
}

func FuzzSignedData(f *testing.F) {
	f.Add(signedData(multipart("mixed", "\nwords", typed("image/png", "x")), 20))
	f.Fuzz(func(t *testing.T, ber string) { checkRead(t, []byte(typed("application/pkcs7-mime", ber))) })
}

// checkRead checks what Read promises of any bytes.
func checkRead(t *testing.T, raw []byte) {
	unchanged := bytes.Clone(raw)
	m := Read(raw)
	links, report := m.Links(), m.Report()
	checkStorable(t, m, links, report, m.Codes(), m.NewText(), m.Preview())
	atMost := func(what string, got, limit int) {
		if got > limit {
			t.Errorf("%s: %d is beyond the limit of %d", what, got, limit)
		}
	}
	atMost("subject", len(m.Subject), MaxSubjectBytes)
	atMost("references", len(m.References), MaxReferences)
	atMost("attachments", len(m.Attachments), MaxParts)
	atMost("links", len(links), MaxLinks)
	atMost("preview", utf8.RuneCountInString(m.Preview()), previewRunes)
	for _, id := range slices.Concat(m.InReplyTo, m.References, []string{m.MessageID}) {
		atMost("id", len(id), MaxIDBytes)
	}
	lines := slices.Concat(m.InReplyTo, m.References, []string{m.Subject, m.MessageID})
	for _, field := range [][]address.Mailbox{m.From, m.To, m.Cc, m.ReplyTo} {
		atMost("mailboxes", len(field), MaxMailboxes)
		for _, mailbox := range field {
			atMost("name", len(mailbox.Name), MaxNameBytes)
			lines = append(lines, mailbox.Name, mailbox.Address)
		}
	}
	for _, a := range m.Attachments {
		atMost("file name", len(a.Filename), MaxNameBytes)
		lines = append(lines, a.Filename, a.ContentType, a.Charset, a.Method, a.ContentID)
		expect(t, "size", a.Size(), len(a.Data()))
		expect(t, "the location holds the data", bytes.Equal(located(t, raw, a), a.Data()), true)
	}
	if report != nil {
		for _, r := range report.Recipients {
			lines = append(lines, r.Final, r.Original, r.Summary())
		}
	}
	checkStorable(t, lines)
	for _, line := range lines {
		if strings.ContainsAny(line, "\r\n") {
			t.Errorf("%q would break a header", line)
		}
	}
	expect(t, "attachments alone", Attachments(raw), m.Attachments)
	expect(t, "the id alone", MessageID(raw), m.MessageID)
	expect(t, "raw is unchanged", bytes.Equal(raw, unchanged), true)
}

// checkOutline checks that each part lies within its parent, after the part before it.
func checkOutline(t *testing.T, e *Entity) {
	keyword, parameters := e.Keyword("content-type")
	checkStorable(t, e.MediaType, e.Value("subject"), e.Readable(e.Header), e.Mailboxes("from"), e.Text(), keyword, parameters)
	expect(t, "has parts", e.Parts != nil, strings.HasPrefix(e.MediaType, "multipart/"))
	expect(t, "has a message", e.Message != nil, e.MediaType == "message/rfc822")
	if e.Message != nil {
		checkOutline(t, e.Message)
	}
	rest := e.Body
	for _, part := range e.Parts {
		checkOutline(t, part)
		var found bool
		// The line break before a boundary belongs to the boundary, even if it ends a header.
		if _, rest, found = bytes.Cut(rest, bytes.TrimRight(slices.Concat(part.Header, part.Body), "\r\n")); !found {
			t.Errorf("the part %q%q is not in what remains of %q", part.Header, part.Body, e.Body)
		}
	}
}

func checkStorable(t *testing.T, values ...any) {
	t.Helper()
	for _, text := range stringsIn(values...) {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Errorf("not fit to store: %q", text)
		}
	}
}

// stringsIn returns all the strings that a caller can reach, so that a new field is checked too.
func stringsIn(values ...any) (found []string) {
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			found = append(found, v.String())
		case reflect.Pointer, reflect.Interface:
			walk(v.Elem())
		case reflect.Slice, reflect.Map:
			for key, element := range v.Seq2() {
				walk(key)
				walk(element)
			}
		case reflect.Struct:
			for i := range v.NumField() {
				if v.Field(i).CanInterface() {
					walk(v.Field(i))
				}
			}
		default:
		}
	}
	walk(reflect.ValueOf(values))
	return found
}

// checkAllocation fails if a length or a count in the input decides how much is allocated. It counts the whole
// process's allocations, which is why only fuzz targets call it: no other test runs beside those.
func checkAllocation(t *testing.T, inputBytes int, read func()) {
	const fixedBytes, perInputByte = 1 << 20, 500
	allocated := func() int {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return int(sample[0].Value.Uint64())
	}
	var used int
	for range 3 { // The runtime counts in batches, so one reading can include earlier work.
		before := allocated()
		read()
		if used = allocated() - before; used <= fixedBytes+perInputByte*inputBytes {
			return
		}
	}
	t.Errorf("%d bytes were allocated for an input of %d", used, inputBytes)
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(`Büro "Nord"`, "a \n=41\n--", []byte("\x00\r\n"))
	f.Add(`a\b; c=d`, "plain", []byte{})
	f.Fuzz(func(t *testing.T, name, text string, data []byte) {
		name = strings.TrimSpace(oneLine(name, MaxNameBytes))
		text = strings.TrimLeft(lex.UnixLineEnds(Clean(text)), "\uFEFF")
		if strings.Contains(name, "\uFEFF") {
			return // read as a byte order mark
		}
		filename := strings.ReplaceAll(name, "=?", "") // read as an encoded word
		m := Read(compose.Message{
			From: address.Mailbox{Name: name, Address: "a@example.com"}, Subject: name, Text: text,
			Attachments: []compose.Attachment{{Filename: filename, ContentType: "text/plain", Data: data}},
		}.Bytes())
		expect(t, "values", []string{m.From[0].Name, m.Subject, m.Text, m.Attachments[0].Filename, string(m.Attachments[0].Data())},
			[]string{name, name, text, filename, string(data)})
	})
}
