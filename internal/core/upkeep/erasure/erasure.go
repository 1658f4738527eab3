// Package erasure takes one person's address out of an account.
//
// Mail and drafts that hold it are purged, as the trash would purge them, so the books balance. Elsewhere
// it is replaced. Only a suppression keeps it. The work is done in many small transactions and can be
// repeated, so one that is cut short is asked for again. What arrives meanwhile may stay.
package erasure

import (
	"context"
	"log/slog"

	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/base/memory"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// Service erases.
type Service struct {
	Drafts   *draft.Service
	DB       *db.DB
	Ledger   *ledger.Ledger
	Contents *content.Store
	Texts    *content.Texts
	Log      *slog.Logger
	// Turns bounds how many erasures run at once.
	Turns *fair.Queue
}

// ErasureRequest names the person.
type ErasureRequest struct { //nolint:revive // it is the name of a schema in the API
	Address string `json:"address" maxLength:"320"`
}

// Erasure says what was erased.
type Erasure struct {
	Replacement    string `json:"replacement" doc:"What now stands where the address did."`
	Messages       int    `json:"messages_deleted"`
	Drafts         int    `json:"drafts_deleted"`
	BlockedSenders int    `json:"blocked_senders_deleted"`
	Contacts       int    `json:"contacts_deleted" doc:"With their outreach records."`
	Events         int    `json:"events_redacted"`
	Records        int    `json:"other_records_redacted" doc:"In the log of changes, allowlists, templates, names and the like."`
	Suppressions   int    `json:"suppressions_kept" doc:"They alone still hold the address."`
}

// job is one erasure under way.
type job struct {
	*Service
	owner   access.Owner
	key     string
	address address.Mentions
	result  Erasure
	// annotated are the messages that stay, though their rows name the address.
	annotated []string
}

// Erase reads all of the account's mail, so it can take minutes. Once begun, it goes on without its caller.
func (s *Service) Erase(ctx context.Context, owner access.Owner, request ErasureRequest) (Erasure, error) {
	key, err := account.NormaliseEmail(request.Address)
	if err != nil {
		return Erasure{}, fault.Invalid("body.address", "%v", err)
	}
	j := &job{Service: s, owner: owner, key: key, address: address.MentionsOf(key)}
	j.result.Replacement = "erased-" + id.Secret(4) + "@erased.invalid"
	agents, err := j.agents(ctx)
	if err != nil {
		return Erasure{}, err
	}
	leave, err := s.Turns.Enter(ctx, owner.AccountID, 1)
	if err != nil {
		return Erasure{}, err
	}
	defer leave()
	// It holds one message at a time, so Turns bounds its memory in place of the request's budget.
	ctx = memory.WithBudget(context.WithoutCancel(ctx), func(int64) error { return nil })
	err = j.run(ctx, agents)
	return j.result, err
}

// agents returns all the account's. It refuses an address of the account's own, which all its mail may hold.
func (j *job) agents(ctx context.Context) (agents []agent.Agent, err error) {
	var ownersAddress string
	var isMember bool
	err = db.Into(ctx, j.DB, []any{&ownersAddress, &isMember},
		`SELECT email, `+db.ExistsByIndex(`members WHERE members.email = $2 AND account_id = $1`)+` FROM accounts WHERE id = $1`, j.owner.AccountID, j.key)
	switch {
	case err != nil:
		return nil, fault.OrNotFound(err, "account")
	case address.Key(ownersAddress) == j.key:
		return nil, fault.Invalid("body.address", "it is the owner's; change the owner's address first, or delete the account")
	case isMember:
		return nil, fault.Invalid("body.address", "it is a member's; remove the member first")
	}
	list := func(request page.Request) (page.Page[*agent.Current], error) {
		return agent.ListAll(ctx, j.DB, j.owner, request)
	}
	err = page.Each(list, func(a *agent.Current) error {
		if agents = append(agents, a.Agent); a.IsOwn(address.Mailbox{Address: j.key}) {
			return fault.Invalid("body.address", "it is that of the agent %s; delete the agent for good instead", a.Email)
		}
		return nil
	})
	return agents, err
}

// run purges first, because cancelling a send writes events, as does a contact that comes due.
func (j *job) run(ctx context.Context, agents []agent.Agent) error {
	accountID := j.owner.AccountID
	for _, a := range agents {
		for _, step := range []func(context.Context, agent.Agent) error{j.purgeDrafts, j.purgeMail} {
			if err := step(ctx, a); err != nil {
				return err
			}
		}
	}
	err := j.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		j.result.Contacts, err = contact.Erase(ctx, tx, accountID, j.key)
		return err
	})
	if err != nil {
		return err
	}
	if err := j.redactRecords(ctx); err != nil {
		return err
	}
	keys, err := idempotency.Redact(ctx, j.DB, accountID, j.address.WithinNames().In, j.redactAnswer)
	if err != nil {
		return err
	}
	j.result.Records += keys
	err = j.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		tx.Load(func(row db.Row) error { return row.Scan(&j.result.Suppressions) },
			`SELECT COUNT(*) FROM suppressions WHERE account_id = $1 AND address = $2`, accountID, j.key)
		capture.ForgetOwnMail(tx.Tx, accountID)
		j.result.BlockedSenders, err = blocklist.Erase(ctx, tx, accountID, j.key)
		change.Record(tx.Tx, tx.Now, change.Entry{By: j.owner.Actor(), Action: change.AddressErased, AccountID: accountID, Subject: j.result.Replacement, After: j.result})
		return err
	})
	if err != nil {
		return err
	}
	if err := j.DB.EmptyLog(ctx); err != nil {
		j.Log.Warn("what was erased stays in the write-ahead log until that is overwritten", "error", err)
	}
	return nil
}
