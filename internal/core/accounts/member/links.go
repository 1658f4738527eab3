package member

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

// LinksTopic is signalled when a member is to be mailed a link.
const LinksTopic = "member links"

const (
	linksPerRound = 20
	// A link that cannot be mailed is tried after linkRetry, and then at doubling pauses, for as long as it would have lasted.
	linkRetry = time.Minute
	// maxMemberships is how many accounts one sign-in can choose among.
	maxMemberships = 10
	isActive       = `(SELECT suspended_at FROM accounts WHERE accounts.id = members.account_id) IS NULL`
	// MayBeTold is the condition that a row of members may be sent a notice now.
	MayBeTold = `members.notice_at <= (SELECT now FROM clock) AND ` + isActive
)

// letter is a kind of mail with a link in it. It holds nothing that an account has chosen.
type letter struct {
	subject, text string
	lifetime      time.Duration
	ration        account.Ration
}

var (
	invitation = letter{"You are invited to Postmeter", `Somebody has invited this address to work with their agents' mail, and may have assigned threads to it.

To join, open this link within a week. It works once:

%s

If you did not expect this, ignore it. This address gets nothing that they write until it has joined.
`, 7 * 24 * time.Hour, account.Ration{Kind: "invitation", PerAccount: 20, PerAddress: 3, Window: 24 * time.Hour}}

	signInLink = letter{"Sign in to Postmeter", `Open this link within an hour to sign in. It works once:

%s

If you did not ask for it, ignore this message.
`, time.Hour, account.Ration{Kind: "sign-in", PerAccount: 1000, PerAddress: 10, Window: time.Hour}}
)

// AskForLink has a link mailed to an address for each account of which it is a member. Its answer does not tell whether there is any.
func (s *Service) AskForLink(ctx context.Context, typed string) error {
	email, err := account.NormaliseEmail(typed)
	switch {
	case err != nil:
		return fault.Invalid("email", "%v", err)
	case !s.Mail.HasRelay:
		return fault.Conflict.New("this server cannot send mail, since it has no --relay; sign in another way")
	}
	return s.DB.Write(ctx, func(tx *db.Tx) error {
		tx.Exec(`UPDATE members SET link_asked_at = (SELECT now FROM clock), link_due_at = (SELECT now FROM clock)
			WHERE email = $1 AND link_due_at + 0 IS NULL`, email)
		tx.Signal(LinksTopic)
		return nil
	})
}

// Membership is an account that somebody can sign in to, and the token of a link that does so.
type Membership struct{ OwnerEmail, Token string }

// LinksFor returns the memberships of an address that an identity provider has verified.
func (s *Service) LinksFor(ctx context.Context, verified string) (found []Membership, err error) {
	email, _ := account.NormaliseEmail(verified) // What is no address is no member's.
	// Normalising drops and folds characters, by which another address could pass for a member's.
	if len(email) != len(verified) || !strings.EqualFold(email, verified) {
		email = ""
	}
	err = s.DB.Write(ctx, func(tx *db.Tx) error {
		found, err = db.All(ctx, tx, db.Fields[Membership], `SELECT (SELECT email FROM accounts WHERE accounts.id = account_id), id FROM members
			WHERE email = $1 ORDER BY joined_at IS NULL, created_at LIMIT $2`, email, maxMemberships)
		for i, m := range found {
			found[i].Token = s.Sessions.LinkToken(tx, m.Token, 10*time.Minute)
		}
		return err
	})
	if err == nil && len(found) == 0 {
		err = s.Sessions.NoteFailure(ctx, nil, fault.Forbidden.New("%.320q is not a member of any account here; ask an admin to add it", verified))
	}
	return found, err
}

// MailDue mails a batch of the links that are due. A suspended account's members can sign in, but it invites nobody.
func (s *Service) MailDue(ctx context.Context) (more bool, err error) {
	due, err := db.All(ctx, s.DB, db.Fields[Member], selectMembers+`link_due_at <= (SELECT now FROM clock) AND (joined_at IS NOT NULL OR `+isActive+`)
		ORDER BY link_due_at LIMIT $1`, linksPerRound)
	for _, m := range due {
		err = errors.Join(err, s.mail(ctx, m))
	}
	return len(due) == linksPerRound, err
}

func (s *Service) mail(ctx context.Context, m Member) error {
	l := invitation
	if m.JoinedAt != nil {
		l = signInLink
	}
	var turn account.Turn
	var token string
	err := s.Ledger.ForAccount(ctx, m.AccountID, func(ctx context.Context, tx *ledger.Tx) (err error) {
		turn = account.Turn{}
		askedAt, err := db.All(ctx, tx.Tx, db.Column[time.Time], `SELECT link_asked_at FROM members WHERE id = $1 AND link_due_at + 0 <= $2`, m.ID, tx.Now)
		if len(askedAt) == 0 {
			return err // Another server has taken the turn.
		}
		waited := tx.Now.Sub(askedAt[0])
		if waited > l.lifetime+l.ration.Window {
			tx.Exec(`UPDATE members SET link_due_at = NULL WHERE id = $1`, m.ID)
			return nil
		}
		if turn, err = s.Mail.TakeTurn(ctx, tx, l.ration, m.AccountID, m.Email, max(waited, linkRetry)); turn.IsTaken() {
			token = s.Sessions.LinkToken(tx.Tx, m.ID, l.lifetime)
		}
		tx.Exec(`UPDATE members SET link_due_at = $2 WHERE id = $1`, m.ID, turn.Next)
		return err
	})
	if err != nil || !turn.IsTaken() {
		return err
	}
	if isOver, err := s.Mail.Send(ctx, turn, l.subject, fmt.Sprintf(l.text, s.Sessions.LinkURL(token))); !isOver {
		return err
	}
	return s.DB.Exec(ctx, `UPDATE members SET link_due_at = NULL WHERE id = $1`, m.ID)
}

// ReserveNotice keeps further notices from a member for a time.
func (s *Service) ReserveNotice(ctx context.Context, memberID string, pause time.Duration) (n Notice, err error) {
	err = s.DB.Write(ctx, func(tx *db.Tx) error {
		n = Notice{}
		tx.Signal(LinksTopic)
		return tx.Query(ctx, func(row db.Row) error { return row.Scan(&n.AccountID, &n.To, &n.IsInvited, &n.At) },
			`UPDATE members SET notice_at = (SELECT now FROM clock) + $2,
				link_asked_at = CASE WHEN link_due_at IS NULL THEN (SELECT now FROM clock) ELSE link_asked_at END,
				link_due_at = COALESCE(link_due_at, CASE WHEN joined_at IS NULL THEN (SELECT now FROM clock) END)
			WHERE id = $1 AND `+MayBeTold+` RETURNING account_id, email, joined_at IS NULL, (SELECT now FROM clock)`, memberID, pause)
	})
	return n, err
}

// Notice is a member's turn to be told something.
type Notice struct {
	AccountID string
	// To is empty if they may not be told now.
	To string
	// IsInvited is true if they have not joined, and so are invited again instead.
	IsInvited bool
	At        time.Time
}

// WhyUnreachable says why the server would not write to a member, or is empty.
func (s *Service) WhyUnreachable(ctx context.Context, _ access.Owner, email string) (string, error) {
	return account.WhyUnreachable(ctx, s.Mail.Agents, s.Mail.HasRelay, email)
}
