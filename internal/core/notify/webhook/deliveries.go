package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
)

const maxTestDataBytes = 64 << 10

// The statuses of a delivery.
const (
	pending   = "pending"
	delivered = "delivered"
	failed    = "failed"
	// excused is stored for a delivery that failed before its webhook was last enabled.
	excused = "excused"
)

// shownStatus is a delivery's status as the API gives it.
const shownStatus = `CASE status WHEN '` + excused + `' THEN '` + failed + `' ELSE status END`

// Delivery is one event on its way to one webhook.
type Delivery struct {
	ID             string     `json:"id"`
	Type           event.Type `json:"type"`
	EventID        string     `json:"event_id,omitempty" doc:"Absent on a test call."`
	Status         string     `json:"status" doc:"pending, delivered or failed"`
	Attempts       int        `json:"attempts"`
	CreatedAt      time.Time  `json:"created_at"`
	LastAttemptAt  *time.Time `json:"last_attempt_at,omitempty"`
	LastStatusCode int        `json:"last_status_code,omitempty"`
	LastError      string     `json:"last_error,omitempty"`
	NextRetryAt    time.Time  `json:"next_retry_at" doc:"Once it has ended, the time of its last attempt."`
}

// Deliveries returns a webhook's log, newest first. status may be empty.
func (s *Service) Deliveries(ctx context.Context, owner access.Owner, webhookID, status string, request page.Request) (page.Page[Delivery], error) {
	if _, err := find(ctx, s.DB, owner, webhookID); err != nil {
		return page.Page[Delivery]{}, err
	}
	return page.Newest(ctx, s.DB, request, db.Fields[Delivery], "created_at", "id",
		`SELECT id, type, event_id, `+shownStatus+`, attempts, created_at,
			last_attempt_at, last_status_code, last_error, COALESCE(due_at, last_attempt_at)
		FROM webhook_deliveries WHERE webhook_id = $1 AND $2 IN ('', `+shownStatus+`)`, webhookID, status)
}

// TestWebhookRequest describes a test call.
type TestWebhookRequest struct {
	Type event.Type     `json:"type,omitempty" doc:"By default email.received."`
	Data map[string]any `json:"data,omitempty" doc:"By default {\"test\": true}."`
}

// TestWebhookResult names the delivery of a test call.
type TestWebhookResult struct {
	DeliveryID string `json:"delivery_id"`
}

func errDisabled() error {
	return fault.WebhookDisabled.New("the webhook is disabled; enable it first")
}

// Test queues a made-up event for one webhook.
func (s *Service) Test(ctx context.Context, owner access.Owner, webhookID string, request TestWebhookRequest) (result TestWebhookResult, err error) {
	data := []byte(`{"test":true}`)
	if request.Data != nil {
		if data, err = json.Marshal(request.Data); err != nil || len(data) > maxTestDataBytes {
			return result, fault.Invalid("body.data", "it may be %d bytes of JSON", maxTestDataBytes)
		}
	}
	_, err = s.withLocked(ctx, owner, webhookID, func(_ context.Context, tx *ledger.Tx, w *Webhook) error {
		if !w.Enabled {
			return errDisabled()
		}
		test := event.Payload{Type: cmp.Or(request.Type, event.Received), ID: id.New("evt"), SchemaVersion: event.SchemaVersion, CreatedAt: tx.Now, Data: data}
		addTestAccount(&test, owner)
		result.DeliveryID = Enqueue(tx.Tx, tx.Now, event.Dispatch{OwnerID: owner.AccountID, WebhookID: w.ID, Type: test.Type, Test: &test})
		return nil
	})
	return result, err
}

// RedeliverRequest asks for an event to be sent again.
type RedeliverRequest struct {
	WebhookID string `json:"webhook_id,omitempty" doc:"By default, every webhook that the event matched."`
}

// Redelivery is what was queued.
type Redelivery struct {
	EventID    string             `json:"event_id"`
	Status     string             `json:"status" doc:"pending for one webhook, scheduled for all"`
	WebhookID  string             `json:"webhook_id,omitempty"`
	DeliveryID string             `json:"delivery_id,omitempty"`
	Deliveries []RedeliveryTarget `json:"deliveries,omitempty"`
}

// RedeliveryTarget is what was done for one webhook.
type RedeliveryTarget struct {
	WebhookID  string `json:"webhook_id"`
	Status     string `json:"status" doc:"pending or skipped"`
	DeliveryID string `json:"delivery_id,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// Redeliver sends an event again, with the same id, to webhooks that it matched when it happened.
func (s *Service) Redeliver(ctx context.Context, owner access.Owner, eventID string, request RedeliverRequest) (result Redelivery, err error) {
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		e, err := event.Find(ctx, tx.Tx, owner.AccountID, eventID)
		if err != nil {
			return err
		}
		if request.WebhookID != "" {
			if !slices.Contains(e.Webhooks, request.WebhookID) {
				return fault.Conflict.New("that webhook was not one that the event matched")
			}
			result = Redelivery{EventID: e.ID, Status: pending, WebhookID: request.WebhookID}
			result.DeliveryID, err = requeue(ctx, tx, owner, e, request.WebhookID)
			return err
		}
		result = Redelivery{EventID: e.ID, Status: "scheduled"}
		for _, webhookID := range e.Webhooks {
			target := RedeliveryTarget{WebhookID: webhookID, Status: pending}
			if target.DeliveryID, err = requeue(ctx, tx, owner, e, webhookID); fault.IsRefusal(err) {
				target.Status, target.Reason = "skipped", fault.From(err).Message
			} else if err != nil {
				return err
			}
			result.Deliveries = append(result.Deliveries, target)
		}
		return nil
	})
	return result, err
}

func requeue(ctx context.Context, tx *ledger.Tx, owner access.Owner, e event.Event, webhookID string) (string, error) {
	switch w, err := find(ctx, tx.Tx, owner, webhookID); {
	case err != nil:
		return "", err
	case !w.Enabled:
		return "", errDisabled()
	}
	// A delivery that waits for a retry is brought forward, or the endpoint would get the event twice.
	waiting, err := db.All(ctx, tx.Tx, db.Column[string], `UPDATE webhook_deliveries SET due_at = $4
		WHERE webhook_id = $1 AND event_number = $2 AND event_id = $3 AND due_at + 0 > $4 AND lease IS NULL RETURNING id`, webhookID, e.Number, e.ID, tx.Now)
	if err != nil || len(waiting) > 0 {
		tx.Signal(deliveriesTopic)
		return cmp.Or(waiting...), err
	}
	return Enqueue(tx.Tx, tx.Now, event.Dispatch{OwnerID: owner.AccountID, WebhookID: webhookID, Type: e.Type, Number: e.Number, EventID: e.ID}), nil
}

// RetryTest makes a test call again, now. It has no event that Redeliver could be given.
func (s *Service) RetryTest(ctx context.Context, owner access.Owner, webhookID, deliveryID string) error {
	_, err := s.withLocked(ctx, owner, webhookID, func(ctx context.Context, tx *ledger.Tx, w *Webhook) error {
		if !w.Enabled {
			return errDisabled()
		}
		before, err := db.One(ctx, tx.Tx, db.Fields[outcome], `SELECT `+outcomeColumns+`
			FROM webhook_deliveries WHERE id = $1 AND webhook_id = $2 AND event_number = 0`, deliveryID, w.ID)
		if err != nil {
			return fault.OrNotFound(err, "test call")
		}
		tx.Exec(`UPDATE webhook_deliveries SET status = $2, due_at = $3 WHERE id = $1`, deliveryID, pending, tx.Now)
		countDelivery(tx.Tx, owner.AccountID, w.ID, before.CreatedAt, endOf(before.Status, before.LastStatusCode), -1)
		tx.Signal(deliveriesTopic)
		return nil
	})
	return err
}

// deliveriesTopic is signalled when a webhook has something to deliver.
const deliveriesTopic = "webhooks"

var insertDelivery = db.Insert("webhook_deliveries", db.Text("id"), db.Text("webhook_id"), db.Text("type"), db.Int("event_number"),
	db.Text("event_id"), db.Text("test"), db.Text("status"), db.Int("created_at"), db.Int("due_at"))

// Enqueue makes a delivery due and returns its id.
func Enqueue(tx *db.Tx, now time.Time, d event.Dispatch) string {
	deliveryID := id.New("whd")
	tx.WriteRow(insertDelivery, deliveryID, deliveryID, d.WebhookID, d.Type, d.Number, d.EventID, db.JSON(d.Test), pending, now, now)
	countDelivery(tx, d.OwnerID, d.WebhookID, now, wasMade, 1)
	tx.Signal(deliveriesTopic)
	return deliveryID
}
