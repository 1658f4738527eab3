package event

import (
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

// Log writes the events of one transaction.
type Log struct {
	tx          *db.Tx
	queue       Queue
	first, last map[string]int64          // by account: the latest number before the transaction, and now
	webhooks    map[string][]subscription // by account, or access.OperatorID
}

type subscription struct {
	webhookID string
	types     []Type
	filters   Filters
}

// Open queues the reads that writing events for these locked accounts needs. An account may have
// been deleted, and then its numbers go on from its newest event.
func Open(tx *db.Tx, accountIDs []string, queue Queue) *Log {
	l := &Log{tx: tx, queue: queue, first: map[string]int64{}, last: map[string]int64{}, webhooks: map[string][]subscription{}}
	tx.Load(func(row db.Row) error {
		var accountID string
		var number int64
		var s subscription
		err := row.Scan(&accountID, &number, &s.webhookID, db.JSON(&s.types), db.JSON(&s.filters))
		l.first[accountID], l.last[accountID] = number, number
		l.webhooks[accountID] = append(l.webhooks[accountID], s)
		return err
	}, `SELECT a.id, a.last_event, COALESCE(w.id, ''), COALESCE(w.events, '[]'), COALESCE(w.filters, '{}')
		FROM accounts a LEFT JOIN webhooks w ON w.account_id = a.id AND w.enabled WHERE a.id = ANY($1)
		UNION ALL SELECT d.id, COALESCE((SELECT MAX(number) FROM events WHERE account_id = d.id), 0), '', '[]', '{}'
		FROM deleted_accounts d WHERE d.id = ANY($1)
		UNION ALL SELECT account_id, 0, id, events, filters FROM webhooks WHERE account_id = $2 AND enabled`, accountIDs, access.OperatorID)
	return l
}

var insertEvent = db.Insert("events", db.Text("account_id"), db.Int("number"), db.Text("id"), db.Text("type"), db.Text("agent_email"),
	db.Text("conversation_id"), db.Text("message_id"), db.Text("webhooks"), db.Text("operator_webhooks"), db.Int("created_at"), db.Text("data"))

// Write records an event, queues it for the webhooks that want it, and returns its id.
func (l *Log) Write(now time.Time, kind Type, about Subject, data any) string {
	l.last[about.AccountID]++
	d := Dispatch{Type: kind, Number: l.last[about.AccountID]}
	d.EventID = NewID(now, d.Number)
	own, operators := l.dispatch(now, about.AccountID, about, d), l.dispatch(now, access.OperatorID, about, d)
	l.tx.WriteRow(insertEvent, d.EventID, about.AccountID, d.Number, d.EventID, kind,
		about.AgentEmail, about.ConversationID, about.MessageID, db.JSON(own), db.JSON(operators), now, db.JSON(data))
	return d.EventID
}

// dispatch queues an event for those of one owner's webhooks that want it, and returns their ids.
func (l *Log) dispatch(now time.Time, ownerID string, about Subject, d Dispatch) []string {
	matched := []string{}
	d.OwnerID = ownerID
	for _, s := range l.webhooks[ownerID] {
		if slices.Contains(s.types, d.Type) && s.filters.match(about) {
			matched, d.WebhookID = append(matched, s.webhookID), s.webhookID
			l.queue(l.tx, now, d)
		}
	}
	return matched
}

var saveLastNumber = db.Update("accounts", db.Text("id"), db.Int("last_event"))

// Close writes each account's latest number.
func (l *Log) Close() {
	for accountID, number := range l.last {
		if number != l.first[accountID] {
			l.tx.WriteRow(saveLastNumber, accountID, accountID, number)
		}
	}
}

// Dispatch is one event for one webhook.
type Dispatch struct {
	// OwnerID is the webhook's account, or access.OperatorID.
	OwnerID   string
	WebhookID string
	Type      Type
	Number    int64
	EventID   string
	// Test is the payload of a test call, which has no stored event.
	Test *Payload
}

// Queue makes a webhook delivery due, and returns its id.
type Queue func(tx *db.Tx, now time.Time, d Dispatch) string
