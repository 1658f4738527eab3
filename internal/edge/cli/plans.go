package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/spelling"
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
	New        bool    `help:"Create it even though its code is nearly that of another plan."`
	UpgradeURL *string `name:"upgrade-url" placeholder:"URL" help:"Shown to the plan's accounts when they reach a cap."`
	autoSuspendFlags
	safeguardFlags
}

// current returns the plan as it stands, which is zero if it is new. It refuses what looks like a mistyped code.
func (c *setPlan) current(ctx context.Context, s *session) (account.Plan, error) {
	plans, err := fetchAll(ctx, s, call.ListPlans())
	code, codes := strings.ToLower(strings.TrimSpace(c.Code)), each.Map(plans, func(plan account.Plan) string { return plan.Code })
	if i := slices.Index(codes, code); i >= 0 {
		return plans[i], err
	}
	if meant, found := spelling.Slip(code, codes); found && !c.New {
		err = misuse("there is no plan %q; did you mean %q? To create it all the same, add --new", code, meant)
	}
	return account.Plan{}, err
}

func (c *setPlan) Run(ctx context.Context, s *session) (err error) {
	body := account.UpdatePlanRequest{UpgradeURL: c.UpgradeURL}
	c.safeguardFlags.applyTo(&body)
	if body.Limits, err = parseLimits(c.Caps); err != nil {
		return err
	}
	before, err := c.current(ctx, s)
	if err != nil {
		return err
	}
	if c.autoSuspendFlags != (autoSuspendFlags{}) { // The API replaces the rule whole.
		rule, err := c.autoSuspendFlags.applyTo(before.AutoSuspend)
		if err != nil {
			return err
		}
		body.AutoSuspend = cmp.Or(rule, &ledger.AutoSuspend{})
	}
	return show(ctx, s, call.UpdatePlan(c.Code, body), func(p *sheet, plan account.Plan) {
		if before.Code == "" {
			p.line("Created the plan %s.", plan.Code)
		}
		p.field("Plan", plan.Code)
		p.field("Caps", capsText(plan.Limits))
		p.field("Upgrade URL", plan.UpgradeURL)
		p.field("Suspends", autoSuspendText(plan.AutoSuspend))
		p.field("Safeguards", safeguardsText(plan.Safeguards))
	})
}
