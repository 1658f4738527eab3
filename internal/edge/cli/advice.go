package cli

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// commandFor has the command line's words for what a refusal tells a program to call. They are tried in order.
var commandFor = [][2]string{
	{`POST /v1/domains/(\S+)/verify`, "run 'postmeter domains verify $1'"},
	{`POST /v1/domains`, "'postmeter domains add'"},
	{`POST /v1/account/sending-access/request`, "'postmeter sending-access request'"},
	{`PUT /admin/v1/plans/\{code\}`, "'postmeter admin plans set'"},
	{`under /admin/v1`, "with 'postmeter admin'"},
	{`labels or read_status(.*), or PATCH /v1/mailboxes/.*`, "--label or --read$1"},
	{`delete it with permanent=true`, "delete it with 'postmeter agents delete --permanent'"},
	{`DELETE puts (.*) deleted=true`, "'postmeter delete' puts $1 'postmeter inbox --trash'"},
	{`attach its raw_message`, "save it with 'postmeter read --raw', and attach that"},
	{`null \(unlimited\)`, unlimited},
	{`Idempotency-Key`, "--idempotency-key"},
}

// flagFor has the flags that are not spelt like their fields.
var flagFor = map[string]string{
	"agent_email": "agent", "attachments": "attach", "claim_id": "claim", "conversation_id": "conversation", "events": "event",
	"expires_at": "expires", "hand_over.assignee": "assignee", "headers": "header", "imap_url": "imap", "labels": "label", "q": "search",
	"quote_history": "quote", "read_status": "unread", "reply_all": "all", "reply_to_message_id": "in-reply-to", "smtp_url": "smtp",
	"subject_contains": "subject", "template_alias": "template", "thread_id": "thread",
}

var (
	// fieldLocation is how a message begins that is about one input, such as "body.cc[1]: ".
	fieldLocation = regexp.MustCompile(`^(?:body|path|query)\.([\w.-]+)\S*: `)
	// fieldGroup is a part of a location that is in no flag's name.
	fieldGroup = regexp.MustCompile(`\b(limits|filters|holds|gate)\.`)
	// quotedOrWord matches a quotation whole, so that what the user typed is never taken for a field.
	quotedOrWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^\s,;:]+`)
)

// inOwnWords rewrites a refusal's message with commands in place of routes, and flags in place of fields.
func inOwnWords(message string, command *kong.Node) string {
	for _, words := range commandFor {
		message = regexp.MustCompile(words[0]).ReplaceAllString(message, words[1])
	}
	about := ""
	if found := fieldLocation.FindStringSubmatch(message); found != nil {
		field := fieldGroup.ReplaceAllString(found[1], "")
		outer, _, _ := strings.Cut(field, ".")
		about, message = cmp.Or(flagOf(command, field), flagOf(command, outer), field)+": ", message[len(found[0]):]
	}
	return about + quotedOrWord.ReplaceAllStringFunc(message, func(word string) string {
		return cmp.Or(when(strings.Contains(word, "_"), flagOf(command, word)), word)
	})
}

// flagOf returns the flag that sets a field, if the command has one. So may a sibling, as 'drafts edit' does for 'drafts send'.
func flagOf(command *kong.Node, field string) string {
	name := cmp.Or(flagFor[field], strings.NewReplacer("_", "-", ".", "-").Replace(field))
	family := []*kong.Node{command}
	if command.Parent.Type == kong.CommandNode {
		family = command.Parent.Children
	}
	hasFlag := func(node *kong.Node) bool {
		return slices.ContainsFunc(node.Flags, func(flag *kong.Flag) bool { return flag.Name == name })
	}
	return when(slices.ContainsFunc(family, hasFlag), "--"+name)
}
