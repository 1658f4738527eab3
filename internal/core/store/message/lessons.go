package message

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
)

// LessonsTopic is signalled in this process when a move has left a lesson.
const LessonsTopic = "lessons"

// Lesson is a message's latest move into or out of junk, until a spam filter has been told of it or the message is purged.
type Lesson struct {
	MessageID, AccountID string
	Spam                 bool
}

// saveLesson keeps the time of a lesson that is being given, so that no other server gives its opposite meanwhile.
var saveLesson = db.Upsert("junk_lessons", `ON CONFLICT (message_id) DO UPDATE SET spam = excluded.spam`,
	db.Text("message_id"), db.Text("account_id"), db.Bool("spam"), db.Int("due_at"))

func addLesson(tx *ledger.Tx, m *Message, spam bool) {
	tx.WriteRow(saveLesson, m.ID, m.ID, m.AccountID, spam, tx.Now)
	tx.SignalHere(LessonsTopic)
}

const dueLessons = `junk_lessons WHERE due_at <= (SELECT now FROM clock)`

// HasLessonDue reports whether TakeLessons would find any.
func HasLessonDue(ctx context.Context, q db.Querier) (bool, error) {
	return db.Exists(ctx, q, dueLessons)
}

// HasLessons reports whether any lesson waits, due or not.
func HasLessons(ctx context.Context, q db.Querier) (bool, error) {
	return db.Exists(ctx, q, `junk_lessons WHERE due_at > 0`)
}

// TakeLessons returns the oldest that are due, and keeps them from other servers for a time.
func TakeLessons(ctx context.Context, database *db.DB, limit int, lease time.Duration) (lessons []Lesson, err error) {
	err = database.Write(ctx, func(tx *db.Tx) error {
		lessons, err = db.All(ctx, tx, db.Fields[Lesson], `UPDATE junk_lessons SET due_at = (SELECT now FROM clock) + $2
			WHERE message_id = ANY(ARRAY(SELECT message_id FROM `+dueLessons+` ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
			RETURNING message_id, account_id, spam`, limit, lease)
		return err
	})
	return lessons, err
}

// End forgets a lesson that has been given. If its message has moved again meanwhile, that is due at once.
// Each has a transaction of its own, which cannot deadlock with a move of several.
func (l Lesson) End(ctx context.Context, database *db.DB) error {
	return database.Write(ctx, func(tx *db.Tx) error {
		tx.Exec(`DELETE FROM junk_lessons WHERE message_id = $1 AND spam = $2`, l.MessageID, l.Spam)
		tx.Exec(`UPDATE junk_lessons SET due_at = (SELECT now FROM clock) WHERE message_id = $1`, l.MessageID)
		return nil
	})
}
