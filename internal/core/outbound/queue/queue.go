// Package queue keeps the deliveries: one row for each recipient of a send who is still waiting.
//
// A delivery is added in the transaction that reserves its unit, and removed in the one that settles
// or releases it. In between it is ready, leased for one attempt, waiting for a retry, paused
// while its account is suspended, or withheld after a restore.
// Leasing locks no account and touches no message.
//
// This package decides what goes next. Package delivery makes the attempts and tells the ledger.
package queue

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Transport names a way out.
type Transport string

// The transports.
const (
	Local Transport = "local" // to an agent here
	Relay Transport = "relay"
	// Mailbox is a kind of transport. Each mailbox has one of its own, under its id.
	Mailbox Transport = "mailbox"
	// MX is a kind too. Without a relay, each domain that mail goes to has one, under its name.
	MX Transport = "mx"
	// Capture takes the place of all but Local for what a server with --relay capture:// accepts.
	Capture Transport = message.CaptureTransport
)

// For returns the transport of this kind that has a key.
func (t Transport) For(key string) Transport { return t + "/" + Transport(key) }

// Kind returns the name without any key.
func (t Transport) Kind() Transport {
	kind, _, _ := strings.Cut(string(t), "/")
	return Transport(kind)
}

// Key returns what For was given.
func (t Transport) Key() string {
	_, key, _ := strings.Cut(string(t), "/")
	return key
}

// Topic is signalled when a transport, or any of a kind, has deliveries that are ready.
func Topic(transport Transport) string { return "queue/" + string(transport) }

func signal(tx *db.Tx, transport Transport) {
	tx.Signal(Topic(transport))
	tx.Signal(Topic(transport.Kind()))
}

// RetryPeriod is how long a delivery is tried before it fails.
const RetryPeriod = 72 * time.Hour

// A sender's retries go before its first attempts, so that its backlog does not delay them.
const (
	priorityRetry = iota
	priorityFirstAttempt
)

// Delivery is one recipient of one message.
type Delivery struct {
	// ID is made by DeliveryID. Lock leaves it empty if there is no such row.
	ID        string
	MessageID string
	AccountID string
	AgentID   string
	Sender    string // the agent's address
	Recipient string
	Transport Transport
	Attempts  int
	GiveUpAt  time.Time
	Paused    ledger.Pause
	// LeaseToken is empty unless somebody has leased the delivery and not handed it back.
	LeaseToken  string
	LeasedUntil *time.Time
	// InDoubt is true once a lease has lapsed, since its holder may have made an attempt that it never recorded.
	InDoubt bool
}

// DeliveryID returns the id of the delivery to a message's recipient. Ids sort by the message's age.
func DeliveryID(messageID string, recipientIndex int) string {
	return fmt.Sprintf("%s.%02d", messageID, recipientIndex)
}

// RecipientIndex returns the recipient's place in the message's list.
func (d *Delivery) RecipientIndex() int {
	index, _ := strconv.Atoi(d.ID[len(d.MessageID)+1:]) // DeliveryID wrote it
	return index
}

// InFlight reports whether a worker holds the delivery at this time.
func (d *Delivery) InFlight(now time.Time) bool {
	return d.LeaseToken != "" && d.LeasedUntil.After(now)
}

const columns = `id, message_id, account_id, agent_id, sender, recipient, transport, attempts, give_up_at,
	COALESCE(lease, ''), leased_until, in_doubt, paused`

func scanInto(row db.Row, d *Delivery) error {
	return row.Scan(&d.ID, &d.MessageID, &d.AccountID, &d.AgentID, &d.Sender, &d.Recipient, (*string)(&d.Transport), &d.Attempts, &d.GiveUpAt,
		&d.LeaseToken, &d.LeasedUntil, &d.InDoubt, (*string)(&d.Paused))
}

func scan(row db.Row) (*Delivery, error) {
	d := &Delivery{}
	return d, scanInto(row, d)
}

var (
	insertDelivery = db.Insert("deliveries", db.Text("id"), db.Text("message_id"), db.Text("account_id"), db.Text("agent_id"),
		db.Text("sender"), db.Text("recipient"), db.Text("transport"), db.Int("priority"), db.Int("give_up_at"))
	deleteDelivery = db.Delete("deliveries", db.Text("id"))
	updateLease    = db.Update("deliveries", db.Text("id"), db.NullText("lease"), db.Int("leased_until"))
	updateRetry    = db.Update("deliveries", db.Text("id"), db.Int("priority"), db.Int("attempts"), db.Int("retry_at"), db.NullText("lease"), db.Int("leased_until"))

	locked = &db.Loader[Delivery]{
		SQL:  `SELECT ` + columns + ` FROM deliveries WHERE id = ANY($1) ORDER BY id FOR UPDATE`,
		Scan: scanInto, KeyOf: func(d *Delivery) string { return d.ID },
	}
)

// Add queues a delivery for its first attempt.
func Add(tx *db.Tx, d Delivery) {
	tx.WriteRow(insertDelivery, d.ID, d.ID, d.MessageID, d.AccountID, d.AgentID, d.Sender, d.Recipient, d.Transport, priorityFirstAttempt, d.GiveUpAt)
	signal(tx, d.Transport)
}

// Lock queues the read of a delivery, and keeps workers from leasing it until the commit.
func Lock(tx *db.Tx, deliveryID string) *Delivery { return locked.Load(tx, deliveryID) }

// Release hands a locked delivery back untried. It keeps its place.
func Release(tx *db.Tx, d *Delivery) {
	d.LeaseToken, d.LeasedUntil = "", nil
	tx.WriteRow(updateLease, d.ID, d.ID, d.LeaseToken, d.LeasedUntil)
	signal(tx, d.Transport)
}

// RetryAt hands a locked delivery back, with its count of attempts, to wait until a time.
func RetryAt(tx *db.Tx, d *Delivery, at time.Time) {
	d.LeaseToken, d.LeasedUntil = "", nil
	tx.WriteRow(updateRetry, d.ID, d.ID, priorityRetry, d.Attempts, at, d.LeaseToken, d.LeasedUntil)
}

// Remove deletes a delivery that has ended.
func Remove(tx *db.Tx, deliveryID string) { tx.WriteRow(deleteDelivery, deliveryID, deliveryID) }

const retryBatch = 1000

// ReadyRetries makes a batch of the retries whose time has come ready, and reports whether there
// may be more. Keeping the others out of the ready index means that they cost a Scheduler nothing.
func ReadyRetries(ctx context.Context, database *db.DB) (more bool, err error) {
	due := `SELECT id FROM deliveries WHERE paused = '' AND retry_at <= (SELECT now FROM clock) ORDER BY retry_at LIMIT `
	if found, err := db.All(ctx, database, db.Column[string], due+`1`); err != nil || len(found) == 0 {
		return false, err
	}
	readied, err := makeReady(ctx, database, `UPDATE deliveries SET retry_at = NULL
		WHERE id = ANY(ARRAY(`+due+`$1 FOR UPDATE SKIP LOCKED))`, retryBatch)
	return readied == retryBatch, err
}

// makeReady runs an UPDATE that makes deliveries ready, wakes their transports, and counts them.
func makeReady(ctx context.Context, database *db.DB, update string, args ...any) (readied int, err error) {
	err = database.Write(ctx, func(tx *db.Tx) error {
		transports, err := db.All(ctx, tx, db.Column[Transport], update+` RETURNING transport`, args...)
		for _, transport := range transports {
			signal(tx, transport)
		}
		readied = len(transports)
		return err
	})
	return readied, err
}

// withDistinct defines the table found, with a column's distinct values above a floor. It steps through
// an index from one value to the next, so its cost does not depend on how many rows each has.
func withDistinct(column, rows, floor string) string {
	next := func(after string) string {
		return `(SELECT ` + column + ` FROM ` + rows + ` AND ` + column + ` > ` + after + ` ORDER BY ` + column + ` LIMIT 1)`
	}
	return `WITH RECURSIVE steps (value) AS (
			SELECT ` + next(floor) + ` UNION ALL SELECT ` + next("steps.value") + ` FROM steps WHERE value IS NOT NULL),
		found AS (SELECT value FROM steps WHERE value IS NOT NULL)`
}

// ReadyTransports returns the transports of a kind that have deliveries ready or under way.
func ReadyTransports(ctx context.Context, q db.Querier, kind Transport) ([]Transport, error) {
	query := withDistinct("transport", `deliveries WHERE retry_at IS NULL AND transport < $2`, `$1`) + ` SELECT value FROM found`
	return db.All(ctx, q, db.Column[Transport], query, kind+"/", kind+"0") // '0' follows '/'
}

// HasDeliveries reports whether anything that is not paused waits for a transport.
// Each half of the question has its own index.
func HasDeliveries(ctx context.Context, q db.Querier, transport Transport) (bool, error) {
	return db.One(ctx, q, db.Column[bool], `SELECT EXISTS (SELECT 1 FROM deliveries WHERE retry_at IS NULL AND transport = $1)
		OR EXISTS (SELECT 1 FROM deliveries WHERE `+AwaitsRetry+` AND transport = $1)`, transport)
}

// Overdue returns some of a transport's deliveries that are past their time to give up and that no
// worker holds. Time does not run out for one that is withheld, during a suspension, or within
// RetryPeriod after one. It reads the whole queue.
func Overdue(ctx context.Context, q db.Querier, transport Transport, limit int) ([]*Delivery, error) {
	return db.All(ctx, q, scan, `SELECT `+columns+` FROM deliveries WHERE transport = $1 AND give_up_at <= (SELECT now FROM clock)
		AND (lease IS NULL OR leased_until <= (SELECT now FROM clock))
		AND paused <> 'restore'
		AND NOT `+db.ExistsByIndex(`accounts WHERE accounts.id = deliveries.account_id
			AND (suspended_at IS NOT NULL OR resumed_at > (SELECT now FROM clock) - $3)`)+` LIMIT $2`, transport, limit, RetryPeriod)
}

// MessagesOf returns the ids of an agent's queued messages. It reads the whole queue.
func MessagesOf(ctx context.Context, q db.Querier, agentID string) ([]string, error) {
	return db.All(ctx, q, db.Column[string], `SELECT DISTINCT message_id FROM deliveries WHERE agent_id = $1`, agentID)
}
