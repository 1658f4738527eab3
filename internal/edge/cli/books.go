package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"time"

	"github.com/postmeter/postmeter/internal/base/cell"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/upkeep/audit"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

// auditPatience allows for the audit's reading every record.
const auditPatience = 10 * time.Minute

type usageCommand struct {
	Account string `placeholder:"ID" help:"Only this account."`
	From    string `placeholder:"DAY" help:"The first UTC day, as YYYY-MM-DD."`
	To      string `placeholder:"DAY" help:"The last UTC day."`
	CSV     bool   `name:"csv" help:"Print CSV, with each account's owner."`
}

func (c *usageCommand) Run(ctx context.Context, s *session) error {
	list := call.ListBilledUsage(call.ListBilledUsageParams{AccountID: c.Account, From: c.From, To: c.To})
	row := func(d ledger.BilledDay) []string { return []string{d.AccountID, d.Day, number(d.Units)} }
	if !c.CSV {
		return showList(ctx, s, list, []string{"ACCOUNT", "DAY", "UNITS"}, row)
	}
	if s.json {
		return misuse("choose one of --csv and --json")
	}
	days, daysErr := fetchAll(ctx, s, list)
	accounts, err := fetchAll(ctx, s, call.ListAccounts(call.ListAccountsParams{}))
	if err = cmp.Or(daysErr, err); err != nil {
		return err
	}
	owners := map[string]string{}
	for _, a := range accounts {
		owners[a.ID] = a.Email
	}
	records := [][]string{{"account_id", "day", "units", "owner"}}
	for _, d := range days {
		records = append(records, append(row(d), owners[d.AccountID]))
	}
	return csv.NewWriter(s.out).WriteAll(cell.Table(records))
}

type auditCommand struct {
	Repair bool `help:"Set drifted meters to what the records say."`
}

func (c *auditCommand) Run(ctx context.Context, s *session) error {
	if c.Repair {
		return show(ctx, s, call.RepairAudit().Waiting(auditPatience), func(p *sheet, r audit.Repair) {
			drawDrift(p, r.Repaired)
			p.line("Meters repaired: %d.", len(r.Repaired))
		})
	}
	result, err := showAndGet(ctx, s, call.Audit().Waiting(auditPatience), func(p *sheet, a audit.Audit) {
		if drawDrift(p, a.Drift); a.OK {
			p.line("The books balance.")
		} else if a.Truncated {
			p.line("There are more.")
		}
	})
	if err == nil && !result.OK {
		return checkFailed("meters differ from their records; --repair corrects them")
	}
	return err
}

func drawDrift(p *sheet, drift []audit.Drift) {
	if len(drift) > 0 {
		p.row("ACCOUNT", "AGENT", "RESOURCE", "PERIOD", "METER", "ACTUAL", "MESSAGE")
	}
	reading := func(r ledger.Reading) string { return fmt.Sprintf("%d + %d reserved", r.Settled, r.Reserved) }
	for _, d := range drift {
		p.row(d.AccountID, d.AgentEmail, string(d.Resource), d.Period, reading(d.Meter), reading(d.Actual), d.MessageID)
	}
}
