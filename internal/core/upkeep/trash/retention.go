package trash

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// searchInterval is how often, by the database's clock, the agents are searched for old mail.
	searchInterval = 30 * time.Second
	// clockInterval is how often that clock is read while there is nothing to purge.
	clockInterval = 2 * time.Second

	accountsPerSearch = 100
	agentsPerBatch    = 50
)

// selectRetaining finds the accounts that may have a retention, each source by an index of its own.
var selectRetaining = `SELECT id FROM accounts WHERE limits LIKE '%"retention_days"%'
	UNION SELECT id FROM accounts WHERE plan_code = ANY(ARRAY(SELECT code FROM plans WHERE ` + db.JSONInt("retention_days", "plans.limits") + ` IS NOT NULL))
	UNION SELECT account_id FROM agents WHERE retention_days IS NOT NULL`

// withCutoffs defines the table cutoffs, for the agents that meet a condition: mail from before its
// agent's cutoff is old. The shorter of the agent's retention and its account's binds, and with
// neither the cutoff is NULL.
func withCutoffs(condition string) string {
	return `WITH spans AS MATERIALIZED (
		SELECT id, account_id, CASE WHEN connected THEN 0 ELSE created_at END AS created_at, retention_days AS own,
			(SELECT ` + db.JSONInt("retention_days", "a.limits", "(SELECT limits FROM plans WHERE code = a.plan_code)") + `
				FROM accounts a WHERE a.id = agents.account_id) AS inherited
		FROM agents WHERE NOT purging AND ` + condition + `
	), cutoffs AS MATERIALIZED (
		SELECT id, account_id, created_at,
			(SELECT now FROM clock) - 86400000000 * CASE WHEN own < inherited OR inherited IS NULL THEN own ELSE inherited END AS cutoff
		FROM spans
	) `
}

// RequireRetained refuses mail of a time for which an agent's retention would purge it at once.
func RequireRetained(ctx context.Context, q db.Querier, agentID string, at time.Time) error {
	old, err := db.All(ctx, q, db.Column[string], withCutoffs(`id = $1`)+`SELECT id FROM cutoffs WHERE cutoff > $2`, agentID, at)
	if len(old) > 0 {
		return fault.Conflict.New("the message is older than retention_days allows, so it would be deleted for good at once")
	}
	return err
}

// oldMail returns the FROM clauses that together hold an agent's purgeable mail from before a cutoff.
// Each is one range of an index that lists already need, so retention adds no index to messages.
// Mail that must stay is passed over here, so it never fills a batch.
func oldMail(agentID, cutoff string) (ranges []string) {
	const claimed = `claims WHERE claims.message_id = messages.id`
	mustStay := map[message.Box]string{
		message.Unread: claimed, message.Read: claimed, message.Hidden: `holds WHERE holds.message_id = messages.id`,
		message.Outbound: `sends WHERE sends.message_id = messages.id AND stage IS NOT NULL`,
	}
	for _, box := range message.AllBoxes {
		for _, shelf := range folder.Shelves {
			ranges = append(ranges, `messages WHERE agent_id = `+agentID+` AND box = '`+string(box)+`' AND `+shelf+`
				AND messages.created_at < `+cutoff+` AND NOT `+db.ExistsByIndex(mustStay[box])+`
				ORDER BY messages.created_at`)
		}
	}
	return ranges
}

var (
	selectAgentsWithOldMail = func() string {
		tests := each.Map(oldMail("cutoffs.id", "cutoffs.cutoff"), db.ExistsByIndex)
		// Only a mailbox's history is older than its agent, so a young agent costs no look at its mail.
		return withCutoffs(`account_id = ANY($1)`) +
			`SELECT account_id, id FROM cutoffs WHERE CASE WHEN created_at < cutoff THEN ` + strings.Join(tests, " OR ") + ` ELSE FALSE END`
	}()
	selectOldMail = func() string {
		var parts []string
		for _, from := range oldMail("$1", "(SELECT cutoff FROM cutoffs)") {
			parts = append(parts, `SELECT id FROM (SELECT id FROM `+from+` LIMIT $2) AS part`)
		}
		return withCutoffs(`id = $1`) + strings.Join(parts, " UNION ALL ") + ` LIMIT $2`
	}()
)

// Retention purges mail that is older than retention_days. Each server runs one, from one goroutine.
// What it remembers is only a hint: a batch is chosen and judged under its account's lock.
type Retention struct {
	DB     *db.DB
	Ledger *ledger.Ledger

	// pending has, by account, the ids of the agents that may still have old mail.
	pending     map[string][]string
	searchedAt  time.Time // by the database's clock
	clockReadAt time.Time // by this process's
}

// Step purges one batch of each account that has old mail, so that none waits for another's backlog.
func (r *Retention) Step(ctx context.Context) (more bool, err error) {
	if len(r.pending) == 0 && time.Since(r.clockReadAt) < clockInterval {
		return false, nil
	}
	r.clockReadAt = time.Now()
	now, err := db.Now(ctx, r.DB)
	if err != nil {
		return false, err
	}
	if now.Sub(r.searchedAt).Abs() >= searchInterval {
		if r.pending, err = r.search(ctx); err != nil {
			return false, err
		}
		r.searchedAt = now
	}
	for accountID, agentIDs := range r.pending {
		// An account that fails has no agents left, and so waits for the next search.
		left, batchErr := r.purgeBatch(ctx, accountID, agentIDs)
		r.pending[accountID] = left
		err = errors.Join(err, batchErr)
	}
	maps.DeleteFunc(r.pending, func(_ string, agentIDs []string) bool { return len(agentIDs) == 0 })
	return len(r.pending) > 0, err
}

func (r *Retention) search(ctx context.Context) (map[string][]string, error) {
	accountIDs, err := db.All(ctx, r.DB, db.Column[string], selectRetaining)
	if err != nil {
		return nil, err
	}
	found := map[string][]string{}
	for some := range slices.Chunk(accountIDs, accountsPerSearch) {
		agents, err := db.Groups(db.WithLongTimeout(ctx), r.DB, selectAgentsWithOldMail, some)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, agents)
	}
	return found, nil
}

// purgeBatch deletes a batch of the first agents' old mail, and returns the agents that may have more.
func (r *Retention) purgeBatch(ctx context.Context, accountID string, agentIDs []string) (left []string, err error) {
	err = r.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		var ids []string
		visited := 0
		for ; visited < min(len(agentIDs), agentsPerBatch) && len(ids) < batchRows; visited++ {
			old, err := db.All(ctx, tx.Tx, db.Column[string], selectOldMail, agentIDs[visited], batchRows-len(ids))
			if err != nil {
				return err
			}
			ids = append(ids, old...)
		}
		left = agentIDs[visited:]
		if len(ids) == 0 {
			return nil
		}
		messages, err := message.LockAll(ctx, tx, ids)
		if err != nil {
			return err
		}
		deleted, err := Purge(ctx, tx, messages)
		if deleted == batchRows || deleted < len(messages) {
			// The batch was full. Its agents go to the back, so that they too take turns.
			left = slices.Concat(left, agentIDs[:visited])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return left, nil
}
