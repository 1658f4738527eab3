package claim

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// EndWait takes a locked account's incoming messages from the workers, because a reply that names no
// claim has answered them. They become read, and their claims are lost.
//
// A live claim of the replying key stands, since its worker may be sending a first word before its
// answer. keyID is empty for a person, who is no worker whichever key they signed in with.
func EndWait(ctx context.Context, tx *ledger.Tx, messageIDs []string, keyID string) error {
	isOwnClaim := db.ExistsByIndex(`claims WHERE message_id = messages.id AND lease IS NOT NULL AND claims.due_at > $2 AND key_id = $3`)
	answered, err := message.Select(ctx, tx.Tx, `id = ANY($1) AND NOT `+isOwnClaim+` FOR UPDATE`, messageIDs, tx.Now, keyID)
	if err != nil {
		return err
	}
	for _, m := range answered {
		if m.Box == message.Unread || m.Box == message.Read {
			message.MarkAnswered(tx.Tx, m)
			tx.Exec(`DELETE FROM claims WHERE message_id = $1`, m.ID)
			tx.Signal(agent.Topic(m.AgentID))
		}
	}
	return nil
}

// Completion changes whenever a worker completes a message. A page keeps it, so that a person's reply
// can be stopped if a worker has answered while they wrote.
type Completion string

// CompletionOf returns the Completion of one of the account's messages. It is never empty.
func (s *Service) CompletionOf(ctx context.Context, owner access.Owner, messageID string) (Completion, error) {
	return completionOf(ctx, s.DB, owner.AccountID, messageID)
}

func completionOf(ctx context.Context, q db.Querier, accountID, messageID string) (Completion, error) {
	claimID, err := db.One(ctx, q, db.Column[string],
		`SELECT COALESCE(completed_claim, 'none') FROM messages WHERE id = $1 AND `+db.Unindexed("account_id")+` = $2`, messageID, accountID)
	return Completion(claimID), fault.OrNotFound(err, "message")
}

// RequireCurrent refuses if a worker has completed a locked account's message since c was read.
func (c Completion) RequireCurrent(ctx context.Context, tx *ledger.Tx, accountID, messageID string) error {
	current, err := completionOf(ctx, tx.Tx, accountID, messageID)
	if err == nil && current != c {
		return fault.Conflict.New("a worker dealt with this message while you were writing, so nothing was sent; read the thread, and send again if you still want to")
	}
	return err
}
