package trash

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/accounts/domain"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/ledger/tally"
	"github.com/postmeter/postmeter/internal/core/notify/webhook"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/db"
)

// AccountTally counts what went with an account.
type AccountTally struct {
	Agents            int `json:"agents_deleted"`
	Messages          int `json:"messages_deleted"`
	Domains           int `json:"domains_deleted"`
	APIKeys           int `json:"api_keys_deleted"`
	AgentSuppressions int `json:"agent_suppressions_deleted"`
}

// TrashAccount puts an account in the trash. Its keys, sign-ins, agents and domains stop in one transaction, and its queued
// mail is then cancelled. The tally counts the keys, and the agents that went to the trash with it.
func (s *Service) TrashAccount(ctx context.Context, owner access.Owner) (deletion account.Deletion, tally AccountTally, err error) {
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		a, err := account.Locked(ctx, tx, owner.AccountID)
		if err != nil || a.DeletedAt != nil {
			deletion, tally = account.Deletion{Mode: account.ToTrash, PurgeAfter: a.PurgeAfter}, AccountTally{}
			return cmp.Or(err, a.RefuseIfPurging(tx.Now))
		}
		if tally, err = shutDown(ctx, tx, owner); err == nil {
			deletion = account.Trash(tx, owner, tx.Now.Add(retention))
		}
		return err
	})
	if err != nil {
		return deletion, tally, err
	}
	// If this is cut short, the workers cancel the rest as they come to it.
	queued, err := db.All(ctx, s.DB, db.Column[string], outbox.SelectQueued, owner.AccountID)
	return deletion, tally, cmp.Or(err, s.cancelWhileTrashed(ctx, owner.AccountID, queued))
}

// shutDown stops all that a locked account can do, and frees its domains for others.
func shutDown(ctx context.Context, tx *ledger.Tx, owner access.Owner) (tally AccountTally, err error) {
	agentIDs, err := agent.TrashAll(ctx, tx, owner.AccountID)
	if err != nil {
		return tally, err
	}
	hold.Stop(tx, owner.AccountID, agentIDs...)
	webhook.DisableAll(tx, owner.AccountID)
	if err := domain.LapseAll(ctx, tx, owner); err != nil {
		return tally, err
	}
	tally.Agents = len(agentIDs)
	tally.APIKeys, err = account.EndAccess(ctx, tx, owner.AccountID)
	return tally, err
}

// RestoreAccount takes an account out of the trash, with as many of the agents that went there with it as its caps allow.
// Its keys stay revoked, and its domains must be verified again.
func (s *Service) RestoreAccount(ctx context.Context, op access.Operator, accountID string) (a account.Account, err error) {
	if err := s.cancelOverdue(ctx, accountID); err != nil {
		return a, err
	}
	err = s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		if a, err = account.Locked(ctx, tx, accountID); err != nil {
			return err
		}
		if err := account.Restore(ctx, tx, op, a); err != nil {
			return err
		}
		agents, err := agent.TrashedAt(ctx, tx.Tx, accountID, *a.DeletedAt)
		if err != nil {
			return err
		}
		for _, trashed := range agents {
			_ = restoreAgent(tx, trashed) // One that has expired, or no longer fits, stays in the trash.
		}
		a, err = account.Locked(ctx, tx, accountID)
		return err
	})
	return a, err
}

// DeleteAccount removes an account, live or trashed, and all that it owns. Its charges, meters and statements stay,
// and so do some of its events and its log of changes, until they age out. If it is cut short, PurgeAccounts finishes it.
func (s *Service) DeleteAccount(ctx context.Context, owner access.Owner) (AccountTally, error) {
	return s.deleteAccount(ctx, owner, func(account.Account, time.Time) bool { return true })
}

// deleteAccount is DeleteAccount if applies says so under the account's lock, and otherwise finds no such account.
func (s *Service) deleteAccount(ctx context.Context, owner access.Owner, applies func(a account.Account, now time.Time) bool) (result AccountTally, err error) {
	err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
		a, err := account.Locked(ctx, tx, owner.AccountID)
		if err != nil || !applies(a, tx.Now) {
			return cmp.Or[error](err, fault.NotFound.New("no such account"))
		}
		account.BeginPurge(tx, a, tx.Now.Add(agent.AbandonedPurgeAge))
		_, err = shutDown(ctx, tx, owner)
		return cmp.Or(err, tx.Query(ctx, func(row db.Row) error { return row.Scan(&result.APIKeys, &result.AgentSuppressions) },
			`SELECT (SELECT COUNT(*) FROM api_keys WHERE account_id = $1), (SELECT COUNT(*) FROM suppressions WHERE account_id = $1 AND agent <> '')`, a.ID))
	})
	if err == nil {
		err = s.purgeAccount(ctx, owner, &result)
	}
	return result, err
}

// PurgeAccounts deletes an account whose time in the trash is over, or whose deletion was cut short.
func (s *Service) PurgeAccounts(ctx context.Context) (more bool, err error) {
	return background.Sweep(ctx, func(failed *background.Failed) (bool, error) {
		due, err := account.DueForPurge(ctx, s.DB, 1, failed.Accounts)
		for _, accountID := range due {
			// Before the lock, it may have been restored, or taken on by another server.
			if _, err := s.deleteAccount(ctx, access.Owner{Caller: access.Caller{AccountID: accountID}}, account.Account.IsDueForPurge); !fault.NotFound.Is(err) {
				failed.Note(accountID, err)
			}
		}
		return len(due) > 0, err
	})
}

func (s *Service) purgeAccount(ctx context.Context, owner access.Owner, result *AccountTally) (err error) {
	for done := (dismantling{}); err == nil && !done.gone; {
		var agents []string
		before := done
		err = s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
			done = before
			agents, err = db.All(ctx, tx.Tx, db.Column[string], `SELECT email FROM agents WHERE account_id = $1 LIMIT $2`, owner.AccountID, batchRows)
			if err == nil && len(agents) == 0 {
				done.gone, err = done.dismantle(ctx, tx, owner, result)
			}
			return err
		})
		for i := 0; i < len(agents) && err == nil; i++ {
			var purged DeleteAgentResult
			if purged, err = s.PurgeAgent(ctx, owner, agents[i]); fault.NotFound.Is(err) {
				err = nil
				continue
			}
			result.Agents++
			result.Messages += purged.MessagesDeleted
		}
	}
	return err
}

// dismantling is how far the deletion of an account has got.
type dismantling struct {
	lastEvent int64
	gone      bool
}

// dismantle deletes a batch of the rows that can be many and, once there are none, the account itself.
func (d *dismantling) dismantle(ctx context.Context, tx *ledger.Tx, owner access.Owner, result *AccountTally) (gone bool, err error) {
	accountID := owner.AccountID
	if _, err := tx.Book.Entitlement(accountID); fault.NotFound.Is(err) {
		return true, nil // another request has just finished the same deletion
	}
	if err := statement.CatchUp(ctx, tx, accountID); err != nil {
		return false, err
	}
	if last, err := event.ForgetAccount(ctx, tx.Tx, accountID, d.lastEvent); last > 0 || err != nil {
		d.lastEvent = last
		return false, err
	}
	for _, forget := range []func(context.Context, *ledger.Tx, string) (int64, error){
		idempotency.ForgetAccount, hold.ForgetAccount, suppression.ForgetAccount, template.ForgetAccount, webhook.ForgetAccount,
		blocklist.ForgetAccount, tally.ForgetAccount, contact.ForgetAccount,
	} {
		if deleted, err := forget(ctx, tx, accountID); deleted > 0 || err != nil {
			return false, err
		}
	}
	// Its last units are still billed, and its external_id is about to go.
	if err := stripe.Collect(ctx, tx, accountID); err != nil {
		return false, err
	}
	result.Domains, err = account.Remove(ctx, tx, owner)
	return true, err
}
