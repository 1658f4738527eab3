package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/upkeep/trash"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/screen"
)

type safeguardFlags struct {
	SendingRamp     *bool  `negatable:"" help:"Allow 20 outside recipients a day at first, and more with each clean day."`
	SendingApproval *bool  `negatable:"" help:"Let an account write to the outside only once you have approved it."`
	OutboundScan    string `placeholder:"LEVEL" help:"Screen every agent's outgoing mail at least this strictly: off, low, medium or high."`
}

func (f safeguardFlags) applyTo(body *account.UpdatePlanRequest) {
	body.SendingRamp, body.SendingApproval = f.SendingRamp, f.SendingApproval
	body.OutboundScan = screen.Sensitivity(strings.ToLower(strings.TrimSpace(f.OutboundScan)))
}

func safeguardsText(s account.Safeguards) string {
	screens := s.OutboundScan != "" && s.OutboundScan != screen.Off
	return strings.Join(strings.Fields(when(s.SendingRamp, "ramp ")+when(s.SendingApproval, "approval ")+when(screens, "scan="+string(s.OutboundScan))), ", ")
}

func drawDailyLimit(p *sheet, today *ledger.DailyLimit) {
	if today != nil {
		p.field("Sending ramp", fmt.Sprintf("%d of %d outside recipients today, %d of %d from the shared domain; %s",
			today.Used, today.Limit, today.SharedUsed, today.SharedLimit, plain.Plural(today.CleanActiveDays, "clean day")))
	}
}

type sendingAccessCommand struct {
	keyFlags
	Show    showAccessRequest `cmd:"" default:"1" help:"Show the latest request."`
	Request requestAccess     `cmd:"" help:"Ask the operator to let the account write to the outside."`
}

func drawAccessRequest(p *sheet, r account.AccessRequest) {
	p.field("Request", r.ID)
	p.field("State", string(r.State))
	p.field("Asked", formatTime(&r.CreatedAt))
	p.field("Use case", r.UseCase)
	p.field("Recipients", r.Recipients)
	p.field("A day", number(r.ExpectedDailyVolume))
}

type showAccessRequest struct{}

func (showAccessRequest) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetSendingAccessRequest(), drawAccessRequest)
}

type requestAccess struct {
	UseCase     string `required:"" placeholder:"TEXT" help:"What the account will send."`
	Recipients  string `required:"" placeholder:"TEXT" help:"Who will get it, and why they expect it."`
	DailyVolume int64  `required:"" placeholder:"N" help:"How many recipients a day."`
}

func (c *requestAccess) Run(ctx context.Context, s *session) error {
	body := account.RequestAccessRequest{UseCase: c.UseCase, Recipients: c.Recipients, ExpectedDailyVolume: c.DailyVolume}
	return show(ctx, s, call.RequestSendingAccess(body), drawAccessRequest)
}

type listAccessRequests struct{}

func (listAccessRequests) Run(ctx context.Context, s *session) error {
	heading := []string{"ACCOUNT", "OWNER", "A DAY", "USE CASE", "RECIPIENTS"}
	return showList(ctx, s, call.ListSendingAccessRequests(), heading, func(r account.AccessRequest) []string {
		return []string{r.AccountID, r.OwnerEmail, number(r.ExpectedDailyVolume), r.UseCase, r.Recipients}
	})
}

func (a namedAccount) decide(ctx context.Context, s *session, approved bool) error {
	return show(ctx, s, call.UpdateAccount(a.ID, account.UpdateAccountRequest{SendingApproved: &approved}), func(p *sheet, a account.Account) {
		p.line("%s %s.", a.ID, map[bool]string{true: "is approved", false: "is not approved"}[a.SendingApproved])
	})
}

type approveAccount struct{ namedAccount }

func (c *approveAccount) Run(ctx context.Context, s *session) error { return c.decide(ctx, s, true) }

type declineAccount struct{ namedAccount }

func (c *declineAccount) Run(ctx context.Context, s *session) error { return c.decide(ctx, s, false) }

type cancelAccountSending struct{ namedAccount }

func (c *cancelAccountSending) Run(ctx context.Context, s *session) error {
	request := call.CancelAccountSending(c.ID).Waiting(auditPatience) // it may go through the whole queue
	return show(ctx, s, request, func(p *sheet, cancelled trash.CancelledMail) {
		p.line("Cancelled %s.", plain.Plural(int64(cancelled.Messages), "message"))
	})
}

type deleteAccount struct {
	namedAccount
	Permanent bool `help:"Delete its agents, mail and keys for good, instead of for 30 days."`
}

func (c *deleteAccount) Run(ctx context.Context, s *session) error {
	request := call.DeleteAccountByID(c.ID, call.DeleteAccountByIDParams{Permanent: onlyIf(c.Permanent)})
	if c.Permanent {
		return showConfirmation(ctx, s, request, "Deleted %s and everything in it but its charges.", c.ID)
	}
	return showConfirmation(ctx, s, request, "Put %s in the trash; 'postmeter admin accounts restore' brings it back within 30 days.", c.ID)
}

type restoreAccount struct{ namedAccount }

func (c *restoreAccount) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.RestoreAccount(c.ID),
		"Took %s out of the trash. It needs a new key, and its domains must be verified again.", c.ID)
}
