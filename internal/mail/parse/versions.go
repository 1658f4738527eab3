package parse

import (
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/codes"
)

const (
	// A longer plain part is the message itself.
	maxPlaceholderBytes = 2 << 10
	maxPlaceholderWords = 120
	// maxComparisons bounds the work on a message of many bodies. The later ones keep their plain text,
	// unless their HTML conceals something.
	maxComparisons = 4
	// comparedBytes is how much of the HTML's text is compared with a short plain part.
	comparedBytes = 32 << 10
	// maxRepeatBytes bounds the comparison of a wrapper's text with the message's. A longer one is kept.
	maxRepeatBytes = 256 << 10
)

// browserWords mark a link as the way to read the message elsewhere.
var browserWords = []string{"html", "browser", "online", "web", "navigateur", "navegador", "en ligne", "en línea", "przeglądar", "prohlížeč",
	"selaim", "nettleser", "tarayıcı", "браузер", "ブラウザ", "浏览器", "瀏覽器", "브라우저"}

// chooseText returns the text of a body that was sent both as plain text and as HTML. That is the
// plain text, unless it only stands in for the HTML. A placeholder can be in any words, so the test
// is what the two have in common. When unsure, it returns both.
func chooseText(plain, rendered []string) []string {
	if len(plain) > 1 || len(plain[0]) > maxPlaceholderBytes {
		return plain
	}
	short, rich := readProse(plain[0]), readProse(lex.Cut(rendered[0], comparedBytes))
	if len(short.words) > maxPlaceholderWords || len(rich.words) == 0 || slices.Equal(short.words, rich.words) {
		return plain
	}
	shared := short.shareIn(rich)
	keepsLinks := !slices.ContainsFunc(short.links, func(link string) bool { return !strings.Contains(rendered[0], link) })
	sharesNumber := slices.ContainsFunc(short.words, func(word string) bool { return isNumber(word) && slices.Contains(rich.words, word) })
	namesBrowser := lex.ContainsAny(short.text, browserWords)
	losesNothing := shared == 1 && keepsLinks

	switch {
	case slices.Contains(short.words, "html") && shared < 0.8:
		// Every language calls it HTML, and a person who writes about it does so in both versions.
		losesNothing = keepsLinks && !slices.ContainsFunc(short.words, isNumber)
	case len(short.words) == 0, hidesCode(plain[0], rendered[0]):
	case sharesNumber, len(codes.Find("", plain[0])) > 0:
		return plain
	case namesBrowser && (len(short.links) > 0 || shared < 0.8) && len(rich.words) > len(short.words)*3/2:
	case len(short.links) > 0 && keepsLinks, shared >= 0.25, len(rich.words) < 5:
		return plain
	}
	if losesNothing {
		return rendered
	}
	return slices.Concat(plain, rendered)
}

// hidesCode reports whether only the HTML has a one-time code, above any quoted history.
func hidesCode(plain, rendered string) bool {
	rendered, _, _ = strings.Cut(lex.Cut(rendered, comparedBytes), "\n>")
	found := codes.Find("", rendered)
	return len(found) > 0 && !strings.Contains(plain, found[0]) && len(codes.Find("", plain)) == 0
}

// repeats reports whether text says nothing that earlier has not. Two renderings of one body differ
// in a few words, such as a picture's description, but not in their numbers or links.
func repeats(text, earlier string) bool {
	if len(text) > maxRepeatBytes {
		return false
	}
	again, first := readProse(text), readProse(earlier)
	known := map[string]bool{}
	for _, word := range slices.Concat(first.words, first.links) {
		known[word] = true
	}
	missing := slices.DeleteFunc(again.words, func(word string) bool { return known[word] })
	return len(missing) <= len(again.words)/20 && !slices.ContainsFunc(missing, isNumber) &&
		!slices.ContainsFunc(again.links, func(link string) bool { return !known[link] })
}

// isNumber reports whether a word could be a code or a reference, which a year is not.
func isNumber(word string) bool {
	return len(word) >= 4 && strings.ContainsAny(word, "0123456789") && (len(word) > 4 || !strings.HasPrefix(word, "20"))
}

// prose is text in a form that can be compared.
type prose struct {
	text         string // in lower case, without its links
	words, links []string
}

func readProse(text string) (p prose) {
	var rest strings.Builder
	for field := range strings.FieldsFuncSeq(text, endsURL) {
		if scheme := strings.Index(field, "://"); scheme >= 0 {
			start := scheme + 1 - schemeBytes(field[:scheme+1])
			field, p.links = field[:start], append(p.links, strings.TrimRight(field[start:], ".,;:!?)]"))
		}
		rest.WriteString(strings.ToLower(field))
		rest.WriteByte(' ')
	}
	p.text = rest.String()
	start := 0
	for i, r := range p.text {
		// Scripts without spaces are compared character by character.
		standsAlone := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.So)
		if !standsAlone && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) {
			continue
		}
		if start < i {
			p.words = append(p.words, p.text[start:i])
		}
		if start = i + len(string(r)); standsAlone {
			p.words = append(p.words, p.text[i:start])
		}
	}
	return p
}

// shareIn returns the share of p's pairs of neighbouring words that other has too. Single words would
// match by chance.
func (p prose) shareIn(other prose) float64 {
	if len(p.words) < 2 {
		if len(p.words) == 0 || slices.Contains(other.words, p.words[0]) {
			return 1
		}
		return 0
	}
	missing := map[[2]string]bool{}
	for i := range len(p.words) - 1 {
		missing[[2]string(p.words[i:])] = true
	}
	pairs := len(missing)
	for i := range len(other.words) - 1 {
		delete(missing, [2]string(other.words[i:]))
	}
	return 1 - float64(len(missing))/float64(pairs)
}
