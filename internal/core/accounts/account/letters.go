package account

import (
	"context"
	"errors"

	"github.com/postmeter/postmeter/internal/core/accounts/letter"
)

// MailLetter mails the next letter that is due to an owner. It is a background.Step.
func (c *Confirmer) MailLetter(ctx context.Context) (more bool, err error) {
	due, err := letter.Take(ctx, c.DB)
	if err != nil || len(due) == 0 {
		return false, err
	}
	l := due[0]
	if l.To != "" {
		err = c.Write(ctx, l.AccountID, l.To, l.Subject, l.Body)
	}
	switch {
	case errors.Is(err, ErrNotNow) && !l.IsLastTry:
		return true, nil
	case errors.Is(err, ErrNotNow), errors.Is(err, ErrUnreachable):
		c.Log.Warn("an owner cannot be written to", "account_id", l.AccountID, "subject", l.Subject, "reason", err)
	case err != nil:
		return false, err
	}
	return true, l.Done(ctx, c.DB)
}
