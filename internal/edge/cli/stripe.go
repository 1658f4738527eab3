package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type stripeCommand struct {
	Status  stripeStatus        `cmd:"" default:"1" help:"Add up the units that Stripe has not confirmed."`
	Flush   flushStripe         `cmd:"" help:"Start reporting every settled unit now."`
	Reports listStripeReports   `cmd:"" help:"List reports, newest first."`
	Resend  resendStripeReport  `cmd:"" help:"Send reports that Stripe lacks."`
	Dismiss dismissStripeReport `cmd:"" help:"Give reports up for good."`
}

func drawStripeSummary(p *sheet, summary stripe.StripeSummary) {
	if summary.FirstDay == "" {
		p.line("Nothing is reported to Stripe; start the server with --stripe-key and --stripe-meter.")
		return
	}
	p.field("Meter", cmp.Or(summary.Meter, "none on this server"))
	p.field("Since", summary.FirstDay)
	p.line("")
	p.row("STATUS", "REPORTS", "UNITS", "OLDEST")
	for _, total := range summary.Unreported {
		p.row(string(total.Status), number(total.Reports), number(total.Units), formatTime(total.OldestAt))
	}
}

type stripeStatus struct{}

func (stripeStatus) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetStripeSummary(), drawStripeSummary)
}

type flushStripe struct{}

func (flushStripe) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.FlushStripeReports().Waiting(auditPatience), drawStripeSummary) // it too reads every account
}

type listStripeReports struct {
	Status  string `placeholder:"STATUS" help:"Only pending, failing, unknown, unassigned, delivered or dismissed ones."`
	Account string `placeholder:"ID" help:"Only this account's."`
	Limit   int    `short:"n" default:"100" placeholder:"N" help:"How many to show; 0 for all."`
}

func (c *listStripeReports) Run(ctx context.Context, s *session) error {
	list := call.ListStripeReports(call.ListStripeReportsParams{Status: strings.ToLower(strings.TrimSpace(c.Status)), AccountID: c.Account})
	heading := []string{"ID", "ACCOUNT", "CUSTOMER", "DAY", "UNITS", "STATUS", "IN DOUBT SINCE", "ERROR"}
	return showFirst(ctx, s, c.Limit, list, heading, func(r stripe.StripeReport) []string {
		return []string{r.ID, r.AccountID, r.Customer, r.Day, number(r.Units), string(r.Status), formatTime(r.InDoubtSince), r.LastError}
	})
}

type namedReports struct {
	IDs []string `arg:"" name:"report" help:"The reports' ids."`
}

func (c namedReports) decide(ctx context.Context, s *session, decision func(id string) call.Call[stripe.StripeReport]) error {
	for _, reportID := range c.IDs {
		err := show(ctx, s, decision(reportID), func(p *sheet, r stripe.StripeReport) {
			p.line("%s is %s: %d unit(s) for %s.", r.ID, r.Status, r.Units, cmp.Or(r.Customer, r.AccountID))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type resendStripeReport struct{ namedReports }

func (c *resendStripeReport) Run(ctx context.Context, s *session) error {
	return c.decide(ctx, s, call.ResendStripeReport)
}

type dismissStripeReport struct{ namedReports }

func (c *dismissStripeReport) Run(ctx context.Context, s *session) error {
	return c.decide(ctx, s, call.DismissStripeReport)
}
