package cli

import (
	"context"
	"encoding/csv"

	"github.com/postmeter/postmeter/internal/base/cell"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type adminCreditsCommand struct {
	List  listAccountCredits `cmd:"" default:"withargs" help:"List an account's credits."`
	Grant grantCredits       `cmd:"" help:"Give an account prepaid units."`
}

type grantCredits struct {
	namedAccount
	Units     int64    `arg:"" help:"How many."`
	Reference string   `required:"" help:"Your name for this grant, such as a payment's id. Repeating it grants nothing more."`
	Expires   timeFlag `placeholder:"TIME" help:"When they expire: a time, a day, or a duration such as 720h. By default never."`
}

func (c *grantCredits) Run(ctx context.Context, s *session) error {
	body := credit.GrantCreditRequest{Units: c.Units, Reference: c.Reference, ExpiresAt: c.Expires.asFuture()}
	return show(ctx, s, call.GrantCredits(c.ID, body), func(p *sheet, granted credit.Credit) {
		p.field("Credit", granted.ID)
		p.field("Reference", granted.Reference)
		p.field("Units", number(granted.Units))
		p.field("Remaining", number(granted.Remaining))
		p.field("Expires", formatTime(granted.ExpiresAt))
	})
}

type listAccountCredits struct{ namedAccount }

func (c *listAccountCredits) Run(ctx context.Context, s *session) error {
	return showCredits(ctx, s, call.ListAccountCredits(c.ID))
}

type creditsCommand struct{ keyFlags }

func (c *creditsCommand) Run(ctx context.Context, s *session) error {
	return showCredits(ctx, s, call.ListCredits())
}

func showCredits(ctx context.Context, s *session, request call.Call[page.Page[credit.Credit]]) error {
	heading := []string{"ID", "UNITS", "REMAINING", "EXPIRES", "REFERENCE"}
	return showList(ctx, s, request, heading, func(c credit.Credit) []string {
		return []string{c.ID, number(c.Units), number(c.Remaining), formatTime(c.ExpiresAt), truncateCell(c.Reference)}
	})
}

type statementFlags struct {
	From    string `placeholder:"DAY" help:"Only periods whose last day is this UTC day, as YYYY-MM-DD, or later."`
	To      string `placeholder:"DAY" help:"Only periods whose last day is this one or earlier."`
	Final   bool   `help:"Leave out those that are still open."`
	CSV     bool   `name:"csv" help:"Print CSV."`
	ByAgent bool   `help:"With --csv, a row for each agent."`
}

type adminStatementsCommand struct {
	Account string `arg:"" optional:"" help:"The account's id; by default all."`
	statementFlags
}

func (c *adminStatementsCommand) Run(ctx context.Context, s *session) error {
	if c.Account == "" {
		return c.show(ctx, s, call.ListAllStatements(c.filter()))
	}
	return c.show(ctx, s, call.ListAccountStatements(c.Account, c.filter()))
}

type statementsCommand struct {
	keyFlags
	statementFlags
}

func (c *statementsCommand) Run(ctx context.Context, s *session) error {
	return c.show(ctx, s, call.ListStatements(c.filter()))
}

func (f *statementFlags) filter() call.StatementFilter {
	return call.StatementFilter{From: f.From, To: f.To, Final: onlyIf(f.Final)}
}

func (f *statementFlags) show(ctx context.Context, s *session, list call.Call[page.Page[statement.Statement]]) error {
	switch {
	case f.CSV && s.json:
		return misuse("choose one of --csv and --json")
	case f.ByAgent && !f.CSV && !s.json:
		return misuse("--by-agent needs --csv; --json has the agents anyway")
	case !f.CSV:
		heading := []string{"ACCOUNT", "FROM", "UNTIL", "FINAL", "UNITS", "FROM CREDITS", "RESERVED", "RECEIVED", "PEAK BYTES"}
		return showList(ctx, s, list, heading, func(one statement.Statement) []string {
			return []string{
				one.AccountID, ledger.DayOf(one.PeriodStart), ledger.DayOf(one.PeriodEnd), when(one.Final, "yes"),
				number(one.Units), number(one.CreditUnits), number(one.Reserved), number(one.Received), number(one.PeakStorageBytes),
			}
		})
	}
	all, err := fetchAll(ctx, s, list)
	if err != nil {
		return err
	}
	table := [][]string{statement.Heading(f.ByAgent)}
	for _, one := range all {
		table = append(table, one.Rows(f.ByAgent)...)
	}
	return csv.NewWriter(s.out).WriteAll(cell.Table(table))
}
