package codes

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// label is the last word for a code in some text.
type label struct {
	found   bool
	isOther bool // it names another kind of code, as in "postal code"
	isPlain bool // it is also an everyday word, so it says little by itself
	end     int
}

// lastLabel takes text in lower case. It reads words instead of matching a pattern because it runs
// for every number in every incoming message.
func lastLabel(text string) label {
	var last label
	previous := ""
	for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
		word := text[start:end]
		if first, _ := utf8.DecodeRuneInString(word); isUnspaced(first) {
			if l := unspacedLabel(word); l.found || l.isOther {
				last = l
				last.end += start
			}
		} else if l := wordLabel(previous, word); l.found || l.isOther {
			isJoined := strings.HasSuffix(text[:max(0, start-1)], previous)
			if isJoined && namesOtherKind(previous) || otherKindFollows(text, end) {
				l = label{isOther: true}
			}
			last = l
			last.end = end
		}
		previous = word
	}
	return last
}

func wordLabel(previous, word string) label {
	switch word {
	case "code", "codes", "password", "pin", "token", "clave":
		return label{found: true, isPlain: true}
	case "number", "key", "pass", "passphrase":
		return label{found: slices.Contains(secretKinds, previous)}
	case "passe":
		return label{found: previous == "de"}
	case "ma":
		return label{found: previous == "la"} // Vietnamese without its accents
	case "khẩu":
		return label{found: previous == "mật"}
	}
	if isCodeWord(word) {
		return label{found: true}
	}
	if len(word) <= len("code") {
		return label{}
	}
	for _, stem := range inflectedStems {
		if word[0] == stem[0] && strings.HasPrefix(word, stem) {
			return label{found: true}
		}
	}
	return compoundLabel(word)
}

// compoundLabel tells "Bestätigungscode" from "decode" and "Gutscheincode".
func compoundLabel(word string) label {
	const longKindBytes = 8 // English has few words in which so much comes before "code"
	for _, head := range compoundHeads {
		kind, ending, found := strings.Cut(word, head)
		if !found || kind == "" || len(ending) > len("nne") {
			continue
		}
		if namesOtherKind(kind) || namesOtherKind(strings.TrimSuffix(kind, "s")) {
			return label{isOther: true}
		}
		isKnown := lex.ContainsAny(kind, oneTimeStems) || slices.Contains(shortKinds, kind)
		return label{found: isKnown || len(kind) >= longKindBytes, isPlain: !isKnown}
	}
	return label{}
}

func unspacedLabel(run string) label {
	var last label
	for _, word := range unspacedCodeWords {
		if at := strings.LastIndex(run, word); at >= 0 && at+len(word) > last.end {
			last = label{found: true, end: at + len(word)}
		}
	}
	if last.found && lex.ContainsAny(run, unspacedOtherCodes) {
		return label{isOther: true, end: len(run)}
	}
	return last
}

// otherKindFollows recognises "code postal" and "código de erro".
func otherKindFollows(text string, from int) bool {
	start, end := nextWord(text, from)
	if start != from+1 || text[from] != ' ' {
		return false
	}
	switch text[start:end] {
	case "de", "di", "d", "do", "del", "of":
		start, end = nextWord(text, end)
	}
	return slices.Contains(otherKindsAfter, text[start:end]) || strings.HasPrefix(text[start:end], "promo")
}

func namesOtherKind(word string) bool { return slices.Contains(otherKindsBefore, word) }

// nextWord returns the next run of letters, which is empty at the end of the text. A run also ends
// where a script that is written without spaces meets another.
func nextWord(text string, from int) (start, end int) {
	start = -1
	unspaced := false
	for i, r := range text[from:] {
		isLetter := lex.IsLetter(r) || r >= utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsMark(r))
		switch {
		case start < 0 && isLetter:
			start, unspaced = from+i, isUnspaced(r)
		case start >= 0 && (!isLetter || isUnspaced(r) != unspaced):
			return start, from + i
		}
	}
	if start < 0 {
		start = len(text)
	}
	return start, len(text)
}

// isUnspaced covers Thai, Chinese and Japanese, and Korean, which joins particles to its words.
func isUnspaced(r rune) bool { return 0x0E00 <= r && r <= 0x0E7F || 0x3040 <= r && r <= 0xD7AF }
