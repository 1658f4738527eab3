package contact

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
)

// SelectWithheld is the query for the account_id of every follow-up that a restore has withheld.
const SelectWithheld = `SELECT account_id FROM outreach WHERE withheld_at IS NOT NULL`

// WithholdOverdue withholds the follow-ups that may have fired after the backup of a restored database.
// No server may be at work on them.
func WithholdOverdue(tx *db.Tx, now time.Time) {
	tx.Exec(`UPDATE outreach SET withheld_at = due_at, due_at = NULL WHERE due_at <= $1 AND `+isActionable, now)
}

// ResumeWithheld lets a batch of the withheld follow-ups come due.
func (s *Service) ResumeWithheld(ctx context.Context) (more bool, err error) {
	return s.endWithholding(ctx, "due_at")
}

// PassWithheld marks a batch of the withheld follow-ups as having fired.
func (s *Service) PassWithheld(ctx context.Context) (more bool, err error) {
	return s.endWithholding(ctx, "came_due_at")
}

// endWithholding moves the times of a batch of one account's withheld follow-ups to a column.
func (s *Service) endWithholding(ctx context.Context, column string) (more bool, err error) {
	accounts, err := db.All(ctx, s.DB, db.Column[string], SelectWithheld+` ORDER BY account_id, withheld_at LIMIT 1`)
	if err != nil || len(accounts) == 0 {
		return false, err
	}
	return true, s.Ledger.ForAccount(ctx, accounts[0], func(_ context.Context, tx *ledger.Tx) error {
		tx.Exec(`UPDATE outreach SET `+column+` = withheld_at, withheld_at = NULL WHERE id = ANY(ARRAY(
			SELECT id FROM outreach WHERE account_id = $1 AND withheld_at IS NOT NULL ORDER BY withheld_at LIMIT $2))`, accounts[0], dueBatch)
		return nil
	})
}
