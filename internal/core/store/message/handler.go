package message

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
)

// Handler is who answers a thread's mail.
type Handler string

// The handlers.
const (
	ByAgent  Handler = "agent"
	ByPerson Handler = "person"
)

// Authorship is who made a send, and what it means for its thread.
type Authorship struct {
	// Author is set if a person made it: to their address, or to "person" if they are no member.
	Author string `json:"author,omitempty"`
	// Answers are the ids of the incoming messages that it answers.
	Answers []string `json:"answers,omitempty"`
	// HandsOver is true if it gave its thread to a person.
	HandsOver bool `json:"hands_over,omitempty"`
}

// YieldsToPerson reports whether the send must not leave by itself while a person has its thread.
func (a Authorship) YieldsToPerson() bool { return a.Author == "" && !a.HandsOver }

// IsPersons is the condition that a row of messages is in a thread that has been handed to a person.
var IsPersons = db.ExistsByIndex(`handovers WHERE handovers.thread_id = messages.thread_id`)

// These are conditions on a row of messages. No index serves them.
const (
	IsInInbox = `folder || '' = 'inbox' AND deleted_at + 0 IS NULL`
	// IsIncoming leaves out what is hidden there.
	IsIncoming = `box <> 'outbound' AND box <> 'hidden' AND ` + IsInInbox
)

// Offer has locked incoming messages wait for the agent again, as if they had just arrived, with a person's note.
// It passes over those that are set aside.
func Offer(ctx context.Context, tx *ledger.Tx, note string, messages []*Message) error {
	for _, m := range messages {
		if slices.Contains(m.Labels, SetAsideLabel) {
			continue
		}
		facts, err := FactsOf(ctx, tx.Tx, m.ID)
		if err != nil {
			return err
		}
		if m.Box = Unread; note != "" {
			m.Addressing.Note = note
		}
		m.Addressing.EventID = m.Emit(tx, event.Received, EventDetail{Note: m.Addressing.Note, Inbound: facts})
		saveArrival(tx, m)
		announce(tx.Tx, m)
	}
	return nil
}

// Unanswer undoes what a reply that has been rejected did to locked messages. With waits, they are unread again too.
func Unanswer(ctx context.Context, tx *db.Tx, messages []*Message, waits bool) error {
	if err := loadFolders(ctx, tx, messages...); err != nil {
		return err
	}
	for _, m := range messages {
		setAnswered(tx, m, false)
		if waits {
			m.Box = Unread
			saveLabels(tx, m, m.Labels)
		}
	}
	return nil
}

// KeepWaiting makes the claimed message of a locked account's thread unread, since its worker may have read it.
func KeepWaiting(tx *db.Tx, threadID string) {
	tx.Exec(`UPDATE messages SET box = 'unread' WHERE id = ANY(ARRAY(SELECT message_id FROM claims WHERE thread_id = $1)) AND NOT answered`, threadID)
}

// ErrHandedOver refuses an agent what only a thread's person may do.
var ErrHandedOver error = fault.ThreadHandedOver.New("a person has this thread, so an agent key or a model cannot answer it, reassign it or file its unanswered mail; nothing was done")

// RequireNotAwaited keeps an agent from taking out of the inbox any of some messages that waits for a person.
func RequireNotAwaited(ctx context.Context, tx *db.Tx, caller access.Caller, messages ...*Message) error {
	if !caller.IsAgent() {
		return nil
	}
	awaited, err := db.Exists(ctx, tx, `messages WHERE id = ANY($1) AND NOT answered AND `+IsIncoming+` AND `+IsPersons, IDs(messages))
	if awaited {
		return ErrHandedOver
	}
	return err
}
