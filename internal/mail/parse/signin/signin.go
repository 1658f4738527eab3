// Package signin rates how likely a link is to be the one that a message asks its reader to open, to
// sign in or to confirm something. It says nothing of whether the link is safe.
package signin

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

const (
	maxOpeningBytes = 4 << 10 // where a message says what it is about
	maxLeadBytes    = 300
	maxButtonBytes  = 120 // a longer text is a headline or a paragraph
)

// Message is what the subject and the new text say of a message's purpose.
type Message struct {
	subjectAsks   bool // "Confirm your email"
	isForOneVisit bool // "this link expires", "if you did not ask for this"
}

// Read finds the purpose of a message.
func Read(subject, text string) Message {
	asked := wordingOf(subject)
	return Message{
		subjectAsks:   asked.asks || asked.signIn && !lex.ContainsAny(normalise(subject), alertWords),
		isForOneVisit: lex.ContainsAny(normalise(text[:min(len(text), maxOpeningBytes)]), oneVisitWords),
	}
}

// Link is one appearance of a link.
type Link struct {
	URL     string
	Text    string
	IsImage bool   // it is a picture with no text
	Before  string // the text since the previous link
}

// Score is zero for a link that is not a sign-in or confirmation link, and higher for a likelier one.
func (m Message) Score(l Link) int {
	to := targetOf(l.URL)
	if !to.hasSecret || to.isExcluded {
		return 0
	}
	before := strings.TrimSuffix(strings.TrimRight(l.Before, " <(["), l.Text)
	before = normalise(before[max(0, len(before)-maxLeadBytes):])
	text := normalise(l.Text)
	if strings.Contains(text, "://") {
		text = ""
	}
	if len(text) > maxButtonBytes || lex.ContainsAny(text, excludedText) || lex.ContainsAny(text, denials) {
		return 0
	}
	button, lead := wordingOf(text), wordingOf(before)
	if sentence := lastSentence(before); !button.acts() && (lex.ContainsAny(sentence, denials) || lex.ContainsAny(sentence, optOuts)) {
		return 0
	}
	// A link that has no words of its own, or only "click here", means what the text before it says.
	isPointedAt := lead.acts() && !l.IsImage && (text == "" || lex.ContainsAny(text, pointers))
	isExpected := m.subjectAsks || m.isForOneVisit
	switch {
	case button.asks,
		isExpected && (button.acts() || isPointedAt || to.isAction),
		to.isAction && (button.acts() || lead.acts()):
		return 1 + points(button.asks, 2) + points(button.acts(), 3) + points(to.isAction, 3) + points(isPointedAt, 2)
	}
	return 0
}

func points(earned bool, n int) int {
	if earned {
		return n
	}
	return 0
}

type wording struct {
	confirm, signIn bool
	asks            bool // it also names what is confirmed, as "confirm your order" and "log in" do not
}

func (w wording) acts() bool { return w.confirm || w.signIn || w.asks }

func wordingOf(text string) wording {
	text = normalise(text)
	for _, done := range pastForms {
		text = strings.ReplaceAll(text, done, "")
	}
	w := wording{confirm: lex.ContainsAny(text, confirmWords), signIn: lex.ContainsAny(text, signInWords)}
	w.asks = w.confirm && lex.ContainsAny(text, confirmedThings) || lex.ContainsAny(text, requests) ||
		lex.ContainsAny(text, resetWords) && lex.ContainsAny(text, passwordWords)
	return w
}

// target is what a URL says of itself.
type target struct {
	isAction   bool // "/verify"
	isExcluded bool // "/unsubscribe"
	hasSecret  bool // without one, a link cannot tell who opened it
}

func targetOf(link string) target {
	const mostTrackers = 3
	if strings.HasPrefix(strings.ToLower(link), "mailto:") {
		return target{}
	}
	// A click tracker either holds the real URL, escaped, or hides it behind a token of its own.
	for range mostTrackers {
		if plain, err := url.PathUnescape(link); err == nil {
			link = plain
		}
	}
	link = link[strings.LastIndex(link, "://")+1:]
	host, rest, _ := strings.Cut(strings.TrimLeft(link, "/"), "/")
	var t target
	hasValue := false
	for field := range strings.FieldsFuncSeq(rest, func(r rune) bool { return strings.ContainsRune("/?&#", r) }) {
		name, value, _ := strings.Cut(field, "=")
		if strings.HasPrefix(name, "utm_") {
			continue
		}
		t.hasSecret = t.hasSecret || isToken(name) || isToken(value)
		hasValue = hasValue || len(value) >= 4 || t.isAction && strings.ContainsAny(name, "0123456789")
		t.isAction = t.isAction || value != "" && slices.Contains(secretParameters, strings.ToLower(name))
		for _, part := range []string{name, value} {
			if !isToken(part) {
				t.isAction = t.isAction || hasPathWord(part, actionPaths)
				t.isExcluded = t.isExcluded || hasPathWord(part, excludedPaths)
			}
		}
	}
	t.hasSecret = t.hasSecret || t.isAction && hasValue
	t.isExcluded = t.isExcluded || !t.isAction && lex.ContainsAny("."+strings.ToLower(host), excludedHosts)
	return t
}

// isToken tells random characters from words, and from the title of an article.
func isToken(text string) bool {
	const shortestToken, shortestRun = 16, 8
	if len(text) < shortestToken {
		return false
	}
	for run := range strings.FieldsFuncSeq(text, isSeparator) {
		capitals := 0
		for _, r := range run {
			capitals += points(unicode.IsUpper(r), 1)
		}
		if len(run) >= shortestRun && (strings.ContainsAny(run, "0123456789") || capitals*4 > len(run)) {
			return true
		}
	}
	return false
}

func hasPathWord(text string, words []string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isSeparator) {
		if slices.ContainsFunc(words, func(start string) bool { return strings.HasPrefix(word, start) }) {
			return true
		}
	}
	return false
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func normalise(text string) string {
	return strings.ReplaceAll(lex.Squeeze(strings.ToLower(text)), "’", "'")
}

func lastSentence(text string) string {
	text = strings.TrimRight(text, ".!?。 ")
	return text[max(0, strings.LastIndex(text, ". "), strings.LastIndex(text, "! "), strings.LastIndex(text, "。")):]
}
