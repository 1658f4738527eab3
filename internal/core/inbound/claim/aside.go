package claim

import (
	"context"
	"errors"
	"fmt"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// setAside ends the claims on a locked account's messages, so that their conversations go on without them.
func setAside(ctx context.Context, tx *ledger.Tx, messageIDs []string) error {
	messages, err := message.LockAll(ctx, tx, messageIDs)
	if err != nil {
		return err
	}
	tx.Exec(`DELETE FROM claims WHERE message_id = ANY($1)`, messageIDs)
	for _, m := range messages {
		facts, err := message.FactsOf(ctx, tx.Tx, m.ID)
		if err != nil {
			return err
		}
		message.SetAside(tx.Tx, m)
		m.Emit(tx, event.SetAside, message.EventDetail{Reason: fmt.Sprintf("it was claimed %d times, and not completed", maxAttempts), Inbound: facts})
	}
	return nil
}

// SetAsideSpent sets aside the messages whose last lease has lapsed, for agents whose workers are all gone.
func (s *Service) SetAsideSpent(ctx context.Context) (more bool, err error) {
	return false, s.setAsideSpent(ctx, `TRUE`)
}

func (s *Service) setAsideSpent(ctx context.Context, condition string, args ...any) error {
	const lapsed = isSpent + ` AND due_at <= (SELECT now FROM clock)`
	byAccount, err := db.Groups(ctx, s.DB, `SELECT account_id, message_id FROM claims WHERE `+lapsed+` AND `+condition+` LIMIT 100`, args...)
	for accountID, ids := range byAccount {
		err = errors.Join(err, s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
			still, err := db.All(ctx, tx.Tx, db.Column[string], `SELECT message_id FROM claims WHERE message_id = ANY($1) AND `+lapsed, ids)
			if len(still) == 0 {
				return err
			}
			return setAside(ctx, tx, still)
		}))
	}
	return err
}

// AgentsSetAside is how many of one agent's messages have been set aside.
type AgentsSetAside struct {
	AgentEmail string
	Messages   int
}

// SetAsideByAgent returns the account's live agents that have any such messages.
func SetAsideByAgent(ctx context.Context, q db.Querier, owner access.Owner) ([]AgentsSetAside, error) {
	return db.All(ctx, q, db.Fields[AgentsSetAside], `SELECT email, messages FROM (
			SELECT email, (SELECT COUNT(*) FROM `+message.SetAsideOf("= agents.id")+`) AS messages
			FROM agents WHERE account_id = $1 AND (uses_claims OR connected) AND deleted_at IS NULL
		) AS counts WHERE messages > 0 ORDER BY email`, owner.AccountID)
}

// HasSetAside reports whether an agent has any such message.
func (s *Service) HasSetAside(ctx context.Context, a agent.Agent) (bool, error) {
	return db.Exists(ctx, s.DB, message.SetAsideOf("= $1"), a.ID)
}
