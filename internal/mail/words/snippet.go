package words

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

const (
	// A snippet has up to snippetRunes characters, of which up to leadRunes come before the match.
	snippetRunes = 160
	leadRunes    = 40
	// nearBytes is how far a match may lie after another, and count as being in the same snippet.
	nearBytes = 100
	// pieceBytes is how much text is searched at a time, since a match is usually near the beginning.
	pieceBytes = 16 << 10
)

// Snippet returns a line of text around the matches of some phrases, from the body if that has any, or else "".
func (t Text) Snippet(phrases []Phrase) string {
	for _, field := range []Field{Body, Subject, Filename, From, To, Cc, Bcc, ReplyTo, Files} {
		wanted := slices.DeleteFunc(slices.Clone(phrases), func(p Phrase) bool { return !p.Fields.Has(field) })
		for _, passage := range t.passages(field) {
			for start := 0; start < len(passage) && len(wanted) > 0; start = endOfWord(passage, start+pieceBytes) {
				piece := passage[start:endOfWord(passage, start+pieceBytes+nearBytes)]
				if word := bestMatch(piece, wanted); word >= 0 {
					return lineAround(passage, start+offsetOf(piece, word))
				}
			}
		}
	}
	return ""
}

// endOfWord returns the offset of the first white space after some bytes, or the text's length.
func endOfWord(text string, bytes int) int {
	if bytes < len(text) {
		if further := strings.IndexAny(text[bytes:], " \n"); further >= 0 {
			return bytes + further
		}
	}
	return len(text)
}

// bestMatch returns the number of the first word near which the most phrases begin, or -1.
func bestMatch(text string, phrases []Phrase) int {
	var builder strings.Builder
	builder.Grow(len(text) + 1)
	for word := range Split(text) {
		builder.WriteByte(' ')
		builder.WriteString(word)
	}
	type match struct{ at, phrase int }
	var matches []match
	line := builder.String()
	for i, p := range phrases {
		for at := range p.in(line) {
			matches = append(matches, match{at, i})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.at, b.at) })
	best, most := 0, 0
	for i := 0; i < len(matches) && most < len(phrases); i++ {
		near := map[int]bool{}
		for j := i; j < len(matches) && matches[j].at-matches[i].at <= nearBytes; j++ {
			near[matches[j].phrase] = true
		}
		if len(near) > most {
			best, most = matches[i].at, len(near)
		}
	}
	return strings.Count(line[:best], " ") - 1
}

// offsetOf returns where the word with a number begins in a text. Folding can add and join words, but never across a space.
func offsetOf(text string, word int) (offset int) {
	for chunk := range strings.SplitAfterSeq(text, " ") {
		count := countWords(chunk)
		if word < count {
			end := sort.Search(len(chunk), func(bytes int) bool { return countWords(lex.Cut(chunk, bytes)) > word })
			return offset + len(lex.Cut(chunk, end-1))
		}
		word, offset = word-count, offset+len(chunk)
	}
	return offset
}

func countWords(text string) (count int) {
	for range Split(text) {
		count++
	}
	return count
}

// lineAround returns the text near an offset as one line, with an ellipsis where it is cut.
func lineAround(text string, at int) string {
	const mostBytes = 8 * snippetRunes // White space may take most of them.
	start := len(lex.Cut(text, max(0, at-mostBytes)))
	before, after := oneLine(text[start:at]), oneLine(lex.Cut(text[at:], mostBytes))
	lead, rest, goesOn := string(before), string(after), start > 0
	if len(before) > leadRunes {
		lead, goesOn = string(before[len(before)-leadRunes:]), true
		if _, whole, found := strings.Cut(lead, " "); found {
			lead = whole
		}
	}
	isCut := len(text)-at > mostBytes
	if room := snippetRunes - len([]rune(lead)); len(after) > room {
		rest, isCut = string(after[:room]), true
		if space := strings.LastIndexByte(rest, ' '); space > len(rest)*3/4 {
			rest = rest[:space]
		}
	}
	line := strings.TrimSpace(lead + rest)
	if goesOn {
		line = "…" + line
	}
	if isCut {
		line += "…"
	}
	return line
}

// oneLine turns each run of white space and control characters into one space.
func oneLine(text string) []rune {
	line := make([]rune, 0, len(text))
	for _, r := range text {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			r = ' '
		}
		if r != ' ' || len(line) == 0 || line[len(line)-1] != ' ' {
			line = append(line, r)
		}
	}
	return line
}
