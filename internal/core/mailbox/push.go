package mailbox

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
)

const (
	pushBatch = 250
	// A change that the server puts off is offered every pushRetryWait, and counts as refused after maxPutOff.
	pushRetryWait = 10 * time.Second
	maxPutOff     = 15 * time.Minute
)

var (
	hasEntry = db.ExistsByIndex(`mailbox_entries WHERE ` + isLinked + ` AND message_id = unsynced.id`)
	// awaitsCopy is the condition that it is a send which has not left, or left in the last ten minutes. Its copy may yet show up in Sent.
	awaitsCopy = db.ExistsByIndex(`sends WHERE sends.message_id = unsynced.id`) + ` AND NOT ` + db.ExistsByIndex(`recipients WHERE recipients.message_id = unsynced.id
		AND status NOT IN ('accepted', 'failed', 'cancelled') AND `+db.UnindexedInt("updated_at")+` < (SELECT now FROM clock) - 600000000`)
	// isPending is the condition that a row of unsynced is for mailbox $1 to take.
	isPending = `agent_id = $1 AND only_here = FALSE AND (` + hasEntry + ` OR NOT (` + awaitsCopy + `))`
	// isReady is the condition that nothing which the mailbox shows of its message has yet to be applied.
	isReady = `NOT ` + db.ExistsByIndex(`mailbox_entries WHERE mailbox_id = $1 AND changed AND message_id = unsynced.id`)
)

// action is what is done to some messages of one folder.
type action struct {
	from       *remote
	set, unset imap.Flags
	// to is where they go, if anywhere. isThere says that they have been copied there already.
	to      folder.ID
	isThere bool
}

// push sends the mailbox a batch of the changes that were made here. Each is safe to repeat after a failure.
func (y *syncer) push(ctx context.Context) (bool, error) {
	if time.Now().Before(y.pushAt) || y.unsurveyed() != nil {
		return false, nil
	}
	// While history comes in, a message without an entry may yet get one.
	changes, err := message.SelectUnsynced(ctx, y.DB, isPending+` AND `+isReady+`
		AND (id LIKE 'fld%' OR `+hasEntry+` OR NOT `+db.ExistsByIndex(`mailbox_entries WHERE mailbox_id = $1 AND `+isQueued)+`)
		ORDER BY id LIMIT $2`, y.ID, pushBatch)
	switch {
	case err != nil || len(changes) == 0:
		return false, local(err)
	case !y.agent.Organize:
		return true, y.refuse(ctx, changes, "organize was turned off before it reached the mailbox")
	case y.Captures:
		return true, y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
			message.NeverSync(tx.Tx, idsOf(changes))
			return nil
		})
	case !y.isFresh || y.mayBeMoving:
		y.lookAgain()
		return true, nil
	case strings.HasPrefix(changes[0].ID, "fld"):
		return true, y.orRefuse(ctx, changes[:1], y.pushFolder(ctx, changes[0]))
	}
	entries, err := y.entriesOf(ctx, y.DB, idsOf(changes))
	if err != nil {
		return false, err
	}
	byAction := map[action][]message.Unsynced{}
	for _, u := range changes {
		a := actionFor(u, entries[u.ID])
		byAction[a] = append(byAction[a], u)
	}
	y.expectMove()
	for a, alike := range byAction {
		if err := y.orRefuse(ctx, alike, y.act(ctx, a, alike, entries)); err != nil {
			return true, err
		}
	}
	return true, nil
}

func idsOf(changes []message.Unsynced) []string {
	return each.Map(changes, func(u message.Unsynced) string { return u.ID })
}

func (y *syncer) pushFolder(ctx context.Context, made message.Unsynced) error {
	isListed := func() bool { return y.folderWhere(func(f *remote) bool { return string(f.here) == made.ID }) != nil }
	if !isListed() {
		f, err := folder.Find(ctx, y.DB, y.ID, made.ID)
		if err != nil {
			return local(err)
		}
		if err := y.create(ctx, f.Name); err != nil {
			return err
		}
	}
	if !isListed() {
		return imap.Refuse("the mailbox has a special use for that name, or changed it")
	}
	return y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		made.Save(tx.Tx)
		return nil
	})
}

func actionFor(u message.Unsynced, entries []*entry) action {
	e := shownBy(entries, u)
	if e == nil {
		return action{}
	}
	onlyIn := func(a, b message.Flags) imap.Flags {
		return imap.Flags{Seen: a.Seen && !b.Seen, Flagged: a.Starred && !b.Starred, Answered: a.Answered && !b.Answered}
	}
	a := action{from: e.folder, set: onlyIn(u.Wanted.Flags, u.Was.Flags), unset: onlyIn(u.Was.Flags, u.Wanted.Flags)}
	switch {
	case u.Wanted.Trashed && !u.Was.Trashed:
		a.to = folder.Trash
	case !u.Wanted.Trashed && (u.Was.Trashed || u.Wanted.Folder != u.Was.Folder):
		a.to = u.Wanted.Folder
	}
	if a.to == e.folder.here {
		a.to = ""
	}
	a.isThere = slices.ContainsFunc(entries, func(other *entry) bool { return other.isLive() && other.folder.here == a.to })
	return a
}

// act does the same to some messages, and records that for those that were still there.
func (y *syncer) act(ctx context.Context, a action, changes []message.Unsynced, entries map[string][]*entry) error {
	if a.from == nil {
		return y.keepHere(ctx, changes)
	}
	path, err := y.destination(ctx, a.to)
	if err != nil {
		return err
	}
	uidOf := func(u message.Unsynced) uint32 { return shownBy(entries[u.ID], u).uid }
	uids := each.Map(changes, uidOf)
	a.from.state, a.from.recheckUID = imap.State{}, min(a.from.recheckUID, slices.Min(uids))
	if err := a.from.requireSame(y.session.Select(a.from.path)); err != nil {
		return err
	}
	if !y.lease.Valid() {
		return errNotOurs
	}
	if err := y.session.Mark(uids, a.set, a.unset); err != nil {
		return err
	}
	// A server says OK to a command about messages that have just left. Their changes wait until they are found again.
	present, err := y.session.Present(uids)
	if uids = slices.DeleteFunc(uids, func(uid uint32) bool { return !present.Has(uid) }); err != nil || len(uids) == 0 {
		return err
	}
	if err := y.move(a, uids, path); err != nil {
		return err
	}
	return y.recordPushed(ctx, slices.DeleteFunc(slices.Clone(changes), func(u message.Unsynced) bool { return !present.Has(uidOf(u)) }))
}

// keepHere lets changes stand to messages that the mailbox does not have, and tells of those that moved or marked one.
func (y *syncer) keepHere(ctx context.Context, changes []message.Unsynced) error {
	return y.write(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		var ids []string
		for _, u := range changes {
			if u.Was.Answered = u.Wanted.Answered; u.Was != u.Wanted {
				ids = append(ids, u.ID)
			}
			message.Unsynced{ID: u.ID}.Save(tx.Tx)
		}
		if len(ids) == 0 {
			return nil
		}
		return y.reportRefused(ctx, tx, ids, "the message was not found in the mailbox, so the change is only here")
	})
}

func (y *syncer) destination(ctx context.Context, to folder.ID) (path string, err error) {
	switch f := y.folderWhere(func(f *remote) bool { return f.here == to }); {
	case to == "":
		return "", nil
	case to.IsStandard(), to == folder.Trash:
		return y.pathOf(ctx, imap.Role(to))
	case f == nil:
		return "", imap.Refuse("the mailbox does not have the folder")
	default:
		return f.path, nil
	}
}

func (y *syncer) move(a action, uids []uint32, path string) error {
	switch {
	case a.to == "":
		return nil
	// Gmail's archive keeps all mail but junk and trash, and removing a message from it can delete it everywhere.
	case a.from.role == imap.All && a.to != folder.Trash && a.to != folder.Junk:
		return y.session.Copy(uids, path)
	case a.isThere && !y.session.CanMove(): // a move was cut off between its two steps
		return y.session.Remove(uids)
	}
	return y.session.Move(uids, path)
}

// recordPushed notes that the mailbox has taken changes. A message may have been changed again meanwhile.
func (y *syncer) recordPushed(ctx context.Context, pushed []message.Unsynced) error {
	return y.write(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		current, err := message.SelectUnsynced(ctx, tx.Tx, `id = ANY($1)`, idsOf(pushed))
		for _, u := range current {
			u.Was = pushed[slices.Index(idsOf(pushed), u.ID)].Wanted
			u.Save(tx.Tx)
		}
		markChanged(tx, pushed)
		return err
	})
}

// markChanged has messages follow what the mailbox shows at the next look, whatever it made of a change.
func markChanged(tx *ledger.Tx, changes []message.Unsynced) {
	tx.Exec(`UPDATE mailbox_entries SET changed = TRUE WHERE `+isLinked+` AND message_id = ANY($1)`, idsOf(changes))
}

// orRefuse deals with the server's refusal of changes, and passes on any other error.
func (y *syncer) orRefuse(ctx context.Context, changes []message.Unsynced, err error) error {
	words, refused := imap.Refusal(err)
	if !refused {
		return err
	}
	if time.Since(y.pushAt) > 2*slowPoll {
		y.putOffSince = time.Now()
	}
	if imap.IsTemporary(err) && time.Since(y.putOffSince) < maxPutOff {
		y.pushAt = time.Now().Add(pushRetryWait)
		return nil
	}
	return y.refuse(ctx, changes, words)
}

// refuse undoes changes here, and tells of that.
func (y *syncer) refuse(ctx context.Context, changes []message.Unsynced, reason string) error {
	return y.write(ctx, func(ctx context.Context, tx *ledger.Tx) error {
		markChanged(tx, changes)
		err := y.place(ctx, tx, idsOf(changes), func(_ *message.Message, u *message.Unsynced) {
			u.Was.Answered = u.Was.Answered || u.Wanted.Answered // the reply stands
			u.Wanted = u.Was
		})
		if err != nil {
			return err
		}
		return y.reportRefused(ctx, tx, idsOf(changes), reason)
	})
}
