package message

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/words"
)

const (
	maxFilterLength = 200
	byRelevance     = "relevance"
)

// Filter chooses among an agent's messages.
type Filter struct {
	Direction       string   `query:"direction" enum:"inbound,outbound,all" doc:"By default inbound; all in a folder, a thread or the trash."`
	ReadStatus      string   `query:"read_status" enum:"unread,read,all" doc:"By default unread for inbound mail; all in a search, a folder, a thread or the trash."`
	Sort            string   `query:"sort" enum:"asc,desc,relevance" doc:"By default desc: newest first. relevance needs q."`
	Query           string   `query:"q" doc:"As in Gmail: words in any form, \"a phrase\", word*, -word, OR, parentheses, from: to: cc: subject: filename: label: in:FOLDER has:attachment is:unread (by you) is:seen (by a person) is:starred before: after:2030-01-31. Looks in names, subject, body and attachments."`
	Expression      string   `query:"filter" json:",omitzero" doc:"Comparisons of label, from, subject and created, such as label:a AND created>=2030-01-31."`
	From            string   `query:"from" doc:"Part of the sender's address."`
	To              string   `query:"to" doc:"Part of an address in To, Cc or Bcc."`
	Folder          string   `query:"folder" doc:"A name, or all, which leaves out only junk. By default inbox and sent; all in a search."`
	ThreadID        string   `query:"thread_id"`
	Handler         Handler  `query:"handler" json:",omitzero" enum:"agent,person,all" doc:"Who answers its thread. By default agent for unread mail and in a wait, and otherwise all."`
	Automated       string   `query:"automated" enum:"true,false,auto_reply,bounce,list,notification" doc:"Whether a program wrote it, or which kind it is."`
	SubjectContains string   `query:"subject_contains"`
	ConversationID  string   `query:"conversation_id"`
	Labels          []string `query:"labels" doc:"Labels that a message must all have."`
	DeliveredTo     string   `query:"delivered_to" json:",omitzero" doc:"The whole address that it came to, with any +tag."`
	// These match either way if they are nil.
	HasAttachment, HasCode, Seen, Starred *bool `json:",omitzero"`
	page.Period
	Deleted bool `query:"deleted" doc:"List the trash instead."`
}

func (f Filter) withDefaults() Filter {
	for _, text := range []*string{&f.Query, &f.From, &f.SubjectContains, &f.ConversationID, &f.DeliveredTo, &f.To, &f.Folder, &f.ThreadID} {
		*text = strings.TrimSpace(*text)
	}
	if f.Deleted || f.Folder != "" || f.ThreadID != "" {
		f.Direction, f.ReadStatus = cmp.Or(f.Direction, "all"), cmp.Or(f.ReadStatus, "all")
	}
	if !f.Deleted && f.Query+f.ThreadID+f.ConversationID != "" {
		f.Folder = cmp.Or(f.Folder, folder.All)
	}
	f.Direction, f.Sort = cmp.Or(f.Direction, "inbound"), cmp.Or(f.Sort, "desc")
	if f.Direction == "inbound" && f.Query == "" {
		f.ReadStatus = cmp.Or(f.ReadStatus, "unread")
	}
	f.ReadStatus = cmp.Or(f.ReadStatus, "all")
	if f.ReadStatus == "unread" {
		f.Handler = cmp.Or(f.Handler, ByAgent)
	}
	return f
}

func contains(args *db.Args, column, part string) string {
	return " AND " + args.Like(column, "", part, "")
}

// asInJSON returns text as it stands in a stored JSON string, where a character such as & is escaped.
func asInJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

func whether(wanted *bool, condition string) string {
	switch {
	case wanted == nil:
		return ""
	case *wanted:
		return " AND " + condition
	}
	return " AND NOT " + condition
}

// recipients is SQL for the text of a message's To, Cc and Bcc.
const recipients = `(COALESCE(CAST(envelope::json -> 'to' AS TEXT), '') || COALESCE(CAST(envelope::json -> 'cc' AS TEXT), '')
	|| COALESCE(CAST(envelope::json -> 'bcc' AS TEXT), ''))`

func (f Filter) byAutomation(args *db.Args) string {
	const kind = `CAST(envelope::json -> 'automated' AS TEXT)`
	switch f.Automated {
	case "":
		return ""
	case "true", "false":
		return whether(new(f.Automated == "false"), kind+` IS NULL`)
	}
	return ` AND ` + kind + ` = ` + args.Add(`"`+f.Automated+`"`)
}

func (f Filter) sender() string { return words.Lower(address.Clean(f.From)) }

// labels returns the filter's labels as they are stored: normalised and sorted.
func (f Filter) labels() ([]string, error) {
	labels, invalid := NormaliseLabels(slices.DeleteFunc(slices.Clone(f.Labels), func(label string) bool { return strings.TrimSpace(label) == "" }))
	allBlank := len(f.Labels) > 0 && len(labels) == 0
	if invalid != nil || allBlank || len(labels) > maxLabelsPerChange {
		return nil, fault.InvalidFilter.New("labels takes up to %d labels, each of 1 to 64 letters, digits and : _ -", maxLabelsPerChange)
	}
	slices.Sort(labels)
	return slices.Compact(labels), nil
}

// conditions returns those that an index of messages serves, and those that are tested row by row.
func (f Filter) conditions(args *db.Args) (indexed, scanned string, err error) {
	for name, text := range map[string]string{
		"from": f.From, "to": f.To, "subject_contains": f.SubjectContains, "conversation_id": f.ConversationID, "thread_id": f.ThreadID,
	} {
		if utf8.RuneCountInString(text) > maxFilterLength {
			return "", "", fault.InvalidFilter.New("%s may have %d characters", name, maxFilterLength)
		}
	}
	if indexed, err = f.SQL(args, "created_at"); err != nil {
		return "", "", err
	}
	if f.ConversationID != "" {
		indexed += " AND conversation_id <> '' AND conversation_id = " + args.Add(f.ConversationID)
	}
	if f.ThreadID != "" {
		indexed += " AND thread_id = " + args.Add(f.ThreadID)
	}
	switch f.Handler {
	case ByAgent:
		indexed += " AND NOT " + IsPersons
	case ByPerson:
		scanned += " AND " + IsPersons
	}
	if f.To != "" {
		scanned += " AND " + args.ContainsInAnyCase(recipients, asInJSON(norm.NFC.String(address.Clean(f.To))))
	}
	scanned += f.byAutomation(args)
	if f.From != "" {
		scanned += contains(args, "lower_from", f.sender())
	}
	if f.SubjectContains != "" {
		scanned += contains(args, "lower_subject", words.Lower(f.SubjectContains))
	}
	if f.DeliveredTo != "" {
		mailbox, err := address.Parse(f.DeliveredTo)
		if err != nil {
			// In a query, a + that is not written as %2B arrives as a space.
			if mailbox, err = address.Parse(strings.ReplaceAll(f.DeliveredTo, " ", "+")); err != nil {
				return "", "", fault.InvalidFilter.New("delivered_to takes a whole address: %v", err)
			}
		}
		scanned += contains(args, "LOWER(envelope)", `"delivered_to":"`+asInJSON(address.Key(mailbox.Address))+`"`)
	}
	scanned += whether(f.HasAttachment, content.HasAttachments) + whether(f.HasCode, "has_code")
	scanned += whether(f.Seen, "seen") + whether(f.Starred, "starred")
	labels, err := f.labels()
	if len(labels) > 0 {
		scanned += ` AND labelled AND (SELECT COUNT(*) FROM message_labels
			WHERE message_labels.message_id = messages.id AND ` + db.Unindexed("label") + ` = ANY(` + args.Add(labels) + `)) = ` + args.Add(len(labels))
	}
	return indexed, scanned, err
}
