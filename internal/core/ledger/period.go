package ledger

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/db"
)

// Period is a range of UTC days, as YYYY-MM-DD. End is the day after its last.
type Period struct{ Start, End string }

// Holds reports whether a day is in the period.
func (p Period) Holds(day string) bool { return p.Start <= day && day < p.End }

// name is that of the period's month meters: the month of its last day. So a calendar month has its own
// name, and the meters for any day are among those of its month and the next, whatever the billing day.
func (p Period) name() string { return monthOf(DayOf(Midnight(p.End).AddDate(0, 0, -1))) }

// DayOf returns the UTC day of a time.
func DayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Midnight returns the start of a day that DayOf has written.
func Midnight(day string) time.Time {
	t, _ := time.Parse(time.DateOnly, day)
	return t
}

func monthOf(day string) string { return day[:len("2006-01")] }

func monthAfter(day string) string {
	return monthOf(DayOf(Midnight(monthOf(day)+"-01").AddDate(0, 1, 0)))
}

// Cycle cuts an account's time into billing periods. The zero Cycle gives calendar months.
type Cycle struct {
	billingDay int
	// first is the period in which the billing day was last set. Earlier days have no month meters.
	first Period
}

// BillingDay returns the day of the month on which periods begin.
func (c Cycle) BillingDay() int { return max(c.billingDay, 1) }

// PeriodOf returns the period that holds a day.
func (c Cycle) PeriodOf(day string) Period {
	if c.first.Holds(day) {
		return c.first
	}
	year, month, _ := Midnight(day).Date()
	startIn := func(month time.Month) string {
		lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		return DayOf(time.Date(year, month, min(c.BillingDay(), lastDay), 0, 0, 0, 0, time.UTC))
	}
	if day < startIn(month) {
		month--
	}
	return Period{startIn(month), startIn(month + 1)}
}

// MonthMeter returns the name of the month meter that a day's units count in, if they count in one.
func (c Cycle) MonthMeter(day string) (name string, metered bool) {
	if c.billingDay == 0 {
		return monthOf(day), true
	}
	return c.PeriodOf(day).name(), day >= c.first.Start
}

// CycleColumns are what Targets scans, from billing_cycles or an outer join with it.
const CycleColumns = `COALESCE(billing_day, 0), COALESCE(first_start, ''), COALESCE(first_end, '')`

// Targets returns where CycleColumns are scanned to.
func (c *Cycle) Targets() []any { return []any{&c.billingDay, &c.first.Start, &c.first.End} }

func readCycle(ctx context.Context, q db.Querier, accountID string) (c Cycle, err error) {
	err = q.Query(ctx, func(row db.Row) error { return row.Scan(c.Targets()...) }, `SELECT `+CycleColumns+` FROM billing_cycles WHERE account_id = $1`, accountID)
	return c, err
}

// MoveBillingDay has a locked account's periods begin on another day of the month, and returns the
// present one. It must be the only op of its transaction that touches the account's sends.
//
// The present period is counted afresh. It starts on the last such day, unless that would leave out units
// which count now, and so give a second allowance: then it keeps its start, and is longer.
func (b *Book) MoveBillingDay(ctx context.Context, accountID string, billingDay int) (Period, error) {
	b.mustHold(accountID, "")
	old, err := readCycle(ctx, b.tx.Tx, accountID)
	if err != nil {
		return Period{}, err
	}
	was, period := old.PeriodOf(b.day), Cycle{billingDay: billingDay}.PeriodOf(b.day)
	leavesOut, err := db.Exists(ctx, b.tx.Tx, `meters
		WHERE account_id = $1 AND agent = '' AND period >= $2 AND period < $3 AND resource = $4 AND settled + reserved > 0`,
		accountID, was.Start, period.Start, MessagesDay)
	if err != nil {
		return period, err
	}
	if leavesOut {
		period.Start = was.Start
	}
	b.tx.Exec(`INSERT INTO billing_cycles (account_id, billing_day, first_start, first_end) VALUES ($1, $2, $3, $4)
		ON CONFLICT (account_id) DO UPDATE SET billing_day = $2, first_start = $3, first_end = $4`, accountID, billingDay, period.Start, period.End)
	b.tx.Exec(`DELETE FROM meters WHERE account_id = $1 AND resource = $2`, accountID, MessagesMonth)
	// The day meters are the sums of the charges. Credits count in an agent's budget, but not in the allowance.
	b.tx.Exec(`INSERT INTO meters (account_id, agent, period, resource, settled, reserved, alerted)
		SELECT account_id, agent, CAST($2 AS TEXT), 'messages_month', SUM(sign * settled), SUM(sign * reserved), 0 FROM (
			SELECT account_id, agent, settled, reserved, CASE WHEN resource = 'credits' THEN -1 ELSE 1 END AS sign FROM meters
			WHERE account_id = $1 AND period >= $3 AND (resource = 'messages_day' OR resource = 'credits' AND agent = '')
		) AS days GROUP BY account_id, agent`, accountID, period.name(), period.Start)
	return period, nil
}
