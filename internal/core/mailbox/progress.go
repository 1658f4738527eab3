package mailbox

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// maxRefusals is how many a mailbox shows. Its events have the rest.
const maxRefusals = 10

// Progress is how far a mailbox and the store are in step.
type Progress struct {
	Complete          bool      `json:"complete" doc:"True once all the mail that was asked for has been listed, and none of it waits."`
	Imported          int       `json:"imported" doc:"The mailbox's messages that are here. One that is in two folders counts twice."`
	Remaining         int       `json:"remaining" doc:"Those that have been listed and wait their turn."`
	UnreadableFolders []string  `json:"unreadable_folders" doc:"Each is a folder's path, and why."`
	PendingChanges    int       `json:"pending_changes" doc:"Messages, folders and drafts whose changes have yet to reach the mailbox."`
	RefusedChanges    []Refusal `json:"refused_changes" doc:"The last 10, newest first."`
}

// Refusal is a change that the mailbox did not take. It is the payload of mailbox.change_refused.
type Refusal struct {
	AgentEmail string    `json:"agent_email"`
	IDs        []string  `json:"ids" doc:"The messages, folder or draft. A message is as it was again, unless the reason says otherwise. A draft is only here."`
	Reason     string    `json:"reason"`
	RefusedAt  time.Time `json:"refused_at"`
}

func (y *syncer) reportRefused(ctx context.Context, tx *ledger.Tx, ids []string, reason string) error {
	refusal := Refusal{y.Email, ids, parse.Clean(reason), tx.Now}
	tx.Emit(event.MailboxChangeRefused, event.Subject{AccountID: y.AccountID, AgentEmail: y.Email}, refusal)
	var earlier []Refusal
	err := db.Into(ctx, tx.Tx, []any{db.JSON(&earlier)}, `SELECT refusals FROM mailboxes WHERE id = $1`, y.ID)
	tx.Exec(`UPDATE mailboxes SET refusals = $2 WHERE id = $1`, y.ID, db.JSON(slices.Insert(earlier[:min(len(earlier), maxRefusals-1)], 0, refusal)))
	return err
}

// isWatched is the condition that a row of mailbox_folders is looked at.
const isWatched = `mailbox_id = $1 AND (role = 'inbox' OR (SELECT folders = 'all' FROM mailboxes WHERE id = $1))`

// isComplete is SQL for Progress.Complete of the row of mailboxes whose id is $1.
var isComplete = `last_synced_at IS NOT NULL AND NOT ` + db.ExistsByIndex(`mailbox_entries WHERE mailbox_id = $1 AND `+isQueued) + `
	AND NOT ` + db.ExistsByIndex(`mailbox_folders WHERE `+isWatched+` AND problem = '' AND (uid_validity = 0 OR surveyed_uid < history_uid)`)

func unreadableFolders(ctx context.Context, q db.Querier, mailboxID string) ([]string, error) {
	return db.All(ctx, q, db.Column[string], `SELECT path || ': ' || problem FROM mailbox_folders
		WHERE `+isWatched+` AND problem <> '' ORDER BY path`, mailboxID)
}

func (m *Mailbox) readProgress(ctx context.Context, q db.Querier, captures bool) (err error) {
	p := &m.Progress
	if p.UnreadableFolders, err = unreadableFolders(ctx, q, m.ID); err != nil {
		return err
	}
	return db.Into(ctx, q, []any{&p.Complete, &p.Imported, &p.Remaining, &p.PendingChanges, db.JSON(&p.RefusedChanges)}, `SELECT `+isComplete+`,
			(SELECT COUNT(*) FROM mailbox_entries WHERE mailbox_id = $1 AND `+db.Unindexed("message_id")+` <> '' AND gone_at IS NULL),
			(SELECT COUNT(*) FROM mailbox_entries WHERE mailbox_id = $1 AND `+isQueued+`),
			(SELECT COUNT(*) FROM unsynced WHERE `+isPending+`) + CASE WHEN $2 THEN (SELECT COUNT(*) FROM `+unfiledDrafts+`)
				+ (SELECT COUNT(*) FROM mailbox_drafts WHERE mailbox_id = $1
					AND (uid = 0 AND NOT refused OR NOT `+db.ExistsByIndex(`drafts WHERE id = draft_id`)+`)) ELSE 0 END,
			refusals
		FROM mailboxes WHERE id = $1`, m.ID, m.Organize && !captures)
}

// NotCovered says, for a model, which of an agent's mail is not here or, with no email, that some of the account's
// is not. It is empty without a mailbox.
func (s *Service) NotCovered(ctx context.Context, caller access.Caller, email string) (string, error) {
	if email == "" {
		if hasAny, err := db.Exists(ctx, s.DB, `mailboxes WHERE account_id = $1`, caller.AccountID); !hasAny {
			return "", err
		}
		return "The account's connected mailboxes are here only in part. A search in one of their agents says what is missing.", nil
	}
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if fault.NotFound.Is(err) || err == nil && !a.Connected {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	c, err := coverageOf(ctx, s.DB, a.ID)
	if err != nil {
		return "", err
	}
	var complete, inStep bool
	err = db.Into(ctx, s.DB, []any{&complete, &inStep},
		`SELECT `+isComplete+`, login <> '' AND imap_status = 'active' FROM mailboxes WHERE id = $1`, a.ID)
	if err != nil {
		return "", err
	}
	unreadable, err := unreadableFolders(ctx, s.DB, a.ID)
	missing := []string{"mail from before " + c.since().UTC().Format("2006-01-02 15:04 UTC"), "its junk, trash and drafts"}
	if !c.allFolders {
		missing[1] = "all folders but INBOX, and so what its owner sent"
	}
	if len(unreadable) > 0 {
		missing = append(missing, english.Plural(len(unreadable), "folder", "")+" that cannot be read")
	}
	switch {
	case !inStep:
		missing = append(missing, "recent mail, since the mailbox is paused or cannot be reached")
	case !complete:
		missing = append(missing, "mail that is still being imported")
	}
	return "This is a person's mailbox, of which these are not here: " + strings.Join(missing, "; ") + ".", err
}
