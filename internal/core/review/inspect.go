package review

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/access"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/db"
)

// Inspect returns a message that is or was held, with its bytes and attachments.
func (s *Service) Inspect(ctx context.Context, owner access.Owner, reviewID string) (message.Opened, error) {
	m, err := s.find(ctx, owner, reviewID)
	if err != nil {
		return message.Opened{}, err
	}
	return message.Open(ctx, s.DB, m)
}

// Waiting counts the messages that List would return.
func (s *Service) Waiting(ctx context.Context, owner access.Owner) (int64, error) {
	return db.One(ctx, s.DB, db.Column[int64],
		`SELECT COUNT(*) FROM messages WHERE account_id = $1 AND stage = 'held' AND `+message.AgentIsLive, owner.AccountID)
}
