package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type ownerCommand struct {
	keyFlags
	Address *string `arg:"" optional:"" help:"The new address. Without it the present one is shown."`
}

func (c *ownerCommand) Run(ctx context.Context, s *session) error {
	request := call.GetAccount()
	if c.Address != nil {
		request = call.UpdateOwnAccount(account.UpdateOwnAccountRequest{Email: c.Address})
	}
	return show(ctx, s, request, drawOwner)
}

func drawOwner(p *sheet, o account.Overview) {
	p.field("Owner", o.User.Email)
	if o.NoticeProblem != "" {
		p.field("Notices", "no notice of held mail reaches that address: "+o.NoticeProblem)
	}
}
