package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	signin "github.com/postmeter/postmeter/internal/core/accounts/session"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type adminKeysCommand struct {
	List   listKeys          `cmd:"" default:"1" help:"List the operator's keys."`
	Create createOperatorKey `cmd:"" help:"Create a named operator key and show it, this once."`
	Delete deleteKey         `cmd:"" aliases:"revoke" help:"Revoke an operator key."`
}

type createOperatorKey struct {
	Name     string   `arg:"" help:"Who or what holds it."`
	ReadOnly bool     `help:"Let it change nothing."`
	Expires  timeFlag `placeholder:"TIME" help:"When it stops working: a time, a day, or a duration such as 720h."`
}

func (c *createOperatorKey) Run(ctx context.Context, s *session) error {
	body := account.CreateOperatorKeyRequest{Name: c.Name, ExpiresAt: c.Expires.asFuture()}
	if c.ReadOnly {
		body.Permission = access.Read
	}
	return show(ctx, s, call.CreateOperatorKey(body), drawIssuedKey)
}

type mintSignInLink struct{ namedAccount }

func (c *mintSignInLink) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.CreateSignInLink(c.ID), func(p *sheet, link signin.SignInLink) {
		p.field("Link", link.URL)
		p.field("Expires", formatTime(&link.ExpiresAt))
	})
}
