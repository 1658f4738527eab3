package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type adminCommand struct {
	serverFlags
	Key string `env:"POSTMETER_ADMIN_KEY,POSTMETER_KEY" placeholder:"KEY" help:"The admin key. Other users can see a flag, so prefer a variable."`

	Events    adminEventsCommand  `cmd:"" help:"List, show or redeliver every account's events."`
	Webhooks  webhookCommands     `cmd:"" help:"Manage the webhooks that get every account's events."`
	Attention showConcerns        `cmd:"" help:"List what needs the operator's attention."`
	Keys      adminKeysCommand    `cmd:"" help:"Manage the operator's named keys."`
	Changes   adminChangesCommand `cmd:"" help:"List who changed what."`

	Accounts struct {
		List   listAccounts  `cmd:"" default:"withargs" help:"List accounts."`
		Create createAccount `cmd:"" help:"Create an account and show its key, this once."`
		Get    getAccount    `cmd:"" help:"Show an account and its caps."`
		Update updateAccount `cmd:"" help:"Change an account's plan, owner or billing."`
		NewKey newAccountKey `cmd:"" help:"Issue another account key, for one that was lost."`

		Keys       listAccountKeys  `cmd:"" help:"List an account's keys."`
		RevokeKey  revokeAccountKey `cmd:"" help:"Revoke one of an account's keys."`
		SignInLink mintSignInLink   `cmd:"" help:"Mint a link that signs the customer in to the console, once."`
		Suspend    suspendAccount   `cmd:"" help:"Stop an account's mail, and let its keys only read."`
		Resume     resumeAccount    `cmd:"" help:"End a suspension, and send the mail that waited."`
		Delete     deleteAccount    `cmd:"" help:"Put an account in the trash, or delete it for good."`
		Restore    restoreAccount   `cmd:"" help:"Take an account out of the trash."`

		CancelSending cancelAccountSending `cmd:"" help:"Cancel a suspended account's queued, scheduled and held sends."`
		Requests      listAccessRequests   `cmd:"" help:"List the accounts that ask to write to the outside."`
		Approve       approveAccount       `cmd:"" help:"Let an account write to the outside, if its plan needs that."`
		Decline       declineAccount       `cmd:"" help:"Decline an account's request, or withdraw its approval."`
	} `cmd:"" help:"Manage accounts."`
	Plans struct {
		List listPlans `cmd:"" default:"1" help:"List plans."`
		Set  setPlan   `cmd:"" help:"Create a plan, or change the given caps of one."`
	} `cmd:"" help:"Manage plans."`
	Limits     limitsCommand          `cmd:"" help:"Show or change one account's caps."`
	Usage      usageCommand           `cmd:"" help:"List settled units by account and UTC day."`
	Credits    adminCreditsCommand    `cmd:"" help:"Grant or list an account's prepaid units."`
	Statements adminStatementsCommand `cmd:"" help:"List what accounts used in each billing period."`
	Audit      auditCommand           `cmd:"" help:"Check every meter against the records that it counts."`
	Stripe     stripeCommand          `cmd:"" help:"See what has been reported to Stripe, and decide on what could not be."`
	Vouch      vouchCommand           `cmd:"" help:"Verify an account's claim to a domain without DNS."`

	ResumeSending resumeSending `cmd:"" help:"Send what has been withheld since the database was restored."`
	CancelSending cancelSending `cmd:"" help:"Give up, for good, what has been withheld since the database was restored."`
}

func (c adminCommand) connection() (serverFlags, string) { return c.serverFlags, c.Key }

type namedAccount struct {
	ID string `arg:"" name:"account" help:"The account's id."`
}

type capSettings struct {
	Caps []string `arg:"" optional:"" name:"cap=value" help:"Such as max_agents=5 or max_messages_day=unlimited."`
}

func drawAccountFields(p *sheet, a account.Account) {
	p.field("Account", a.ID)
	p.field("Owner", a.Email+when(!a.EmailConfirmed, " (awaits confirmation)"))
	p.field("Plan", a.Plan)
	p.field("Billing day", strconv.Itoa(a.BillingDay))
	p.field("External id", a.ExternalID)
	drawStatus(p, a.Status, a.Suspension)
	if a.PurgeAfter != nil {
		p.field("Purged after", formatTime(a.PurgeAfter))
	}
	p.field("Approved", when(a.SendingApproved, "yes"))
	p.field("Ramp floor", when(a.SendingRampFloor > 0, number(a.SendingRampFloor)))
	drawDailyLimit(p, a.DailyLimit)
}

func drawAccount(p *sheet, a account.Account) {
	drawAccountFields(p, a)
	p.line("")
	p.row("CAP", "VALUE", "SET BY")
	for name, limit := range a.Limits.All() {
		p.row(name, capText(limit.Max), cmp.Or(when(a.Overrides.Named(name).Set, "account"), "plan"))
	}
}

type listAccounts struct {
	Suspended bool   `xor:"status" help:"List only those that are suspended."`
	Trash     bool   `xor:"status" help:"List those in the trash instead."`
	Search    string `placeholder:"TEXT" help:"Part of an id, an owner's address or an external id."`
}

func (c *listAccounts) Run(ctx context.Context, s *session) error {
	filter := call.ListAccountsParams{Status: when(c.Suspended, string(account.Suspended)) + when(c.Trash, string(account.Deleted)), Q: c.Search}
	heading := []string{"ID", "OWNER", "PLAN", "CREATED", "STATUS"}
	return showList(ctx, s, call.ListAccounts(filter), heading, func(a account.Account) []string {
		return []string{a.ID, a.Email, a.Plan, formatTime(&a.CreatedAt), string(a.Status)}
	})
}

type createAccount struct {
	Email string `arg:"" help:"The owner's address."`
	capSettings
	Plan       string `placeholder:"CODE" help:"The plan; by default, 'default'."`
	BillingDay *int   `placeholder:"DAY" help:"The UTC day of the month, 1 to 31, on which its periods begin; by default 1."`
	ExternalID string `placeholder:"ID" help:"Its id in your own systems, such as its customer at Stripe."`
}

func (c *createAccount) Run(ctx context.Context, s *session) error {
	limits, err := parseLimits(c.Caps)
	if err != nil {
		return err
	}
	body := account.CreateAccountRequest{Email: strings.TrimSpace(c.Email), Plan: c.Plan, Limits: limits, BillingDay: c.BillingDay, ExternalID: c.ExternalID}
	return show(ctx, s, call.CreateAccount(body), func(p *sheet, a account.CreatedAccount) {
		drawAccountFields(p, a.Account)
		drawSecret(p, "Key", a.APIKey)
	})
}

type getAccount struct{ namedAccount }

func (c *getAccount) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetAccountByID(c.ID), drawAccount)
}

type updateAccount struct {
	namedAccount
	Plan  *string `placeholder:"CODE" help:"The new plan."`
	Email *string `placeholder:"ADDRESS" help:"The owner's new address."`

	BillingDay *int    `placeholder:"DAY" help:"The UTC day of the month, 1 to 31, on which its periods begin."`
	ExternalID *string `placeholder:"ID" help:"Its id in your own systems; empty removes it."`

	RampFloor *int64 `placeholder:"N" help:"The least that its plan's sending ramp allows it in a day; 0 removes that."`
}

func (c *updateAccount) Run(ctx context.Context, s *session) error {
	body := account.UpdateAccountRequest{Plan: c.Plan, Email: c.Email, BillingDay: c.BillingDay, ExternalID: c.ExternalID, SendingRampFloor: c.RampFloor}
	return show(ctx, s, call.UpdateAccount(c.ID, body), drawAccount)
}

type newAccountKey struct {
	namedAccount
	Name string `help:"What it is for."`
}

func (c *newAccountKey) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.ReplaceAccountKey(c.ID, api.ReplaceKeyRequest{Name: c.Name}), func(p *sheet, k api.ReplacedKey) {
		drawIssuedKey(p, k.IssuedKey)
	})
}

type limitsCommand struct {
	namedAccount
	capSettings
	Reset []string `placeholder:"CAP" help:"Caps that go back to following the plan."`
}

func (c *limitsCommand) Run(ctx context.Context, s *session) error {
	limits, err := parseLimits(c.Caps)
	if err != nil {
		return err
	}
	request := call.GetAccountByID(c.ID)
	if len(c.Caps)+len(c.Reset) > 0 {
		request = call.UpdateAccount(c.ID, account.UpdateAccountRequest{Limits: limits, ResetLimits: each.Map(c.Reset, capName)})
	}
	return show(ctx, s, request, drawAccount)
}

type vouchCommand struct {
	namedDomain
	Account string `placeholder:"ID" help:"Whose claim, if there are several."`
}

func (c *vouchCommand) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.VouchForDomain(c.Domain, api.VouchRequest{AccountID: c.Account}), drawDomain)
}
