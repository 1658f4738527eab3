package search

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// FilesTopic is signalled in this process when a message's files wait to be read.
const FilesTopic = "search files"

const (
	// firstRetry doubles with each attempt, maxDoublings times, which comes to about 17 hours.
	firstRetry   = time.Minute
	maxDoublings = 10
)

var insertUnread = db.Insert("search_files", db.Text("message_id"), db.Text("account_id"), db.Text("content_id"), db.Int("due_at"))

// AddFilesLater notes that the words of a message's files are not in the index yet.
func AddFilesLater(tx *db.Tx, accountID, messageID, contentID string, now time.Time) {
	tx.WriteRow(insertUnread, messageID, messageID, accountID, contentID, now)
	tx.SignalHere(FilesTopic)
}

// NextWithFiles returns the first account after another that has files to be read, now or later, or "".
func NextWithFiles(ctx context.Context, q db.Querier, after string) (string, error) {
	return db.One(ctx, q, db.Column[string],
		`SELECT COALESCE((SELECT account_id FROM search_files WHERE account_id > $1 ORDER BY account_id LIMIT 1), '')`, after)
}

// Attempt is one try at the files of some messages that share their content.
type Attempt struct {
	MessageIDs []string
	// Earlier is how many attempts came before it.
	Earlier int
	// retryAt is when the next try is due. A row that has another time belongs to another attempt.
	retryAt time.Time
}

// BeginAttempt takes the newest files of an account that are due, so that new mail does not wait for old.
// It has no messages if none are. The next try is recorded first, so a crash only puts the work off.
func BeginAttempt(ctx context.Context, database *db.DB, accountID string) (a Attempt, err error) {
	var contentID string
	var dueAt, now time.Time
	err = database.Query(ctx, func(row db.Row) error { return row.Scan(&contentID, &dueAt, &a.Earlier, &now) },
		`SELECT content_id, due_at, attempts, (SELECT now FROM clock) FROM search_files
		WHERE account_id = $1 AND due_at <= (SELECT now FROM clock)
		ORDER BY due_at DESC LIMIT 1`, accountID)
	if err != nil || contentID == "" {
		return a, err
	}
	a.retryAt = now.Add(firstRetry << min(a.Earlier, maxDoublings))
	err = database.Write(ctx, func(tx *db.Tx) (err error) {
		a.MessageIDs, err = db.All(ctx, tx, db.Column[string],
			`UPDATE search_files SET due_at = $4, attempts = attempts + 1
			WHERE account_id = $1 AND due_at = $2 AND content_id = $3
			RETURNING message_id`, accountID, dueAt, contentID, a.retryAt)
		return err
	})
	return a, err
}

// Save gives one of the attempt's messages new words, unless it has been deleted or rewritten meanwhile.
// If they are not complete, the next try stays due.
func (a Attempt) Save(ctx context.Context, tx *db.Tx, agentID, messageID string, createdAt time.Time, document words.Document, complete bool) error {
	const ours = `search_files WHERE message_id = $1 AND due_at + 0 = $2`
	lock(tx, agentID)
	if found, err := db.Exists(ctx, tx, ours, messageID, a.retryAt); !found {
		return err
	}
	if complete {
		tx.Exec(`DELETE FROM `+ours, messageID, a.retryAt)
	}
	unlist(tx, agentID, []string{messageID})
	addToTail(tx, agentID, messageID, createdAt, document)
	return nil
}
