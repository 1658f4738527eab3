package statement

import (
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// rollUpAfter is how long the charges of an ended period are kept one by one. A bounce finds its sender by one.
	rollUpAfter = 90 * 24 * time.Hour
	// announceWithin keeps an upgrade from announcing the statements of past years.
	announceWithin = 35 * 24 * time.Hour
)

var save = db.Upsert("statements", `ON CONFLICT (account_id, period_start) DO UPDATE SET body = excluded.body, rolled_up = excluded.rolled_up`,
	db.Text("account_id"), db.Text("period_start"), db.Text("period_end"), db.NullText("body"), db.Bool("rolled_up"))

func open(tx *db.Tx, accountID string, period ledger.Period) {
	tx.WriteRow(save, accountID+period.Start, accountID, period.Start, period.End, "", false)
}

// Begin opens the first statement of an account that this transaction has made.
func Begin(ctx context.Context, tx *ledger.Tx, accountID, plan string, billingDay *int) (err error) {
	period := ledger.Cycle{}.PeriodOf(ledger.DayOf(tx.Now))
	if billingDay != nil && *billingDay > 1 {
		period, err = tx.Book.MoveBillingDay(ctx, accountID, *billingDay)
	}
	open(tx.Tx, accountID, period)
	RecordPlan(tx, accountID, plan)
	return err
}

// RecordPlan notes that a locked account is on a plan from now on.
func RecordPlan(tx *ledger.Tx, accountID, plan string) {
	tx.Exec(`INSERT INTO plan_history (account_id, since, plan_code) VALUES ($1, $2, $3)
		ON CONFLICT (account_id, since) DO UPDATE SET plan_code = excluded.plan_code`, accountID, tx.Now, plan)
}

// MoveBillingDay has a locked account's open statement end on its next such day. Days that an earlier
// statement has stay there, even if the allowance now counts them too, so no unit is billed twice.
func MoveBillingDay(ctx context.Context, tx *ledger.Tx, accountID string, createdAt time.Time, billingDay int) error {
	present, err := catchUp(ctx, tx, accountID)
	if err != nil {
		return err
	}
	period, err := tx.Book.MoveBillingDay(ctx, accountID, billingDay)
	if err != nil {
		return err
	}
	tx.Exec(`DELETE FROM statements WHERE account_id = $1 AND period_start = $2`, accountID, present.Start)
	switch created := ledger.DayOf(createdAt); {
	case created >= period.Start && created >= present.Start: // it is the account's first
	case period.Start > present.Start:
		open(tx.Tx, accountID, ledger.Period{Start: present.Start, End: period.Start})
	default:
		period.Start = present.Start
	}
	open(tx.Tx, accountID, period)
	return nil
}

// CatchUp brings a locked account's statements up to date. Deleting an account must do so first, since it then gets no further period.
func CatchUp(ctx context.Context, tx *ledger.Tx, accountID string) error {
	_, err := catchUp(ctx, tx, accountID)
	return err
}

// catchUp opens a locked account's periods up to the present one, which it returns, and makes final those that can be.
// An account that has been deleted gets no further period.
func catchUp(ctx context.Context, tx *ledger.Tx, accountID string) (latest ledger.Period, err error) {
	periods, err := db.All(ctx, tx.Tx, db.Fields[ledger.Period], `SELECT period_start, period_end FROM statements
		WHERE account_id = $1 AND body IS NULL ORDER BY period_start`, accountID)
	today := ledger.DayOf(tx.Now)
	if len(periods) == 0 {
		return latest, err
	}
	latest = periods[len(periods)-1]
	for entitlement, gone := tx.Book.Entitlement(accountID); gone == nil && latest.End <= today; {
		latest = ledger.Period{Start: latest.End, End: entitlement.Cycle.PeriodOf(latest.End).End}
		periods = append(periods, latest)
		open(tx.Tx, accountID, latest)
	}
	if periods[0].End > today {
		return latest, nil
	}
	records, err := readRecords(ctx, tx.Tx, accountID, periods[0].Start)
	if err != nil {
		return latest, err
	}
	for _, period := range periods {
		s := records.summarise(period)
		if s.Final = period.End <= today && s.Reserved == 0; !s.Final {
			continue
		}
		tx.WriteRow(save, accountID+period.Start, accountID, period.Start, period.End, db.JSON(s), !s.charged)
		if s.charged || tx.Now.Sub(s.PeriodEnd) < announceWithin {
			tx.Emit(event.StatementFinal, event.Subject{AccountID: accountID}, FinalData{s.PeriodStart, s.PeriodEnd, s.StatementCounts, s.PeakStorageBytes})
		}
	}
	return latest, nil
}

// FinalData is the payload of statement.final. The statement itself has the rest, which can be long.
type FinalData struct {
	PeriodStart time.Time `json:"period_start"`
	PeriodEnd   time.Time `json:"period_end"`
	StatementCounts
	PeakStorageBytes int64 `json:"peak_storage_bytes"`
}

// Close catches up every account with an open statement whose period has ended.
func (s *Service) Close(ctx context.Context) (more bool, err error) { return false, s.close(ctx, "") }

// close is Close for one account, or for all if accountID is empty.
func (s *Service) close(ctx context.Context, accountID string) error {
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return err
	}
	args := db.Args{ledger.DayOf(now)}
	query := `SELECT DISTINCT account_id FROM statements WHERE body IS NULL AND period_end <= $1`
	if accountID != "" {
		query += ` AND account_id = ` + args.Add(accountID)
	}
	due, err := db.All(ctx, s.DB, db.Column[string], query, args...)
	for i := 0; i < len(due) && ctx.Err() == nil; i++ {
		err = errors.Join(err, s.Ledger.ForAccount(ctx, due[i], func(ctx context.Context, tx *ledger.Tx) error {
			return CatchUp(ctx, tx, due[i])
		}))
	}
	return err
}

// RollUp replaces a batch of the charges of each of the oldest final statements by their sums. It
// goes on past one that fails.
func (s *Service) RollUp(ctx context.Context) (more bool, err error) {
	now, err := db.Now(ctx, s.DB)
	if err != nil {
		return false, err
	}
	type statement struct{ AccountID, Start, End string }
	oldest, err := db.All(ctx, s.DB, db.Fields[statement], `SELECT account_id, period_start, period_end FROM statements
		WHERE body IS NOT NULL AND NOT rolled_up AND period_end <= $1 ORDER BY period_end LIMIT 100`, ledger.DayOf(now.Add(-rollUpAfter)))
	if err != nil {
		return false, err
	}
	for _, old := range oldest {
		err = errors.Join(err, s.rollUp(ctx, old.AccountID, ledger.Period{Start: old.Start, End: old.End}))
	}
	return len(oldest) > 0, err
}

func (s *Service) rollUp(ctx context.Context, accountID string, period ledger.Period) error {
	return s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		done, err := tx.Book.RollUp(ctx, accountID, period)
		if done {
			tx.Exec(`UPDATE statements SET rolled_up = TRUE WHERE account_id = $1 AND period_start = $2`, accountID, period.Start)
		}
		return err
	})
}
