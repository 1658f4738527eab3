package parse

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	htmlcharset "golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/codepage"
)

// lookupCharset gives a label the meaning it has in browsers, or failing that in the IANA
// registry or in other programs. It returns nil for an unknown label.
func lookupCharset(label string) encoding.Encoding {
	if label == "" || len(label) > maxTokenBytes {
		return nil
	}
	// Browsers decode a few charsets as a single replacement character, which would lose the message.
	if known, err := htmlindex.Get(label); err == nil && known != encoding.Replacement {
		return known
	}
	if known, _ := ianaindex.MIME.Encoding(label); known != nil { // nil if unknown or not implemented
		return known
	}
	// Python and PHP write an underscore where the registries have a hyphen, as in euc_kr.
	if known, err := htmlindex.Get(strings.ReplaceAll(label, "_", "-")); err == nil && known != encoding.Replacement {
		return known
	}
	return codepage.ByAlias(label)
}

// KnowsCharset reports whether text with this label can be decoded.
func KnowsCharset(label string) bool { return lookupCharset(label) != nil }

// DecodeText returns a body or a text file as UTF-8 with LF line ends. HTML may name its own charset.
func DecodeText(data []byte, label string, isHTML bool) string {
	return lex.UnixLineEnds(Clean(toUTF8(data, labelOf(data, label, isHTML))))
}

func labelOf(data []byte, label string, isHTML bool) string {
	if isHTML && !KnowsCharset(label) {
		return metaCharset(data)
	}
	return label
}

// Charset is the one in which a text is read.
type Charset struct {
	Name string
	// Assumed means that the text is not UTF-8, and that nothing says what it is.
	Assumed bool
}

// CharsetOf returns the charset that DecodeText uses.
func CharsetOf(data []byte, label string, isHTML bool) Charset {
	label = labelOf(data, label, isHTML)
	charset, assumed := chooseCharset(data, label)
	if strings.HasSuffix(strings.ToLower(label), "ascii") { // which says nothing of the other bytes
		assumed = charset == charmap.Windows1252 && slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
	}
	if isHTML && assumed {
		assumed = !declaresLatin.Match(data[:min(len(data), metaBytes)])
	}
	name, err := htmlindex.Name(charset)
	if err != nil {
		name = strings.ToLower(label)
	}
	return Charset{name, assumed}
}

// metaBytes is how far into a page browsers look for its charset.
const metaBytes = 1024

// declaresLatin finds the one declaration that metaCharset cannot tell from none.
var declaresLatin = regexp.MustCompile(`(?i)charset=["']?(windows-1252|iso-8859-1|latin1)`)

// chooseCharset lets a byte order mark outrank the label, as browsers do. Without a known label,
// text is UTF-8 if it is valid as that, and is otherwise assumed to be windows-1252.
func chooseCharset(data []byte, label string) (charset encoding.Encoding, assumed bool) {
	switch {
	case bytes.HasPrefix(data, []byte("\uFEFF")):
		return unicode.UTF8, false
	case bytes.HasPrefix(data, []byte("\xFF\xFE")):
		return lookupCharset("utf-16le"), false
	case bytes.HasPrefix(data, []byte("\xFE\xFF")):
		return lookupCharset("utf-16be"), false
	}
	if charset = lookupCharset(label); charset != nil {
		return charset, false
	}
	if utf8.Valid(data) {
		return unicode.UTF8, false
	}
	return charmap.Windows1252, true
}

// toUTF8 decodes text. Bad bytes become U+FFFD, not errors.
func toUTF8(data []byte, label string) string {
	charset, _ := chooseCharset(data, label)
	if charset != unicode.UTF8 || !utf8.Valid(data) {
		data, _ = charset.NewDecoder().Bytes(data)
	}
	return strings.TrimPrefix(validUTF8(string(data)), "\uFEFF")
}

// metaCharset returns the charset that an HTML document declares for itself, if any.
func metaCharset(document []byte) string {
	if _, name, _ := htmlcharset.DetermineEncoding(document, ""); name != "windows-1252" {
		return name
	}
	return "" // the library's answer when nothing is declared
}

// headerText returns a header's value as UTF-8. A value that is not already UTF-8 (RFC 6532) is
// assumed to be in the charset of the body.
func headerText(value, charset string) string {
	if utf8.ValidString(value) {
		return value
	}
	return toUTF8([]byte(value), charset)
}

// headerCharset returns the first charset that the body declares and a header could be written in.
func headerCharset(p *part) string {
	if label := p.parameters.get("charset"); label != "" && p.disposition != "attachment" {
		if name, _ := htmlindex.Name(lookupCharset(label)); !strings.HasPrefix(name, "utf-16") {
			return label
		}
	}
	for _, child := range p.children {
		if label := headerCharset(child); label != "" {
			return label
		}
	}
	return ""
}

// IsBinary reports whether more than one byte in fifty of a file's beginning is a control that text has no use for.
// In compressed data one in ten is. Only UTF-16 has such bytes within characters.
func IsBinary(head []byte, charset string) bool {
	if bytes.HasPrefix(head, []byte("\xFF\xFE")) || bytes.HasPrefix(head, []byte("\xFE\xFF")) ||
		strings.Contains(strings.ToLower(charset), "utf-16") {
		return false
	}
	controls := 0
	for _, b := range head {
		if b < ' ' && !strings.ContainsRune("\t\n\v\f\r\x0E\x0F\x1A\x1B", rune(b)) {
			controls++
		}
	}
	return controls > 1 && controls*50 > len(head)
}
