package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type threadsCommand struct {
	List     listThreads    `cmd:"" default:"withargs" help:"List the threads that have a matching message, the latest first."`
	Get      getThread      `cmd:"" help:"Show the new text of a thread's messages, oldest first. It marks nothing read."`
	HandOver handOverThread `cmd:"" help:"Give a thread to a person, so that no worker gets its mail."`
	HandBack handBackThread `cmd:"" help:"Give a thread back to the agent, with what is still unanswered."`
}

type listThreads struct{ listFlags }

func (c *listThreads) Run(ctx context.Context, s *session) error {
	list := call.ListThreads(s.agent, call.ListThreadsParams{MessageFilter: c.filter(), ListFilter: c.list()})
	heading := []string{"ID", "LATEST", "MESSAGES", "UNREAD", "WITH", "SUBJECT"}
	return showFirst(ctx, s, int(c.Limit), list, heading, func(t thread.Thread) []string {
		return []string{
			t.ID, formatTime(&t.LastMessageAt), strconv.Itoa(t.MessageCount), strconv.Itoa(t.UnreadCount),
			truncateCell(strings.Join(t.Participants, ", ")), truncateCell(t.Subject),
		}
	})
}

type getThread struct {
	ID     string `arg:"" help:"The thread."`
	Cursor string `help:"Show the older messages that an earlier answer left out."`
	agentFlags
}

func (c *getThread) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetThread(s.agent, c.ID).Page(c.Cursor, 0), func(p *sheet, t thread.Thread) {
		p.field("Subject", t.Subject)
		p.field("With", strings.Join(t.Participants, ", "))
		p.field("Handler", when(t.Handler == message.ByPerson, cmp.Or(t.Assignee, "a person")))
		p.field("Note", t.Note)
		p.field("Older messages", when(t.NextCursor != nil, "--cursor "+plain.OrZero(t.NextCursor)))
		drawThread(p, t.Messages)
	})
}

func drawThread(p *sheet, messages []thread.ThreadMessage) {
	for _, m := range messages {
		p.line("")
		p.row(m.ID, formatTime(&m.CreatedAt), plain.OrZero(m.HeaderFrom), m.Folder, statusOf(m.MessageSummary))
		// The text is indented, so that none of it can pass for the heading of another message.
		p.line("    %s", strings.ReplaceAll(plain.OrZero(m.Text), "\n", "\n    "))
		p.field("Truncated", when(m.TextTruncated, "'postmeter read' shows more"))
	}
}
