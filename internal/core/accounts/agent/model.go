package agent

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/protection"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

// Mail can talk a model into anything, so through MCP an account key can add protection and never lift it.

// agentsSampled bounds the search for an unprotected agent. Missing one errs on the safe side.
const agentsSampled = 100

func refuseLoosening(owner access.Owner, before, after protection.Protection) error {
	if setting := after.Loosens(before); owner.ByModel && setting != "" {
		return fault.Forbidden.New("through MCP protection can only be tightened, and this loosens %s; a person can do that in the console", setting)
	}
	return nil
}

// RefuseStartingAfresh keeps a model from freeing a protected agent's address, to make it again without its settings.
func RefuseStartingAfresh(ctx context.Context, q db.Querier, owner access.Owner, agentID string) error {
	if !owner.ByModel {
		return nil
	}
	c, err := Settings(ctx, q, agentID)
	if err == nil && (c.Protection.Inbound.Stops() || c.Protection.Outbound.Stops()) {
		return fault.Forbidden.New("through MCP an agent with gates or screening can only go to the trash; a person can delete it for good")
	}
	return err
}

// superviseNew has an agent that a model has just made hold all that it sends, if every other agent's sends can be stopped.
func superviseNew(ctx context.Context, tx *ledger.Tx, owner access.Owner, a Agent) error {
	if !owner.ByModel {
		return nil
	}
	others, err := db.All(ctx, tx.Tx, func(row db.Row) (p protection.Protection, err error) {
		err = row.Scan(db.JSON(&p))
		return p.WithDefaults(), err
	}, `SELECT protection FROM agents WHERE account_id = $1 AND id <> $2 ORDER BY created_at, id LIMIT $3`, a.AccountID, a.ID, agentsSampled)
	sendsFreely := func(p protection.Protection) bool { return !p.Outbound.Stops() }
	if err != nil || len(others) == 0 || slices.ContainsFunc(others, sendsFreely) {
		return err
	}
	holdAll := protection.Direction{Gate: protection.Gate{Policy: protection.Allowlist, Action: protection.Review}}
	a.storeProtection(tx, owner, protection.Protection{}.WithDefaults(), protection.Protection{Outbound: holdAll}.WithDefaults())
	return nil
}
