package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// longestWindow is that of any Ration.
const longestWindow = 24 * time.Hour

// Ration limits one kind of the server's own mail to addresses that accounts have given. Mail that would
// exceed either count within the window waits until it fits.
type Ration struct {
	Kind                   string
	PerAccount, PerAddress int
	Window                 time.Duration
}

// Turn is one attempt at such mail.
type Turn struct {
	id, accountID, to string
	// Next is when to try again: after a failure or, if the turn was not taken, when the ration has room.
	Next time.Time
}

// IsTaken reports whether the mail may be sent now.
func (t Turn) IsTaken() bool { return t.id != "" }

// TakeTurn counts an attempt before it is made, if the ration of a locked account has room.
func (c *Confirmer) TakeTurn(ctx context.Context, tx *ledger.Tx, r Ration, accountID, to string, retry time.Duration) (Turn, error) {
	// Addresses that differ only in a +tag reach the same person.
	sender, recipient := accountID+r.Kind, c.digest(address.Untagged(to))+r.Kind
	tx.LockName("confirmation " + recipient)
	const oldestCounted = `COALESCE((SELECT created_at FROM confirmations WHERE %s ORDER BY created_at DESC LIMIT 1 OFFSET %d), 0)`
	var ofAccount, ofAddress time.Time
	err := db.Into(ctx, tx.Tx, []any{&ofAccount, &ofAddress},
		fmt.Sprintf(`SELECT `+oldestCounted+`, `+oldestCounted, `account_id = $1`, r.PerAccount-1, `recipient = $2`, r.PerAddress-1), sender, recipient)
	if fitsAt := slices.MaxFunc([]time.Time{ofAccount, ofAddress}, time.Time.Compare).Add(r.Window); err != nil || fitsAt.After(tx.Now) {
		return Turn{Next: fitsAt}, err
	}
	turn := Turn{id.New("confirmation"), accountID, to, tx.Now.Add(retry)}
	tx.Exec(`INSERT INTO confirmations (id, account_id, recipient, created_at) VALUES ($1, $2, $3, $4)`, turn.id, sender, recipient, tx.Now)
	return turn, nil
}

// Send makes the attempt, and reports whether no other is needed. One that the relay puts off does not count.
func (c *Confirmer) Send(ctx context.Context, turn Turn, subject, text string) (isOver bool, err error) {
	switch err := c.Write(ctx, turn.accountID, turn.to, subject, text); {
	case errors.Is(err, ErrNotNow):
		return false, c.DB.Exec(ctx, `DELETE FROM confirmations WHERE id = $1`, turn.id)
	case errors.Is(err, ErrUnreachable):
		c.Log.Warn("an address cannot be sent its link", "account_id", turn.accountID, "reason", err)
		return true, nil
	default:
		return err == nil, err
	}
}

// Prune forgets a batch of the attempts that no ration counts any more.
func (c *Confirmer) Prune(ctx context.Context) (more bool, err error) {
	return c.DB.Prune(ctx, "confirmations", "id", `created_at < (SELECT now FROM clock) - $1`, longestWindow)
}
