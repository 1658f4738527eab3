package agent

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
)

// addressKeptFor is how long a purged agent's address stays its account's. Password resets and
// replies go on arriving for an address long after its agent has gone.
const addressKeptFor = 365 * 24 * time.Hour

// keepAddress must run in the transaction that deletes the agent, and before that.
//
// Only addresses on the shared domain are kept. One on an account's own domain belongs to whoever has
// verified that domain, and a connected agent's address was never ours to give.
func keepAddress(tx *ledger.Tx, a Agent) {
	tx.Exec(`INSERT INTO kept_addresses (email, account_id, kept_until)
		SELECT email, account_id, $2 FROM agents WHERE id = $1 AND NOT connected
			AND NOT `+db.ExistsByIndex(`domains WHERE domains.account_id = agents.account_id AND domains.name = agents.registered_domain`)+`
		ON CONFLICT (email) DO UPDATE SET account_id = excluded.account_id, kept_until = excluded.kept_until`,
		a.ID, tx.Now.Add(addressKeptFor))
}

// refuseIfKept must run after the new agent's row is inserted. That insert waits for a purge of the
// address that is committing, so only a later statement is sure to see what the purge kept.
func refuseIfKept(ctx context.Context, tx *ledger.Tx, a *Agent) error {
	if a.Connected {
		return nil
	}
	isKept, err := db.Exists(ctx, tx.Tx, `kept_addresses WHERE email = $1 AND account_id <> $2 AND kept_until > $3`, a.Email, a.AccountID, tx.Now)
	if isKept {
		return errTaken(a.Email)
	}
	return err
}

// PruneKeptAddresses forgets a batch of the addresses that are no longer kept.
func (s *Service) PruneKeptAddresses(ctx context.Context) (more bool, err error) {
	return s.DB.Prune(ctx, "kept_addresses", "email", `kept_until <= (SELECT now FROM clock)`)
}
