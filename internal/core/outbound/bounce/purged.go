package bounce

import (
	"cmp"
	"context"
	"errors"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// A sender must not be able to keep its record clean by deleting its mail. So a purged copy leaves behind when it was
// sent, without its address, for as long as a report about it would count.

var insertPurged = db.Insert("purged_copies", db.Text("message_id"), db.Int("number"), db.Text("account_id"),
	db.Bool("outside"), db.Int("sent_at"), db.Bool("bounced"), db.Bool("complained"))

// KeepCounting is told of locked messages that are being purged.
func KeepCounting(tx *ledger.Tx, messages []*message.Message) {
	for _, m := range messages {
		for i := range m.Send.Recipients {
			r := &m.Send.Recipients[i]
			if at, left := sentAt(r); left && tx.Book.ReportsCount(m.AccountID, at) {
				tx.WriteRow(insertPurged, db.RowKey(m.ID, i), m.ID, i, m.AccountID, r.Outside, at, hasSuppressed(r), r.Status == message.Complained)
			}
		}
	}
}

// AwaitsReport reports whether a send was purged while a report about it can still count.
func (s *Service) AwaitsReport(ctx context.Context, messageID string) (bool, error) {
	return db.Exists(ctx, s.DB, `purged_copies WHERE message_id = $1`, messageID)
}

// readPurged is Read for a send whose recipients are forgotten. The report is taken to name the right one.
func readPurged(report *parse.Report) (Finding, bool) {
	var named message.Recipient
	if len(report.Recipients) > 0 {
		named.Address = cmp.Or(report.Recipients[0].Final, report.Recipients[0].Original)
	}
	return Path{Genuine: true}.Read(&message.Message{Send: message.Send{Recipients: []message.Recipient{named}}}, report)
}

// countPurged counts a finding against a locked account, and reports whether its copy is remembered. It may be repeated.
func (p Path) countPurged(ctx context.Context, tx *ledger.Tx, accountID string, f Finding) (bool, error) {
	c := sentCopy{Copy: ledger.Copy{AccountID: accountID}}
	const thisCopy = ` WHERE message_id = $1 AND number = $2`
	err := db.Into(ctx, tx.Tx, []any{&c.Outside, &c.at, &c.suppressed, &c.complained},
		`SELECT outside, sent_at, bounced, complained FROM purged_copies`+thisCopy, p.MessageID, p.recipient)
	if errors.Is(err, db.ErrNoRows) {
		return false, nil
	}
	if err == nil && f.suppress != "" {
		f.count(tx, c)
		tx.Exec(`UPDATE purged_copies SET bounced = TRUE, complained = $3`+thisCopy, p.MessageID, p.recipient, c.complained || f.status == message.Complained)
	}
	return err == nil, err
}

// Prune forgets a batch of the copies about which no report counts any more.
func (s *Service) Prune(ctx context.Context) (more bool, err error) {
	// A send's copies go together, and its last may have left three days after its first.
	return s.DB.Prune(ctx, "purged_copies", "message_id", `sent_at < (SELECT now FROM clock) - $1 ORDER BY sent_at`, ledger.ReportsCountFor+queue.RetryPeriod)
}
