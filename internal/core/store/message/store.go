package message

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/hold"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/words"
)

// Columns are those that Scan reads.
var Columns = ownColumns + `, ` + heldUntil + `, ` + wholeSend

const ownColumns = `id, account_id, agent_id, agent_email, box, created_at, deleted_at, size_bytes, COALESCE(content_id, id),
	conversation_id, subject, header_from, ` + documents + `, uid, change, marks, ` + filing

// heldUntil is SQL for Message.Hold. Most mail has no review, and so needs no look.
var heldUntil = `CASE WHEN review <> '{}' THEN (SELECT CAST(` + db.Object("expires_at", "due_at", "paused") + ` AS TEXT)
	FROM holds WHERE holds.message_id = messages.id) END`

// filing is the columns that say where a message is filed and how it looks in a list.
const filing = `thread_id, folder, CASE WHEN folder IN ('inbox', 'sent', 'archive', 'junk') THEN folder
	ELSE COALESCE((SELECT name FROM folders WHERE folders.agent_id = messages.agent_id AND folders.id = messages.folder), '') END,
	seen, starred, answered, dated_at, preview, junk_reason`

// documents are the JSON columns. Most are empty, and not worth decoding.
const documents = labelsOf + `, envelope, NULLIF(review, '{}')`

// AgentIsLive is the condition that a message's agent is not in the trash.
const AgentIsLive = `EXISTS (SELECT 1 FROM agents WHERE agents.id = messages.agent_id AND agents.deleted_at IS NULL)`

// IsLive is the condition that neither a message nor its agent is in the trash. messageID is an SQL expression.
func IsLive(messageID string) string {
	return db.ExistsByIndex(`messages WHERE messages.id = ` + messageID + ` AND ` + db.UnindexedInt("messages.deleted_at") + ` IS NULL AND ` + AgentIsLive)
}

func scanInto(row db.Row, m *Message) error {
	return row.Scan(&m.ID, &m.AccountID, &m.AgentID, &m.AgentEmail, (*string)(&m.Box), &m.CreatedAt, &m.DeletedAt, &m.SizeBytes, &m.ContentID,
		&m.ConversationID, &m.Subject, &m.HeaderFrom, db.JSON(&m.Labels), db.JSON(&m.Addressing), db.JSON(&m.Review),
		&m.UID, &m.Change, (*string)(&m.Marks), &m.ThreadID, (*string)(&m.Folder), &m.FolderName,
		&m.Seen, &m.Starred, &m.Answered, &m.Date, &m.Preview, (*string)(&m.JunkReason), db.Gathered(&m.Hold), db.Gathered(&m.Send))
}

// Scan reads Columns.
func Scan(row db.Row) (*Message, error) {
	m := &Message{}
	return m, scanInto(row, m)
}

// Select returns the messages that meet an SQL condition, which may end in ORDER BY, LIMIT and a row lock.
func Select(ctx context.Context, q db.Querier, condition string, args ...any) ([]*Message, error) {
	return db.All(ctx, q, Scan, `SELECT `+Columns+` FROM messages WHERE `+condition, args...)
}

// Among returns the messages whose ids a query finds. order is empty, or an ORDER BY for their rows.
func Among(ctx context.Context, q db.Querier, query, order string, args ...any) ([]*Message, error) {
	return Select(ctx, q, `id = ANY(ARRAY(`+query+`)) `+order, args...)
}

// LockAll returns those of a locked account's messages that have these ids.
func LockAll(ctx context.Context, tx *ledger.Tx, ids []string) ([]*Message, error) {
	return Select(ctx, tx.Tx, `id = ANY($1) FOR UPDATE`, ids)
}

// Find returns one of an account's messages.
func Find(ctx context.Context, q db.Querier, accountID, messageID string) (*Message, error) {
	m, err := db.One(ctx, q, Scan, `SELECT `+Columns+` FROM messages WHERE id = $1 AND account_id = $2`, messageID, accountID)
	return m, fault.OrNotFound(err, "message")
}

var locked = &db.Loader[Message]{
	SQL: `SELECT ` + ownColumns + `, ` + heldUntil + `, ` + lockedSend + `
		FROM messages WHERE id = ANY($1) AND ` + db.Unindexed("account_id") + ` = $2 FOR UPDATE`,
	Scan: scanInto, KeyOf: func(m *Message) string { return m.ID },
}

// Lock queues the read of one of a locked account's messages. After the flush its ID is empty if
// there is no such message.
func Lock(tx *db.Tx, accountID, messageID string) *Message {
	return locked.Load(tx, messageID, accountID)
}

var (
	insertMessage = db.Insert("messages", db.Text("id"), db.Text("account_id"), db.Text("agent_id"), db.Text("agent_email"), db.Text("box"),
		db.Int("created_at"), db.Int("deleted_at"), db.Int("size_bytes"), db.NullText("content_id"), db.Text("conversation_id"),
		db.Text("subject"), db.Text("header_from"), db.Text("lower_subject"), db.Text("lower_from"), db.Text("message_key"), db.Text("digest"), db.Bool("has_code"),
		db.Text("envelope"), db.Text("review"),
		db.Text("thread_id"), db.Text("folder"), db.Int("uid"), db.Int("change"), db.Bool("seen"), db.Bool("starred"), db.Bool("answered"),
		db.Int("dated_at"), db.Text("preview"), db.Text("marks"))
	deleteMessage = db.Delete("messages", db.Text("id"))
)

// Insert stores a message whose size the ledger has already counted in this transaction. Its content
// is stored apart. Unless it has a folder and a time already, it enters its Home now. The folder's counter must have been loaded.
func Insert(tx *ledger.Tx, m *Message, keys SearchKeys) {
	if m.Folder == "" {
		m.CreatedAt, m.Folder, m.FolderName, m.Seen = tx.Now, m.Home(), string(m.Home()), m.Box == Outbound
	}
	enter(tx.Tx, m)
	// Most content is the message's own. Storing null for that keeps it out of messages_by_content.
	sharedContent := m.ContentID
	if sharedContent == m.ID {
		sharedContent = ""
	}
	tx.WriteRow(insertMessage, m.ID,
		m.ID, m.AccountID, m.AgentID, m.AgentEmail, m.Box, m.CreatedAt, m.DeletedAt, m.SizeBytes, sharedContent, m.ConversationID,
		m.Subject, m.HeaderFrom, words.Lower(m.Subject), words.Lower(m.HeaderFrom), keys.MessageKey, keys.Digest, keys.HasCode,
		db.JSON(m.Addressing), db.JSON(m.Review),
		m.ThreadID, m.Folder, m.UID, m.Change, m.Seen, m.Starred, m.Answered, m.Date, m.Preview, m.Marks)
	if m.IsHeld() {
		hold.Add(tx, m.AccountID, m.AgentID, m.ID, m.Box == Outbound, *m.Hold.ExpiresAt)
	}
	keys.index(tx, m)
	announce(tx.Tx, m)
}

// ArrivalBox returns the box that an incoming message enters. It is Read if a mailbox's owner has dealt with it.
func (m *Message) ArrivalBox() Box {
	if m.Answered || m.Seen && m.Addressing.Unannounced {
		return Read
	}
	return Unread
}

// Reveal moves a locked inbound message from review into its inbox. emit writes its events.
func Reveal(ctx context.Context, tx *ledger.Tx, m *Message, emit func()) error {
	if err := renumber(ctx, tx, m, func() { m.Box = m.ArrivalBox() }); err != nil {
		return err
	}
	emit()
	saveArrival(tx, m)
	return nil
}

func saveArrival(tx *ledger.Tx, m *Message) {
	tx.Exec(`UPDATE messages SET box = $2, envelope = $3 WHERE id = $1`, m.ID, m.Box, db.JSON(m.Addressing))
}

// ReplaceContent gives a locked message new content, whose change in size the ledger has already counted.
func ReplaceContent(ctx context.Context, tx *ledger.Tx, m *Message, replacement *content.Packed, keys SearchKeys) error {
	search.Remove(tx.Tx, m.AgentID, m.ID)
	keys.index(tx, m)
	return SwapContent(ctx, tx, m, replacement)
}

// SwapContent is ReplaceContent for content that has the same words. The message gets a new UID, since
// a mail program keeps the content that it has for the old one.
func SwapContent(ctx context.Context, tx *ledger.Tx, m *Message, replacement *content.Packed) error {
	if err := replacement.Insert(tx.Tx, tx.Now); err != nil {
		return err
	}
	replaced := m.ContentID
	m.ContentID = replacement.ID
	tx.Exec(`UPDATE messages SET subject = $2, lower_subject = $3, envelope = $4, size_bytes = $5, content_id = $6,
		dated_at = $7, preview = $8 WHERE id = $1`,
		m.ID, m.Subject, words.Lower(m.Subject), db.JSON(m.Addressing), m.SizeBytes, m.ContentID, m.Date, m.Preview)
	content.DeleteUnused(tx.Tx, []string{replaced})
	return Renumber(ctx, tx, m)
}

// Delete removes locked messages for good and frees their storage. They must hold no reserved units.
func Delete(tx *ledger.Tx, messages []*Message) {
	var contentIDs []string
	byAgent := map[string][]string{}
	for _, m := range messages {
		tx.WriteRow(deleteMessage, m.ID, m.ID)
		tx.Book.Free(m.AccountID, ledger.StorageBytes, m.SizeBytes)
		contentIDs, byAgent[m.AgentID] = append(contentIDs, m.ContentID), append(byAgent[m.AgentID], m.ID)
		if len(m.Labels) > 0 {
			tx.Exec(`DELETE FROM message_labels WHERE message_id = $1`, m.ID)
		}
		if m.IsHeld() {
			hold.Remove(tx, m.ID)
		}
	}
	for agentID, ids := range byAgent {
		search.Remove(tx.Tx, agentID, ids...)
	}
	if len(contentIDs) > 0 {
		content.DeleteUnused(tx.Tx, contentIDs)
		tx.Exec(`DELETE FROM unsynced WHERE id = ANY($1) AND only_here`, IDs(messages))
		tx.Exec(`DELETE FROM junk_lessons WHERE message_id = ANY($1)`, IDs(messages))
	}
}
