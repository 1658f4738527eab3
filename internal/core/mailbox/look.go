package mailbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// listBatch is how many entries one transaction adds or compares.
const listBatch = 500

var errTooMany = fmt.Errorf("the mailbox has more than the %d messages that can be kept in step", maxEntries)

// lookAtOthers looks at the folders other than INBOX. One round trip tells which have changed. Without CONDSTORE
// it says nothing of flags, so those folders are also looked at in turn, for as long as new mail can wait.
func (y *syncer) lookAtOthers(ctx context.Context) error {
	if err := y.listFolders(ctx); err != nil {
		return err
	}
	others := slices.SortedFunc(slices.Values(y.folders[1:]), func(a, b *remote) int { return a.lookedAt.Compare(b.lookedAt) })
	// Gmail's archive goes first, so that whatever is found there is then found in its other folders too.
	if i := slices.IndexFunc(others, func(f *remote) bool { return f.role == imap.All }); i > 0 {
		others[0], others[i] = others[i], others[0]
	}
	states, err := y.session.States(each.Map(others, func(f *remote) string { return f.path }))
	for i, started := 0, time.Now(); i < len(others) && err == nil; i++ {
		f := others[i]
		hasTime := time.Since(started) < stepTime
		state, known := states[f.path]
		mayDiffer := !known || state != f.state || f.problem != ""
		if mayDiffer || state.ModSeq == 0 && hasTime {
			f.lookedAt = time.Now()
			err = y.noteProblem(ctx, f, y.look(ctx, f, true))
		}
	}
	return err
}

// noteProblem records whether the server refuses a folder, so that this stops no other.
func (y *syncer) noteProblem(ctx context.Context, f *remote, err error) error {
	problem, refused := imap.Refusal(err)
	if problem = parse.Clean(problem); err != nil && !refused || problem == f.problem {
		return imap.UnlessRefusal(err)
	}
	f.problem = problem
	return y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		tx.Exec(`UPDATE mailbox_folders SET problem = $2 WHERE id = $1`, f.id, problem)
		return nil
	})
}

// look notes what has changed in a folder, and queues its new mail. Without CONDSTORE, only a thorough look finds a changed flag.
func (y *syncer) look(ctx context.Context, f *remote, thorough bool) error {
	state, err := y.session.Examine(f.path)
	if err == nil && state.UIDValidity != f.uidValidity {
		err = y.renumber(ctx, f, state)
	}
	if err != nil || state == f.state && (state.ModSeq != 0 || !thorough) {
		return err
	}
	first, err := db.One(ctx, y.DB, db.Column[uint32], `SELECT COALESCE(MIN(uid), $2) FROM mailbox_entries WHERE folder_id = $1`, f.id, f.lastUID)
	if err != nil {
		return local(err)
	}
	snapshot, err := y.session.Snapshot(state, first)
	if err != nil {
		return err
	}
	if err := y.compare(ctx, f, snapshot, min(f.recheckUID, snapshot.FirstDifference(f.snapshot))); err != nil {
		return err
	}
	f.snapshot, f.recheckUID = snapshot, math.MaxUint32
	for uids := snapshot.Listed.After(f.lastUID, listBatch); len(uids) > 0; uids = snapshot.Listed.After(f.lastUID, listBatch) {
		if y.entries >= maxEntries {
			return errTooMany
		}
		to := f.position
		to.lastUID = uids[len(uids)-1]
		if err := y.enter(ctx, f, uids, false, to); err != nil {
			return err
		}
	}
	f.state = state
	return nil
}

// compare records which of a folder's entries, from a UID on, have gone, have come back or have other flags.
func (y *syncer) compare(ctx context.Context, f *remote, now imap.Snapshot, fromUID uint32) error {
	for from := int64(fromUID); from < math.MaxUint32; {
		entries, err := y.selectEntries(ctx, y.DB, `folder_id = $1 AND uid >= $2 ORDER BY uid LIMIT $3`, f.id, from, listBatch)
		if err != nil || len(entries) == 0 {
			return err
		}
		from = int64(entries[len(entries)-1].uid) + 1
		entries = slices.DeleteFunc(entries, func(e *entry) bool {
			isLive := now.Live.Has(e.uid)
			return isLive == (e.goneAt == nil) && (!isLive || e.messageID == "" || e.flags == now.Flags(e.uid))
		})
		if len(entries) == 0 {
			continue
		}
		err = y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
			for _, e := range entries {
				// That a message is missing on another server, whose folders have no UIDVALIDITY here yet, says nothing.
				e.changed = e.messageID != "" && f.uidValidity != 0
				if now.Live.Has(e.uid) {
					e.goneAt, e.flags = nil, now.Flags(e.uid)
				} else {
					e.goneAt = &tx.Now
					y.expectMove()
				}
				y.writeEntry(tx, saveEntry, *e)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// enter queues messages of the open folder, and moves its position past them. Of the unwanted
// ones it keeps only those that arrived in the same second as a known one, which they may be.
func (y *syncer) enter(ctx context.Context, f *remote, uids []uint32, surveyed bool, to position) error {
	dates, err := y.session.Dates(uids)
	if err != nil {
		return err
	}
	entries, doubtful := make([]*entry, len(uids)), []int64{}
	for i, uid := range uids {
		e := &entry{folder: f, folderID: f.id, uid: uid, arrived: time.Unix(0, 0), surveyed: surveyed}
		if date, ok := dates[uid]; ok {
			e.arrived = date
		}
		entries[i] = e
		if e.queue(y.originOf(e)); y.originOf(e) == unwanted {
			doubtful = append(doubtful, e.arrived.UnixMicro())
		}
	}
	known, err := db.All(ctx, y.DB, db.Column[int64], `SELECT value FROM `+db.Listed("$2")+`
		WHERE `+db.ExistsByIndex(`mailbox_entries WHERE mailbox_id = $1 AND arrived_at = listed.value AND turn = 0`), y.ID, doubtful)
	if err != nil {
		return local(err)
	}
	entries = slices.DeleteFunc(entries, func(e *entry) bool {
		return y.originOf(e) == unwanted && !slices.Contains(known, e.arrived.UnixMicro())
	})
	f.position, y.entries = to, y.entries+len(entries)
	return y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		for _, e := range entries {
			y.writeEntry(tx, addEntry, *e)
		}
		tx.Exec(`UPDATE mailbox_folders SET last_uid = $2, surveyed_uid = $3 WHERE id = $1`, f.id, to.lastUID, to.surveyedUID)
		return nil
	})
}

func (y *syncer) unsurveyed() *remote {
	return y.folderWhere(func(f *remote) bool {
		isWatched := y.watchesAll() || f == y.inbox()
		return isWatched && f.surveyedUID < f.historyUID && f.problem == ""
	})
}

// survey queues a batch of what a folder had before it was first looked at. It takes several small folders at once.
func (y *syncer) survey(ctx context.Context) (worked bool, err error) {
	for started := time.Now(); err == nil && y.unsurveyed() != nil && time.Since(started) < stepTime; worked = true {
		f := y.unsurveyed()
		err = y.noteProblem(ctx, f, y.surveySome(ctx, f))
	}
	return worked, err
}

func (y *syncer) surveySome(ctx context.Context, f *remote) error {
	if y.entries >= maxEntries/2 {
		return imap.Refuse(fmt.Sprintf("history stops at %d messages; ask for less with since", maxEntries/2))
	}
	if err := y.open(f); err != nil {
		return err
	}
	if f.history == nil {
		// Mail that is here can be older than the history that was asked for, and may be in this folder now.
		since, err := db.One(ctx, y.DB, db.Column[time.Time], `SELECT COALESCE(MIN(arrived_at), $2) FROM mailbox_entries
			WHERE mailbox_id = $1 AND arrived_at > 0 AND arrived_at < $2`, y.ID, y.floor(f.role))
		if err != nil {
			return local(err)
		}
		found, err := y.session.Since(since, f.historyUID)
		if err != nil {
			return err
		}
		f.history = &found
	}
	uids, to := f.history.After(f.surveyedUID, listBatch), f.position
	if to.surveyedUID = f.historyUID; len(uids) == listBatch {
		to.surveyedUID = uids[len(uids)-1]
	}
	return y.enter(ctx, f, uids, true, to)
}

var errRenumbered = errors.New("the server has renumbered a folder")

// open makes sure that a folder is the open one, with the UIDs that we know.
func (y *syncer) open(f *remote) error {
	if y.session.IsOpen(f.path) {
		return nil
	}
	return f.requireSame(y.session.Examine(f.path))
}

func (f *remote) requireSame(state imap.State, err error) error {
	if err == nil && state.UIDValidity != f.uidValidity {
		return errRenumbered
	}
	return err
}
