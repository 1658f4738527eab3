package ledger

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

const maxReportDays = 366

// Standing is the present meters of an account, or of one agent.
type Standing struct {
	Domains, Agents, StorageBytes int64
	Webhooks, Templates, Contacts int64
	Month, Day                    Reading
	MonthResetsAt, DayResetsAt    time.Time
	// DailyLimit is set only for an account whose plan has a ramp.
	DailyLimit *DailyLimit
}

// Standing reads the present meters. It is for showing, never for deciding.
func (l *Ledger) Standing(ctx context.Context, scope Scope) (Standing, error) {
	standings, err := l.Standings(ctx, scope.AccountID, []string{scope.Agent})
	return standings[scope.Agent], err
}

// Standings is Standing for several agents of one account, by address.
func (l *Ledger) Standings(ctx context.Context, accountID string, agents []string) (map[string]Standing, error) {
	cycle, now, err := l.cycleNow(ctx, accountID)
	if err != nil {
		return nil, err
	}
	meters, today, names := map[meterKey]Reading{}, DayOf(now), []string{}
	for _, agent := range agents {
		names = append(names, meterNames(accountID, agent, today)...)
	}
	err = l.db.Query(ctx, scanMeterInto(meters, map[meterKey]int64{}), selectMeters, names)
	var dailyLimit *DailyLimit
	if err == nil && slices.Contains(agents, "") {
		dailyLimit, err = l.readDailyLimit(ctx, accountID, now, meters)
	}
	owned := func(resource Resource) int64 { return meters[meterKey{account: accountID, resource: resource}].Settled }
	standings := map[string]Standing{}
	for _, agent := range agents {
		month, day := periodMeters(cycle, accountID, agent, today)
		standings[agent] = Standing{
			Domains: owned(Domains), Agents: owned(Agents), StorageBytes: owned(StorageBytes), Webhooks: owned(Webhooks), Templates: owned(Templates),
			Contacts: owned(Contacts),
			Month:    meters[month], Day: meters[day], MonthResetsAt: month.resetsAt(cycle, now), DayResetsAt: nextDay(now), DailyLimit: dailyLimit,
		}
	}
	return standings, err
}

func (l *Ledger) cycleNow(ctx context.Context, accountID string) (cycle Cycle, now time.Time, err error) {
	err = l.db.Query(ctx, func(row db.Row) error { return row.Scan(append(cycle.Targets(), &now)...) },
		`SELECT `+CycleColumns+`, now FROM clock LEFT JOIN billing_cycles ON account_id = $1`, accountID)
	return cycle, now, err
}

// Days is a range of UTC days, both ends included.
type Days struct {
	From string `query:"from" doc:"The first UTC day, as YYYY-MM-DD."`
	To   string `query:"to" doc:"The last UTC day, as YYYY-MM-DD."`
}

// Parse returns the first and the last day, or the default for one that is left out.
func (d Days) Parse(defaultFrom, defaultTo time.Time) (from, to time.Time, err error) {
	read := func(location, text string, fallback time.Time) (time.Time, error) {
		if text == "" {
			return fallback, nil
		}
		day, err := time.Parse(time.DateOnly, strings.TrimSpace(text))
		if err != nil {
			return day, fault.InvalidFilter.New("%s must be a day written YYYY-MM-DD", location)
		}
		return day, nil
	}
	if from, err = read("from", d.From, defaultFrom); err != nil {
		return from, to, err
	}
	if to, err = read("to", d.To, defaultTo); err == nil && to.Before(from) {
		err = fault.InvalidFilter.New("from (%s) must not be after to (%s)", DayOf(from), DayOf(to))
	}
	return from, to, err
}

// UsageReport is an account's units over some days.
type UsageReport struct {
	From string `json:"from"`
	To   string `json:"to"`
	Reading
	ByDay   []DayUsage   `json:"by_day" doc:"Oldest first. Days without sends are left out."`
	ByAgent []AgentUsage `json:"by_agent" doc:"By address, deleted agents included."`
}

// DayUsage is the units of one UTC day.
type DayUsage struct {
	Day string `json:"day"`
	Reading
}

// AgentUsage is the units of one agent.
type AgentUsage struct {
	AgentEmail string `json:"agent_email"`
	Reading
}

// Usage reports an account's units, by default for the present billing period.
func (l *Ledger) Usage(ctx context.Context, owner access.Owner, days Days) (UsageReport, error) {
	cycle, now, err := l.cycleNow(ctx, owner.AccountID)
	if err != nil {
		return UsageReport{}, err
	}
	from, to, err := days.Parse(Midnight(cycle.PeriodOf(DayOf(now)).Start), Midnight(DayOf(now)))
	if err != nil {
		return UsageReport{}, err
	}
	if to.Sub(from) >= maxReportDays*24*time.Hour {
		return UsageReport{}, fault.InvalidFilter.New("from and to may span at most %d days", maxReportDays)
	}
	report := UsageReport{From: DayOf(from), To: DayOf(to), ByDay: []DayUsage{}, ByAgent: []AgentUsage{}}
	err = l.db.Query(ctx, func(row db.Row) error {
		var agent, day string
		var units Reading
		err := row.Scan(&agent, &day, &units.Settled, &units.Reserved)
		last := len(report.ByAgent) - 1
		switch {
		case agent == "":
			report.ByDay = append(report.ByDay, DayUsage{day, units})
			report.Reading = report.plus(units)
		case last >= 0 && report.ByAgent[last].AgentEmail == agent:
			report.ByAgent[last].Reading = report.ByAgent[last].plus(units)
		default:
			report.ByAgent = append(report.ByAgent, AgentUsage{agent, units})
		}
		return err
	}, `SELECT agent, period, settled, reserved FROM meters
		WHERE account_id = $1 AND resource = $2 AND period >= $3 AND period <= $4 AND settled + reserved > 0
		ORDER BY agent, period`, owner.AccountID, MessagesDay, report.From, report.To)
	return report, err
}

// BilledDay is the settled units of one account on one UTC day.
type BilledDay struct {
	AccountID string `json:"account_id"`
	Day       string `json:"day"`
	Units     int64  `json:"units"`
}

// Billing counts settled units from the charges, by account and then day.
func (l *Ledger) Billing(ctx context.Context, _ access.Operator, accountID string, days Days, request page.Request) (page.Page[BilledDay], error) {
	from, to, err := days.Parse(time.Time{}, time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC))
	if err != nil {
		return page.Page[BilledDay]{}, err
	}
	window, err := page.Open(request, "billing", accountID, from, to)
	if err != nil {
		return page.Page[BilledDay]{}, err
	}
	args := db.Args{DayOf(from), DayOf(to)}
	query := `SELECT account_id, day, SUM(settled) FROM charges WHERE day >= $1 AND day <= $2 AND settled > 0`
	if accountID != "" {
		query += " AND account_id = " + args.Add(accountID)
	}
	if window.After != nil {
		account, day, _ := strings.Cut(window.After.Key, " ")
		query += " AND (account_id, day) > (" + args.Add(account) + ", " + args.Add(day) + ")"
	}
	query += " GROUP BY account_id, day ORDER BY account_id, day LIMIT " + args.Add(window.Rows())
	rows, err := db.All(db.WithLongTimeout(ctx), l.db, db.Fields[BilledDay], query, args...)
	return page.Cut(window, rows, func(d BilledDay) page.Position { return page.Position{Key: d.AccountID + " " + d.Day} }), err
}

// CountSuspended returns how many accounts are suspended, for each cause.
func (l *Ledger) CountSuspended(ctx context.Context) (map[SuspensionCause]int, error) {
	counts := map[SuspensionCause]int{ByOperator: 0, BounceRate: 0, ComplaintRate: 0}
	return counts, l.db.Query(ctx, func(row db.Row) error {
		var s Suspension
		err := row.Scan(db.JSON(&s))
		counts[s.Cause]++
		return err
	}, `SELECT suspension FROM accounts WHERE suspended_at IS NOT NULL`)
}
