package message

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
)

// Placement is what a connected mailbox and the store keep in step for a message.
type Placement struct {
	Folder  folder.ID `json:"folder"`
	Trashed bool      `json:"trashed"`
	Flags
}

// Placement returns how the message stands here.
func (m *Message) Placement() Placement { return Placement{m.Folder, m.DeletedAt != nil, m.Flags} }

// Unsynced is a change that was made here to a connected agent's message, and that its mailbox does not show.
// A folder that was made here has one too, with only its ID.
type Unsynced struct {
	ID          string
	Was, Wanted Placement
	// OnlyHere is true if the agent may not change the mailbox.
	OnlyHere bool
}

// noteUnsynced records a change to a locked message if its agent is connected. Without organize only the
// trash is recorded, so that the mailbox's next change does not restore the message.
func noteUnsynced(tx *db.Tx, m *Message, was Placement) {
	if wanted := m.Placement(); wanted != was && m.Box != Hidden {
		tx.Exec(`INSERT INTO unsynced (id, agent_id, was, wanted, only_here)
			SELECT $1, id, $3, $4, NOT organize FROM agents WHERE id = $2 AND connected AND (organize OR $5)
			ON CONFLICT (id) DO UPDATE SET wanted = excluded.wanted, only_here = unsynced.only_here AND (excluded.only_here OR NOT $5)`,
			m.ID, m.AgentID, db.JSON(was), db.JSON(wanted), wanted.Trashed != was.Trashed)
	}
}

// NeverSync lets some changes of a locked account stand, and keeps them from its mailboxes.
func NeverSync(tx *db.Tx, ids []string) {
	tx.Exec(`UPDATE unsynced SET only_here = TRUE WHERE id = ANY($1)`, ids)
}

// SelectUnsynced returns the changes that meet an SQL condition.
func SelectUnsynced(ctx context.Context, q db.Querier, condition string, args ...any) ([]Unsynced, error) {
	return db.All(ctx, q, func(row db.Row) (u Unsynced, err error) {
		err = row.Scan(&u.ID, db.JSON(&u.Was), db.JSON(&u.Wanted), &u.OnlyHere)
		return u, err
	}, `SELECT id, was, wanted, only_here FROM unsynced WHERE `+condition, args...)
}

// Save writes a change that was read under its account's lock. One of which nothing is left is deleted.
func (u Unsynced) Save(tx *db.Tx) {
	if u.Was == u.Wanted {
		tx.Exec(`DELETE FROM unsynced WHERE id = $1`, u.ID)
		return
	}
	tx.Exec(`UPDATE unsynced SET was = $2, wanted = $3 WHERE id = $1`, u.ID, db.JSON(u.Was), db.JSON(u.Wanted))
}

// FolderFor returns where a message is kept that a mailbox has in a folder. Here the inbox holds only
// incoming mail and Sent only outgoing, while a person can put anything anywhere.
func (m *Message) FolderFor(id folder.ID) folder.ID {
	switch {
	case id == folder.Inbox && m.Box == Outbound:
		return folder.Sent
	case id == folder.Sent && m.Box != Outbound:
		return folder.Archive
	}
	return id
}

// Follow gives a locked message the placement that its mailbox shows. The counters of both folders and the trash
// must have been loaded. Mail that is hidden, or still on its way out, neither enters nor leaves the trash.
func Follow(ctx context.Context, tx *ledger.Tx, m *Message, to Placement, onArrival OnArrival) error {
	if m.Box == Hidden || m.Send.Stage != Done {
		to.Trashed = m.DeletedAt != nil
	}
	if to.Folder == m.Folder && to.Trashed == (m.DeletedAt != nil) {
		setFlags(tx.Tx, m, to.Flags)
		return nil
	}
	leave(tx, m)
	switch m.Folder, m.Flags = to.Folder, to.Flags; {
	case !to.Trashed && m.DeletedAt != nil:
		m.setTrashed(nil)
	case to.Trashed && m.DeletedAt == nil:
		m.setTrashed(&tx.Now)
	}
	enter(tx.Tx, m)
	savePlace(tx.Tx, m)
	return afterMove(ctx, tx, m, onArrival)
}

// WatchChanges returns a channel that is ready whenever an agent's mail, folders or drafts may have changed.
func WatchChanges(database *db.DB, agentID string) (<-chan struct{}, func()) {
	return database.Subscribe(agent.Topic(agentID), outboxTopic(agentID))
}
