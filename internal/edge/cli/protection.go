package cli

import (
	"context"
	"reflect"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/screen"
)

type protectionCommand struct {
	agentFlags
	Show showProtection `cmd:"" default:"1" help:"Show an agent's gates, screening and holds."`
	Set  setProtection  `cmd:"" help:"Change what is given, and leave the rest."`
}

func showProtectionOf(ctx context.Context, s *session, request call.Call[protection.Protection]) error {
	return show(ctx, s, request, func(p *sheet, settings protection.Protection) {
		settings = settings.WithDefaults()
		p.field("Agent", s.agent)
		drawDirection(p, "Inbound", settings.Inbound)
		drawDirection(p, "Outbound", settings.Outbound)
		p.field("Hold TTL", settings.Holds.TTL().String())
		p.field("On expiry", settings.Holds.OnExpiry)
		p.field("Notify", yesNo(!settings.Holds.SuppressNotifications))
	})
}

func drawDirection(p *sheet, name string, d protection.Direction) {
	p.field(name+" policy", string(d.Gate.Policy))
	p.field(name+" allowlist", strings.Join(d.Gate.Allowlist, ", "))
	p.field(name+" action", string(d.Gate.Action))
	p.field(name+" scan", string(d.Scan.Sensitivity))
}

type showProtection struct{}

func (showProtection) Run(ctx context.Context, s *session) error {
	return showProtectionOf(ctx, s, call.GetAgentProtection(s.agent))
}

// directionFlags are the settings that incoming and outgoing mail each have.
type directionFlags struct {
	Policy    *keyword `enum:"open,allowlist,domain" placeholder:"POLICY" help:"What passes: open, allowlist or domain."`
	Allowlist []string `sep:"none" placeholder:"ADDRESS" help:"The whole list, with commas between its entries; an empty value empties it."`
	Action    *keyword `enum:"flag,review,block" placeholder:"ACTION" help:"What happens to the rest: flag, review or block."`
	Scan      *keyword `enum:"off,low,medium,high" placeholder:"LEVEL" help:"How closely content is screened: off, low, medium or high."`
}

func (f directionFlags) changes() (d protection.DirectionChanges) {
	d.Gate.Policy = keywordOr[protection.Policy](f.Policy, "")
	d.Gate.Action = keywordOr[protection.Action](f.Action, "")
	d.Scan.Sensitivity = keywordOr[screen.Sensitivity](f.Scan, "")
	if f.Allowlist != nil {
		d.Gate.Allowlist = plain.Split[string](strings.Join(f.Allowlist, "\n"))
	}
	return d
}

type setProtection struct {
	Inbound  directionFlags `embed:"" prefix:"inbound-"`
	Outbound directionFlags `embed:"" prefix:"outbound-"`
	HoldTTL  *seconds       `name:"hold-ttl" placeholder:"TIME" help:"How long a held message waits, such as 24h."`
	OnExpiry *keyword       `enum:"approve,reject" placeholder:"DECISION" help:"What happens if nobody decides by then: approve or reject."`
	Notify   *bool          `negatable:"" help:"Whether the owner is emailed about holds."`
}

func (c *setProtection) Run(ctx context.Context, s *session) error {
	if reflect.ValueOf(*c).IsZero() {
		return misuse("say what to change, such as --outbound-policy allowlist; --help lists the settings")
	}
	changes := protection.UpdateProtectionRequest{Inbound: c.Inbound.changes(), Outbound: c.Outbound.changes()}
	changes.Holds.OnExpiry = keywordOr(c.OnExpiry, "")
	if c.HoldTTL != nil {
		changes.Holds.TTLSeconds = c.HoldTTL.roundedUp()
	}
	if c.Notify != nil {
		changes.Holds.SuppressNotifications = new(!*c.Notify)
	}
	return showProtectionOf(ctx, s, call.UpdateAgentProtection(s.agent, changes))
}
