package codes

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// prepare folds full-width forms, other scripts' digits and odd spaces, and blanks out links and addresses.
func prepare(text string) string {
	text = width.Fold.String(strings.Map(fold, text))
	for _, mark := range [...]string{"://", "www.", "@"} {
		text = blankOut(text, mark)
	}
	return text
}

// zeros are those of Arabic, Persian, Devanagari, Bengali and Thai.
var zeros = [...]rune{'٠', '۰', '०', '০', '๐'}

func fold(r rune) rune {
	switch {
	case r == '*' || r == '`':
		return -1
	case r == '\n' || ' ' <= r && r < utf8.RuneSelf:
		return r
	case unicode.IsSpace(r):
		return ' '
	case r == '，': // folded, it would look like a separator of thousands
		return '、'
	case r == '\u2010' || r == '\u2011':
		return '-'
	case unicode.Is(unicode.Cf, r):
		return -1
	}
	for _, zero := range zeros {
		if zero <= r && r <= zero+9 {
			return '0' + r - zero
		}
	}
	return r
}

// blankOut replaces each link or address that has the mark in it with a tilde.
func blankOut(text, mark string) string {
	var out strings.Builder
	for {
		start := strings.Index(text, mark)
		if start < 0 {
			break
		}
		end := start + len(mark)
		for start > 0 && (lex.IsAlphanumeric(text[start-1]) || strings.IndexByte("._+-", text[start-1]) >= 0) {
			start--
		}
		for end < len(text) && (lex.IsAlphanumeric(text[end]) || text[end] == '.' || text[end] == '-' ||
			mark != "@" && '!' <= text[end] && text[end] <= '~' && text[end] != '<' && text[end] != '>') {
			end++
		}
		out.WriteString(text[:start])
		out.WriteByte('~')
		text = text[end:]
	}
	if out.Len() == 0 {
		return text
	}
	return out.String() + text
}
