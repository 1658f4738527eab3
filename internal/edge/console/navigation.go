package console

import (
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/core/inbound/handover"
)

// waiting is what the side bar counts.
type waiting struct {
	held    int64
	threads handover.Waiting
}

// countWaiting leaves out a count that cannot be read, since the page is of use without it.
func (s *server) countWaiting(v *visit) (w waiting) {
	if reviewer, err := v.session.Reviewer(); err == nil {
		w.held, _ = s.Reviews.Waiting(v.ctx(), reviewer)
		w.threads, _ = s.Handovers.Waiting(v.ctx(), reviewer.AsAssignee())
	}
	return w
}

type navLink struct {
	// Group is set on the first link of each group.
	Group, Path, Label, Icon string
	Count                    int64
	Current                  bool
}

// Navigation returns the sections that the sign-in may visit.
func (f *pageData) Navigation() []navLink {
	links := f.sections()
	for i, link := range slices.Backward(links) {
		if strings.HasPrefix(f.visit.r.URL.Path+"/", link.Path+"/") {
			links[i].Current = true
			break
		}
	}
	return links
}

func (f *pageData) sections() []navLink {
	review := navLink{Path: "/reviews", Label: "Review", Icon: "review", Count: f.waiting.held}
	mine := navLink{Path: "/mine", Label: "Mine", Icon: "person", Count: int64(f.waiting.threads.Mine)}
	if f.Member() == "" {
		mine = navLink{Path: "/handovers", Label: "With people", Icon: "person"}
	}
	switch f.Role {
	case reviewerRole:
		if f.Member() != "" {
			return []navLink{review, mine}
		}
		return []navLink{review}
	case operatorRole:
		return []navLink{
			{Path: "/operator", Label: "Health", Icon: "gauge"},
			{Path: "/operator/accounts", Label: "Accounts", Icon: "agent"},
			{Path: "/operator/plans", Label: "Plans", Icon: "layers"},
			{Path: "/operator/statements", Label: "Statements", Icon: "receipt"},
			{Path: stripePath, Label: "Stripe", Icon: "clip"},
			{Path: operatorWebhooksPath, Label: "Webhooks", Icon: "bolt"},
			{Path: "/operator/keys", Label: "Keys", Icon: "key"},
			{Path: "/operator/history", Label: "History", Icon: "history"},
			{Path: "/operator/audit", Label: "Audit", Icon: "review"},
		}
	default:
	}
	mail := []navLink{
		{Path: "/", Label: "Overview", Icon: "gauge"},
		{Group: "Mail", Path: "/inbox", Label: "Inboxes", Icon: "inbox"},
		mine,
		{Path: "/unassigned", Label: "Unassigned", Icon: "people", Count: int64(f.waiting.threads.Unassigned)},
		review,
		{Path: "/scheduled", Label: "Scheduled", Icon: "clock"},
		{Path: "/delivery", Label: "Delivery", Icon: "gauge"},
	}
	if f.captures {
		mail = append(mail, navLink{Path: "/captured", Label: "Captured", Icon: "mail"})
	}
	return append(mail, []navLink{
		{Group: "Addresses", Path: "/agents", Label: "Agents", Icon: "agent"},
		{Path: "/mailboxes", Label: "Mailboxes", Icon: "mail"},
		{Path: "/domains", Label: "Domains", Icon: "globe"},
		{Path: "/contacts", Label: "Contacts", Icon: "people"},
		{Path: "/suppressions", Label: "Suppressions", Icon: "block"},
		{Path: "/blocked", Label: "Blocked senders", Icon: "block"},
		{Group: "Programs", Path: "/keys", Label: "API keys", Icon: "key"},
		{Path: "/apps", Label: "Connected apps", Icon: "layers"},
		{Path: "/webhooks", Label: "Webhooks", Icon: "bolt"},
		{Path: "/templates", Label: "Templates", Icon: "clip"},
		{Group: "Account", Path: "/members", Label: "Members", Icon: "people"},
		{Path: "/billing", Label: "Billing", Icon: "receipt"},
		{Path: "/history", Label: "History", Icon: "history"},
		{Path: "/account", Label: "Owner", Icon: "person"},
	}...)
}

// Member returns the address of the member who is signed in, or "" for a key.
func (f *pageData) Member() string { return f.visit.session.Actor().Self() }

// MayChange reports whether the sign-in may post forms.
func (f *pageData) MayChange() bool { return f.visit.session.MayChange() == nil }
