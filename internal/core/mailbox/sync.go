package mailbox

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
)

const (
	// A server announces changes only in the open folder. The others are looked at every pollPerFolder for each
	// of them, within these bounds. With only INBOX, slowPoll stands behind IDLE and keeps the connection alive.
	quickPoll     = 5 * time.Second
	pollPerFolder = 500 * time.Millisecond
	slowPoll      = time.Minute
	// stepTime is how long work that can be put off goes on before INBOX is looked at again.
	stepTime = 500 * time.Millisecond
	// minRound keeps a server that announces changes without end from keeping us busy.
	minRound = 100 * time.Millisecond
)

// syncer keeps a mailbox and the store in step for the length of one IMAP session. What it
// remembers is only a copy: after any failure the next one reads it all again.
type syncer struct {
	*worker
	session *imap.Session
	agent   agent.Agent
	coverage
	// folders begin with INBOX. listed is nil until the server has been asked for them.
	folders []*remote
	listed  []imap.Folder
	entries int

	// lookAllAt is when all folders are next looked at, and lookedAllAt when they last were.
	lookAllAt, lookedAllAt time.Time
	// isFresh is true in a round that has looked at all folders.
	isFresh bool
	// mayBeMoving is true if a message has left a folder since that look began, and so may yet be found in another.
	mayBeMoving bool
	// hasNew is true in a round that has found new mail to import.
	hasNew bool
	// pushAt and draftsAt are when changes and drafts that the server put off are offered again.
	pushAt, draftsAt, putOffSince time.Time
}

// syncUntilFailure runs one IMAP session.
func (w *worker) syncUntilFailure(ctx context.Context) (err error) {
	y := &syncer{worker: w, mayBeMoving: true}
	changedHere, leave := message.WatchChanges(w.DB, w.ID)
	defer leave()
	if err := y.load(ctx); err != nil {
		return err
	}
	if y.session, err = imap.Dial(ctx, w.imapConfig(w.servers)); err != nil {
		return err
	}
	defer y.session.Close()
	for {
		busy, err := y.round(ctx)
		if err == nil && !busy {
			err = y.rest(ctx, changedHere)
		}
		if err != nil {
			return err
		}
	}
}

// load reads under the mailbox's lock, which waits for any commit of the last session that is still under way.
func (y *syncer) load(ctx context.Context) error {
	err := y.write(ctx, func(ctx context.Context, tx *ledger.Tx) (err error) {
		if y.coverage, err = coverageOf(ctx, tx.Tx, y.ID); err == nil {
			y.folders, err = remotesOf(ctx, tx.Tx, y.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	if y.entries, err = db.One(ctx, y.DB, db.Column[int], `SELECT COUNT(*) FROM mailbox_entries WHERE mailbox_id = $1`, y.ID); err != nil {
		return local(err)
	}
	return y.loadAgent(ctx)
}

func (y *syncer) loadAgent(ctx context.Context) (err error) {
	if y.agent, err = agent.Resolve(ctx, y.DB, access.Caller{AccountID: y.AccountID}, y.Email); fault.NotFound.Is(err) {
		return errNotOurs
	}
	return local(err)
}

// round looks for changes, and does a batch of each kind of work. It reports whether to go on at once.
// What the mailbox shows is applied before anything is sent to it, which is why its owner wins a conflict.
func (y *syncer) round(ctx context.Context) (busy bool, err error) {
	if y.isFresh = y.session.TakeChange() || !time.Now().Before(y.lookAllAt); y.isFresh {
		db.Pause(ctx, minRound-time.Since(y.lookedAllAt))
		y.mayBeMoving, y.lookedAllAt, y.lookAllAt = false, time.Now(), time.Now().Add(y.pollInterval())
		if err := y.lookAtAll(ctx); err != nil {
			return false, err
		}
	}
	if err := y.look(ctx, y.inbox(), false); err != nil {
		return false, err
	}
	for _, step := range []func(context.Context) (bool, error){
		y.importNew, y.noteSynced, y.survey, y.follow, y.push, y.fileSent, y.syncDrafts, y.retryOne, y.importHistory,
	} {
		worked, err := step(ctx)
		if err != nil {
			return false, err
		}
		busy = busy || worked
	}
	return busy || y.mayBeMoving || !y.session.IsOpen(imap.InboxPath), nil
}

// lookAtAll imports what is new in INBOX before it looks any further. So that mail does not wait
// for the other folders, and arrives even if one of them ends every session.
func (y *syncer) lookAtAll(ctx context.Context) error {
	if err := y.look(ctx, y.inbox(), true); err != nil {
		return err
	}
	if _, err := y.importBefore(ctx, firstTurnOutsideInbox); err != nil {
		return err
	}
	// Its survey is tried again, if that was refused.
	if err := y.noteProblem(ctx, y.inbox(), nil); err != nil || !y.watchesAll() {
		return err
	}
	return y.lookAtOthers(ctx)
}

// lookAgain has the next round look at all folders.
func (y *syncer) lookAgain() { y.lookAllAt = time.Time{} }

// expectMove is lookAgain, and keeps the store from following until that look is over.
func (y *syncer) expectMove() {
	y.mayBeMoving = true
	y.lookAgain()
}

func (y *syncer) pollInterval() time.Duration {
	if !y.watchesAll() && y.session.CanIdle() {
		return slowPoll
	}
	return min(max(quickPoll, time.Duration(len(y.folders))*pollPerFolder), slowPoll)
}

// rest waits until either side has changed, or something is due.
func (y *syncer) rest(ctx context.Context, changedHere <-chan struct{}) error {
	wait, err := y.untilRetry(ctx, time.Until(y.lookAllAt))
	if err != nil || wait <= 0 {
		return err
	}
	if y.needsRoom != nil {
		wait = min(wait, fullPoll)
	}
	changed, err := y.session.Wait(changedHere, wait)
	if changed {
		y.lookAgain()
	}
	return err
}

// noteSynced records that no new mail waits, if that is so.
func (y *syncer) noteSynced(ctx context.Context) (bool, error) {
	if y.hasNew {
		return false, nil
	}
	if y.needsRoom == nil {
		y.reportIMAP(ctx, health{status: Active})
	}
	last := y.syncedAt
	if y.syncedAt = time.Now(); last.Truncate(time.Minute).Equal(y.syncedAt.Truncate(time.Minute)) {
		return false, nil
	}
	return false, y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		tx.Exec(`UPDATE mailboxes SET last_synced_at = $2, login_retry_at = NULL WHERE id = $1`, y.ID, tx.Now)
		return nil
	})
}
