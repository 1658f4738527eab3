package parse

import (
	"regexp"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

var (
	// returnedMark announces the returned message.
	returnedMark = regexp.MustCompile(`(?i)cop(?:y|ie) of (?:the|your) (?:\w+ )?(?:message|e?mail|header)|` +
		`(?:message|mail|headers?) (?:is |are )?(?:follows?|following|attached below)\W*$|` +
		`^\W*(?:the )?(?:original|returned|unsent|undelivered|bounced|forwarded) (?:message|e?-?mail)(?: headers?| text)?\W*$|` +
		`^content-type: *(?:message/rfc822|text/rfc822)|wrote:$`)
	// transportField is found only in a whole header, and never in a server's summary of one.
	transportField = regexp.MustCompile(`(?i)^(?:received|return-path|dkim-signature|arc-seal|mime-version|delivered-to|x-received) ?:`)
	summaryField   = regexp.MustCompile(`(?i)^(?:from|to|cc|date|sent|subject|message-id|references|in-reply-to|reply-to) ?:`)
	subjectMention = regexp.MustCompile(`(?i)\bsubject\b.*`)
)

// proseOf returns the text of a report's first part.
func proseOf(p *part) string {
	for len(p.children) > 0 && p.mediaType != "multipart/alternative" {
		p = p.children[0]
	}
	// The budgets leave room for the header of a message that is returned in the same part.
	r := bodyReader{mail: &Mail{}, root: p, plainBudget: 4 * MaxNoticeBytes, htmlBudget: 16 * MaxNoticeBytes, renderBudget: 4 * MaxNoticeBytes}
	return r.join(r.read(p, false).text)
}

// splitNotice separates a server's own words from the message that it returns, which starts at its header.
// The sender wrote that message, so none of it may be taken for the server's, and neither may its subject.
func splitNotice(text string) (prose, returned string) {
	var own strings.Builder
	position, skipping, explained := 0, false, false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		isField := summaryField.MatchString(trimmed)
		// Some servers open with a summary of the header, and say what went wrong below it.
		opensReturned := isField && (explained || own.Len() == 0) && opensHeader(text[position+len(line):])
		if position > MaxNoticeBytes || opensReturned || transportField.MatchString(trimmed) || returnedMark.MatchString(trimmed) || isQuotation(trimmed) {
			break
		}
		position += len(line)
		if isFolded := trimmed != "" && (line[0] == ' ' || line[0] == '\t'); isField || skipping && isFolded {
			skipping = true
			continue
		}
		kept := subjectMention.ReplaceAllLiteralString(line, "")
		skipping = kept != line
		if trimmed != "" || own.Len() > 0 {
			own.WriteString(kept)
		}
		explained = explained || failureWords.MatchString(kept) || replyLine.MatchString(kept)
	}
	return lex.Cut(own.String(), MaxNoticeBytes), fromFirstField(text[position:])
}

// opensHeader reports whether a second field follows, since a single one can be the server's own label.
func opensHeader(rest string) bool {
	next, _, _ := strings.Cut(rest, "\n")
	return summaryField.MatchString(strings.TrimSpace(next)) || strings.HasPrefix(next, " ") || strings.HasPrefix(next, "\t") || isFieldLine(next)
}

func isFieldLine(line string) bool {
	name, _ := fieldName([]byte(line))
	return name != nil
}

// isQuotation tells quoted mail from a transcript, which marks commands with >>>.
func isQuotation(line string) bool {
	return strings.HasPrefix(line, ">") && !strings.HasPrefix(line, ">>> ")
}

func fromFirstField(text string) string {
	position := 0
	for line := range strings.Lines(text) {
		if summaryField.MatchString(line) || transportField.MatchString(line) {
			break
		}
		position += len(line)
	}
	return text[position:]
}
