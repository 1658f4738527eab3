package account

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/seal"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

// ConfirmPath is the route of the link in a confirmation.
const ConfirmPath = "/v1/confirm"

const (
	confirmPurpose  = "confirm owner"
	confirmLifetime = 7 * 24 * time.Hour
)

// Confirmer has an owner prove an address that its account gave. Until then the address gets nothing
// that the account wrote, because it may be a stranger's.
type Confirmer struct {
	*Service
	// Write mails one of an account's people. It fails with ErrNotNow or ErrUnreachable.
	Write     func(ctx context.Context, accountID, to, subject, text string) error
	Log       *slog.Logger
	Sealer    *seal.Sealer
	PublicURL string
}

// digest stands for an address in links and in the count of confirmations.
func (c *Confirmer) digest(email string) string { return c.Sealer.MAC("owner's address", email)[:20] }

// link confirms one address for one account, and only while the account has that address.
func (c *Confirmer) link(accountID, email string, now time.Time) string {
	return c.PublicURL + ConfirmPath + "?t=" + c.Sealer.Token(confirmPurpose, accountID+"."+c.digest(email), now.Add(confirmLifetime))
}

// Show returns the address that a link would confirm. It changes nothing.
func (c *Confirmer) Show(ctx context.Context, token string) (Contact, error) {
	a, err := c.follow(ctx, token)
	return Contact{Email: a.Email, Confirmed: a.EmailConfirmed}, err
}

// Confirm does what a link is for. Repeating it changes nothing.
func (c *Confirmer) Confirm(ctx context.Context, token string) (Contact, error) {
	found, err := c.follow(ctx, token)
	if err != nil {
		return Contact{}, err
	}
	err = c.Ledger.ForAccount(ctx, found.ID, func(ctx context.Context, tx *ledger.Tx) error {
		return changeEmail(ctx, tx, access.Actor{Kind: access.ByNoticeLink}, found.ID, func(a *Account) error {
			if a.Email != found.Email {
				return errAddressReplaced()
			}
			return c.setTrustedEmail(ctx, tx, a, a.Email)
		})
	})
	return Contact{Email: found.Email, Confirmed: true}, err
}

func (c *Confirmer) follow(ctx context.Context, token string) (Account, error) {
	now, err := db.Now(ctx, c.DB)
	if err != nil {
		return Account{}, err
	}
	subject, err := c.Sealer.Open(confirmPurpose, strings.TrimSpace(token), now)
	if err != nil {
		return Account{}, err
	}
	accountID, digest, _ := strings.Cut(subject, ".")
	a, err := get(ctx, c.DB, accountID)
	if err == nil && c.digest(a.Email) != digest {
		return Account{}, errAddressReplaced()
	}
	return a, err
}

func errAddressReplaced() error {
	return fault.Gone.New("the account no longer has the address that this link was mailed to")
}

// ConfirmationsTopic is signalled when a confirmation is to be mailed.
const ConfirmationsTopic = "confirmations"

var confirmations = Ration{PerAccount: 5, PerAddress: 3, Window: 24 * time.Hour}

const (
	confirmationsPerRound = 20
	confirmationRetry     = time.Minute
	confirmationIsDue     = `confirmation_due_at <= (SELECT now FROM clock) AND suspended_at IS NULL`
)

// The mail holds nothing that an account has chosen.
const (
	confirmationSubject = "Confirm your address"
	confirmationText    = `Somebody has asked that this address be told when their agents' mail waits for review.

If that was you, open this link within a week, and press the button there:

%s

If it was not you, ignore this message. No notice is sent to an address that has not been confirmed.
`
)

// MailDue mails a batch of the confirmations that are due.
func (c *Confirmer) MailDue(ctx context.Context) (more bool, err error) {
	due, err := db.All(ctx, c.DB, db.Column[string], `SELECT id FROM accounts WHERE `+confirmationIsDue+`
		ORDER BY confirmation_due_at LIMIT $1`, confirmationsPerRound)
	for _, accountID := range due {
		err = errors.Join(err, c.mail(ctx, accountID))
	}
	return len(due) == confirmationsPerRound, err
}

func (c *Confirmer) mail(ctx context.Context, accountID string) error {
	var turn Turn
	var link string
	err := c.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		turn = Turn{}
		var to string
		var askedAt time.Time
		err := tx.Query(ctx, func(row db.Row) error { return row.Scan(&to, &askedAt) },
			`SELECT email, confirmation_asked_at FROM accounts WHERE id = $1 AND `+confirmationIsDue, accountID)
		if err != nil || to == "" {
			return err // Another server has taken the turn.
		}
		// Waiting as long as it has waited already doubles the pause at each failure.
		turn, err = c.TakeTurn(ctx, tx, confirmations, accountID, to, min(max(tx.Now.Sub(askedAt), confirmationRetry), time.Hour))
		link = c.link(accountID, to, tx.Now)
		tx.Exec(`UPDATE accounts SET confirmation_due_at = $2 WHERE id = $1`, accountID, turn.Next)
		return err
	})
	if err != nil || !turn.IsTaken() {
		return err
	}
	if isOver, err := c.Send(ctx, turn, confirmationSubject, fmt.Sprintf(confirmationText, link)); !isOver {
		return err
	}
	// If the account has asked again meanwhile, that confirmation stays due.
	return c.DB.Exec(ctx, `UPDATE accounts SET confirmation_due_at = NULL WHERE id = $1 AND confirmation_due_at = $2`, accountID, turn.Next)
}
