package webhook

import (
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestADeliveryThatExpiresWhileItWaitsIsCountedAsFailed(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx := t.Context()
		addDue(t, d, 0)
		now, err := db.Now(ctx, d)
		dbtest.Check(t, err)
		old := now.Add(-event.Retention - time.Hour)
		dbtest.Write(t, d, func(tx *db.Tx) {
			add := func(webhookID string, at time.Time) string {
				return Enqueue(tx, at, event.Dispatch{OwnerID: "acct", WebhookID: webhookID, Type: event.Received})
			}
			for range expiryBatch + 1 {
				add("hook", old)
			}
			add("deleted", old)
			add("hook", now)
			tx.Exec(`UPDATE webhook_deliveries SET last_status_code = 500 WHERE id = $1`, add("hook", old))
			tx.Exec(`UPDATE webhook_deliveries SET status = $2, due_at = NULL WHERE id = $1`, add("hook", old), delivered)
			countDelivery(tx, "acct", "hook", old, wasDelivered, 1)
		})
		s := newTestDispatcher(t, d).Service
		dbtest.Want(t, "two servers' pruning", dbtest.Together(2, func(int) error {
			_, err := background.Each(s.Prune)(ctx)
			return err
		}), []error{nil, nil})

		dbtest.Want(t, "deliveries left", dbtest.Count(t, d, `SELECT COUNT(*) FROM webhook_deliveries`), 1)
		m, err := Measure(ctx, d, access.Owner{Caller: access.Caller{AccountID: "acct"}}, tally.Window{Start: old, End: now.Add(time.Second)}, now)
		dbtest.Check(t, err)
		m.SuccessRate = nil
		dbtest.Want(t, "the counts", m.DeliveryCounts,
			DeliveryCounts{Deliveries: expiryBatch + 4, Delivered: 1, Pending: 1, EndpointRejected: 1, NoResponse: expiryBatch + 1})
	})
}
