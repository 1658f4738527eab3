package codes

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

type message struct {
	text  string
	topic func() topic // few candidates need it
}

// topic is what the opening of a message speaks of.
type topic struct{ code, signIn bool }

func topicOf(text string) topic {
	start := strings.ToLower(text[:min(len(text), maxOpeningBytes)])
	t := topic{signIn: lex.ContainsAny(start, signInStems)}
	for line := range strings.Lines(start) {
		// Mail about a password often has no code, but has a postal code on a line of its own.
		t.code = t.code || lastLabel(strings.ReplaceAll(line, "password", "")).found
	}
	return t
}

// speaksOfCodes reports whether a text has any of the words from which evidence comes. One pass for
// them spares most mail a look round each of its numbers.
func speaksOfCodes(text string) bool {
	lower := strings.ToLower(text)
	if lex.ContainsAny(lower, signInStems) || lex.ContainsAny(lower, []string{"enter", "confirmation"}) || strings.Contains(text, "G-") {
		return true
	}
	l := lastLabel(lower)
	return l.found || l.isOther
}

// setting is the text round a candidate.
type setting struct {
	before, after string
	lead, trail   string // the two halves of its sentence, in lower case
	leadLabel     label
	trailLabel    label
	alone         bool // it has a line to itself
}

func settingOf(c candidate, text string) setting {
	s := setting{before: text[max(0, c.start-contextBytes):c.start], after: text[c.end:min(len(text), c.end+contextBytes)]}
	restOfLine, _, _ := strings.Cut(s.after, "\n")
	above := s.before
	startsLine := isDecoration(above[strings.LastIndexByte(above, '\n')+1:])
	s.alone = startsLine && isDecoration(restOfLine)
	if startsLine { // the label is then on the line above
		above = strings.TrimRight(above, decoration+"\n")
	}
	s.lead = strings.TrimRight(strings.ToLower(lastSentence(above)), opening)
	s.leadLabel = lastLabel(s.lead)
	if startsLine && !s.alone && !endsInIs(s.lead) && s.leadLabel.end != len(s.lead) {
		s.lead, s.leadLabel = "", label{}
	}
	s.trail = strings.ToLower(firstSentence(restOfLine))
	s.trailLabel = lastLabel(s.trail)
	return s
}

// evidenceFor rates a candidate, from unrelated to labelled, by the text on either side of it.
func (m message) evidenceFor(c candidate) int {
	s := settingOf(c, m.text)
	evidence := m.support(c, s)
	if evidence == unrelated || s.namesSomethingElse() {
		return unrelated
	}
	return evidence
}

func (m message) support(c candidate, s setting) int {
	isDirect := s.leadLabel.found && (s.alone || s.wordsAfterLabel() == 0 || endsInIs(s.lead))
	isYours := s.trailLabel.found && isYourAfter.MatchString(s.trail)
	switch {
	case c.shape <= letters && (isDirect || isYours):
		return s.supportForLetters(c, isYours)
	case c.shape <= letters && (!s.alone || !hasDigit(c.code)):
		return unrelated
	case isYours, isDirect && (s.wordsAfterLabel() <= 1 || c.shape == sixDigits || s.isAddressed()):
		return labelled
	case m.isNearby(c, s):
		return nearby
	case c.shape == sixDigits && s.mentionsCode():
		return mentioned
	}
	return unrelated
}

// isNearby reports whether a candidate with no label of its own is likely all the same.
func (m message) isNearby(c candidate, s setting) bool {
	hasLabel := s.leadLabel.found || s.trailLabel.found
	switch {
	case c.shape == needsLabel:
		return len(c.code) > shortest && s.leadLabel.found && s.wordsAfterLabel() <= 1 && s.isOneTime()
	case s.alone && m.topic().code && (c.shape >= shortDigits || m.topic().signIn || c.code == strings.ToUpper(c.code)),
		s.alone && m.topic().signIn && c.shape >= longDigits,
		hasLabel && c.shape >= longDigits && s.isAddressed(),
		c.shape == shortDigits && s.trailLabel.found && s.lead == "" && s.isAddressed(),
		c.shape == shortDigits && s.leadLabel.found && s.wordsAfterLabel() <= 3 && s.isOneTime(),
		c.shape == sixDigits && strings.HasPrefix(m.text[c.start:], "G-"): // Google's, in every language
		return true
	}
	return endsInEnter(s.lead) &&
		(hasLabel || c.shape == sixDigits && strings.Contains(lastBytes(s.lead, len("enter:")), "enter") || lex.ContainsAny(s.lead+s.trail, signInStems))
}

// mentionsCode looks beyond the candidate's own sentence.
func (s setting) mentionsCode() bool {
	round := strings.ToLower(s.before + " " + s.after)
	l := lastLabel(round)
	return l.found && (!l.isPlain || lex.ContainsAny(round, signInStems) && strings.Contains(round, "code")) ||
		endsInIs(s.lead) && confirmationIs.MatchString(s.lead)
}

// supportForLetters asks for more than a label, since "the code is base64" and "your code is neat"
// have one too.
func (s setting) supportForLetters(c candidate, isYours bool) int {
	isUpper := c.code == strings.ToUpper(c.code)
	isIntroduced := endsInIs(s.lead)
	if c.shape == letters {
		if s.isAddressed() || isUpper && (s.alone || strings.HasSuffix(s.lead, ":")) {
			return labelled
		}
		return unrelated
	}
	// In lower case, only English words can be told from codes.
	isEnglish := strings.HasSuffix(s.lead, " is") || strings.HasSuffix(s.lead, ":")
	endsSentence := strings.Trim(s.trail, decoration) == ""
	if s.isOneTime() && (isUpper && (isYours || isIntroduced || s.alone && s.wordsAfterLabel() == 0) || isEnglish && endsSentence && s.wordsAfterLabel() <= 1) ||
		isUpper && isIntroduced && endsSentence && len(c.code) <= 8 && s.isAddressed() {
		return mentioned
	}
	return unrelated
}

func (s setting) wordsAfterLabel() int {
	return len(strings.Fields(strings.Trim(strings.TrimPrefix(s.lead[s.leadLabel.end:], " de "), " )]:")))
}

func (s setting) isOneTime() bool {
	return lex.ContainsAny(s.lead, oneTimeStems) || s.trailLabel.found && lex.ContainsAny(s.trail, oneTimeStems)
}

// isAddressed reports whether the sentence gives the reader a code, and does not merely talk about one.
func (s setting) isAddressed() bool {
	return s.leadLabel.found && !s.leadLabel.isPlain || s.trailLabel.found && !s.trailLabel.isPlain ||
		lex.ContainsAny(s.lead+s.trail, possessives) || s.isOneTime()
}

// namesSomethingElse recognises prices, dates, offers, and the numbers of orders and telephones.
func (s setting) namesSomethingElse() bool {
	if partOfOtherBefore.MatchString(lastBytes(s.before, 8)) ||
		partOfOtherAfter.MatchString(s.after) && !minutesAfterComma.MatchString(s.after) ||
		s.leadLabel.isOther && s.wordsAfterLabel() <= 3 ||
		lex.ContainsAny(s.lead+s.trail, offerStems) && !s.isOneTime() {
		return true
	}
	other := otherLabel.FindStringSubmatch(lastBytes(s.lead, 48))
	if other == nil || s.leadLabel.found && s.wordsAfterLabel() == 0 {
		return false
	}
	// "Order 1234" and "order number: 1234" are orders, but "the code for your order is 1234" is not.
	isCodeFor := s.isOneTime() && other[2] != "" && !strings.Contains(s.lead[s.leadLabel.end:], "\n")
	return other[1] != "" && !isCodeFor || !s.leadLabel.found || other[2] == "" && !s.alone
}

const decoration = " >|[]\"'-_=."

func isDecoration(text string) bool { return strings.Trim(text, decoration) == "" }

func lastBytes(text string, n int) string { return text[max(0, len(text)-n):] }

func hasAnySuffix(text string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// sentenceBreak returns the length of the break between sentences that starts at an offset, or zero.
func sentenceBreak(text string, at int) int {
	switch rest := text[at:]; rest[0] {
	case '!', '?':
		return 1
	case '\n':
		if strings.HasPrefix(rest, "\n\n") {
			return 2
		}
	case '.':
		if (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ".\n")) && !abbreviation.MatchString(lastBytes(text[:at], 5)) {
			return 2
		}
	case "。"[0]:
		if strings.HasPrefix(rest, "。") {
			return utf8.RuneLen('。')
		}
	}
	return 0
}

func lastSentence(text string) string {
	for at := len(text) - 1; at >= 0; at-- {
		if size := sentenceBreak(text, at); size > 0 {
			return text[at+size:]
		}
	}
	return text
}

func firstSentence(text string) string {
	for at := range len(text) {
		if sentenceBreak(text, at) > 0 {
			return text[:at]
		}
	}
	return text
}
