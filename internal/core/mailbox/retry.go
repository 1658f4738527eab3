package mailbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

const (
	// A message is asked for again after two seconds, doubling to maxRetryWait, for as long as it is in its folder.
	maxRetryWait = 15 * time.Minute
	// reportAfter is how long a message fails before its owner is told.
	reportAfter = time.Minute
	// fullPoll is how often a paused mailbox asks whether there is room.
	fullPoll = 2 * time.Second
)

// failing is what the tries at a message have come to.
type failing struct {
	failures     int64
	failingSince time.Time
	retryAt      *time.Time
	reported     bool
}

// importOrPostpone deals with a batch so that no message holds up those behind it. A batch that fails is tried again
// from a single message upwards, until the one at fault is alone. An error other than noRoom ends the session.
func (y *syncer) importOrPostpone(ctx context.Context, entries []*entry) error {
	e, err := entries[0], y.importBatch(ctx, entries)
	full, isFull := errors.AsType[*noRoom](err)
	_, isWithheld := errors.AsType[*withheld](err)
	switch {
	case err == nil:
		y.batchSize = min(2*y.batchSize, batchMessages)
		return nil
	case isFull:
		return y.passIfLarge(ctx, full)
	case ctx.Err() != nil, errors.Is(err, errNotOurs), errors.Is(err, errRenumbered):
		return err
	case isLocal(err) && !fault.Internal.Is(fault.From(err)):
		return err // the database or the bucket is away, and would be for any message
	case isWithheld && len(entries) > 1:
		y.batchSize = 1
		return nil
	case isWithheld:
		return y.postponeUnlessGone(ctx, e, err.Error())
	}
	reason := "asking for it ends the IMAP connection"
	if isLocal(err) {
		reason = "it could not be stored; the server's log says why"
	}
	// Connections also break by chance, so a message keeps its place in the order for one more try.
	if len(entries) == 1 && (e.failures > 0 || y.suspect == e.key()) {
		if err := y.postpone(ctx, e, 0, reason); err != nil {
			return err
		}
	}
	y.batchSize, y.suspect, y.suspectedAt = 1, e.key(), time.Now()
	return err
}

// passIfLarge lets smaller mail pass a message that does not fit, if there is room for any. So does a retry.
func (y *syncer) passIfLarge(ctx context.Context, full *noRoom) error {
	if full.failures == 0 {
		if full.sizeBytes <= smallMailBytes {
			return full
		}
		if fits, err := y.fits(ctx, smallMailBytes); !fits {
			return cmp.Or[error](err, full)
		}
	}
	full.fingerprint = ""
	return y.postpone(ctx, full.entry, full.sizeBytes, full.Error())
}

// postponeUnlessGone asks whether a message is still there, since servers answer alike for one
// that was deleted and one that they cannot read just now.
func (y *syncer) postponeUnlessGone(ctx context.Context, e *entry, reason string) error {
	var present imap.UIDs
	err := y.open(e.folder)
	if err == nil {
		present, err = y.session.Present([]uint32{e.uid})
	}
	switch _, refused := imap.Refusal(err); {
	case refused, present.Has(e.uid):
		return y.postpone(ctx, e, 0, reason)
	case err != nil:
		return err
	}
	e.folder.recheckUID = min(e.folder.recheckUID, e.uid)
	y.expectMove()
	return y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		e.goneAt = &tx.Now
		y.writeEntry(tx, saveEntry, *e)
		return nil
	})
}

// postpone takes a message that could not be imported out of the queue, and has it tried again later.
func (y *syncer) postpone(ctx context.Context, e *entry, sizeBytes int64, reason string) error {
	return y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		after := *e
		if after.failures++; after.failures == 1 {
			after.failingSince = tx.Now
		}
		if !after.reported && tx.Now.Sub(after.failingSince) >= reportAfter {
			after.reported = true
			y.reportSkipped(tx, &after, sizeBytes, reason, true)
		}
		after.retryAt = new(tx.Now.Add(min(time.Second<<min(after.failures, 10), maxRetryWait)))
		y.writeEntry(tx, saveEntry, after)
		return nil
	})
}

// retryOne tries the message that is due first. It takes only one, so that new mail comes in between.
func (y *syncer) retryOne(ctx context.Context) (bool, error) {
	due, err := y.selectEntries(ctx, y.DB, `mailbox_id = $1 AND `+isFailing+` AND retry_at <= (SELECT now FROM clock) ORDER BY retry_at LIMIT 1`, y.ID)
	if err != nil || len(due) == 0 {
		return false, err
	}
	return true, y.importOrPostpone(ctx, due)
}

// untilRetry returns how long it is until a message is due, up to longest.
func (y *syncer) untilRetry(ctx context.Context, longest time.Duration) (time.Duration, error) {
	micros, err := db.One(ctx, y.DB, db.Column[int64], `SELECT COALESCE(MIN(retry_at) - (SELECT now FROM clock), $2) FROM mailbox_entries
		WHERE mailbox_id = $1 AND `+isFailing, y.ID, longest)
	return min(time.Duration(micros)*time.Microsecond, longest), local(err)
}

// SkippedData is the payload of mailbox.message_skipped.
type SkippedData struct {
	AgentEmail string    `json:"agent_email"`
	Folder     string    `json:"folder" doc:"Its path in the mailbox."`
	UID        uint32    `json:"uid"`
	ArrivedAt  time.Time `json:"arrived_at" doc:"If the server does not say, when it was first asked for."`
	SizeBytes  int64     `json:"size_bytes" doc:"0 if the server does not say."`
	Reason     string    `json:"reason"`
	Retrying   bool      `json:"retrying" doc:"True if it is tried again for as long as it is in its folder."`
}

func (y *syncer) reportSkipped(tx *ledger.Tx, e *entry, sizeBytes int64, reason string, retrying bool) {
	arrived := e.arrived
	if arrived.Unix() == 0 {
		arrived = e.failingSince
	}
	tx.Emit(event.MailboxMessageSkipped, event.Subject{AccountID: y.AccountID, AgentEmail: y.Email},
		SkippedData{y.Email, e.folder.path, e.uid, arrived.UTC(), sizeBytes, parse.Clean(reason), retrying})
}
