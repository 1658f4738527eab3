package search

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// InBacklog is the condition that a row of messages is not in the index, because an upgrade has emptied that.
var InBacklog = db.ExistsByIndex(`search_backlog WHERE message_id = messages.id`)

// BacklogEnd returns the created_at of an agent's newest message in the backlog, or nil if it has none there.
func BacklogEnd(ctx context.Context, q db.Querier, agentID string) (*time.Time, error) {
	return db.One(ctx, q, db.Column[*time.Time], `SELECT MAX(created_at) FROM search_backlog WHERE agent_id = $1`, agentID)
}

// NextInBacklog returns the first agent after another that has a backlog, and its newest messages there.
func NextInBacklog(ctx context.Context, q db.Querier, after string, limit int) (agentID string, messageIDs []string, err error) {
	messageIDs, err = db.All(ctx, q, func(row db.Row) (messageID string, err error) {
		err = row.Scan(&agentID, &messageID)
		return messageID, err
	}, `SELECT agent_id, message_id FROM search_backlog
		WHERE agent_id = (SELECT MIN(agent_id) FROM search_backlog WHERE agent_id > $1)
		ORDER BY created_at DESC LIMIT $2`, after, limit)
	return agentID, messageIDs, err
}

// TakeFromBacklog indexes those of an agent's messages that are still in the backlog, and returns their ids.
func TakeFromBacklog(ctx context.Context, tx *db.Tx, agentID string, documents map[string]words.Document) ([]string, error) {
	lock(tx, agentID)
	times, err := db.Pairs[time.Time](ctx, tx, `DELETE FROM search_backlog WHERE message_id = ANY($1) RETURNING message_id, created_at`,
		slices.Collect(maps.Keys(documents)))
	taken := slices.Sorted(maps.Keys(times))
	for _, messageID := range taken {
		addToTail(tx, agentID, messageID, times[messageID], documents[messageID])
	}
	markDue(tx, agentID)
	return taken, err
}
