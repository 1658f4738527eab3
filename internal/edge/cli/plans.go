package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

// capsText leaves out the caps that are unlimited.
func capsText(limits ledger.Limits) string {
	var settings []string
	for name, limit := range limits.All() {
		if limit.Max != nil {
			settings = append(settings, name+"="+capText(limit.Max))
		}
	}
	return cmp.Or(strings.Join(settings, " "), unlimited)
}

type listPlans struct{}

func (listPlans) Run(ctx context.Context, s *session) error {
	heading := []string{"CODE", "CAPS", "SUSPENDS", "SAFEGUARDS"}
	return showList(ctx, s, call.ListPlans(), heading, func(plan account.Plan) []string {
		return []string{plan.Code, capsText(plan.Limits), autoSuspendText(plan.AutoSuspend), safeguardsText(plan.Safeguards)}
	})
}

type setPlan struct {
	Code string `arg:"" help:"The plan's code."`
	capSettings
	UpgradeURL *string `name:"upgrade-url" placeholder:"URL" help:"Shown to the plan's accounts when they reach a cap."`
	autoSuspendFlags
	safeguardFlags
}

// changedRule returns the plan's rule for suspending with the flags applied, since the API replaces that whole.
func (c *setPlan) changedRule(ctx context.Context, s *session) (*ledger.AutoSuspend, error) {
	plans, err := fetchAll(ctx, s, call.ListPlans())
	if err != nil {
		return nil, err
	}
	var current *ledger.AutoSuspend
	for _, plan := range plans {
		if strings.EqualFold(plan.Code, strings.TrimSpace(c.Code)) {
			current = plan.AutoSuspend
		}
	}
	rule, err := c.autoSuspendFlags.applyTo(current)
	return cmp.Or(rule, &ledger.AutoSuspend{}), err
}

func (c *setPlan) Run(ctx context.Context, s *session) (err error) {
	body := account.UpdatePlanRequest{UpgradeURL: c.UpgradeURL}
	c.safeguardFlags.applyTo(&body)
	if body.Limits, err = parseLimits(c.Caps); err != nil {
		return err
	}
	if c.autoSuspendFlags != (autoSuspendFlags{}) {
		if body.AutoSuspend, err = c.changedRule(ctx, s); err != nil {
			return err
		}
	}
	return show(ctx, s, call.UpdatePlan(c.Code, body), func(p *sheet, plan account.Plan) {
		p.field("Plan", plan.Code)
		p.field("Caps", capsText(plan.Limits))
		p.field("Upgrade URL", plan.UpgradeURL)
		p.field("Suspends", autoSuspendText(plan.AutoSuspend))
		p.field("Safeguards", safeguardsText(plan.Safeguards))
	})
}
