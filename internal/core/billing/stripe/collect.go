package stripe

import (
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

const accountsPerRead = 500

const (
	// fromAccounts has no rows until reporting has been turned on.
	fromAccounts = `accounts a CROSS JOIN stripe_start s
		LEFT JOIN stripe_cursors c ON c.account_id = a.id AND c.first_day = s.first_day`
	// isOpenDay chooses the day meters m of the account a that may have units which are in no report.
	isOpenDay = `m.account_id = a.id AND m.agent = '' AND m.period >= COALESCE(c.open_day, s.first_day) AND m.resource = 'messages_day'`
	// uncollected counts those units. The ones that credits paid for have been billed already.
	uncollected = `m.settled
		- COALESCE((SELECT p.settled FROM meters p WHERE p.account_id = m.account_id AND p.agent = '' AND p.period = m.period AND p.resource = 'credits'), 0)
		- COALESCE((SELECT d.units FROM stripe_days d WHERE d.account_id = m.account_id AND d.day = m.period), 0)`
)

// openDay is one day meter of an account, as collecting sees it.
type openDay struct {
	day                   string
	uncollected, reserved int64
}

// Collect puts a locked account's newly settled units into reports for its present external_id. So
// it must run before that id changes or the account is deleted. It does nothing until reporting has
// been turned on, and it does not see meters that have moved in this same transaction.
func Collect(ctx context.Context, tx *ledger.Tx, accountID string) error {
	var customer, firstDay string
	days, err := db.All(ctx, tx.Tx, func(row db.Row) (d openDay, err error) {
		err = row.Scan(&customer, &firstDay, &d.day, &d.reserved, &d.uncollected)
		return d, err
	}, `SELECT a.external_id, s.first_day, m.period, m.reserved, `+uncollected+`
		FROM `+fromAccounts+` CROSS JOIN meters m WHERE a.id = $1 AND `+isOpenDay+` ORDER BY m.period`, accountID)
	if err != nil || len(days) == 0 {
		return err
	}
	doubted, err := takeDoubted(ctx, tx.Tx, accountID)
	if err != nil {
		return err
	}
	// Yesterday stays open in case the clock is set back across midnight.
	stillOpen := tx.Now.AddDate(0, 0, -1).Format(time.DateOnly)
	for _, d := range days {
		if d.reserved > 0 {
			stillOpen = min(stillOpen, d.day)
		}
		sure := batch{accountID: accountID, customer: customer, day: d.day, status: Pending}
		unsure := sure
		unsure.status, unsure.units = Unknown, max(0, min(doubted[d.day], d.uncollected))
		sure.units = d.uncollected - unsure.units
		if err := errors.Join(sure.add(ctx, tx.Tx, tx.Now), unsure.add(ctx, tx.Tx, tx.Now)); err != nil {
			return err
		}
	}
	tx.Exec(`INSERT INTO stripe_cursors (account_id, first_day, open_day) VALUES ($1, $2, $3)
		ON CONFLICT (account_id) DO UPDATE SET first_day = excluded.first_day, open_day = excluded.open_day`, accountID, firstDay, max(firstDay, stillOpen))
	return nil
}

// batch is some of an account's units of one day, on their way into a report.
type batch struct {
	accountID, customer, day string
	units                    int64
	// status is Pending, or Unknown if they may have been reported before a restore.
	status   Status
	withheld bool
}

// add adds to a report that Stripe cannot have, if there is one, so that an outage leaves about one
// report for each account and day.
func (u batch) add(ctx context.Context, tx *db.Tx, now time.Time) error {
	if u.units <= 0 {
		return nil
	}
	tx.Exec(`INSERT INTO stripe_days (account_id, day, units) VALUES ($1, $2, $3)
		ON CONFLICT (account_id, day) DO UPDATE SET units = stripe_days.units + excluded.units`, u.accountID, u.day, u.units)
	var dueAt *time.Time
	var why string
	switch {
	case u.customer == "":
		u.status, u.withheld = Unassigned, false
	case u.status == Unknown:
		why = unitsInDoubt
	default:
		dueAt = &now
		tx.Signal(reportsTopic)
	}
	untried, err := db.One(ctx, tx, db.Column[string], `SELECT id FROM stripe_reports WHERE account_id = $1 AND day = $2 AND attempts = 0
		AND in_doubt_since IS NULL AND customer = $3 AND status = $4 AND withheld = $5 LIMIT 1 FOR UPDATE`,
		u.accountID, u.day, u.customer, u.status, u.withheld)
	switch {
	case errors.Is(err, db.ErrNoRows):
		tx.Exec(`INSERT INTO stripe_reports (id, account_id, customer, day, units, status, last_error, withheld, created_at, due_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			id.New("rpt"), u.accountID, u.customer, u.day, u.units, u.status, why, u.withheld, now, dueAt)
	case err != nil:
		return err
	default:
		tx.Exec(`UPDATE stripe_reports SET units = units + $2 WHERE id = $1`, untried, u.units)
	}
	return nil
}

// Reopen has the next collection read all of a locked account's days, since a repair can raise any.
func Reopen(tx *ledger.Tx, accountID string) {
	tx.Exec(`DELETE FROM stripe_cursors WHERE account_id = $1`, accountID)
}

// collectAll locks only the accounts that have new units. It goes on past one that fails.
func (s *Service) collectAll(ctx context.Context) error {
	type candidate struct {
		ID       string
		HasUnits bool
	}
	var failure error
	for after := ""; ; {
		accounts, err := db.All(ctx, s.DB, db.Fields[candidate],
			`SELECT a.id, `+db.ExistsByIndex(`meters m WHERE `+isOpenDay+` AND `+uncollected+` > 0 ORDER BY m.period`)+`
			FROM `+fromAccounts+` WHERE a.id > $1 ORDER BY a.id LIMIT $2`, after, accountsPerRead)
		if err != nil {
			return err
		}
		for _, account := range accounts {
			after = account.ID
			if !account.HasUnits {
				continue
			}
			err := s.Ledger.ForAccount(ctx, account.ID, func(ctx context.Context, tx *ledger.Tx) error { return Collect(ctx, tx, account.ID) })
			if err != nil {
				failure = err
			}
		}
		if len(accounts) < accountsPerRead {
			return failure
		}
	}
}

// collectOnTime returns a step that collects once in each interval. Intervals are counted from
// midnight, so that a day's last units are reported as soon as it ends.
func (s *Service) collectOnTime() background.Step {
	var collected time.Time
	return func(ctx context.Context) (bool, error) {
		now, err := db.Now(ctx, s.DB)
		if err != nil {
			return false, err
		}
		midnight := now.Truncate(24 * time.Hour)
		interval := midnight.Add(now.Sub(midnight).Truncate(s.Interval))
		if interval.Equal(collected) {
			return false, nil
		}
		if err = s.collectAll(ctx); err == nil {
			collected = interval
		}
		return false, err
	}
}

// Flush collects every account's units and makes every retry due. It does not wait for the calls.
func (s *Service) Flush(ctx context.Context, op access.Operator) (StripeSummary, error) {
	if s.Client == nil {
		return StripeSummary{}, fault.Conflict.New("this server does not report to Stripe; start it with --stripe-key and --stripe-meter")
	}
	if err := s.collectAll(ctx); err != nil {
		return StripeSummary{}, err
	}
	err := s.DB.Write(ctx, func(tx *db.Tx) error {
		tx.Exec(`UPDATE stripe_reports SET due_at = (SELECT now FROM clock)
			WHERE id = ANY(ARRAY(SELECT id FROM stripe_reports WHERE due_at > (SELECT now FROM clock) FOR UPDATE SKIP LOCKED))`)
		tx.Signal(reportsTopic)
		return nil
	})
	if err != nil {
		return StripeSummary{}, err
	}
	return s.Summary(ctx, op)
}
