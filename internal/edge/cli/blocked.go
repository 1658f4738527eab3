package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type blockedCommand struct {
	keyFlags
	List   listBlocked   `cmd:"" default:"withargs" help:"List the blocked senders."`
	Add    blockSender   `cmd:"" help:"Have a sender's mail go to junk."`
	Remove unblockSender `cmd:"" help:"Let a sender's mail arrive again."`
}

// blockedList chooses a list. It does not follow POSTMETER_AGENT, since without an agent it means the account's.
type blockedList struct {
	Agent string `placeholder:"ADDRESS" help:"This agent's list. By default the account's, which holds for all its agents."`
}

func (l blockedList) address(ctx context.Context, s *session) (string, error) {
	return s.agentAddress(ctx, l.Agent)
}

type listBlocked struct{ blockedList }

func (c *listBlocked) Run(ctx context.Context, s *session) error {
	list := call.ListBlockedSenders()
	if s.agent != "" {
		list = call.ListAgentBlockedSenders(s.agent)
	}
	heading := []string{"SENDER", "BLOCKED"}
	return showList(ctx, s, list, heading, func(b blocklist.BlockedSender) []string {
		return []string{b.Address, formatTime(&b.CreatedAt)}
	})
}

type namedSender struct {
	Sender string `arg:"" help:"An address, or a domain."`
	blockedList
}

type blockSender struct{ namedSender }

func (c *blockSender) Run(ctx context.Context, s *session) error {
	body := blocklist.BlockSenderRequest{Address: c.Sender}
	request := call.BlockSender(body)
	if s.agent != "" {
		request = call.BlockAgentSender(s.agent, body)
	}
	return show(ctx, s, request, func(p *sheet, b blocklist.BlockedSender) {
		p.line("New mail from %s goes to junk.", b.Address)
	})
}

type unblockSender struct{ namedSender }

func (c *unblockSender) Run(ctx context.Context, s *session) error {
	request := call.UnblockSender(c.Sender)
	if s.agent != "" {
		request = call.UnblockAgentSender(s.agent, c.Sender)
	}
	return showConfirmation(ctx, s, request, "Took %s off the list.", c.Sender)
}
