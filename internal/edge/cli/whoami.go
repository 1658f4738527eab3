package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type whoamiCommand struct{ keyFlags }

func (c *whoamiCommand) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetAccount(), func(p *sheet, o account.Overview) {
		p.field("Account", o.User.ID)
		drawOwner(p, o)
		p.field("Warning", when(o.CapturesMail, capture.Warning))
		p.field("Plan", o.PlanCode)
		p.field("Month resets", formatTime(&o.MonthResetsAt))
		p.field("Credits", when(o.Credits > 0, number(o.Credits)))
		drawStatus(p, o.Status, o.Suspension)
		drawDailyLimit(p, o.DailyLimit)
		if o.SendingAccess != nil {
			p.field("Approved", yesNo(o.SendingAccess.SharedExternalApproved))
		}
		p.field("Key scope", string(o.Scope))
		p.field("Permission", string(o.Permission))
		p.field("Agent", o.AgentEmail)
		p.line("")
		p.row("RESOURCE", "USED", "CAP")
		p.row("agents", number(o.Usage.Agents), capText(&o.Limits.MaxAgents))
		p.row("domains", number(o.Usage.Domains), capText(&o.Limits.MaxDomains))
		p.row("contacts", number(o.Usage.Contacts), capText(o.Limits.MaxContacts))
		p.row("messages_day", number(o.Usage.MessagesDay), capText(o.Limits.MaxMessagesDay))
		p.row("messages_month", number(o.Usage.MessagesMonth), capText(&o.Limits.MaxMessagesMonth))
		p.row("storage_bytes", number(o.Usage.StorageBytes), capText(&o.Limits.MaxStorageBytes))
	})
}
