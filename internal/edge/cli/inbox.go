package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

// filterText is a filter's value. An empty or a second one is refused, since dropping it would match more mail.
type filterText string

func (f *filterText) UnmarshalText(text []byte) error {
	switch {
	case strings.TrimSpace(string(text)) == "":
		return errors.New("it is empty; give it a value, or leave it out")
	case *f != "" && *f != filterText(text):
		return errors.New("it is given twice, and takes only one value")
	}
	*f = filterText(text)
	return nil
}

// filterFlags are the message filters that inbox, threads, wait and claims share.
type filterFlags struct {
	agentFlags
	From          filterText `placeholder:"TEXT" help:"Part of the sender's address."`
	To            filterText `placeholder:"TEXT" help:"Part of an address in To, Cc or Bcc."`
	Subject       filterText `placeholder:"TEXT" help:"Part of the subject."`
	Search        filterText `short:"q" placeholder:"QUERY" help:"A search as in Gmail, such as 'from:ann lease OR rent -draft'."`
	Label         []string   `placeholder:"LABEL" help:"Labels that a message must all have."`
	Thread        filterText `placeholder:"ID" help:"Only this thread."`
	Automated     filterText `placeholder:"KIND" help:"Whether a program wrote it (true, false), or which kind: auto_reply, bounce, list or notification."`
	Conversation  filterText `placeholder:"ID" help:"Only this conversation."`
	DeliveredTo   filterText `placeholder:"ADDRESS" help:"The whole address that it came to, with any +tag."`
	HasAttachment bool       `help:"Only mail with an attachment."`
	HasCode       bool       `help:"Only mail that holds a likely one-time code."`
	Since         timeFlag   `placeholder:"TIME" help:"A time, a day, or how long ago, such as 10m."`
}

func (f *filterFlags) filter() call.MessageFilter {
	return call.MessageFilter{
		From: string(f.From), To: string(f.To), DeliveredTo: string(f.DeliveredTo), SubjectContains: string(f.Subject), Q: string(f.Search),
		Labels: f.Label, ThreadID: string(f.Thread), ConversationID: string(f.Conversation), Since: f.Since.formatAsPast(),
		Automated: string(f.Automated), HasAttachment: onlyIf(f.HasAttachment), HasCode: onlyIf(f.HasCode),
	}
}

// listFlags are the flags that inbox and threads share.
type listFlags struct {
	Folder filterText `placeholder:"NAME" help:"All the mail of this folder, or with 'all' of every folder but junk."`
	Unread bool       `xor:"status" help:"Only unread mail, even in a folder, a thread or a search."`
	Sort   filterText `placeholder:"ORDER" help:"desc (newest first, the default), asc, or with --search relevance."`
	Limit  uint16     `short:"n" default:"20" placeholder:"N" help:"How many at most, by default 20; 0 lists them all."`
	filterFlags
}

func (f *listFlags) list() call.ListFilter {
	return call.ListFilter{Sort: string(f.Sort), Folder: string(f.Folder), ReadStatus: when(f.Unread, "unread")}
}

type inboxCommand struct {
	All   bool `xor:"status" help:"Include messages that have been read."`
	Sent  bool `help:"List outgoing mail instead."`
	Trash bool `help:"List the trash instead."`
	listFlags
}

func (c *inboxCommand) Run(ctx context.Context, s *session) error {
	heading := []string{"ID", "DATE", "STATUS", cmp.Or(when(c.Sent, "TO"), "FROM"), "SUBJECT"}
	if c.Search != "" {
		heading = append(heading, "MATCH")
	}
	params := call.ListMessagesParams{MessageFilter: c.filter(), ListFilter: c.list()}
	params.ReadStatus, params.Deleted = cmp.Or(when(c.All, "all"), params.ReadStatus), onlyIf(c.Trash)
	params.Direction = cmp.Or(when(c.Sent, "outbound"), when(c.Search != "", "all"))
	return showFirst(ctx, s, int(c.Limit), call.ListMessages(s.agent, params), heading, func(m message.MessageSummary) []string {
		party := plain.OrZero(m.HeaderFrom)
		if m.Direction == "outbound" {
			party = when(!c.Sent, "to ") + strings.Join(m.To, ", ")
		}
		return []string{m.ID, formatTime(&m.CreatedAt), statusOf(m), truncateCell(party), truncateCell(m.Subject), m.Snippet}[:len(heading)]
	})
}

func statusOf(m message.MessageSummary) string {
	return cmp.Or(m.ReadStatus, string(m.State))
}
