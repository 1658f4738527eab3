package outbox

import (
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// What the recipients of a cancelled send show. It is their status, and not these words, that says so to a program.
const (
	ReasonTrashed      = "cancelled: the message was put in the trash"
	ReasonPurged       = "cancelled: the message was deleted for good"
	ReasonAgentDeleted = "cancelled: the agent was deleted"
	ReasonRestored     = "cancelled: the server was restored from a backup, and this may have been sent before that"
	ReasonDisconnected = "cancelled: the mailbox was disconnected"
	ReasonOperator     = "cancelled: the operator cancelled it while the account was suspended"
)

// These are the queries for the ids of the account $1's sends that are queued, and of those that are scheduled or held.
// The first reads the whole queue.
const (
	SelectQueued   = `SELECT DISTINCT message_id FROM deliveries WHERE account_id = $1`
	SelectUnqueued = `SELECT message_id FROM sends WHERE account_id = $1 AND scheduled_at IS NOT NULL AND stage = 'scheduled'
		UNION SELECT message_id FROM holds WHERE account_id = $1 AND outbound`
)

// Cancel ends a locked send if it is held or scheduled, and so has no units or deliveries yet.
func Cancel(tx *ledger.Tx, m *message.Message, reason string) {
	switch m.Send.Stage {
	case message.Held:
		Reject(tx, m, message.Rejected, reason)
	case message.Scheduled:
		EndScheduled(tx, m, message.Cancelled, message.StepCancelled, reason)
	default:
	}
}

// EndScheduled ends a locked send that is scheduled, as failed or cancelled.
func EndScheduled(tx *ledger.Tx, m *message.Message, status message.Status, step message.Reason, reason string) {
	for _, r := range m.Send.Waiting {
		Record(tx, m, r, status, reason, step)
	}
	Settle(tx, m)
}

// Reject ends a locked message's hold without letting it through, and with that its send if it is one.
func Reject(tx *ledger.Tx, m *message.Message, status message.ReviewStatus, reason string) {
	m.Review.RejectionReason = reason
	message.EndHold(tx, m, status)
	if m.Box == message.Outbound {
		Wait(m, message.Done)
		Save(tx, m)
	}
	m.Emit(tx, event.ReviewRejected, message.EventDetail{Reason: reason})
}

var followUps = &db.Loader[[]*message.Message]{
	SQL: `SELECT ` + message.Columns + ` FROM messages WHERE id = ANY(ARRAY(SELECT message_id FROM sends
		WHERE agent_id = $1 AND conversation_id = $2 AND cancel_on_reply AND stage IN ('scheduled', 'held'))) FOR UPDATE`,
	Scan: func(row db.Row, sends *[]*message.Message) error {
		m, err := message.Scan(row)
		*sends = append(*sends, m)
		return err
	},
}

// LoadFollowUps is the inbound.FollowUps that cancels the waiting sends which asked for cancel_on_reply.
// Firing one takes the same account lock, so a reply that is stored first always cancels it.
func LoadFollowUps(tx *db.Tx, agentID string, conversationIDs, parties []string) (cancel, count func(*ledger.Tx, *message.Message)) {
	var conversations []*[]*message.Message
	for _, conversationID := range conversationIDs {
		if conversationID != "" {
			conversations = append(conversations, followUps.Load(tx, agentID, conversationID))
		}
	}
	return func(tx *ledger.Tx, reply *message.Message) {
		for _, sends := range conversations {
			for _, m := range *sends {
				Cancel(tx, m, "cancelled: a reply arrived ("+reply.ID+")")
			}
		}
	}, contact.Load(tx, agentID, parties...).Count
}
