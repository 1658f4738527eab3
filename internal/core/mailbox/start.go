package mailbox

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
)

// examinedAtConnect is how many of the last messages are looked at to find the newest.
const examinedAtConnect = 1000

// start is how a mailbox stood when it was connected. Whatever comes after that is new mail.
type start struct {
	at      time.Time
	folders []imap.Folder
	states  map[string]imap.State
	// newest is when the newest message in INBOX arrived, by the server's own clock.
	newest time.Time
}

func readStart(session *imap.Session, allFolders bool) (s start, err error) {
	s = start{folders: []imap.Folder{{Path: imap.InboxPath, Role: imap.Inbox}}, newest: time.Unix(0, 0)}
	if allFolders {
		if s.folders, err = session.Folders(); err != nil {
			return s, err
		}
	}
	s.folders = keptOf(s.folders)
	paths := each.Map(s.folders[1:], func(f imap.Folder) string { return f.Path })
	if s.states, err = session.States(paths); err != nil {
		return s, err
	}
	if s.states[imap.InboxPath], err = session.Examine(imap.InboxPath); err != nil {
		return s, err
	}
	s.at = time.Now()
	dates, err := session.LastDates(s.states[imap.InboxPath], examinedAtConnect)
	for _, arrived := range dates {
		if arrived.After(s.newest) && arrived.Before(s.at) {
			s.newest = arrived
		}
	}
	return s, err
}

// insert stores a new mailbox. With history, nothing that is there is passed over.
func (s start) insert(ctx context.Context, tx *ledger.Tx, m Mailbox, v servers, sealed string) error {
	passedUID := s.states[imap.InboxPath].LastUID
	if m.HistorySince != nil && m.HistorySince.Before(s.at) {
		passedUID = 0
	}
	tx.Exec(`INSERT INTO mailboxes (id, account_id, imap_url, smtp_url, username, auth, login, max_sends_minute, created_at,
			folders, history_since, first_connected_at, inbox_since, passed_uid, smtp_status, smtp_error)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`,
		m.ID, m.AccountID, v.imap.URL(), v.smtp.URL(), v.imap.User, v.login().auth(), sealed, m.MaxSendsMinute, tx.Now,
		m.Folders, m.HistorySince, s.at, s.newest, passedUID, v.sending.status, v.sending.reason)
	tx.Signal(vacancyTopic)
	_, err := addRemotes(ctx, tx, m.ID, nil, s.folders, func(f imap.Folder) position {
		p := startAt(s.states[f.Path])
		if m.HistorySince == nil && f.Role != imap.Inbox {
			p.historyUID = 0
		}
		return p
	})
	return err
}

// NoteRestore has every mailbox set aside what it imports of the mail that is there now.
func NoteRestore(tx *db.Tx) { tx.Exec(`UPDATE mailboxes SET restored_at = $1`, time.Now()) }
