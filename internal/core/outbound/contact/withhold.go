package contact

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/db"
)

// WithholdOverdue withholds the follow-ups whose time has come in a restored database, since they may have fired after its backup.
func WithholdOverdue(tx *db.Tx, now time.Time) {
	tx.Exec(`UPDATE outreach SET withheld_at = due_at, due_at = NULL WHERE due_at <= $1`, now)
}

// CountWithheld returns how many follow-ups are withheld.
func CountWithheld(ctx context.Context, q db.Querier) (int64, error) {
	return db.One(ctx, q, db.Column[int64], `SELECT COUNT(*) FROM outreach WHERE withheld_at IS NOT NULL`)
}

// ResumeWithheld lets the withheld follow-ups come due.
func ResumeWithheld(tx *db.Tx) {
	tx.Exec(`UPDATE outreach SET due_at = withheld_at, withheld_at = NULL WHERE withheld_at IS NOT NULL`)
}

// PassWithheld marks the withheld follow-ups as having fired.
func PassWithheld(tx *db.Tx) {
	tx.Exec(`UPDATE outreach SET came_due_at = withheld_at, withheld_at = NULL WHERE withheld_at IS NOT NULL`)
}
