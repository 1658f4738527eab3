package review

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/compose"
)

const (
	// noticeInterval is the least time between two notices to one owner. Holds in between share the next.
	noticeInterval = time.Minute
	holdsPerNotice = 20
	ownersPerRound = 20
)

// isToBeTold is the condition that a row of notices is not withheld, and that the clock of its hold runs.
var isToBeTold = `NOT withheld AND ` + db.ExistsByIndex(`holds WHERE holds.message_id = notices.message_id AND due_at IS NOT NULL`)

// notice is one mail to an owner about the holds up to a time.
type notice struct {
	owner account.Contact
	upTo  time.Time
	holds []*message.Message
	count int
}

// Notify tells a batch of owners of their new holds. The mail costs no units and is not stored.
func (s *Service) Notify(ctx context.Context) (more bool, err error) {
	// Notices pile up while the relay is down, so this steps from one account's to the next's.
	accounts, err := db.All(ctx, s.DB, db.Column[string], `WITH RECURSIVE untold (id) AS (
			SELECT MIN(account_id) FROM notices
			UNION ALL SELECT (SELECT MIN(account_id) FROM notices WHERE account_id > untold.id) FROM untold WHERE id IS NOT NULL)
		SELECT id FROM untold WHERE (SELECT `+account.MayBeTold+` FROM accounts WHERE accounts.id = untold.id) LIMIT $1`, ownersPerRound)
	for _, accountID := range accounts {
		err = errors.Join(err, s.notify(ctx, accountID))
	}
	return len(accounts) == ownersPerRound, err
}

func (s *Service) notify(ctx context.Context, accountID string) error {
	n, err := s.takeTurn(ctx, accountID)
	if err != nil || n.owner.Email == "" {
		return err
	}
	// An owner whose address is confirmed later is told then: see TellAgain.
	if n.count > 0 && n.owner.Confirmed {
		subject, text := s.compose(n)
		switch err := s.WriteToOwner(ctx, accountID, n.owner.Email, subject, text); {
		case errors.Is(err, account.ErrNotNow):
			return nil // it stays for the next turn
		case errors.Is(err, account.ErrUnreachable):
			s.Log.Warn("an owner cannot be told of a hold", "account_id", accountID, "reason", err)
		case err != nil:
			return err
		}
	}
	return hold.Announced(ctx, s.DB, accountID, n.upTo)
}

// takeTurn returns the account's notice, which has no owner if another server has just taken it.
func (s *Service) takeTurn(ctx context.Context, accountID string) (n notice, err error) {
	err = s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
		owner, err := account.ReserveNotice(ctx, tx, accountID, noticeInterval)
		n = notice{owner: owner, upTo: tx.Now}
		return err
	})
	if err != nil || n.owner.Email == "" {
		return n, err
	}
	// The subquery keeps the planner from reading the holds of which the owner knows already.
	ids, err := db.All(ctx, s.DB, db.Column[string], `SELECT message_id FROM notices WHERE account_id = $1 AND created_at <= $2
		AND `+isToBeTold+` ORDER BY created_at, message_id`, accountID, n.upTo)
	if err != nil {
		return n, err
	}
	first := ids[:min(len(ids), holdsPerNotice)]
	n.holds, err = message.Among(ctx, s.DB, `SELECT message_id FROM holds WHERE message_id = ANY($1)`, `ORDER BY created_at, id`, first)
	n.count = len(n.holds) + len(ids) - len(first)
	return n, err
}

func (s *Service) compose(n notice) (subject, body string) {
	subject = "A message waits for your review"
	if n.count > 1 {
		subject = fmt.Sprintf("%d messages wait for your review", n.count)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s. Each link opens a page that shows the message and asks before it acts.\n", subject)
	for _, m := range n.holds {
		route := fmt.Sprintf("From %s to %s", m.AgentEmail, strings.Join(m.Send.Addresses(), ", "))
		if m.Box != message.Outbound {
			route = fmt.Sprintf("To %s from %.100q", m.AgentEmail, m.HeaderFrom)
		}
		// The subject is a stranger's or a model's words, so it stays inside quotes on one line.
		fmt.Fprintf(&text, "\n%s\nSubject: %.200q\nHeld because: %s\nExpires: %s\nApprove: %s\nReject: %s\n", route, m.Subject,
			m.Review.Hold.Summary, m.Hold.ExpiresAt.Format("2 Jan 2006 15:04 UTC"),
			s.link(Approve, m, n.owner.Version), s.link(Reject, m, n.owner.Version))
	}
	if rest := n.count - len(n.holds); rest > 0 {
		fmt.Fprintf(&text, "\nAnother %d are in the console: %s/\n", rest, s.PublicURL)
	}
	return subject, text.String()
}

// WriteToOwner mails a person links that no agent may get. The mail carries the mark by which it is
// refused if it is forwarded to one.
func (s *Service) WriteToOwner(ctx context.Context, accountID, to, subject, text string) error {
	messageID := id.New("notice") + "." + inbound.NoticeMark(s.Sealer) + "@" + s.Sends.SharedDomain
	return s.Deliveries.Notify(ctx, accountID, compose.Message{
		To: []address.Mailbox{{Address: to}}, Subject: subject, Text: text, MessageID: messageID, References: []string{messageID},
		Extra: []compose.Field{{Name: "Auto-Submitted", Value: "auto-generated"}},
	})
}

// noticePatience is how long a new hold's notice may be on its way before it counts as late.
const noticePatience = 2 * time.Second

// LateNotices counts the owners whose notice has been tried and still waits: that of one account, or
// all if accountID is empty. A notice has been tried if its owner's last turn came after its hold.
func LateNotices(ctx context.Context, q db.Querier, accountID string) (int, error) {
	args := db.Args{noticePatience, noticeInterval, accountID}
	owners := `account_id = $3`
	if accountID == "" {
		owners = `account_id > $3`
	}
	return db.One(ctx, q, db.Column[int], `SELECT COUNT(DISTINCT account_id) FROM notices WHERE `+owners+`
		AND created_at <= (SELECT now FROM clock) - $1
		AND created_at <= (SELECT notice_at FROM accounts WHERE accounts.id = notices.account_id AND suspended_at IS NULL) - $2
		AND `+isToBeTold, args...)
}
