package mailbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
)

// followBatch is how many messages one transaction brings into line.
const followBatch = 100

// mayBeQueued is the condition that a queued entry may be the message of the entry "moved", in its new place.
var mayBeQueued = db.ExistsByIndex(`mailbox_entries WHERE mailbox_id = $1 AND arrived_at = moved.arrived_at
	AND turn <> 0 AND gone_at IS NULL AND NOT reported AND (moved.gone_at IS NOT NULL OR NOT surveyed)`)

func flagsHere(f imap.Flags) message.Flags {
	return message.Flags{Seen: f.Seen, Starred: f.Flagged, Answered: f.Answered}
}

// follow gives a batch of messages the place and the flags that the mailbox now shows. It waits until a
// message that has left a folder has been looked for in all the others, so that no move passes for a deletion.
func (y *syncer) follow(ctx context.Context) (bool, error) {
	if y.mayBeMoving || y.unsurveyed() != nil {
		return false, nil
	}
	condition := `changed AND NOT ` + mayBeQueued
	// A folder whose survey was refused may hold all that a renumbered or renamed one did.
	if y.folderWhere(func(f *remote) bool { return f.problem != "" && f.surveyedUID < f.historyUID }) != nil {
		condition += ` AND folder_id IN (SELECT id FROM mailbox_folders WHERE mailbox_id = $1)`
	}
	ids, err := db.All(ctx, y.DB, db.Column[string], `SELECT message_id FROM mailbox_entries moved
		WHERE mailbox_id = $1 AND `+condition+` ORDER BY message_id LIMIT $2`, y.ID, followBatch)
	if err != nil || len(ids) == 0 {
		return false, local(err)
	}
	return true, y.write(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		entries, err := y.entriesOf(ctx, tx.Tx, ids)
		if err != nil {
			return err
		}
		tx.Exec(`UPDATE mailbox_entries SET changed = FALSE WHERE `+isLinked+` AND message_id = ANY($1)`, ids)
		return y.place(ctx, tx, ids, func(m *message.Message, u *message.Unsynced) {
			there := y.placementThere(m, entries[m.ID], *u)
			u.Wanted, u.Was = merge(*u, there), there
		})
	})
}

// place has decide say, for each of some messages, how the mailbox has it and how it is to be here, and makes it so.
// What was to be done to a message that has been purged since is dropped.
func (y *syncer) place(ctx context.Context, tx *ledger.Tx, ids []string, decide func(*message.Message, *message.Unsynced)) error {
	messages, err := message.LockAll(ctx, tx, ids)
	if err != nil {
		return err
	}
	stored, err := message.SelectUnsynced(ctx, tx.Tx, `id = ANY($1)`, ids)
	if err != nil {
		return err
	}
	changes := map[string]*message.Unsynced{}
	for _, m := range messages {
		u := message.Unsynced{ID: m.ID, Was: m.Placement()}
		if i := slices.IndexFunc(stored, func(u message.Unsynced) bool { return u.ID == m.ID }); i >= 0 {
			u = stored[i]
		}
		u.Wanted, changes[m.ID] = m.Placement(), &u
		decide(m, &u)
		folder.Load(tx.Tx, y.ID, m.Folder)
		folder.Load(tx.Tx, y.ID, u.Wanted.Folder)
		folder.Load(tx.Tx, y.ID, folder.Trash)
	}
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	var answered []string
	var leaving []*message.Message
	for _, m := range messages {
		before := m.Placement()
		if err := message.Follow(ctx, tx, m, changes[m.ID].Wanted, y.Inbound.Arrive); err != nil {
			return err
		}
		if m.Answered && !before.Answered {
			answered = append(answered, m.ID)
		}
		if before.Folder == folder.Inbox && !before.Trashed && (m.Folder != folder.Inbox || m.DeletedAt != nil) {
			leaving = append(leaving, m)
		}
	}
	for _, u := range stored {
		cmp.Or(changes[u.ID], &message.Unsynced{ID: u.ID}).Save(tx.Tx)
	}
	// The mailbox's owner is no worker, so a claim on what they have answered is lost rather than completed.
	if err := claim.EndWait(ctx, tx, answered, ""); err != nil {
		return err
	}
	claim.Drop(tx, leaving...)
	folder.DropVanished(tx.Tx, y.ID)
	return nil
}

// shownBy returns the entry in whose folder a message is shown here, or nil if the mailbox no longer has it.
// Among equals that is the one where it was, and so it is among any while it is being moved from there.
func shownBy(entries []*entry, u message.Unsynced) (best *entry) {
	isBeingMoved := !u.OnlyHere && (u.Wanted.Folder != u.Was.Folder || u.Wanted.Trashed != u.Was.Trashed)
	for _, e := range entries {
		if !e.isLive() {
			continue
		}
		wasHere := e.folder.here == u.Was.Folder && !u.Was.Trashed
		if wasHere && isBeingMoved && e.folder.role != imap.All { // nothing ever leaves Gmail's archive for a folder
			return e
		}
		if best == nil || e.folder.rank() < best.folder.rank() || e.folder.rank() == best.folder.rank() && wasHere {
			best = e
		}
	}
	return best
}

// placementThere returns how the mailbox has a message.
func (y *syncer) placementThere(m *message.Message, entries []*entry, u message.Unsynced) message.Placement {
	there, e := u.Was, shownBy(entries, u)
	switch {
	case e == nil && y.watchesAll():
		there.Trashed = true
	case e == nil: // It may only have been moved to a folder that we do not look at.
		there.Folder = folder.Archive
	case e.folder.here == folder.Trash:
		there.Trashed, there.Flags = true, flagsHere(e.flags)
	default:
		there = message.Placement{Folder: m.FolderFor(e.folder.here), Flags: flagsHere(e.flags)}
	}
	// Not every reply sets the flag there.
	there.Answered = there.Answered || u.Was.Answered
	return there
}

// merge returns how a message is to be here: as it is, except in what the mailbox's owner has changed.
func merge(u message.Unsynced, there message.Placement) message.Placement {
	merged := u.Wanted
	if there.Folder != u.Was.Folder || there.Trashed != u.Was.Trashed {
		// Clearing junk out of INBOX does not say that it is none.
		isClearedAway := there.Trashed || there.Folder == folder.Archive || there.Folder == u.Was.Folder
		if staysJunk := u.OnlyHere && merged.Folder == folder.Junk && isClearedAway; !staysJunk {
			merged.Folder = there.Folder
		}
		// What was put in the trash only here stays there when it is merely moved.
		if !u.OnlyHere || there.Trashed != u.Was.Trashed {
			merged.Trashed = there.Trashed
		}
	}
	if there.Seen != u.Was.Seen {
		merged.Seen = there.Seen
	}
	if there.Starred != u.Was.Starred {
		merged.Starred = there.Starred
	}
	merged.Answered = merged.Answered || there.Answered && !u.Was.Answered
	return merged
}

// loadAnswered queues the read of those of some messages that the mailbox's owner has replied to already, and adds their keys.
func (y *syncer) loadAnswered(tx *db.Tx, mail []*job, keys *[]string) {
	tx.Load(func(row db.Row) error {
		key, err := db.Column[string](row)
		*keys = append(*keys, key)
		return err
	}, `SELECT answers FROM mailbox_entries WHERE answers <> '' AND answers = ANY($2) AND `+db.Unindexed("mailbox_id")+` = $1`,
		y.ID, each.Map(mail, func(j *job) string { return j.mail.Key }))
}

// noteAnswered takes from the workers the mail that the mailbox's owner has replied to, by the keys of its Message-IDs.
func (y *syncer) noteAnswered(ctx context.Context, tx *ledger.Tx, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	ids, err := message.ReceivedWith(ctx, tx.Tx, y.ID, keys)
	if err != nil {
		return err
	}
	return y.place(ctx, tx, ids, func(_ *message.Message, u *message.Unsynced) { u.Was.Answered, u.Wanted.Answered = true, true })
}
