// Package plain puts errors and numbers into a person's words, for every page that people see. The
// API's own messages name its fields, routes and parameters, which mean nothing in a form.
package plain

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
)

// Problem is an error as a page shows it.
type Problem struct {
	Text string
	// Field names the input that it is about, if any: the API's field, with _ for each dot.
	Field string
	// OverLimit is true if a cap refused. AgentEmail is then set if it was a budget, and ResetsAt if it resets.
	OverLimit  bool
	AgentEmail string
	ResetsAt   *time.Time
}

// byCode has the field that a code is about, and words to replace a message that speaks of the API.
var byCode = map[fault.Code]Problem{
	fault.AddressInTrash:            {Field: "email", Text: "An agent in the trash has this address. Restore that one, or delete it for good first."},
	fault.AgentTaken:                {Field: "email"},
	fault.InvalidSlug:               {Field: "email"},
	fault.MailboxExists:             {Field: "email"},
	fault.InboundMXMissing:          {Field: "email"},
	fault.DomainNotRegistered:       {Field: "email", Text: "This account does not have that domain. Add it under Domains first."},
	fault.DomainNotVerified:         {Field: "email", Text: "That domain is not verified. Publish its DNS records and check them under Domains."},
	fault.InvalidDomain:             {Field: "domain"},
	fault.ReservedDomain:            {Field: "domain"},
	fault.DomainTaken:               {Field: "domain"},
	fault.DomainHasAgents:           {Text: "The domain still has agents, perhaps in the trash. Delete them for good first."},
	fault.InvalidWebhookURL:         {Field: "url"},
	fault.InvalidExpiresAt:          {Field: "expires_at", Text: "Choose a time in the future."},
	fault.AliasTaken:                {Field: "alias", Text: "Another template has this alias."},
	fault.TooManyRecipients:         {Field: "to"},
	fault.RecipientSuppressed:       {Field: "to"},
	fault.ExternalSendingNotEnabled: {Field: "to", Text: "This server has no way to send to the outside. Its operator can give it a relay, or you can connect a mailbox."},
	fault.AttachmentTooLarge:        {Field: "attachments"},
	fault.NotInTrash:                {Text: "It is not in the trash any more."},
	fault.ReplyToAutomated:          {Field: "allow_automated", Text: "A program wrote that message, and answering it can start a loop. Tick this to reply all the same."},
	fault.MessageNotPending:         {Text: "This review has already been decided or has expired, so nothing was done."},
}

var (
	// location is how a message begins that is about one input, such as "body.cc[1]: ".
	location = regexp.MustCompile(`^(?:body|path|query)(?:\.([a-z_.]+)(?:\[\d+\])?)?: `)
	// parserDetail is what net/mail adds about an address, in the words of the RFC's grammar.
	parserDetail = regexp.MustCompile(`(like name@example\.com) \(.*\)`)
	// apiAdvice is a last clause that tells a program what to call or set.
	apiAdvice = regexp.MustCompile(`; [^;]*(/v1/|=true|raw_message|Idempotency-Key|imap_url)[^;]*$`)
	byteCount = regexp.MustCompile(`\b(\d{4,}) bytes(?:, not (\d+))?`)
	// sections are the parts of a location that only group fields.
	sections = strings.NewReplacer("limits.", "", "filters.", "", "holds.", "", "gate.", "", "scan.", "", ".", "_")
)

// Explain returns an error in a person's words.
func Explain(err error) Problem {
	f := fault.From(err)
	if exceeded, ok := ledger.Exceeded(f); ok {
		return overLimit(exceeded)
	}
	p, text := byCode[f.Code], f.Message
	if details, ok := f.Details.(fault.ValidationErrorDetails); ok && len(details.Fields) > 0 && !location.MatchString(text) {
		text = "body." + details.Fields[0].Location + ": " + details.Fields[0].Message // a form's own field
	}
	if found := location.FindStringSubmatch(text); found != nil {
		p.Field, text = sections.Replace(found[1]), text[len(found[0]):]
	}
	if details, ok := f.Details.(fault.PayloadTooLargeDetails); ok {
		text = fmt.Sprintf("%s is %s, and may be %s at most", cmp.Or(details.Filename, "the message"), Bytes(details.ActualBytes), Bytes(details.MaxBytes))
	}
	if _, ok := f.Details.(ledger.SendingAccessDetails); ok {
		p.Text = "Until the operator approves this account, it can write only to its own agents and its owner. Ask for that under Account."
	}
	if f.Code == fault.RateLimited {
		text += fmt.Sprintf("; try again in %s", Plural(int64(f.RetryAfter/time.Second), "second"))
	}
	p.Text = cmp.Or(p.Text, Sentence(reword(text)))
	return p
}

func reword(text string) string {
	text = apiAdvice.ReplaceAllString(parserDetail.ReplaceAllString(text, "$1"), "")
	text = strings.Replace(text, "null (unlimited)", "“unlimited”", 1)
	text = strings.Replace(text, "needs send_at", "needs a time under “Send later”", 1)
	return byteCount.ReplaceAllStringFunc(text, func(phrase string) string {
		n, _ := strconv.ParseInt(byteCount.FindStringSubmatch(phrase)[1], 10, 64) // the pattern has only digits
		return Bytes(n)
	})
}

func overLimit(exceeded ledger.LimitExceededDetails) Problem {
	whose, format := "The account", Count
	if exceeded.AgentEmail != "" {
		whose = "The budget of " + exceeded.AgentEmail
	}
	if exceeded.Resource == ledger.StorageBytes {
		format = Bytes
	}
	what := cmp.Or(map[ledger.Resource]string{
		ledger.MessagesDay: "recipients a day", ledger.MessagesMonth: "recipients a month", ledger.StorageBytes: "storage", ledger.APIKeys: "API keys",
		ledger.BlockedSenders: "blocked senders",
	}[exceeded.Resource], string(exceeded.Resource))
	return Problem{
		Text:      fmt.Sprintf("%s has no room for this: it has used %s of its limit of %s for %s.", whose, format(exceeded.Current), format(exceeded.Limit), what),
		OverLimit: true, AgentEmail: exceeded.AgentEmail, ResetsAt: exceeded.ResetsAt,
	}
}

// Sentence capitalises a message and ends it with a full stop. An address or identifier at its start
// keeps its case.
func Sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if first != "" && unicode.IsLower(rune(first[0])) && first[0] <= unicode.MaxASCII && !strings.ContainsAny(first, "@._") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}
