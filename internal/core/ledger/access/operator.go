package access

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

// OperatorID takes the place of an account's id on what the operator owns itself: its webhooks, and
// the idempotency keys of its requests. No account has this id.
const OperatorID = "operator"

// Operator holds an operator key: the admin key, or one of the named keys that it leads to.
type Operator struct {
	actor       Actor
	secret      string
	fingerprint Fingerprint
}

// Operator returns the identity as an Operator. It refuses all but an operator key.
func (i Identity) Operator() (Operator, error) {
	if i.scope != ScopeAdmin {
		return Operator{}, fault.Forbidden.New("this needs the admin key")
	}
	return Operator{i.caller.actor, i.caller.secret, i.fingerprint}, nil
}

// Fingerprint returns that of the operator's key.
func (o Operator) Fingerprint() Fingerprint { return o.fingerprint }

// InPlaceOf lets the operator do to an account what its owner could, under its own name.
func (o Operator) InPlaceOf(accountID string) Owner {
	return Owner{Caller{KeyID: o.actor.KeyID, AccountID: accountID, actor: o.actor, secret: o.secret}}
}

// OperatorAsOwner returns the operator as the owner of its own webhooks and the reader of every
// account's events. Only those two subjects take such an Owner.
func (i Identity) OperatorAsOwner() (Owner, error) {
	op, err := i.Operator()
	return op.InPlaceOf(OperatorID), err
}

// Impersonate returns the identity of a customer whom the operator has signed in to an account.
func (a *Authenticator) Impersonate(ctx context.Context, op Operator, accountID string) (Identity, error) {
	caller := op.InPlaceOf(accountID).Caller
	caller.actor.Kind, caller.permission = BySignInLink, Full
	err := db.Into(ctx, a.DB, []any{&caller.suspended, &caller.ReadsCapped},
		`SELECT `+accountColumns("$1")+` FROM accounts WHERE id = $1 AND trashed_at IS NULL`, accountID)
	if err != nil {
		return Identity{}, fault.OrNotFound(err, "account")
	}
	return Identity{scope: ScopeAccount, caller: caller}, nil
}
