package webhook

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	expired     = `created_at < (SELECT now FROM clock) - $1`
	expiryBatch = 1000
)

// isCountedPending is the condition that the metrics show a delivery as pending. They leave a deleted webhook's out.
var isCountedPending = `status = '` + pending + `' AND ` + db.ExistsByIndex(`webhooks WHERE webhooks.id = webhook_id`)

// Prune deletes a batch of deliveries that have outlived their retention.
// One that is still pending, as a disabled webhook's are, is then counted as failed.
func (s *Service) Prune(ctx context.Context) (more bool, err error) {
	type webhookOf struct{ AccountID, ID string }
	waiting, err := db.All(ctx, s.DB, db.Fields[webhookOf], `SELECT (SELECT account_id FROM webhooks WHERE id = webhook_id), webhook_id
		FROM (SELECT webhook_id, status FROM webhook_deliveries WHERE `+expired+` ORDER BY created_at LIMIT $2) AS oldest
		WHERE `+isCountedPending+` LIMIT 1`, event.Retention, expiryBatch)
	if err != nil {
		return false, err
	}
	if len(waiting) == 0 {
		return s.DB.Prune(ctx, "webhook_deliveries", "id", expired+` AND NOT (`+isCountedPending+`) ORDER BY created_at`, event.Retention)
	}
	w := waiting[0]
	return true, s.Ledger.ForAccount(ctx, w.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		deleted, err := db.All(ctx, tx.Tx, db.Fields[outcome], `DELETE FROM webhook_deliveries WHERE id = ANY(ARRAY(
			SELECT id FROM webhook_deliveries WHERE `+expired+` AND webhook_id = $2 ORDER BY created_at LIMIT $3))
			RETURNING `+outcomeColumns, event.Retention, w.ID, expiryBatch)
		for _, d := range deleted {
			if d.Status == pending {
				countDelivery(tx.Tx, w.AccountID, w.ID, d.CreatedAt, endOf(failed, d.LastStatusCode), 1)
			}
		}
		return err
	})
}
