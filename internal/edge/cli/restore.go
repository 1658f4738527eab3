package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/upkeep/restore"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type resumeSending struct {
	Bill bool `help:"Report every withheld unit to Stripe. Use it only if no server ran after the backup, as in a move."`
}

func (c *resumeSending) Run(ctx context.Context, s *session) error {
	request := call.ResumeSending(restore.ResumeSendingRequest{Bill: c.Bill})
	aboutStripe := when(!c.Bill, "Units that could be billed twice still wait; see 'postmeter admin stripe reports --status unknown'.")
	return decideWithheld(ctx, s, request, "Resumed", aboutStripe)
}

type cancelSending struct{}

func (cancelSending) Run(ctx context.Context, s *session) error {
	return decideWithheld(ctx, s, call.CancelSending(), "Cancelled", "")
}

func decideWithheld(ctx context.Context, s *session, request call.Call[restore.Withheld], done, aboutStripe string) error {
	return show(ctx, s, request.Waiting(auditPatience), func(p *sheet, withheld restore.Withheld) { // it may go through the whole queue
		if !withheld.Any() {
			p.line("Nothing is withheld.")
			return
		}
		p.line("%s: %s.", done, withheld.String())
		if withheld.StripeUnits > 0 && aboutStripe != "" {
			p.line("%s", aboutStripe)
		}
	})
}
