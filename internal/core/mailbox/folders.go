package mailbox

import (
	"context"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// maxFolders is how many of a mailbox's folders are kept in step.
const maxFolders = 1000

// remote is one of a mailbox's folders, other than Drafts.
type remote struct {
	id, path string
	role     imap.Role
	here     folder.ID
	position
	problem string

	// state and snapshot are what the last look of this session found. From recheckUID on, the entries may differ from them.
	state      imap.State
	snapshot   imap.Snapshot
	recheckUID uint32
	lookedAt   time.Time
	// history is what a survey under way has found.
	history *imap.UIDs
}

// position is how far a folder has been listed: its new mail up to lastUID, and its history up to surveyedUID of historyUID.
type position struct{ uidValidity, lastUID, surveyedUID, historyUID uint32 }

// startAt returns the position from which all that a folder has now is history.
func startAt(state imap.State) position {
	return position{uidValidity: state.UIDValidity, lastUID: state.LastUID, historyUID: state.LastUID}
}

var standardFolders = map[imap.Role]folder.ID{
	imap.Inbox: folder.Inbox, imap.Sent: folder.Sent, imap.Archive: folder.Archive, imap.All: folder.Archive,
	imap.Junk: folder.Junk, imap.Trash: folder.Trash,
}

// byRank orders the folders that hold one message. It is shown in the first.
var byRank = []imap.Role{imap.Inbox, imap.Sent, imap.None, imap.Archive, imap.All, imap.Junk, imap.Trash}

func (f *remote) rank() int { return 1 + slices.Index(byRank, f.role) }

func remotesOf(ctx context.Context, q db.Querier, mailboxID string) ([]*remote, error) {
	return db.All(ctx, q, func(row db.Row) (*remote, error) {
		f := &remote{}
		return f, row.Scan(&f.id, &f.path, &f.role, &f.here, &f.uidValidity, &f.lastUID, &f.surveyedUID, &f.historyUID, &f.problem)
	}, `SELECT id, path, role, folder, uid_validity, last_uid, surveyed_uid, history_uid, problem FROM mailbox_folders
		WHERE mailbox_id = $1 ORDER BY role <> 'inbox', id`, mailboxID)
}

func (f *remote) insert(tx *ledger.Tx, mailboxID string) {
	tx.Exec(`INSERT INTO mailbox_folders (id, mailbox_id, path, role, folder, uid_validity, last_uid, surveyed_uid, history_uid)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, f.id, mailboxID, f.path, f.role, f.here, f.uidValidity, f.lastUID, f.surveyedUID, f.historyUID)
}

func (y *syncer) inbox() *remote { return y.folders[0] }

func (y *syncer) folderWhere(is func(*remote) bool) *remote {
	if i := slices.IndexFunc(y.folders, is); i >= 0 {
		return y.folders[i]
	}
	return nil
}

// watchesAll reports whether more than INBOX is looked at. Moving mail needs that, to know where it is afterwards.
func (y *syncer) watchesAll() bool { return y.allFolders || y.agent.Organize }

// keptOf returns those of a server's folders that are kept in step.
func keptOf(listed []imap.Folder) []imap.Folder {
	kept := slices.DeleteFunc(slices.Clone(listed), func(f imap.Folder) bool { return f.Role == imap.Drafts || f.Path != parse.Clean(f.Path) })
	return kept[:min(len(kept), maxFolders)]
}

// addRemotes stores some of a mailbox's folders beside the known ones, and gives each a folder here.
func addRemotes(ctx context.Context, tx *ledger.Tx, mailboxID string, known []*remote, fresh []imap.Folder, start func(imap.Folder) position) ([]*remote, error) {
	here, err := folder.Of(ctx, tx.Tx, mailboxID)
	if err != nil {
		return nil, err
	}
	all := slices.Clone(known)
	for _, listed := range fresh {
		f := &remote{id: id.New("rf"), path: listed.Path, role: listed.Role, here: standardFolders[listed.Role], position: start(listed)}
		if f.here == "" {
			f.here = here.Mirror(tx.Tx, mailboxID, listed.Name, func(id folder.ID) bool {
				return slices.ContainsFunc(all, func(other *remote) bool { return other.here == id })
			})
		}
		f.insert(tx, mailboxID)
		all = append(all, f)
	}
	return all, nil
}

// listFolders asks the server for its folders and, if they are watched, brings ours into line. One
// that was renamed counts as one that has gone and a new one, in which its messages are found again.
func (y *syncer) listFolders(ctx context.Context) (err error) {
	if y.listed, err = y.session.Folders(); err != nil || !y.watchesAll() {
		return err
	}
	fresh := keptOf(y.listed)
	for _, f := range slices.Clone(y.folders) {
		count := len(fresh)
		if fresh = slices.DeleteFunc(fresh, func(listed imap.Folder) bool { return listed.Path == f.path && listed.Role == f.role }); len(fresh) < count {
			continue
		}
		if err := y.retire(ctx, f, func(tx *ledger.Tx) { folder.DropVanished(tx.Tx, y.ID) }); err != nil {
			return err
		}
		y.folders = slices.DeleteFunc(y.folders, func(other *remote) bool { return other == f })
	}
	if len(fresh) == 0 {
		return nil
	}
	known := y.folders
	y.expectMove()
	return y.write(ctx, func(ctx context.Context, tx *ledger.Tx) (err error) {
		y.folders, err = addRemotes(ctx, tx, y.ID, known, fresh, func(imap.Folder) position { return position{} })
		return err
	})
}

// retire has all of a folder's entries go, and then deletes it together with what also does.
func (y *syncer) retire(ctx context.Context, f *remote, also func(*ledger.Tx)) error {
	if err := y.compare(ctx, f, imap.Snapshot{}, 0); err != nil {
		return err
	}
	return y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		tx.Exec(`DELETE FROM mailbox_folders WHERE id = $1`, f.id)
		also(tx)
		return nil
	})
}

// renumber starts a folder afresh whose UIDs are not the ones that we know.
func (y *syncer) renumber(ctx context.Context, f *remote, state imap.State) error {
	fresh := remote{id: id.New("rf"), path: f.path, role: f.role, here: f.here, position: startAt(state)}
	if f.role == imap.Inbox {
		// What is much older than the newest message that was imported did not come during the renumbering.
		var newest, oldestWaiting time.Time
		err := db.Into(ctx, y.DB, []any{&newest, &oldestWaiting}, `SELECT COALESCE(MAX(CASE WHEN turn = 0 AND arrived_at < $2 THEN arrived_at END), 0),
			COALESCE(MIN(CASE WHEN turn <> 0 AND NOT surveyed THEN arrived_at END), $2) FROM mailbox_entries WHERE folder_id = $1`, f.id, time.Now())
		if err != nil {
			return local(err)
		}
		since := slices.MinFunc([]time.Time{newest, oldestWaiting}, time.Time.Compare).Add(-clockSlack)
		y.passedUID, y.inboxSince = 0, slices.MaxFunc([]time.Time{y.inboxSince, since}, time.Time.Compare)
	}
	err := y.retire(ctx, f, func(tx *ledger.Tx) {
		fresh.insert(tx, y.ID)
		tx.Exec(`UPDATE mailboxes SET passed_uid = $2, inbox_since = $3 WHERE id = $1`, y.ID, y.passedUID, y.inboxSince)
	})
	*f = fresh
	return err
}

// usualNames are for a mailbox that has no folder with the role.
var usualNames = map[imap.Role]string{imap.Sent: "Sent", imap.Archive: "Archive", imap.Junk: "Junk", imap.Trash: "Trash", imap.Drafts: "Drafts"}

// pathOf returns the folder that has a role, and makes one only if the mailbox has none.
func (y *syncer) pathOf(ctx context.Context, role imap.Role) (string, error) {
	has := func(f imap.Folder) bool { return f.Role == role || f.Role == imap.All && role == imap.Archive }
	if !y.watchesAll() {
		if err := y.listFolders(ctx); err != nil {
			return "", err
		}
	}
	if !slices.ContainsFunc(y.listed, has) {
		if err := y.create(ctx, usualNames[role]); err != nil {
			return "", err
		}
	}
	if i := slices.IndexFunc(y.listed, has); i >= 0 {
		return y.listed[i].Path, nil
	}
	return "", imap.Refuse("the server does not list the folder " + usualNames[role])
}

func (y *syncer) create(ctx context.Context, name string) error {
	if err := y.session.Create(name); err != nil {
		return err
	}
	return y.listFolders(ctx)
}
