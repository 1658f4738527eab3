package mailbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/provider"
)

const (
	// readers is how many messages are read side by side. Much of that is waiting for DNS.
	readers = 16
	// One transaction stores this much, so that other accounts' commits hardly wait for it.
	commitMessages = 50
	commitBytes    = 256 << 10
)

// job is an entry while it is being imported.
type job struct {
	*entry
	sizeBytes int64
	// headerID is its Message-ID.
	headerID string
	raw      []byte
	mail     *inbound.Import
	// isDecided is true once it is known to need no storing.
	isDecided  bool
	isTooLarge bool
}

// awaitsInbox is the condition that a new entry may be a message which INBOX withholds just now. Gmail shows
// that in its archive too, from where it would arrive unannounced.
var awaitsInbox = fmt.Sprintf(`turn >= %d AND `, firstTurnOutsideInbox) + db.ExistsByIndex(fmt.Sprintf(`mailbox_entries failed WHERE mailbox_id = $1 AND %s
	AND NOT reported AND turn < %d AND `+db.UnindexedInt("failed.arrived_at")+` = mailbox_entries.arrived_at`, isFailing, firstTurnOutsideInbox))

// importNew imports a batch of the mail that has arrived, or been moved, in any folder.
func (y *syncer) importNew(ctx context.Context) (bool, error) {
	return y.importBefore(ctx, firstHistoryTurn)
}

func (y *syncer) importBefore(ctx context.Context, turn int64) (bool, error) {
	entries, err := y.selectEntries(ctx, y.DB, `mailbox_id = $1 AND `+isQueued+` AND turn < $2 AND NOT (`+awaitsInbox+`) ORDER BY turn LIMIT $3`,
		y.ID, turn, y.batchSize)
	if y.hasNew = len(entries) > 0; !y.hasNew {
		return false, err
	}
	return y.importOrPause(ctx, entries)
}

// importHistory imports a batch of history, once all of it has been listed and no new mail waits.
func (y *syncer) importHistory(ctx context.Context) (bool, error) {
	if y.hasNew || y.unsurveyed() != nil {
		return false, nil
	}
	entries, err := y.selectEntries(ctx, y.DB, `mailbox_id = $1 AND `+isQueued+` AND turn >= $2 ORDER BY turn LIMIT $3`, y.ID, firstHistoryTurn, y.batchSize)
	if err != nil || len(entries) == 0 {
		y.resume(ctx)
		return false, err
	}
	return y.importOrPause(ctx, entries)
}

// importBatch deals with the first of some entries, and with as many of the rest as it can, in their order.
func (y *syncer) importBatch(ctx context.Context, entries []*entry) error {
	if err := y.loadAgent(ctx); err != nil {
		return err
	}
	jobs, err := y.describe(entries)
	if err == nil {
		jobs, err = y.recognise(ctx, jobs)
	}
	if err != nil {
		return err
	}
	jobs, release, err := y.download(ctx, jobs)
	defer release()
	if err == nil {
		jobs, err = y.recognise(ctx, jobs)
	}
	if err != nil {
		return err
	}
	defer func() {
		for _, j := range jobs {
			if j.mail != nil {
				j.mail.Close(ctx)
			}
		}
	}()
	if err := y.readAll(ctx, jobs); err != nil {
		return local(err)
	}
	for rest := jobs; len(rest) > 0 && err == nil; {
		count, bytes := 0, 0
		for ; count < min(len(rest), commitMessages) && bytes < commitBytes; count++ {
			bytes += len(rest[count].raw)
		}
		err, rest = y.commit(ctx, rest[:count], bytes), rest[count:]
	}
	return err
}

// recognise decides the jobs whose messages are known already, or are not wanted. It leaves
// a second job with the same fingerprint for the next batch, since that can be decided only when the first has been.
func (y *syncer) recognise(ctx context.Context, jobs []*job) ([]*job, error) {
	var fingerprints []string
	isUndecided := false
	for i, j := range jobs {
		if j.fingerprint != "" && slices.Contains(fingerprints, j.fingerprint) {
			jobs[i] = nil
		} else if j.fingerprint != "" {
			fingerprints, isUndecided = append(fingerprints, j.fingerprint), isUndecided || !j.isDecided
		}
	}
	if jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j == nil }); !isUndecided {
		return jobs, nil
	}
	known, err := y.selectEntries(ctx, y.DB, `fingerprint <> '' AND fingerprint = ANY($1)`, fingerprints)
	for _, j := range jobs {
		if j.isDecided || j.fingerprint == "" || err != nil {
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(known), func(e *entry) bool { return e.fingerprint != j.fingerprint })
		switch twin := j.twinAmong(alike); {
		case twin != nil:
			j.messageID, j.answers, j.isDecided, j.isTooLarge = twin.messageID, twin.answers, true, false
		case y.originOf(j.entry) == passed:
			j.messageID, err = y.importedEarlier(ctx, j)
			j.isDecided = true
		case y.originOf(j.entry) == unwanted:
			j.fingerprint, j.isDecided = "", true
		}
	}
	return jobs, err
}

// importedEarlier returns the id under which a version that kept no entries stored a message, or "".
func (y *syncer) importedEarlier(ctx context.Context, j *job) (string, error) {
	ids, err := db.All(ctx, y.DB, db.Column[string], `SELECT id FROM messages
		WHERE agent_id = $1 AND message_key <> '' AND message_key = $2 AND digest <> '' ORDER BY size_bytes <> $3, id LIMIT 1`,
		y.ID, message.KeyOf([]byte(j.headerID)), j.sizeBytes)
	return cmp.Or(ids...), local(err)
}

func (y *syncer) readAll(ctx context.Context, jobs []*job) error {
	var reading errgroup.Group
	reading.SetLimit(readers)
	witness := provider.Witness(y.servers.imap.Host, y.Email)
	for _, j := range jobs {
		if j.isDecided || j.isTooLarge {
			continue
		}
		from := inbound.Imported{
			Witness: witness, Role: j.folder.role, Placement: message.Placement{Folder: j.folder.here, Flags: flagsHere(j.flags)},
			MayBeAnswered: j.arrived.Before(y.restoredAt.Truncate(time.Second)),
		}
		if y.originOf(j.entry) == history {
			from.HistoryAt = j.arrived
		}
		reading.Go(func() (err error) {
			j.mail, err = y.Inbound.ReadImport(ctx, y.agent, j.raw, from)
			return err
		})
	}
	return reading.Wait()
}

// commit stores messages together with their entries, which is why each is imported once. It stops at one that does not fit.
func (y *syncer) commit(ctx context.Context, jobs []*job, bytes int) error {
	mail := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.mail == nil })
	for _, j := range mail {
		if err := j.mail.FindConversation(ctx); err != nil {
			return local(err)
		}
	}
	var refused *job
	// A reply can be imported before or after the mail that it answers.
	var answered []string
	op := y.op(func(ctx context.Context, tx *ledger.Tx) error {
		for _, j := range jobs {
			err := y.store(ctx, tx, j)
			if fault.LimitExceeded.Is(err) {
				refused = j
				break
			}
			if err != nil {
				return err
			}
			if j.mail != nil && j.mail.Answers != "" {
				answered = append(answered, j.mail.Answers)
			}
		}
		return y.noteAnswered(ctx, tx, answered)
	}, func(tx *db.Tx) {
		refused, answered = nil, nil
		y.loadAnswered(tx, mail, &answered)
		for _, j := range mail {
			j.mail.Load(tx)
		}
	})
	op.Bytes = bytes
	if err := y.Ledger.Grouped(ctx, op); err != nil || refused == nil {
		return local(err)
	}
	return &noRoom{refused.entry, int64(len(refused.raw))}
}

func (y *syncer) store(ctx context.Context, tx *ledger.Tx, j *job) (err error) {
	e, isNew := *j.entry, false
	switch {
	case j.mail != nil && j.mail.IsDraft:
		e.fingerprint = "" // it may be sent as it is
	case j.mail != nil:
		if e.messageID, isNew, err = j.mail.Store(ctx, tx); err != nil {
			return err
		}
		e.answers = j.mail.Answers
	case j.isTooLarge && !j.isDecided:
		y.reportSkipped(tx, j.entry, j.sizeBytes, errTooLarge.Error(), false)
	}
	// One that is marked as deleted keeps its turn, in case the mark is taken off.
	if e.goneAt == nil {
		e.turn, e.failing, e.changed = 0, failing{}, e.messageID != "" && !isNew
	} else {
		y.expectMove()
	}
	if e.turn == 0 && e.fingerprint == "" && j.mail == nil {
		tx.Exec(`DELETE FROM mailbox_entries WHERE folder_id = $1 AND uid = $2`, e.folderID, e.uid)
		return nil
	}
	y.writeEntry(tx, saveEntry, e)
	e.folder.recheckUID = min(e.folder.recheckUID, e.uid)
	return nil
}

// importOrPause is importOrPostpone, unless the first entry is known not to fit. The mail waits in the mailbox meanwhile.
func (y *syncer) importOrPause(ctx context.Context, entries []*entry) (bool, error) {
	if full := y.needsRoom; full != nil && full.key() == entries[0].key() {
		if fits, err := y.fits(ctx, min(full.sizeBytes, smallMailBytes)); !fits {
			return false, err
		}
		y.resume(ctx)
	}
	err := y.importOrPostpone(ctx, entries)
	if full, is := errors.AsType[*noRoom](err); is {
		y.needsRoom = full
		y.reportIMAP(ctx, health{Paused, "the account's storage is full; importing resumes by itself once there is room"})
		return true, nil
	}
	return true, err
}

func (y *syncer) resume(ctx context.Context) {
	if y.needsRoom != nil {
		y.needsRoom = nil
		y.reportIMAP(ctx, health{status: Active})
	}
}

// noRoom says that the account's storage cannot take a message.
type noRoom struct {
	*entry
	sizeBytes int64
}

func (*noRoom) Error() string { return "the account's storage has no room for it" }

func (y *syncer) fits(ctx context.Context, sizeBytes int64) (fits bool, err error) {
	err = y.write(ctx, func(_ context.Context, tx *ledger.Tx) error {
		fits = tx.Book.Fits(y.AccountID, ledger.StorageBytes, sizeBytes)
		return nil
	})
	return fits && err == nil, err
}
