package webhook

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/db"
)

// The facts of a delivery's tally. It is pending until it has one of the last three.
const (
	wasMade tally.Facts = 1 << iota
	wasDelivered
	wasRejected
	wasUnanswered
)

const maxEndpointsShown = 50

// outcome is what decides how a stored delivery is counted.
type outcome struct {
	Status         string
	LastStatusCode int
	CreatedAt      time.Time
}

const outcomeColumns = `status, last_status_code, created_at`

// endOf returns the fact of a delivery with a status and the code of its last answer, or none while it is pending.
func endOf(status string, code int) tally.Facts {
	switch {
	case status == pending:
		return 0
	case status == delivered:
		return wasDelivered
	case code > 0:
		return wasRejected
	}
	return wasUnanswered
}

// countDelivery passes over the operator's, which are made under the lock of any account.
func countDelivery(tx *db.Tx, ownerID, webhookID string, madeAt time.Time, facts tally.Facts, times int64) {
	if ownerID != access.OperatorID && facts != 0 {
		tally.Add(tx, tally.Entry{Owner: tally.WebhooksOf(ownerID), Part: webhookID, MadeAt: madeAt, Facts: facts}, times)
	}
}

// DeliveryCounts says how the deliveries that were made in a window stand.
type DeliveryCounts struct {
	Deliveries       int64    `json:"deliveries"`
	Delivered        int64    `json:"delivered"`
	Pending          int64    `json:"pending"`
	EndpointRejected int64    `json:"endpoint_rejected" doc:"Failed for good, the last answer being no 2xx."`
	NoResponse       int64    `json:"no_response" doc:"Failed for good, without a last answer."`
	SuccessRate      *float64 `json:"success_rate" doc:"Of those that have ended. Null if none has."`
}

func (c *DeliveryCounts) add(sum tally.Sum) {
	for fact, n := range map[tally.Facts]*int64{wasMade: &c.Deliveries, wasDelivered: &c.Delivered, wasRejected: &c.EndpointRejected, wasUnanswered: &c.NoResponse} {
		if sum.Facts.Has(fact) {
			*n += sum.Times
		}
	}
	ended := c.Delivered + c.EndpointRejected + c.NoResponse
	c.Pending, c.SuccessRate = c.Deliveries-ended, tally.Share(c.Delivered, ended)
}

// EndpointMetrics is one webhook's part of WebhookMetrics.
type EndpointMetrics struct {
	WebhookID string `json:"webhook_id"`
	URLHost   string `json:"url_host"`
	DeliveryCounts
	LastStatusCode    *int       `json:"last_status_code" doc:"The latest answer to one of the window's newest 50 deliveries. Null if there was none."`
	Enabled           bool       `json:"enabled"`
	AutoDisabledAt    *time.Time `json:"auto_disabled_at"`
	AutoDisableReason string     `json:"auto_disable_reason"`
}

// WebhookMetrics is about the webhooks that an account has now.
type WebhookMetrics struct { //nolint:revive // it is the name of a schema in the API
	DeliveryCounts
	EndpointsAutoDisabled  int               `json:"endpoints_auto_disabled"`
	WindowExceedsRetention bool              `json:"window_exceeds_retention" doc:"The window begins before the log of deliveries does. The counts outlive that log."`
	Endpoints              []EndpointMetrics `json:"endpoints" doc:"Up to 50, busiest first."`
	EndpointsTruncated     bool              `json:"endpoints_truncated"`
}

// Measure returns how an account's deliveries of a window went.
func Measure(ctx context.Context, q db.Querier, owner access.Owner, window tally.Window, now time.Time) (WebhookMetrics, error) {
	m := WebhookMetrics{WindowExceedsRetention: now.Sub(window.Start) > event.Retention}
	endpoints, err := db.All(ctx, q, func(row db.Row) (e EndpointMetrics, err error) {
		var address string
		err = row.Scan(&e.WebhookID, &address, &e.Enabled, &e.AutoDisabledAt, &e.AutoDisableReason, &e.LastStatusCode)
		if u, invalid := url.Parse(address); invalid == nil {
			e.URLHost = u.Host
		}
		return e, err
	}, `SELECT id, url, enabled, auto_disabled_at, auto_disabled_reason, (SELECT NULLIF(last_status_code, 0) FROM (
				SELECT last_status_code, last_attempt_at FROM webhook_deliveries
				WHERE webhook_id = w.id AND created_at >= $2 AND created_at < $3 ORDER BY created_at DESC, id DESC LIMIT 50
			) AS newest WHERE last_attempt_at IS NOT NULL ORDER BY last_attempt_at DESC LIMIT 1)
		FROM webhooks w WHERE account_id = $1 ORDER BY created_at, id`, owner.AccountID, window.Start, window.End)
	var sums []tally.Sum
	if err == nil && len(endpoints) > 0 {
		sums, err = tally.Read(ctx, q, tally.Query{Owner: tally.WebhooksOf(owner.AccountID), Window: window, ByPart: true})
	}
	byID := map[string]*EndpointMetrics{}
	for i, e := range endpoints {
		byID[e.WebhookID] = &endpoints[i]
		if e.AutoDisabledAt != nil {
			m.EndpointsAutoDisabled++
		}
	}
	for _, sum := range sums {
		if e := byID[sum.Part]; e != nil {
			e.add(sum)
			m.add(sum)
		}
	}
	slices.SortStableFunc(endpoints, func(a, b EndpointMetrics) int { return cmp.Compare(b.Deliveries, a.Deliveries) })
	m.Endpoints, m.EndpointsTruncated = endpoints[:min(len(endpoints), maxEndpointsShown)], len(endpoints) > maxEndpointsShown
	return m, err
}
