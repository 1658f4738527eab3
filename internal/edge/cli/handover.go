package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type passThread struct {
	ID   string `arg:"" help:"The thread."`
	Note string `help:"For whoever gets it."`
	agentFlags
}

func (c passThread) to(ctx context.Context, s *session, handler message.Handler, assignee *string, confirmation string) error {
	request := handover.UpdateThreadRequest{Handler: handler, HandOver: handover.HandOver{Assignee: assignee, Note: c.Note}}
	return showConfirmation(ctx, s, call.UpdateThread(s.agent, c.ID, request), confirmation, c.ID)
}

type handOverThread struct {
	passThread
	Assignee *string `placeholder:"ADDRESS" help:"The member who is to answer it."`
}

func (c *handOverThread) Run(ctx context.Context, s *session) error {
	return c.to(ctx, s, message.ByPerson, c.Assignee, "Handed %s to a person.")
}

type handBackThread struct{ passThread }

func (c *handBackThread) Run(ctx context.Context, s *session) error {
	return c.to(ctx, s, message.ByAgent, nil, "Handed %s back to the agent.")
}

type handoversCommand struct {
	keyFlags
	Assignee string `placeholder:"ADDRESS" help:"Only this member's or, with none, nobody's."`
}

func (c *handoversCommand) Run(ctx context.Context, s *session) error {
	list := call.ListHandovers(call.ListHandoversParams{Assignee: c.Assignee})
	heading := []string{"THREAD", "AGENT", "ASSIGNEE", "WAITING SINCE", "SUBJECT", "NOTE"}
	return showList(ctx, s, list, heading, func(h handover.Handover) []string {
		return []string{h.ThreadID, h.AgentEmail, h.Assignee, formatTime(h.WaitingSince), truncateCell(h.Subject), truncateCell(h.Note)}
	})
}
