package cli

import (
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type scheduledCommand struct {
	keyFlags
	List listScheduled `cmd:"" default:"1" help:"List the account's scheduled sends, soonest first."`
	Move moveScheduled `cmd:"" help:"Give a scheduled send another time."`
	Send sendScheduled `cmd:"" help:"Send a scheduled message now."`
}

type listScheduled struct{}

func (listScheduled) Run(ctx context.Context, s *session) error {
	heading := []string{"ID", "TIME", "FROM", "TO", "SUBJECT"}
	return showList(ctx, s, call.ListScheduledMessages(), heading, func(m send.ScheduledMessage) []string {
		return []string{m.ID, formatTime(m.ScheduledAt), m.AgentEmail, truncateCell(strings.Join(m.To, ", ")), truncateCell(m.Subject)}
	})
}

type moveScheduled struct {
	ID   string   `arg:"" help:"The scheduled message."`
	Time timeFlag `arg:"" help:"A time, or a duration from now such as 2h."`
}

func (c *moveScheduled) Run(ctx context.Context, s *session) error {
	return reschedule(ctx, s, c.ID, send.RescheduleRequest{SendAt: c.Time.asFuture()})
}

type sendScheduled struct {
	ID string `arg:"" help:"The scheduled message."`
}

func (c *sendScheduled) Run(ctx context.Context, s *session) error {
	return reschedule(ctx, s, c.ID, send.RescheduleRequest{})
}

func reschedule(ctx context.Context, s *session, messageID string, request send.RescheduleRequest) error {
	return show(ctx, s, call.RescheduleMessage(messageID, request), func(p *sheet, m send.ScheduledMessage) {
		if m.ScheduledAt == nil {
			p.line("%s is leaving now.", m.ID)
			return
		}
		p.line("Not sent yet: %s is now scheduled for %s.", m.ID, formatTime(m.ScheduledAt))
	})
}
