package message

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
)

// Flags are what a mail program shows of a message beside its folder.
type Flags struct {
	Seen     bool `json:"seen" doc:"A person has read it. read_status says whether the agent has."`
	Starred  bool `json:"starred"`
	Answered bool `json:"answered" doc:"A reply to it has been accepted, or its mailbox shows one."`
}

// Home returns the folder in which the message starts.
func (m *Message) Home() folder.ID { return m.Box.home() }

func (b Box) home() folder.ID {
	if b == Outbound {
		return folder.Sent
	}
	return folder.Inbox
}

// ShownIn returns the folder in which a mail program finds the message, if it has a UID.
func (m *Message) ShownIn() folder.ID {
	if m.DeletedAt != nil {
		return folder.Trash
	}
	return m.Folder
}

// loadFolders reads the counters that leave and setFlags use for these locked messages.
func loadFolders(ctx context.Context, tx *db.Tx, messages ...*Message) error {
	for _, m := range messages {
		folder.Load(tx, m.AgentID, m.ShownIn())
	}
	return tx.Flush(ctx)
}

// enter gives a message the next UID of where it is shown. Mail that review has stopped is shown nowhere.
func enter(tx *db.Tx, m *Message) {
	if m.Box != Hidden && !m.wasStopped() {
		m.UID, m.Change = folder.Load(tx, m.AgentID, m.ShownIn()).NextUID(tx)
	}
}

// leave records that a message's UID is gone from where it was shown.
func leave(tx *ledger.Tx, m *Message) {
	if m.UID != 0 {
		folder.Load(tx.Tx, m.AgentID, m.ShownIn()).Remove(tx.Tx, m.UID, tx.Now)
		m.UID, m.Change = 0, 0
	}
}

// setTrashed ends a mail program's wish to expunge the message, which was meant for where it was.
func (m *Message) setTrashed(at *time.Time) { m.DeletedAt, m.Marks = at, m.Marks.Without(Deleted) }

var updatePlace = db.Update("messages", db.Text("id"), db.Text("folder"), db.Int("uid"), db.Int("change"), db.Int("deleted_at"),
	db.Bool("seen"), db.Bool("starred"), db.Bool("answered"), db.Text("marks"))

func savePlace(tx *db.Tx, m *Message) {
	tx.WriteRow(updatePlace, m.ID, m.ID, m.Folder, m.UID, m.Change, m.DeletedAt, m.Seen, m.Starred, m.Answered, m.Marks)
	announce(tx, m)
}

func setFlags(tx *db.Tx, m *Message, flags Flags) {
	if flags != m.Flags {
		m.Flags = flags
		saveFlags(tx, m)
	}
}

func saveFlags(tx *db.Tx, m *Message) {
	if m.UID != 0 {
		m.Change = folder.Load(tx, m.AgentID, m.ShownIn()).NextChange(tx)
	}
	savePlace(tx, m)
}

// FlagAnswered records that messages of a locked account have been replied to.
func FlagAnswered(ctx context.Context, tx *db.Tx, accountID string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	messages, err := Select(ctx, tx, `id = ANY($1) AND `+db.Unindexed("account_id")+` = $2 AND NOT answered FOR UPDATE`, ids, accountID)
	if err != nil {
		return err
	}
	if err := loadFolders(ctx, tx, messages...); err != nil {
		return err
	}
	for _, m := range messages {
		setAnswered(tx, m, true)
	}
	return nil
}

func setAnswered(tx *db.Tx, m *Message, answered bool) {
	was := m.Placement()
	setFlags(tx, m, Flags{Seen: m.Seen, Starred: m.Starred, Answered: answered})
	noteUnsynced(tx, m, was)
}

// SetDeleted puts a locked message in the trash at a time or, with nil, takes it out. It returns to its
// folder or, if that has been deleted, to its home.
func SetDeleted(ctx context.Context, tx *ledger.Tx, m *Message, at *time.Time) error {
	was := m.Placement()
	if m.FolderName == "" {
		m.Folder, m.FolderName = m.Home(), string(m.Home())
	}
	err := renumber(ctx, tx, m, func() { m.setTrashed(at) })
	noteUnsynced(tx.Tx, m, was)
	return err
}

// Renumber gives a locked message a new UID, so that a mail program fetches it anew.
func Renumber(ctx context.Context, tx *ledger.Tx, m *Message) error {
	return renumber(ctx, tx, m, func() {})
}

// renumber makes a change after which a locked message counts as another one in its folder, if it is there at all.
func renumber(ctx context.Context, tx *ledger.Tx, m *Message, change func()) error {
	folder.Load(tx.Tx, m.AgentID, m.Folder)
	folder.Load(tx.Tx, m.AgentID, folder.Trash)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	leave(tx, m)
	change()
	enter(tx.Tx, m)
	savePlace(tx.Tx, m)
	return nil
}

// Supplant moves a locked message to where its locked copy is, under that one's UID and with its flags. The caller then purges the copy.
func (s *Service) Supplant(ctx context.Context, tx *ledger.Tx, caller access.Caller, m, c *Message) error {
	if err := cmp.Or(RequireNotAwaited(ctx, tx.Tx, caller, m), loadFolders(ctx, tx.Tx, m, c)); err != nil {
		return err
	}
	leave(tx, m)
	if m.DeletedAt = c.DeletedAt; c.DeletedAt == nil {
		m.Folder, m.FolderName = c.Folder, c.FolderName
	}
	m.Flags, m.Marks, m.UID, c.UID = c.Flags, c.Marks, c.UID, 0
	saveFlags(tx.Tx, m)
	if m.ShownIn() != folder.Inbox {
		s.DropClaims(tx, m)
	}
	return afterMove(ctx, tx, m, s.OnArrival)
}

// Withdraw records that locked messages, which are about to be deleted, leave their folders.
func Withdraw(ctx context.Context, tx *ledger.Tx, messages []*Message) error {
	if err := loadFolders(ctx, tx.Tx, messages...); err != nil {
		return err
	}
	for _, m := range messages {
		leave(tx, m)
		announce(tx.Tx, m)
	}
	return nil
}
