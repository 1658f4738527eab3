package webhook

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/internal/base/metrics"
	"github.com/postmeter/postmeter/internal/core/accounts/letter"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
)

var retryGaps = [...]time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, 8 * time.Hour, 16 * time.Hour}

// call is one attempt at a leased delivery.
type call struct {
	*endpoint
	lease    *lease.Lease
	attempts int    // before this one
	eventID  string // empty on a test call, which brings its own payload
	payload  *event.Payload
	answer   answer
	stored   *lockedDelivery
}

// lockedDelivery is a delivery as the transaction that records a call finds it.
type lockedDelivery struct {
	id, lease string
	createdAt time.Time
}

var lockDelivery = &db.Loader[lockedDelivery]{
	SQL:   `SELECT id, COALESCE(lease, ''), created_at FROM webhook_deliveries WHERE id = ANY($1) FOR UPDATE`,
	Scan:  func(row db.Row, d *lockedDelivery) error { return row.Scan(&d.id, &d.lease, &d.createdAt) },
	KeyOf: func(d *lockedDelivery) string { return d.id },
}

func (c *call) load(tx *db.Tx) { c.stored = lockDelivery.Load(tx, c.lease.RowID) }

// make posts a call and records the answer. If it records nothing, the lease lapses and the delivery is taken again.
func (d *dispatcher) make(c *call) {
	stored, err := event.Lookup(d.calling, d.DB, c.accountID, c.eventID)
	if err == nil {
		c.endpoint, err = d.opened(c.endpoint)
	}
	if err != nil {
		fault.From(err).Log(d.Log, "could not begin a webhook call", "webhook_id", c.webhookID)
		return
	}
	if len(stored) > 0 {
		c.payload = &stored[0].Payload
	}
	switch {
	case c.payload == nil:
		c.answer = answer{problem: "the event is past its retention"}
	case !c.lease.Valid():
		return
	default:
		c.answer = c.post(d.calling, d.client, *c.payload)
	}
	if c.answer.problem != "" && d.calling.Err() != nil {
		return // we hung up, which is not the endpoint's failure
	}
	if err := d.Ledger.GroupedWithRetry(d.recording, ledger.Op{Scopes: []ledger.Scope{{AccountID: c.accountID}}, Load: c.load, Apply: c.record}); err != nil {
		fault.From(err).Log(d.Log, "could not record a webhook call", "webhook_id", c.webhookID)
	}
}

// record writes the answer, if the lease is still ours, and disables a webhook that is gone or only fails.
func (c *call) record(ctx context.Context, tx *ledger.Tx) error {
	// The Standard Webhooks specification lets an endpoint ask for no more calls.
	gone := c.answer.status == http.StatusGone
	status, dueAt := delivered, (*time.Time)(nil)
	switch {
	case c.answer.problem == "":
		tx.Exec(`UPDATE webhooks SET last_delivered_at = $2 WHERE id = $1`, c.webhookID, tx.Now)
	case c.attempts < len(retryGaps) && c.payload != nil && !gone:
		status, dueAt = pending, new(tx.Now.Add(retryGaps[c.attempts]))
	default:
		status = failed
	}
	tx.Exec(`UPDATE webhook_deliveries SET status = $3, due_at = $4, lease = NULL, leased_until = NULL, attempts = attempts + 1,
		last_attempt_at = $5, last_status_code = $6, last_error = $7 WHERE id = $1 AND lease = $2`,
		c.lease.RowID, c.lease.Token, status, dueAt, tx.Now, c.answer.status, c.answer.problem)
	if c.stored.lease == c.lease.Token {
		countDelivery(tx.Tx, c.accountID, c.webhookID, c.stored.createdAt, endOf(status, c.answer.status), 1)
	}
	tx.Count(func(set *metrics.Set) { set.WebhookCall(status) })
	switch {
	case gone:
		return c.disableIf(ctx, tx, `url = $4`, c.url) // It may have been given another URL during the call.
	case status == failed:
		// It has had enough failures, and no success, within the window.
		return c.disableIf(ctx, tx, `COALESCE(last_delivered_at, 0) < $4
			AND (SELECT last_attempt_at FROM webhook_deliveries WHERE webhook_id = $1 AND status = 'failed'
				ORDER BY last_attempt_at DESC LIMIT 1 OFFSET $5) >= $4`, tx.Now.Add(-failureWindow), failuresToDisable-1)
	}
	return nil
}

const (
	failuresToDisable = 10
	failureWindow     = 72 * time.Hour
)

const disabledLetter = `Postmeter has disabled your webhook %s for %s. Its last call ended with: %s.

It gets no events until you mend the endpoint and enable it again, in the console or with "postmeter webhooks".
`

// disableIf takes a condition whose parameters begin at $4.
func (c *call) disableIf(ctx context.Context, tx *ledger.Tx, condition string, args ...any) error {
	reason := c.answer.problem
	if c.answer.status != 0 {
		reason = fmt.Sprint("HTTP ", c.answer.status)
	}
	disabled, err := db.All(ctx, tx.Tx, scan, `UPDATE webhooks SET enabled = FALSE, auto_disabled_at = $2, auto_disabled_reason = $3
		WHERE id = $1 AND enabled AND `+condition+` RETURNING `+columns, append([]any{c.webhookID, tx.Now, reason}, args...)...)
	for _, after := range disabled {
		before := after
		before.Enabled = true
		recordChange(tx, access.Owner{Caller: access.Caller{AccountID: c.accountID}}, before, after)
		if c.accountID != access.OperatorID {
			letter.Add(tx, c.accountID, "A webhook has been disabled", fmt.Sprintf(disabledLetter, after.ID, after.settings().Origin, reason))
		}
	}
	return err
}

// excuseFailures keeps a webhook's failures so far from counting towards disabling it.
func excuseFailures(tx *ledger.Tx, webhookID string) {
	tx.Exec(`UPDATE webhook_deliveries SET status = $2 WHERE webhook_id = $1 AND status = 'failed' AND last_attempt_at >= $3`,
		webhookID, excused, tx.Now.Add(-failureWindow))
}
