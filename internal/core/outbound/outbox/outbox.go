// Package outbox keeps the sends and their recipients, and is the only writer of their tables.
//
// A send has one row for what it asked for and what it waits for. A recipient has one from its acceptance to
// its last report. How the send went is read from its recipients, and its charge is brought into line with
// them in the transaction that changes them. Both are read with their message, as message.Send, and are
// written under its account's lock.
package outbox

import (
	"context"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// maxSteps keeps three days of retries from swelling a send's history.
const maxSteps = 49

var (
	saveSend = db.Upsert("sends", `ON CONFLICT (message_id) DO UPDATE SET loopback = excluded.loopback, stage = excluded.stage,
		scheduled_at = excluded.scheduled_at, due_at = excluded.due_at, paused = excluded.paused,
		deferred_until = excluded.deferred_until, admitted_at = excluded.admitted_at`,
		db.Text("message_id"), db.Text("account_id"), db.Text("agent_id"), db.Text("conversation_id"), db.Text("type"),
		db.Bool("loopback"), db.Bool("unsubscribe"), db.Bool("awaited"), db.Bool("cancel_on_reply"),
		db.NullText("stage"), db.Int("scheduled_at"), db.Int("due_at"), db.Text("paused"), db.Int("deferred_until"), db.Int("admitted_at"))
	saveRecipient = db.Upsert("recipients", `ON CONFLICT (message_id, number) DO UPDATE SET status = excluded.status, detail = excluded.detail,
		may_have_left = excluded.may_have_left, outside = excluded.outside, history = excluded.history, updated_at = excluded.updated_at`,
		db.Text("message_id"), db.Int("number"), db.Text("account_id"), db.Text("address"), db.Text("transport"),
		db.Text("status"), db.Text("detail"), db.Bool("may_have_left"), db.Bool("outside"), db.Text("history"), db.Int("updated_at"))
)

// OutcomeTopic is signalled when a send that is being awaited has ended.
func OutcomeTopic(messageID string) string { return "outcome/" + messageID }

// Save writes the send of a new or locked message, and its recipients who are unsaved.
func Save(tx *ledger.Tx, m *message.Message) {
	s := &m.Send
	tx.WriteRow(saveSend, m.ID, m.ID, m.AccountID, m.AgentID, m.ConversationID, s.Type, s.Loopback, s.Unsubscribe, s.Awaited, s.CancelOnReply,
		s.Stage, s.ScheduledAt, s.DueAt, s.Paused, s.DeferredUntil, s.AdmittedAt)
	for i := range s.Recipients {
		if r := &s.Recipients[i]; r.Unsaved {
			r.Unsaved = false
			// A detail quotes another server, and PostgreSQL takes only UTF-8 without NUL.
			detail := strings.ToValidUTF8(strings.ReplaceAll(r.Detail, "\x00", ""), "\uFFFD")
			tx.WriteRow(saveRecipient, db.RowKey(m.ID, i), m.ID, i, m.AccountID, r.Address, r.Transport,
				r.Status, detail, r.MayHaveLeft, r.Outside, db.JSON(r.History), tx.Now)
		}
	}
	if s.Stage == message.Done && s.Awaited {
		tx.Signal(OutcomeTopic(m.ID))
	}
}

// Delete removes the sends of locked messages, with their recipients. They must hold no reserved units.
func Delete(tx *ledger.Tx, messages ...*message.Message) {
	ids := message.IDs(messages)
	tx.Exec(`DELETE FROM recipients WHERE message_id = ANY($1)`, ids)
	tx.Exec(`DELETE FROM sends WHERE message_id = ANY($1)`, ids)
}

// Record gives a recipient a status and a detail, and adds steps to its history.
func Record(tx *ledger.Tx, m *message.Message, r *message.Recipient, status message.Status, detail string, steps ...message.Reason) {
	r.Status, r.Detail, r.Unsaved = status, detail, true
	for _, reason := range steps {
		if number := len(m.Send.Steps()); reason != message.StepRetry || number < maxSteps {
			m.CountStep(tx, reason)
			r.History = append(r.History, message.Step{Number: number, At: tx.Now.UnixMicro(), Reason: reason, Detail: detail})
		}
	}
}

// Wait has a send wait at a stage. Whatever delayed it before no longer does.
func Wait(m *message.Message, stage message.Stage) {
	s := &m.Send
	s.Stage, s.DueAt, s.Paused, s.DeferredUntil = stage, nil, "", nil
	if stage == message.Scheduled {
		s.DueAt = s.ScheduledAt
	}
	Explain(m, "")
}

// Explain says why the recipients who still wait do so.
func Explain(m *message.Message, detail string) {
	for _, r := range m.Send.Waiting {
		r.Detail, r.Unsaved = detail, r.Unsaved || r.Detail != detail
	}
}

// Enqueue adds the delivery for a recipient whose unit is reserved.
func Enqueue(tx *ledger.Tx, m *message.Message, recipientIndex int) {
	r := m.Send.Recipients[recipientIndex]
	queue.Add(tx.Tx, queue.Delivery{
		ID: queue.DeliveryID(m.ID, recipientIndex), MessageID: m.ID, AccountID: m.AccountID, AgentID: m.AgentID,
		Sender: m.AgentEmail, Recipient: r.Address, Transport: queue.Transport(r.Transport), GiveUpAt: tx.Now.Add(queue.RetryPeriod),
	})
}

// IsCharged is the condition, on a row of recipients, under which Settle keeps its unit.
const IsCharged = `status <> 'accepted' AND (status NOT IN ('failed', 'cancelled') OR may_have_left)`

// Settle brings a send's charge into line with its recipients, ends it if none waits, and saves it.
func Settle(tx *ledger.Tx, m *message.Message) {
	var units, outside ledger.Reading
	for _, r := range m.Send.Recipients {
		addUnit(&units, r)
		if r.Outside {
			addUnit(&outside, r)
		}
	}
	if charge := &m.Send.Charge; charge.Reserved > 0 && charge.Reserved != units.Reserved {
		tx.Book.Resolve(m.ID, ledger.Sender{AccountID: m.AccountID, Agent: m.AgentEmail}, charge, units, outside)
	}
	if units.Reserved == 0 && m.Send.Stage != message.Done {
		emitOutcome(tx, m)
		Wait(m, message.Done)
	}
	Save(tx, m)
}

func addUnit(units *ledger.Reading, r message.Recipient) {
	switch {
	case r.Pending():
		units.Reserved++
	case r.WasSent() || r.MayHaveLeft:
		units.Settled++
	}
}

func emitOutcome(tx *ledger.Tx, m *message.Message) {
	if m.Send.Left() {
		m.Emit(tx, event.Sent, message.EventDetail{})
		return
	}
	detail := message.EventDetail{Reason: m.Summary().DeliveryDetail}
	if history := m.Send.Worst().History; len(history) > 0 {
		detail.ReasonCode = history[len(history)-1].Reason
	}
	m.Emit(tx, event.Failed, detail)
}

// RecentlyUndelivered returns the sends that failed or bounced in the last day, latest first.
func RecentlyUndelivered(ctx context.Context, q db.Querier, owner access.Owner, limit int) ([]*message.Message, error) {
	const recipientsPerSend = 50
	return message.Among(ctx, q, `SELECT message_id FROM recipients
		WHERE account_id = $1 AND status IN ('failed', 'bounced') AND updated_at > (SELECT now FROM clock) - $2
			AND `+message.IsLive("recipients.message_id")+` ORDER BY updated_at DESC LIMIT $3`,
		`ORDER BY (SELECT MAX(updated_at) FROM recipients WHERE message_id = messages.id) DESC LIMIT $4`,
		owner.AccountID, 24*time.Hour, limit*recipientsPerSend, limit)
}
