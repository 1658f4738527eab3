package history

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// attribution is what is known of lines such as "On <date>, <name> wrote:". Most of it does not
// depend on their language.
type attribution struct {
	hasAddress, hasDate, hasTime bool
	hasVerb                      bool // a word for "wrote"
	endsInAddress                bool
	endsInColon                  bool
	isProse                      bool // it has words that a person would write and a program would not
	isKnown                      bool // it has the exact wording of a common program
}

func attributionOf(line string) attribution {
	bare := strings.TrimRight(line, ":： \u00A0")
	a := attribution{
		hasAddress:    strings.Contains(line, "@"),
		hasDate:       hasDate(line),
		hasTime:       hasTime(line),
		hasVerb:       hasWord(line, wroteWords) || lex.ContainsAny(line, wroteUnspaced),
		endsInAddress: strings.Contains(line, "@") && strings.TrimRight(bare, ">)]") != bare,
		endsInColon:   endsInColon(line),
		isProse:       hasWord(line, proseWords),
	}
	a.isKnown = a.endsInColon && (a.hasVerb || a.endsInAddress) && (datedAttribution.MatchString(line) || undatedAttribution.MatchString(line))
	return a
}

func hasDate(line string) bool { return anyDate.MatchString(fromFirstDigit(line)) }

func hasTime(line string) bool { return clockTime.MatchString(fromFirstDigit(line)) }

// fromFirstDigit spares the patterns, which are slow, most of the text that cannot match.
func fromFirstDigit(line string) string {
	const marginBytes = len("alle. ")
	first := strings.IndexFunc(line, unicode.IsDigit)
	if first < 0 {
		return ""
	}
	end := strings.LastIndexFunc(line, unicode.IsDigit) + utf8.UTFMax
	return line[max(0, first-marginBytes):min(len(line), end)]
}

// introducesQuote reports whether the lines are an attribution, given that a quote follows them.
func (a attribution) introducesQuote() bool {
	switch {
	case a.isKnown:
		return true
	case a.isProse:
		return false
	case a.endsInColon:
		return a.endsInAddress || a.hasDate && (a.hasTime || a.hasAddress) || a.hasVerb && (a.hasDate || a.hasTime || a.hasAddress)
	}
	return a.hasDate && (a.endsInAddress || a.hasVerb && (a.hasTime || a.hasAddress))
}

// introducesUnmarked asks for more, because without quote marks everything below will be dropped.
func (a attribution) introducesUnmarked() bool {
	if a.isKnown && a.hasAddress && a.hasTime {
		return true
	}
	return a.endsInColon && !a.isProse &&
		(a.hasDate && a.hasTime && (a.endsInAddress || a.hasVerb) || a.hasVerb && a.hasAddress)
}

// attribution reads the lines that text starts with, which may be wrapped, as far as a colon or a quote.
func (s *stripper) attribution(text string) (a attribution, rest string) {
	lines := make([]string, 0, maxAttributionLines)
	size, openBrackets := 0, 0
	for rest = text; len(lines) < maxAttributionLines; {
		var line string
		line, rest = nextLine(rest)
		// Wrapping may leave the address's closing bracket at the start of a line.
		if size += len(line); line == "" || isQuoted(line) && openBrackets <= 0 || size > maxIntroductionBytes {
			break
		}
		lines = append(lines, line)
		openBrackets += strings.Count(line, "<") - strings.Count(line, ">")
		afterBlank := skipBlank(rest)
		next, _ := nextLine(afterBlank)
		if endsInColon(line) || isQuoted(next) && openBrackets <= 0 {
			s.checks++
			if len(lines) > 1 && !isWrapped(lines[0], joinLines(lines[1:])) {
				break
			}
			return attributionOf(joinLines(lines)), rest
		}
		if next == "<" { // the address was a block of its own in HTML
			rest = afterBlank
		}
	}
	return attribution{}, text
}

func joinLines(lines []string) string {
	return lex.Squeeze(strings.Join(lines, " "))
}

// isWrapped tells the first line of an attribution from a line of new text right above one.
func isWrapped(first, rest string) bool {
	const shortestWrapped = 40
	if !strings.ContainsAny(first, "@0123456789<") && !strings.HasPrefix(rest, "<") {
		return false
	}
	if strings.HasSuffix(first, "<") || strings.HasPrefix(rest, "<") || strings.HasPrefix(rest, ">") {
		return true
	}
	// A full stop may also end an ordinal or an abbreviation, as in "Desk <…> schrieb am Mo., 9.".
	if strings.TrimRight(first, ".!?。！？") != first && (!strings.Contains(first, "@") || !hasWord(first, wroteWords) || hasWord(rest, wroteWords)) {
		return false
	}
	head, tail := attributionOf(first), attributionOf(rest)
	if datedAttribution.MatchString(first+" "+rest) && !datedAttribution.MatchString(rest) {
		return head.hasDate || head.hasTime || head.hasAddress
	}
	if head.isProse || tail.hasDate && (tail.hasAddress || tail.hasVerb) {
		return false
	}
	return head.hasAddress && (head.hasDate || head.hasVerb || head.endsInAddress && !tail.hasAddress && !tail.isKnown) ||
		head.hasDate && utf8.RuneCountInString(first) >= shortestWrapped
}

// isFramedAttribution recognises Zoho's "---- On <date> <name> wrote ----" and GroupWise's
// ">>> <name> <date> >>>". Neither marks the history below.
func (s *stripper) isFramedAttribution(line string) bool {
	isGroupWise := strings.HasPrefix(line, ">>> ") && strings.HasSuffix(line, " >>>")
	if !isGroupWise && dividerTitle(line) == "" || len(line) > maxIntroductionBytes {
		return false
	}
	s.checks++
	a := attributionOf(line)
	return !a.isProse && (a.hasVerb || a.hasDate && a.hasTime && (isGroupWise || a.hasAddress))
}

func hasWord(line string, words []string) bool {
	for word := range strings.FieldsSeq(line) {
		if slices.Contains(words, strings.Trim(word[strings.LastIndexByte(word, '>')+1:], ",:：")) {
			return true
		}
	}
	return false
}
