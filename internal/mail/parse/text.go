package parse

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

func validUTF8(text string) string {
	if utf8.ValidString(text) { // much faster than the repair, which checks too
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// oneLine cleans and cuts a value, and turns line breaks and other controls into spaces.
func oneLine(text string, maxBytes int) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || r == '\u2028' || r == '\u2029') {
			return ' '
		}
		return r
	}, lex.Cut(Clean(text), maxBytes))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func isSpaceOrControl(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// unflow joins the lines of format=flowed text that the sender's software wrapped (RFC 3676 section 4).
func unflow(text string, deleteSpace bool) string {
	var out strings.Builder
	out.Grow(len(text))
	const closed = -1
	openDepth := closed // the quote depth of the paragraph that awaits its next line
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		content := strings.TrimLeft(line, ">")
		depth := len(line) - len(content)
		content = strings.TrimPrefix(content, " ")
		isSignature := content == "-- "
		if openDepth != closed && (depth != openDepth || isSignature) {
			out.WriteByte('\n')
			openDepth = closed
		}
		if openDepth == closed && depth > 0 {
			out.WriteString(line[:len(line)-len(content)])
		}
		openDepth = closed
		if strings.HasSuffix(content, " ") && !isSignature {
			openDepth = depth
			if deleteSpace {
				content = content[:len(content)-1]
			}
		}
		out.WriteString(content)
		if ended && openDepth == closed {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

const (
	previewRunes = 140
	// previewSourceBytes is how far a preview looks for new text, so that its cost does not grow with the message.
	previewSourceBytes = 4 << 10
)

// Preview returns the beginning of the new text as one line, without links.
func (m *Mail) Preview() string {
	text := strings.ToValidUTF8(m.Text[:min(len(m.Text), previewSourceBytes)], "")
	if len(m.InReplyTo)+len(m.References) > 0 {
		text = m.withoutHistory(text)
	}
	preview := make([]rune, 0, 2*previewRunes)
	// Newsletters pad their first line with characters that show nothing.
	isPadding := func(r rune) bool { return r > unicode.MaxASCII && (unicode.Is(unicode.Cf, r) || r == '\u034f') }
	for word := range strings.FieldsFuncSeq(text, isSpaceOrControl) {
		if word = strings.TrimFunc(word, isPadding); word == "" || strings.Contains(word, "://") {
			continue
		}
		if preview = append(append(preview, ' '), []rune(word)...); len(preview) > previewRunes+1 {
			return string(preview[1:previewRunes]) + "…"
		}
	}
	return strings.TrimPrefix(string(preview), " ")
}
