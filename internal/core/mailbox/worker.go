package mailbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/internal/base/vault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/oauth"
)

const (
	// A connection that fails is made again after a second, doubling to maxReconnectWait.
	maxReconnectWait = 2 * time.Minute
	// loginRetryWait is long, because providers lock a mailbox after many wrong passwords.
	loginRetryWait = 15 * time.Minute
	// recheckInterval stands behind the signal that a mailbox has changed.
	recheckInterval = 30 * time.Second
)

var errNotOurs = errors.New("the mailbox is no longer this worker's")

// worker works one leased mailbox.
type worker struct {
	*supervisor
	Mailbox
	lease        *lease.Lease
	sealedLogin  string
	loginRetryAt *time.Time
	restoredAt   time.Time
	servers      servers
	// active ends when the worker is to stop.
	active context.Context

	// These belong to the goroutine that syncs, and outlast its sessions.
	syncedAt  time.Time
	batchSize int
	// needsRoom is the message for which importing is paused.
	needsRoom *noRoom
	// suspect names the last entry over which a session ended, and suspectedAt is when.
	suspect     string
	suspectedAt time.Time
	// fileFailures is how many sessions in a row have ended while a message was being filed in Sent.
	fileFailures int

	healthMu sync.Mutex
	// reported is what the row is known to say of each server.
	reported map[side]health
}

const workerColumns = columns + `, login, login_retry_at, restored_at`

func (s *supervisor) scanWorker(row db.Row) (*worker, error) {
	w := &worker{supervisor: s, batchSize: batchMessages}
	err := w.scan(row, &w.sealedLogin, &w.loginRetryAt, &w.restoredAt)
	w.reported = map[side]health{imapSide: w.imap, smtpSide: w.smtp}
	return w, err
}

// run returns when ctx ends or the mailbox is no longer ours.
func (w *worker) run(ctx context.Context) {
	var err error
	switch w.servers, err = w.storedServers(w.Mailbox, w.sealedLogin, w.saveToken); {
	case errors.Is(err, vault.ErrKeyFileLost):
		if w.imap != keyFileLost {
			w.Log.Warn("a mailbox's login cannot be decrypted", "mailbox_id", w.ID, "error", err)
		}
		w.report(ctx, imapSide, keyFileLost) // the next worker looks for the file again, once this lease has lapsed
		return
	case err != nil:
		fault.From(err).Log(w.Log, "a mailbox cannot be worked", "mailbox_id", w.ID)
		return
	}
	ctx, stop := context.WithCancel(ctx)
	w.active = ctx
	w.working.Store(w.ID, w)
	defer w.working.CompareAndDelete(w.ID, w)

	var running sync.WaitGroup
	running.Go(func() { w.watchSMTP(ctx) })
	running.Go(func() {
		defer stop()
		w.keepSyncing(ctx)
	})
	w.awaitLoss(ctx)
	stop()
	running.Wait()
}

// awaitLoss returns when the lease has lapsed or been taken away, or the agent is in the trash.
func (w *worker) awaitLoss(ctx context.Context) {
	changed, leave := w.DB.Subscribe(changedTopic(w.ID))
	defer leave()
	// It looks at once, in case the mailbox changed before the subscription.
	for checkedAt := (time.Time{}); w.lease.Valid(); {
		if time.Since(checkedAt) >= recheckInterval {
			checkedAt = time.Now()
			ours, err := db.Exists(ctx, w.DB, `mailboxes WHERE id = $1 AND lease = $2 AND `+isConnected, w.ID, w.lease.Token)
			if err == nil && !ours {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			checkedAt = time.Time{}
		case <-time.After(lease.Term / 3):
		}
	}
}

func (w *worker) keepSyncing(ctx context.Context) {
	for failures := 0; w.awaitLoginRetry(ctx); failures++ {
		started := time.Now()
		err := w.syncUntilFailure(ctx)
		if ctx.Err() != nil || errors.Is(err, errNotOurs) {
			return
		}
		// Providers end sessions as a matter of course, so one that worked is simply made again.
		// So is one that ended over a message, which will not hold up the next for long.
		if w.syncedAt.After(started) || w.suspectedAt.After(started) {
			failures = 0
		}
		switch {
		case isLocal(err):
			fault.From(err).Log(w.Log, "importing from a mailbox is interrupted", "mailbox_id", w.ID)
		case failures > 0 || errors.Is(err, imap.ErrCredentials):
			w.reportIMAP(ctx, w.servers.diagnose("IMAP", w.servers.imap, err))
		}
		db.Pause(ctx, min(time.Second<<min(failures, 10), maxReconnectWait))
	}
}

// awaitLoginRetry waits out a rejected login, by the database's clock, and reports whether to go on.
func (w *worker) awaitLoginRetry(ctx context.Context) bool {
	for w.loginRetryAt != nil && ctx.Err() == nil {
		if now, err := db.Now(ctx, w.DB); err == nil && !now.Before(*w.loginRetryAt) {
			w.loginRetryAt = nil
		} else {
			db.Pause(ctx, 5*background.PollInterval)
		}
	}
	return ctx.Err() == nil
}

// localError is a failure of this server, which says nothing about the mailbox.
type localError struct{ error }

func (e *localError) Unwrap() error { return e.error }

func local(err error) error {
	if err == nil {
		return nil
	}
	return &localError{err}
}

func isLocal(err error) bool {
	_, is := errors.AsType[*localError](err)
	return is
}

var leaseOfRow = &db.Loader[string]{
	SQL:  `SELECT COALESCE(lease, '') FROM mailboxes WHERE id = $1 AND ` + isConnected + ` FOR NO KEY UPDATE`,
	Scan: func(row db.Row, token *string) error { return row.Scan(token) },
}

// op returns an op that applies a change if the mailbox is still ours. It locks the mailbox's row, so that
// nobody can take it over before the commit.
func (w *worker) op(apply func(context.Context, *ledger.Tx) error, load func(*db.Tx)) ledger.Op {
	var token *string
	return ledger.Op{
		Scopes: []ledger.Scope{{AccountID: w.AccountID}},
		Load: func(tx *db.Tx) {
			token = leaseOfRow.Load(tx, w.ID)
			load(tx)
		},
		Apply: func(ctx context.Context, tx *ledger.Tx) error {
			if *token != w.lease.Token {
				return errNotOurs
			}
			return apply(ctx, tx)
		},
	}
}

// write commits such an op alone.
func (w *worker) write(ctx context.Context, apply func(context.Context, *ledger.Tx) error) error {
	return local(w.Ledger.Alone(ctx, w.op(apply, func(*db.Tx) {})))
}

// saveToken stores a refresh token that has replaced the one before.
func (w *worker) saveToken(ctx context.Context, c oauth.Credentials) error {
	ctx = context.WithoutCancel(ctx)
	return local(w.DB.Write(ctx, func(tx *db.Tx) error {
		sealed, err := w.sealLogin(ctx, tx, login{IMAP: userAndPassword{User: w.servers.imap.User}, SMTP: userAndPassword{User: w.servers.smtp.User}, OAuth: &c})
		if err == nil {
			tx.Exec(`UPDATE mailboxes SET login = $2 WHERE id = $1 AND lease = $3`, w.ID, sealed, w.lease.Token)
		}
		return err
	}))
}
