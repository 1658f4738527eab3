package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

func drawStatus(p *sheet, status account.Status, suspension *ledger.Suspension) {
	p.field("Status", string(status))
	if suspension != nil {
		p.field("Since", formatTime(&suspension.SuspendedAt))
		p.field("Cause", string(suspension.Cause))
		p.field("Reason", suspension.Reason)
	}
}

type suspendAccount struct {
	namedAccount
	Reason *string `placeholder:"TEXT" help:"Why. The account can read this."`
}

func (c *suspendAccount) Run(ctx context.Context, s *session) error {
	body := account.UpdateAccountRequest{Status: account.Suspended, SuspensionReason: c.Reason}
	return show(ctx, s, call.UpdateAccount(c.ID, body), drawAccountFields)
}

type resumeAccount struct{ namedAccount }

func (c *resumeAccount) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.UpdateAccount(c.ID, account.UpdateAccountRequest{Status: account.Active}), drawAccountFields)
}

type listAccountKeys struct{ namedAccount }

func (c *listAccountKeys) Run(ctx context.Context, s *session) error {
	return showKeys(ctx, s, call.ListAccountKeys(c.ID))
}

type revokeAccountKey struct {
	namedAccount
	KeyID string `arg:"" name:"key-id" help:"The key's id."`
}

func (c *revokeAccountKey) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.RevokeAccountKey(c.ID, c.KeyID), "Revoked %s.", c.KeyID)
}

// percentFlag is a rate such as 5, 0.3% or off.
type percentFlag struct {
	set     bool
	percent *float64 // nil for off
}

func (f *percentFlag) UnmarshalText(text []byte) error {
	input := strings.TrimSpace(string(text))
	*f = percentFlag{set: true}
	if strings.EqualFold(input, "off") {
		return nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(input, "%")), 64)
	if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
		return fmt.Errorf("expected a percentage from 0 to 100, or off, but got %q", input)
	}
	f.percent = &percent
	return nil
}

type autoSuspendFlags struct {
	MaxBouncePercent    percentFlag `placeholder:"PERCENT" help:"Suspend an account when more of its recent sends than this bounce hard; or off."`
	MaxComplaintPercent percentFlag `placeholder:"PERCENT" help:"Suspend an account when more of its recent sends than this draw a complaint; or off."`
	MinSends            *int64      `placeholder:"N" help:"How many sends it takes before those rates count; by default 100."`
}

// applyTo returns a plan's rule, which may be nil, with the changes that the flags ask for.
func (f autoSuspendFlags) applyTo(current *ledger.AutoSuspend) (*ledger.AutoSuspend, error) {
	var rule ledger.AutoSuspend
	if current != nil {
		rule = *current
	}
	if f.MaxBouncePercent.set {
		rule.MaxBouncePercent = f.MaxBouncePercent.percent
	}
	if f.MaxComplaintPercent.set {
		rule.MaxComplaintPercent = f.MaxComplaintPercent.percent
	}
	if f.MinSends != nil {
		if *f.MinSends < 1 || rule.InForce() == nil {
			return nil, misuse("--min-sends must be at least 1, and needs --max-bounce-percent or --max-complaint-percent")
		}
		rule.MinSends = *f.MinSends
	}
	return rule.InForce(), nil
}

func autoSuspendText(rule *ledger.AutoSuspend) string {
	if rule == nil {
		return ""
	}
	var rates []string
	if rule.MaxBouncePercent != nil {
		rates = append(rates, fmt.Sprintf("%g%% bounces", *rule.MaxBouncePercent))
	}
	if rule.MaxComplaintPercent != nil {
		rates = append(rates, fmt.Sprintf("%g%% complaints", *rule.MaxComplaintPercent))
	}
	return fmt.Sprintf("past %s, from %d sends", strings.Join(rates, " or "), rule.MinSends)
}
