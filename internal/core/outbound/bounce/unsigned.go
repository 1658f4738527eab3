package bounce

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// quotedID returns the id of the send whose Message-ID a report quotes, or "".
func quotedID(report *parse.Report) string {
	for _, quoted := range report.OriginalIDs {
		if id := message.OwnID(quoted); id != "" {
			return id
		}
	}
	return ""
}

// quotedSubmission is quotedID for the agent's sends that came with a Message-ID of their own. Several
// can share one, so it takes the newest that the report fits.
func quotedSubmission(ctx context.Context, q db.Querier, agentID string, report *parse.Report) (string, error) {
	if len(report.OriginalIDs) == 0 {
		return "", nil
	}
	found, err := message.Select(ctx, q, `agent_id = $1 AND message_key <> '' AND message_key = $2 LIMIT 200`,
		agentID, message.KeyOf([]byte(report.OriginalIDs[0])))
	newest := &message.Message{}
	for _, m := range found {
		if _, fits := readUnsigned(m, report); fits && m.CreatedAt.After(newest.CreatedAt) {
			newest = m
		}
	}
	return newest.ID, err
}

// readUnsigned is Read for a report that came to the agent's own address and only quotes the Message-ID.
// Every recipient knows that, so on a message with several it suppresses nobody. With no path to name
// the recipient, the report must, unless it is a complaint that only one can have made.
func readUnsigned(m *message.Message, report *parse.Report) (Finding, bool) {
	alone := len(m.Send.Recipients) == 1
	for i, r := range m.Send.Recipients {
		if isUnqueued := r.Pending() && m.Send.Stage != message.Queued; isUnqueued || r.Transport == string(queue.Local) {
			continue // that copy has not left this server
		}
		if indexOf(report, r) < 0 && (!alone || !report.Complaint) {
			continue
		}
		finding, ok := Path{Genuine: true, recipient: i}.Read(m, report)
		if !alone {
			finding.suppress = ""
		}
		return finding, ok
	}
	return Finding{}, false
}

// idIsPrivate reports whether a send's Message-ID has been shown to only one recipient, so that nobody
// else can quote it. Each later message of its conversation repeats the id to whoever is copied on that.
func idIsPrivate(ctx context.Context, tx *db.Tx, m *message.Message) (bool, error) {
	if len(m.Send.Recipients) != 1 {
		return false, nil
	}
	isRepeated, err := db.Exists(ctx, tx, `messages WHERE conversation_id <> '' AND conversation_id = $1 AND agent_id = $2 AND created_at >= $3 AND id <> $4
		AND NOT `+db.ExistsByIndex(`sends WHERE sends.message_id = messages.id AND stage = 'scheduled'`), m.ConversationID, m.AgentID, m.CreatedAt, m.ID)
	return !isRepeated, err
}
