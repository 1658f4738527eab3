package console

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/plain"
	screening "github.com/postmeter/postmeter/internal/mail/screen"
)

const unlimited = "unlimited"

func (s *server) routePlans() {
	get(s, "/operator/plans", s.plans)
	post(s, "/operator/plans", s.plans, s.savePlan)
}

// savePlan changes a plan only from that plan's own form.
func (s *server) savePlan(v *visit, op access.Operator) (outcome, error) {
	saved := goTo("/operator/plans", "Plan saved. It binds from each account's next request.")
	if code := v.query("edit"); code != "" {
		_, err := s.Accounts.EditPlan(v.ctx(), op, code, v.form.editPlan)
		return saved, err
	}
	_, err := s.Accounts.CreatePlan(v.ctx(), op, v.form.text("code"), v.form.editPlan)
	return saved, err
}

// editPlan applies the fields that were changed.
func (f form) editPlan(plan *account.PutPlanRequest) error {
	limits, blank, limitsErr := f.limits()
	plan.Limits.Overlay(limits)
	for _, name := range blank {
		*plan.Limits.Named(name) = ledger.Cap{}
	}
	if f.changed("upgrade_url") {
		plan.UpgradeURL = f.text("upgrade_url")
	}
	if f.changed("sending_ramp") {
		plan.SendingRamp = f.ticked("sending_ramp")
	}
	if f.changed("sending_approval") {
		plan.SendingApproval = f.ticked("sending_approval")
	}
	if f.changed("outbound_scan") {
		plan.OutboundScan = screening.Sensitivity(f.text("outbound_scan"))
	}
	rule := plain.OrZero(plan.AutoSuspend)
	ruleErr := f.editAutoSuspend(&rule)
	plan.AutoSuspend = rule.InForce()
	return cmp.Or(limitsErr, ruleErr, checkBounds(*plan))
}

func (f form) editAutoSuspend(rule *ledger.AutoSuspend) error {
	minSends, sendsErr := f.number("min_sends")
	bounces, bouncesErr := f.percent("max_bounce_percent")
	complaints, complaintsErr := f.percent("max_complaint_percent")
	if f.changed("min_sends") {
		rule.MinSends = plain.OrZero(minSends)
	}
	if f.changed("max_bounce_percent") {
		rule.MaxBouncePercent = bounces
	}
	if f.changed("max_complaint_percent") {
		rule.MaxComplaintPercent = complaints
	}
	return cmp.Or(bouncesErr, complaintsErr, sendsErr)
}

// percent returns a percentage, or nil if the field is empty.
func (f form) percent(name string) (*float64, error) {
	typed := strings.TrimSpace(strings.TrimSuffix(f.text(name), "%"))
	if typed == "" {
		return nil, nil
	}
	percent, err := strconv.ParseFloat(typed, 64)
	if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
		return nil, fault.Invalid(name, "write a percentage, such as 0.3%%, or nothing")
	}
	return &percent, nil
}

func (s *server) allPlans(v *visit, op access.Operator) ([]account.Plan, error) {
	return page.All(func(next page.Request) (page.Page[account.Plan], error) {
		return s.Accounts.ListPlans(v.ctx(), op, next)
	})
}

type plansData struct {
	Plans []account.Plan
	// Edited is the plan in the form; it has no code if it is a new one.
	Edited account.Plan
	Caps   []capField
	Rule   ledger.AutoSuspend
}

// MinSends returns the rule's least number of sends as its field shows it.
func (d plansData) MinSends() string {
	if d.Rule.MinSends == 0 {
		return ""
	}
	return plain.Count(d.Rule.MinSends)
}

func (s *server) plans(v *visit, op access.Operator) (screen, error) {
	plans, err := s.allPlans(v, op)
	data := plansData{Plans: plans}
	for _, plan := range plans {
		if plan.Code == v.query("edit") {
			data.Edited = plan
		}
	}
	data.Rule = plain.OrZero(data.Edited.AutoSuspend)
	data.Caps = capFields(data.Edited.Limits, ledger.Effective())
	return screen{"plans", "Plans", data}, err
}

// capField is one cap in a form. Fallback is what applies while it is left blank.
type capField struct{ Name, Label, Value, Fallback string }

// storageCap is the one cap that is a size.
const storageCap = "max_storage_bytes"

var capLabels = map[string]string{
	"max_domains": "Domains", "max_agents": "Agents", storageCap: "Storage", "max_messages_month": "Recipients a month", "max_messages_day": "Recipients a day",
	"max_sends_minute": "Sends a minute, per agent", "max_replies_hour": "Replies an hour, per thread", "max_webhooks": "Webhooks", "max_templates": "Templates",
	"max_members": "Members", "max_blocked_senders": "Blocked senders", "max_contacts": "Contacts",
	"max_api_keys": "API keys", "max_suppressions": "Suppressions", "max_reads_minute": "Reads a minute", "retention_days": "Days until mail is deleted for good",
}

func capFields(set, fallback ledger.Limits) (fields []capField) {
	spell := func(name string, c *ledger.Cap) string {
		switch {
		case !c.Set:
			return ""
		case c.Max == nil:
			return unlimited
		case name == storageCap:
			return plain.ExactBytes(*c.Max)
		}
		return plain.Count(*c.Max)
	}
	for name, c := range set.All() {
		fields = append(fields, capField{name, cmp.Or(capLabels[name], name), spell(name, c), spell(name, fallback.Named(name))})
	}
	return fields
}

// limits returns the caps that the form changes to a value, and the names of those that it changes to blank.
func (f form) limits() (limits ledger.Limits, blank []string, err error) {
	for name, c := range limits.All() {
		parse := plain.ParseCount
		if name == storageCap {
			parse = plain.ParseBytes
		}
		switch input := f.text(name); {
		case !f.changed(name):
		case input == "":
			blank = append(blank, name)
		case strings.EqualFold(input, unlimited):
			c.Set = true
		default:
			n, err := parse(input)
			if err != nil {
				return limits, nil, fault.Invalid(name, "%v; or write “%s”, or nothing", err, unlimited)
			}
			*c = ledger.CapOf(n)
		}
	}
	return limits, blank, nil
}
