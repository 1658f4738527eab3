package parse

import (
	"regexp"

	"github.com/postmeter/postmeter/internal/mail/lex"
	"github.com/postmeter/postmeter/internal/mail/parse/history"
)

// A subject counts only by its start, because the rest is often the subject of the returned message.
const subjectStart = `(?i)^\W*(?:postmaster\W+)?`

var (
	daemonName = regexp.MustCompile(`(?i)mail(?:er)?[ ._-]?daemon|mail[ ._-]deliver|^\W*$`)
	// People write under these names too.
	systemName = regexp.MustCompile(`(?i)post[ ._-]?master|(?:mail|system|e-?mail)[ ._-](?:administrator|system)|\bbounces?@|no-?reply@`)

	forwardSubject = regexp.MustCompile(`(?i)^\W*(?:fwd?|wg|tr|rv)\s*:`)
	failureSubject = regexp.MustCompile(subjectStart + `(?:undeliver(?:able|ed)|returned (?:e-?)?mail|failure (?:notice|delivery)|non[ -]?delivery|` +
		`(?:permanent |e?mail |message )*(?:delivery )?(?:has )?fail(?:ed|ure)|delivery (?:status )?notification\W+(?:fail|error|delivery has failed)|` +
		`(?:e?mail|message) (?:could not be|not) delivered|mail system error|unzustellbar|non remis|no se puede entregar|non recapitabile|onbestelbaar|配信不能|退信)`)
	delaySubject = regexp.MustCompile(subjectStart + `(?:warning\W+(?:could not send|message|delayed)|delayed mail|(?:mail |message )?delivery (?:is )?delayed|` +
		`delivery (?:status )?notification\W+(?:delay|warning))`)

	failureWords = regexp.MustCompile(`(?i)(?:not|n't|unable to|cannot|failed to) (?:be |been |able to )?(?:deliver|reach|receive)|undeliver(?:able|ed)|` +
		`deliver(?:y|ing)? (?:\S+ ){0,6}(?:fail|error|problem)|(?:error|problem|failure)s? (?:\S+ ){0,6}deliver|permanent(?: fatal)? (?:error|failure)|` +
		`fail(?:ed|ure) (?:permanently|reason)|(?:message|mail|recipients?) (?:\S+ ){0,4}(?:rejected|refused|bounced)|invalid (?:user|recipient)|` +
		`unknown user|user unknown|送信できません|配信できません|不明なエラー`)
	delayWords = regexp.MustCompile(`(?i)warning (?:message )?only|only a (?:warning|temporary)|(?:is|has been|was) delayed|not yet been delivered|` +
		`(?:not|n't) been delivered yet|will (?:be retried|retry|keep trying|continue (?:to try|trying))|attempts will continue|(?:not|n't) (?:need|have) to re-?send`)
	finalWords = regexp.MustCompile(`(?i)permanent(?: fatal)? (?:error|failure)|failed permanently|giv(?:en|ing) up|no further (?:delivery )?attempts`)
	// A challenge says that the message was not delivered too, but the agent can still change that.
	challengeWords = regexp.MustCompile(`(?i)captcha|(?:are|you're) (?:a |not a )?(?:human|real person|robot|spammer)|` +
		`(?:verify|confirm|authenticate) (?:yourself|that you|you are|your (?:identity|message|e-?mail))|` +
		`(?:awaiting|awaits|pending|requires|waiting for|held for|held until) (?:\S+ ){0,2}(?:verification|confirmation|approval|moderat)`)
)

// isPersonal reports whether the message is a reply or a forward, by a person or on a person's behalf.
// Such mail can quote a bounce, or talk about one.
func (m *Mail) isPersonal() bool {
	if m.isFromDaemon() {
		return autoReplySubject.MatchString(m.Subject)
	}
	return autoReplySubject.MatchString(m.Subject) || forwardSubject.MatchString(m.Subject) ||
		history.IsReply(m.Subject) && (len(m.InReplyTo) > 0 || !systemName.MatchString(m.author()))
}

func (m *Mail) author() string { return oneLine(m.root.header.get("from"), MaxNameBytes) }

func (m *Mail) isFromDaemon() bool {
	return m.root.header.has("x-failed-recipients") || daemonName.MatchString(m.author())
}

// isFromMailSystem reports whether a message that does not declare itself a report may be one.
func (m *Mail) isFromMailSystem() bool {
	if m.isFromDaemon() {
		return true
	}
	// Exim marks its bounces as automatic replies, so that mark rules out only mail with no other sign.
	if systemName.MatchString(m.author()) {
		// The empty envelope sender is no such sign, since a postmaster's out-of-office reply has it too.
		isMarked := m.Automated == Bounce && (m.root.mediaType == "multipart/report" || m.root.header.get("return-path") == "<>")
		return m.hasReportSubject() || isMarked || !m.isAwayNotice()
	}
	return m.nullSender && m.hasReportSubject() && !m.isAwayNotice()
}

func (m *Mail) hasReportSubject() bool {
	return failureSubject.MatchString(m.Subject) || delaySubject.MatchString(m.Subject)
}

// noticeAction returns what the prose and the header say became of the message, if they say so.
func (m *Mail) noticeAction(prose string) Action {
	words := lex.Squeeze(prose)
	quotesReply := replyLine.MatchString(prose)
	switch {
	case m.root.header.has("x-failed-recipients"):
		return Failed
	case !quotesReply && challengeWords.MatchString(words):
		return ""
	case delaySubject.MatchString(m.Subject), delayWords.MatchString(words) && !finalWords.MatchString(words):
		return Delayed
	case quotesReply, failureSubject.MatchString(m.Subject), failureWords.MatchString(words):
		return Failed
	}
	return ""
}
