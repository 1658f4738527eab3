package account

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// NormaliseEmail returns an owner's address in the form in which it is stored.
func NormaliseEmail(input string) (string, error) {
	mailbox, err := address.Parse(strings.TrimSpace(input))
	if err != nil {
		return "", err
	}
	return address.Key(mailbox.Address), nil
}

// Contact is the address at which an owner is told of holds.
type Contact struct {
	Email     string
	Confirmed bool
	// NoticeProblem says why no notice can reach it, and is empty if one can.
	NoticeProblem string
	// Version rises with each change of the address. Only ReserveNotice sets it.
	Version int64
}

// Contact returns the owner's own address.
func (s *Service) Contact(ctx context.Context, reviewer access.Reviewer) (Contact, error) {
	return s.contactOf(ctx, reviewer.AccountID)
}

// FirstContact returns the address of the account that the first start made.
func (s *Service) FirstContact(ctx context.Context) (Contact, error) {
	accountID, err := firstAccountID(ctx, s.DB)
	if err != nil {
		return Contact{}, err
	}
	return s.contactOf(ctx, accountID)
}

func firstAccountID(ctx context.Context, q db.Querier) (string, error) {
	return db.One(ctx, q, db.Column[string], `SELECT first_account_id FROM installation`)
}

func (s *Service) contactOf(ctx context.Context, accountID string) (Contact, error) {
	account, err := get(ctx, s.DB, accountID)
	if err != nil {
		return Contact{}, err
	}
	problem, err := s.noticeProblem(ctx, account)
	return Contact{Email: account.Email, Confirmed: account.EmailConfirmed, NoticeProblem: problem}, err
}

func (s *Service) noticeProblem(ctx context.Context, account Account) (string, error) {
	problem, err := WhyUnreachable(ctx, s.Agents, s.HasRelay, account.Email)
	if problem == "" && !account.EmailConfirmed {
		problem = "it awaits confirmation, by the link that is mailed to it"
	}
	return problem, err
}

// UpdateOwnAccountRequest is what an account can change about itself. What it leaves out stays as it is.
type UpdateOwnAccountRequest struct {
	Email *string `json:"email,omitempty" maxLength:"320" doc:"The owner's address, which gets the notices of held mail once it has been confirmed by the link that is mailed to it. No two accounts share one."`
}

// UpdateOwn changes the owner's own account.
func (s *Service) UpdateOwn(ctx context.Context, owner access.Owner, request UpdateOwnAccountRequest) (Overview, error) {
	if request.Email != nil {
		err := s.Ledger.ForAccount(ctx, owner.AccountID, func(ctx context.Context, tx *ledger.Tx) error {
			return changeEmail(ctx, tx, owner.Actor(), owner.AccountID, func(a *Account) error { return setOwnEmail(ctx, tx, a, *request.Email) })
		})
		if fault.Conflict.Is(err) { // The operator's message names the other account.
			err = fault.Conflict.New("another account already has that address")
		}
		if err != nil {
			return Overview{}, err
		}
	}
	return s.Overview(ctx, owner.Caller)
}

// changeEmail has set change a locked account's address, and records that.
func changeEmail(ctx context.Context, tx *ledger.Tx, by access.Actor, accountID string, set func(*Account) error) error {
	before, err := get(ctx, tx.Tx, accountID)
	if err != nil {
		return err
	}
	after := before
	if err := set(&after); err != nil {
		return err
	}
	recordChange(tx, by, before, after)
	return nil
}

// storeEmail changes a locked account's address. Another address ends the links that were mailed to the last.
func storeEmail(tx *ledger.Tx, a *Account, email string) {
	if email != a.Email {
		tx.Exec(`UPDATE accounts SET email = $2, email_version = email_version + 1 WHERE id = $1`, a.ID, email)
		a.Email = email
	}
}

// RequireSameOwner refuses a reviewer whose link was mailed to an address that the account has since given up.
func RequireSameOwner(ctx context.Context, q db.Querier, reviewer access.Reviewer) error {
	mailedTo, byLink := reviewer.MailedTo()
	if !byLink {
		return nil
	}
	version, err := db.One(ctx, q, db.Column[int64], `SELECT email_version FROM accounts WHERE id = $1`, reviewer.AccountID)
	if err == nil && version != mailedTo {
		return fault.Gone.New("the owner's address has changed since this link was mailed; use the link in a newer notice, or the console")
	}
	return fault.OrNotFound(err, "review")
}

// setOwnEmail stores an address that the account gave, which may be a stranger's, and asks for its
// confirmation. Giving an unconfirmed address again asks again.
func setOwnEmail(ctx context.Context, tx *ledger.Tx, a *Account, input string) error {
	email, err := reserveEmail(ctx, tx.Tx, a.ID, input)
	if err != nil || email == a.Email && a.EmailConfirmed {
		return err
	}
	storeEmail(tx, a, email)
	a.EmailConfirmed = false
	tx.Exec(`UPDATE accounts SET email_confirmed = FALSE, confirmation_asked_at = $2, confirmation_due_at = $2 WHERE id = $1`, a.ID, tx.Now)
	tx.Signal(ConfirmationsTopic)
	return nil
}

// setTrustedEmail stores an address that the operator gave or that has been confirmed. A new owner is
// then told of the holds that are waiting.
func (s *Service) setTrustedEmail(ctx context.Context, tx *ledger.Tx, a *Account, input string) error {
	email, err := reserveEmail(ctx, tx.Tx, a.ID, input)
	if err != nil {
		return err
	}
	untold := !a.EmailConfirmed || email != a.Email
	storeEmail(tx, a, email)
	a.EmailConfirmed = true
	tx.Exec(`UPDATE accounts SET email_confirmed = TRUE, confirmation_due_at = NULL WHERE id = $1`, a.ID)
	if untold {
		return s.Later.TellOfHolds(ctx, tx, a.ID)
	}
	return nil
}

// NameFirstOwner gives the first account a normalised address in place of the placeholder, and
// reports whether the account now has it. Any other address stays, so that a setting which is left
// in place does not undo the owner's change at every start.
func (s *Service) NameFirstOwner(ctx context.Context, email string) (inForce bool, err error) {
	accountID, err := firstAccountID(ctx, s.DB)
	if err != nil {
		return false, err
	}
	err = s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		return changeEmail(ctx, tx, access.Actor{}, accountID, func(a *Account) error {
			if inForce = a.Email == placeholderOwnerEmail || a.Email == email; !inForce {
				return nil
			}
			return s.setTrustedEmail(ctx, tx, a, email)
		})
	})
	if fault.NotFound.Is(err) {
		return false, nil
	}
	return inForce, err
}

// Why the server's own message to an owner was not sent.
var (
	ErrNotNow      = errors.New("the relay did not take it just now")
	ErrUnreachable = errors.New("the address cannot be written to")
)

// WhyUnreachable returns why the server would not write to an owner's address, or "" if it would.
func WhyUnreachable(ctx context.Context, agents *agent.Service, hasRelay bool, to string) (string, error) {
	receiving, err := agents.Receiving(ctx, to)
	switch host := address.DomainOf(to); {
	case err != nil:
		return "", err
	case len(receiving) > 0 || host == agents.SharedDomain:
		return "it is an agent's, or could become one", nil
	case strings.HasSuffix(host, ".localhost"):
		return "it is a placeholder", nil
	case !hasRelay:
		return "the server has no --relay", nil
	}
	return "", nil
}

// MayBeTold is the condition that an account's owner may be sent a notice now.
const MayBeTold = `notice_at <= (SELECT now FROM clock) AND suspended_at IS NULL`

// ReserveNotice keeps further notices from a locked account's owner for a time, if the address is confirmed.
// It returns no address if the owner may not be sent one now.
func ReserveNotice(ctx context.Context, tx *ledger.Tx, accountID string, pause time.Duration) (owner Contact, err error) {
	err = tx.Query(ctx, func(row db.Row) error { return row.Scan(&owner.Email, &owner.Confirmed, &owner.Version) },
		`UPDATE accounts SET notice_at = CASE WHEN email_confirmed THEN $2 ELSE notice_at END
		WHERE id = $1 AND `+MayBeTold+` RETURNING email, email_confirmed, email_version`, accountID, tx.Now.Add(pause))
	return owner, err
}
