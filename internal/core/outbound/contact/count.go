package contact

import (
	"slices"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Enrolled holds the ids of an agent's records for the other parties to a message. An id is empty if there is no such record.
type Enrolled []*string

// recordIDs is one statement for all the mail in a commit, and all that mail costs where nobody is enrolled.
var recordIDs = &db.Loader[string]{
	SQL:   `SELECT id FROM outreach WHERE id = ANY($1)`,
	Scan:  func(row db.Row, id *string) error { return row.Scan(id) },
	KeyOf: func(id *string) string { return *id },
}

// Load queues the search for an agent's records.
func Load(tx *db.Tx, agentID string, addresses ...string) (enrolled Enrolled) {
	for _, a := range addresses {
		if id := recordIDs.Load(tx, recordID(agentID, address.Key(a))); !slices.Contains(enrolled, id) {
			enrolled = append(enrolled, id)
		}
	}
	return enrolled
}

// Presume stands in for Load on a rare path. Counting then changes nothing if there is no record.
func Presume(agentID, to string) Enrolled { return Enrolled{new(recordID(agentID, address.Key(to)))} }

// These count a message of the time $2 in the record $1, if that is no younger.
const (
	touch = `conversation_id = COALESCE(NULLIF($3, ''), conversation_id), import_id = '', etag = $4, updated_at = $5
		WHERE id = $1 AND created_at <= $2`
	countOutbound = `UPDATE outreach SET outbound_count = outbound_count + 1,
		first_outbound_at = CASE WHEN first_outbound_at < $2 THEN first_outbound_at ELSE $2 END,
		last_outbound_at = CASE WHEN last_outbound_at > $2 THEN last_outbound_at ELSE $2 END, ` + touch
	countInbound = `UPDATE outreach SET inbound_count = inbound_count + 1,
		last_inbound_at = CASE WHEN last_inbound_at > $2 THEN last_inbound_at ELSE $2 END, ` + touch
)

// Count adds a message that has left, or one that has reached its agent. The latter counts as of its
// arrival, so mail from before the first send is no reply however long it was held.
func (e Enrolled) Count(tx *ledger.Tx, m *message.Message) {
	statement, at := countOutbound, tx.Now
	switch isFromMailbox := len(m.Send.Recipients) == 0; {
	case m.Box != message.Outbound:
		statement, at = countInbound, m.CreatedAt
	case isFromMailbox && m.Date != nil && m.Date.Before(at):
		at = *m.Date // A mailbox's INBOX is read before its Sent, so the reply may be here already.
	}
	for _, id := range e {
		if *id != "" {
			// Coming last, it does not part the rows that the commit's other ops write together.
			tx.BeforeCommit(func() { tx.Exec(statement, *id, at, m.ConversationID, newETag(), tx.Now) })
		}
	}
}

// CountIfSent is Count for a recipient whose attempt has just ended.
func (e Enrolled) CountIfSent(tx *ledger.Tx, m *message.Message, recipient int) {
	if m.Send.Recipients[recipient].WasSent() {
		e.Count(tx, m)
	}
}
