package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/mail/itip"
)

type rsvpCommand struct {
	ID       string        `arg:"" help:"The message with the invitation."`
	Response itip.Response `arg:"" enum:"accepted,declined,tentative" help:"accepted, declined or tentative."`
	agentFlags
	completingFlags
	sendingFlags
}

func (c *rsvpCommand) Run(ctx context.Context, s *session) error {
	body := send.RSVPRequest{Response: c.Response, Completing: send.Completing{ClaimID: c.Claim}}
	return submit(ctx, s, call.AnswerInvitation(s.agent, c.ID, c.params(), body), c.IdempotencyKey)
}
