package trash

import (
	"cmp"
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/db"
)

// A batch holds the writer for a few milliseconds, so that other accounts' commits hardly wait for it.
const (
	batchRows  = 32
	batchBytes = 2 << 20
)

// DeleteAgentResult answers the deletion of an agent.
type DeleteAgentResult struct {
	Deleted         bool   `json:"deleted"`
	Email           string `json:"email"`
	MessagesDeleted int    `json:"messages_deleted" doc:"0 unless the deletion is permanent."`
}

// TrashAgent frees an agent's slot and stops its mail. Its queued sends are cancelled; one that is
// being handed over at this moment finishes that attempt.
func (s *Service) TrashAgent(ctx context.Context, owner access.Owner, email string) (DeleteAgentResult, error) {
	var a agent.Agent
	err := s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		if a, err = agent.Resolve(ctx, tx.Tx, owner.Caller, email); err == nil {
			agent.Trash(tx, a)
			hold.Stop(tx, a.AccountID, a.ID)
		}
		return err
	})
	if err != nil {
		return DeleteAgentResult{}, err
	}
	// If this is cut short, the workers cancel the rest as they come to it.
	queued, err := queue.MessagesOf(ctx, s.DB, a.ID)
	return DeleteAgentResult{Deleted: true, Email: a.Email}, cmp.Or(err, s.cancelWhileTrashed(ctx, a.AccountID, queued))
}

// cancelWhileTrashed cancels, a batch at a time, some of an account's sends.
// It passes over those whose agent is not in the trash when it comes to them.
func (s *Service) cancelWhileTrashed(ctx context.Context, accountID string, messageIDs []string) error {
	for ids := range slices.Chunk(messageIDs, batchRows) {
		err := s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
			messages, err := message.Select(ctx, tx.Tx, `id = ANY($1) AND NOT `+message.AgentIsLive+` FOR UPDATE`, ids)
			if err != nil {
				return err
			}
			return delivery.CancelWaiting(ctx, tx, messages, outbox.ReasonAgentDeleted)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RestoreAgent takes an agent out of the trash, which needs a free slot.
func (s *Service) RestoreAgent(ctx context.Context, owner access.Owner, email string) (agent.Agent, error) {
	a, err := agent.ResolveAny(ctx, s.DB, owner.Caller, email)
	if err != nil {
		return a, err
	}
	if err := s.cancelOverdue(ctx, a.AccountID); err != nil {
		return a, err
	}
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		if a, err = agent.ResolveAny(ctx, tx.Tx, owner.Caller, email); err != nil {
			return err
		}
		err = restoreAgent(tx, a)
		a.DeletedAt = nil
		return err
	})
	return a, err
}

// cancelOverdue ends the scheduled sends whose time passed while their agents were in the trash, so that none leaves on a restore.
func (s *Service) cancelOverdue(ctx context.Context, accountID string) error {
	overdue, err := db.All(ctx, s.DB, db.Column[string], `SELECT message_id FROM sends
		WHERE account_id = $1 AND scheduled_at <= (SELECT now FROM clock) AND stage = 'scheduled'`, accountID)
	return cmp.Or(err, s.cancelWhileTrashed(ctx, accountID, overdue))
}

// restoreAgent writes nothing if it refuses.
func restoreAgent(tx *ledger.Tx, a agent.Agent) error {
	err := agent.Restore(tx, a)
	if err == nil {
		hold.Continue(tx, a.AccountID, a.ID, tx.Now.Sub(*a.DeletedAt))
		contact.PassOverdue(tx, a)
	}
	return err
}

// PurgeAgent deletes an agent, live or trashed, with its mail and keys. Its charges remain.
func (s *Service) PurgeAgent(ctx context.Context, owner access.Owner, email string) (DeleteAgentResult, error) {
	var a agent.Agent
	err := s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		if a, err = agent.ResolveAny(ctx, tx.Tx, owner.Caller, email); err == nil {
			err = agent.RefuseStartingAfresh(ctx, tx.Tx, owner, a.ID)
		}
		if err == nil {
			err = beginPurge(ctx, tx, owner.Actor(), a)
		}
		return err
	})
	if err != nil {
		return DeleteAgentResult{}, err
	}
	deleted, err := s.finishPurge(ctx, a)
	return DeleteAgentResult{Deleted: true, Email: a.Email, MessagesDeleted: deleted}, err
}

func beginPurge(ctx context.Context, tx *ledger.Tx, by access.Actor, a agent.Agent) error {
	if !a.Purging {
		change.Record(tx.Tx, tx.Now, change.Entry{By: by, Action: change.AgentPurged, AccountID: a.AccountID, Subject: a.Email, Before: a})
	}
	agent.BeginPurge(tx, a)
	hold.Stop(tx, a.AccountID, a.ID)
	contact.Forget(tx, a)
	return cmp.Or(suppression.Forget(ctx, tx, a), blocklist.Forget(ctx, tx, a))
}

func (s *Service) finishPurge(ctx context.Context, a agent.Agent) (total int, err error) {
	for {
		deleted, err := s.purgeBatch(ctx, a)
		if err != nil || deleted == 0 {
			return total, err
		}
		total += deleted
	}
}

// purgeBatch deletes a batch of an agent's mail or, if there is none, the agent.
func (s *Service) purgeBatch(ctx context.Context, a agent.Agent) (deleted int, err error) {
	if err := draft.Purge(ctx, s.Ledger, a); err != nil {
		return 0, err
	}
	err = s.Ledger.ForAccount(ctx, a.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		messages, err := someMail(ctx, tx.Tx, a)
		if err != nil {
			return err
		}
		if deleted, err = purge(ctx, tx, messages); err == nil && deleted == 0 {
			search.Forget(tx.Tx, a.ID)
			folder.Forget(tx.Tx, a.ID)
			err = agent.EndPurge(ctx, tx, a)
		}
		return err
	})
	return deleted, err
}

// someMail locks a batch of an agent's messages.
func someMail(ctx context.Context, tx *db.Tx, a agent.Agent) (messages []*message.Message, err error) {
	for _, shelf := range folder.Shelves {
		if err == nil && len(messages) == 0 {
			messages, err = message.Select(ctx, tx, `agent_id = $1 AND `+shelf+` ORDER BY box, created_at, id LIMIT $2 FOR UPDATE`, a.ID, batchRows)
		}
	}
	return messages, err
}

// oneBatch returns as many of the messages as one transaction should delete.
func oneBatch(messages []*message.Message) []*message.Message {
	var bytes int64
	for i, m := range messages {
		if bytes >= batchBytes {
			return messages[:i]
		}
		bytes += m.SizeBytes
	}
	return messages
}

// Purge is purge for messages that their folders may still show.
func Purge(ctx context.Context, tx *ledger.Tx, messages []*message.Message) (int, error) {
	messages = oneBatch(messages[:min(len(messages), batchRows)])
	if err := message.Withdraw(ctx, tx, messages); err != nil || len(messages) == 0 {
		return 0, err
	}
	return purge(ctx, tx, messages)
}

// purge deletes as many of the locked messages as one transaction should, and says how many.
func purge(ctx context.Context, tx *ledger.Tx, messages []*message.Message) (int, error) {
	messages = oneBatch(messages)
	// A hold goes with its message, and nobody has rejected it.
	unheld := slices.DeleteFunc(slices.Clone(messages), (*message.Message).IsHeld)
	if err := delivery.Cancel(ctx, tx, unheld, outbox.ReasonPurged); err != nil {
		return 0, err
	}
	bounce.KeepCounting(tx, messages)
	outbox.Delete(tx, messages...)
	conversation.ForgetAliases(tx.Tx, messages)
	claim.Drop(tx, messages...)
	message.Delete(tx, messages)
	thread.Forget(tx.Tx, messages)
	handover.Forget(tx.Tx, messages)
	return len(messages), nil
}
