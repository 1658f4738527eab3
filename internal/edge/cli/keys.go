package cli

import (
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type keysCommand struct {
	keyFlags
	List   listKeys  `cmd:"" default:"1" help:"List keys."`
	Create createKey `cmd:"" help:"Create a key and show it, this once."`
	Delete deleteKey `cmd:"" aliases:"revoke" help:"Revoke a key."`
}

type listKeys struct{}

func (listKeys) Run(ctx context.Context, s *session) error {
	return showKeys(ctx, s, either(s, call.ListAPIKeys, call.ListOperatorKeys)())
}

func showKeys(ctx context.Context, s *session, list call.Call[page.Page[access.APIKey]]) error {
	heading := []string{"ID", "PREFIX", "SCOPE", "AGENT", "LAST USED", "EXPIRES", "MAY", "NAME"}
	return showList(ctx, s, list, heading, func(k access.APIKey) []string {
		return []string{k.ID, k.KeyPrefix, string(k.Scope), k.AgentEmail, formatTime(k.LastUsedAt), formatTime(k.ExpiresAt), string(k.Permission), truncateCell(k.Name)}
	})
}

type createKey struct {
	Agent      *string  `placeholder:"ADDRESS" help:"The one agent that it reaches. Without this it reaches the whole account."`
	Name       string   `help:"What it is for."`
	ReadOnly   bool     `xor:"permission" help:"Let it change nothing."`
	ReviewOnly bool     `xor:"permission" help:"Let it only see held mail and decide on it."`
	Expires    timeFlag `placeholder:"TIME" help:"When it stops working: a time, a day, or a duration such as 720h."`
}

func (c *createKey) Run(ctx context.Context, s *session) (err error) {
	body := account.CreateAPIKeyRequest{Name: c.Name, ExpiresAt: c.Expires.asFuture()}
	switch {
	case c.ReadOnly:
		body.Permission = access.Read
	case c.ReviewOnly:
		body.Permission = access.Review
	}
	if c.Agent != nil { // An empty --agent must be refused, not yield a key to the whole account.
		body.Scope = access.ScopeAgent
		if body.AgentEmail, err = s.agentAddress(ctx, *c.Agent); err != nil {
			return err
		}
	}
	return show(ctx, s, call.CreateAPIKey(body), drawIssuedKey)
}

func drawIssuedKey(p *sheet, k access.IssuedKey) {
	p.field("ID", k.ID)
	p.field("Scope", string(k.Scope))
	p.field("Permission", string(k.Permission))
	p.field("Agent", k.AgentEmail)
	p.field("Expires", formatTime(k.ExpiresAt))
	drawSecret(p, "Key", k.Key)
}

func drawSecret(p *sheet, name, value string) {
	p.field(name, value)
	p.line("\nSave the %s: it is shown only this once.", strings.ToLower(name))
}

type deleteKey struct {
	ID string `arg:"" help:"The key's id."`
}

func (c *deleteKey) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, either(s, call.DeleteAPIKey, call.RevokeOperatorKey)(c.ID), "Revoked %s.", c.ID)
}
